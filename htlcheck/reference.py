"""The papers' formulas, literal and slow: the oracle that all fast code is tested against.

Du is Du, Koushik, Singh and Póczos, "Hypothesis Transfer Learning via Transformation Functions".
Ao is "Effective Multiclass Transfer for Hypothesis Transfer Learning". X has one row per point.
"""

from collections.abc import Callable

import numpy as np

from htlcheck.arrays import Array

Function = Callable[[Array], float]
Learner = Callable[[Array, Array], Function]
Kernel = Callable[[Array, Array], float]

SMOOTHING_KERNELS: dict[str, Callable[[float], float]] = {
    "box": lambda u: 1.0,
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "tricube": lambda u: (1 - u**3) ** 3,
}


def ridge_kernel(name: str, gamma: float = 1.0) -> Kernel:
    """A kernel of `KernelRidge`, by name.

    Parameters
    ----------
    name : {"rbf", "laplacian", "matern32", "matern52", "brownian", "linear"}
        The kernel.
    gamma : float, default=1.0
        Its γ, where it has one.

    Returns
    -------
    callable
        The kernel, from two points of shape (d,) to a number.
    """

    def matern32(x: Array, z: Array) -> float:
        r = np.sqrt(3) * gamma * np.linalg.norm(x - z)
        return (1 + r) * np.exp(-r)

    def matern52(x: Array, z: Array) -> float:
        r = np.sqrt(5) * gamma * np.linalg.norm(x - z)
        return (1 + r + r**2 / 3) * np.exp(-r)

    kernels: dict[str, Kernel] = {
        "matern32": matern32,
        "matern52": matern52,
        "rbf": lambda x, z: np.exp(-gamma * np.sum((x - z) ** 2)),
        "laplacian": lambda x, z: np.exp(-gamma * np.sum(np.abs(x - z))),
        "brownian": lambda x, z: float(np.prod(np.minimum(x, z))),
        "linear": lambda x, z: np.sum(x * z),
    }
    return kernels[name]


def gram(K: Kernel, A: Array, B: Array) -> Array:
    """The matrix K(A, B).

    Parameters
    ----------
    K : callable
        A kernel, from two points to a number.
    A, B : ndarray of shapes (m, d) and (n, d)
        The points.

    Returns
    -------
    ndarray of shape (m, n)
        K at each pair.
    """
    return np.array([[K(a, b) for b in B] for a in A], dtype=float)


def smoothing_weights(
    x: Array, X: Array, h: float, kernel: str, sample_weight: Array | None = None
) -> Array:
    """Du, section 2.2: w_i(x). Du leaves an empty window undefined; here it holds all points.

    Parameters
    ----------
    x : ndarray of shape (d,)
        The query.
    X : ndarray of shape (n, d)
        The inputs.
    h : float
        The bandwidth.
    kernel : str
        A key of `SMOOTHING_KERNELS`.
    sample_weight : ndarray of shape (n,), default=None
        Factors on the kernel's values; all 1 by default.

    Returns
    -------
    ndarray of shape (n,)
        The weights, which sum to one.
    """
    K = SMOOTHING_KERNELS[kernel]
    s = np.ones(len(X)) if sample_weight is None else sample_weight
    k = s * [K(u) if u <= 1 else 0.0 for u in np.sqrt(np.sum((x - X) ** 2, axis=1)) / h]
    return k / k.sum() if k.sum() > 0 else s / s.sum()


def kernel_smoothing(
    X: Array, Y: Array, h: float, kernel: str = "epanechnikov", sample_weight: Array | None = None
) -> Function:
    """Du, section 2.2: Σ w_i(x) Y_i.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The inputs.
    Y : ndarray of shape (n,) or (n, k)
        The labels.
    h : float
        The bandwidth.
    kernel : str, default="epanechnikov"
        A key of `SMOOTHING_KERNELS`.
    sample_weight : ndarray of shape (n,), default=None
        As in `smoothing_weights`.

    Returns
    -------
    callable
        The fit, from one point to a number, or to one for each column of Y.
    """
    return lambda x: np.dot(smoothing_weights(x, X, h, kernel, sample_weight), Y)


def kernel_ridge(
    X: Array, Y: Array, lam: float, K: Kernel, sample_weight: Array | None = None
) -> Function:
    """Du, section 2.3: K(x, X)(K(X, X) + nλI)⁻¹Y, or with weights K(x, X)(WK + nλI)⁻¹WY.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The inputs.
    Y : ndarray of shape (n,) or (n, k)
        The labels.
    lam : float
        The penalty λ.
    K : callable
        A kernel, from two points to a number.
    sample_weight : ndarray of shape (n,), default=None
        The diagonal of W; all 1 by default.

    Returns
    -------
    callable
        The fit, from one point to a number, or to one for each column of Y.
    """
    n = len(X)
    W = np.diag(np.ones(n) if sample_weight is None else sample_weight)
    coefficients = np.linalg.solve(W @ gram(K, X, X) + n * lam * np.eye(n), W @ Y)
    return lambda x: gram(K, x[None], X)[0] @ coefficients


def algorithm_1(
    source: tuple[Array, Array],
    target: tuple[Array, Array],
    G: Callable[[float, float], float],
    H: Callable[[float, float], float],
    A_so: Learner,
    A_w: Learner,
) -> Function:
    """Du, Algorithm 1.

    Parameters
    ----------
    source, target : tuple of ndarray
        Each sample's inputs, of shape (n, d), and labels, of shape (n,).
    G : callable
        The transformation G(a, b), on single numbers.
    H : callable
        H(a, y), which turns a target label into an auxiliary one.
    A_so, A_w : callable
        The learners of the two stages. Each maps (X, Y) to a function of one point.

    Returns
    -------
    callable
        The estimate of the target's regression function, at one point.
    """
    X_ta, Y_ta = target
    f_so = A_so(*source)
    W = np.array([H(f_so(x), y) for x, y in zip(X_ta, Y_ta, strict=True)])
    w = A_w(X_ta, W)
    return lambda x: G(f_so(x), w(x))


def algorithm_1_with_sources(
    sources: list[tuple[Array, Array]],
    target: tuple[Array, Array],
    G: Callable[[Array, float], float],
    H: Callable[[Array, float], float],
    A_so: list[Learner],
    A_w: Learner,
) -> Function:
    """Run Du's Algorithm 1 with a vector a, which has one entry for each source.

    Parameters
    ----------
    sources : list of (X, Y)
        One sample for each source.
    target : (X, Y)
        The target's sample.
    G : callable
        G(a, b) at one point.
    H : callable
        H(a, y) at one point.
    A_so : list of callable
        One learner for each source. A learner maps (X, Y) to a function of one point.
    A_w : callable
        The learner of the auxiliary function.

    Returns
    -------
    callable
        The estimate of the target's function, at one point.
    """
    X_ta, Y_ta = target
    f_so = [learn(*sample) for learn, sample in zip(A_so, sources, strict=True)]
    W = np.array([H(np.array([f(x) for f in f_so]), y) for x, y in zip(X_ta, Y_ta, strict=True)])
    w = A_w(X_ta, W)
    return lambda x: G(np.array([f(x) for f in f_so]), w(x))


def ls_svm(K: Array, R: Array, C: float) -> tuple[Array, Array]:
    """Ao's lower level, one column of R per class: the dual coefficients and the intercepts.

    Parameters
    ----------
    K : ndarray of shape (n, n)
        The kernel matrix of the target's inputs.
    R : ndarray of shape (n, classes)
        The values to fit.
    C : float
        The weight of the squared errors against the norm.

    Returns
    -------
    dual : ndarray of shape (n, classes)
        The coefficients of the kernel's columns.
    intercept : ndarray of shape (classes,)
        One for each class.
    """
    n = len(K)
    system = np.block([[K + np.eye(n) / C, np.ones((n, 1))], [np.ones((1, n)), np.zeros((1, 1))]])
    solution = np.linalg.solve(system, np.vstack([R, np.zeros(R.shape[1])]))
    return solution[:n], solution[n]


def emtle_leave_one_out(K: Array, Y: Array, bias: Array, C: float) -> Array:
    """Ŷ by n refits. Y is one-hot, and bias[i, c] is β_c F_ic, summed over the sources.

    Parameters
    ----------
    K : ndarray of shape (n, n)
        The kernel matrix of the target's inputs.
    Y : ndarray of shape (n, classes)
        The one-hot labels.
    bias : ndarray of shape (n, classes)
        The sources' weighted scores.
    C : float
        The weight of the squared errors against the norm.

    Returns
    -------
    ndarray of shape (n, classes)
        Each row's scores from a fit without that row.
    """
    scores = np.empty(Y.shape)
    for i in range(len(Y)):
        rest = np.arange(len(Y)) != i
        dual, intercept = ls_svm(K[rest][:, rest], (Y - bias)[rest], C)
        scores[i] = K[i, rest] @ dual + intercept + bias[i]
    return scores


def emtle_objective(beta: Array, K: Array, Y: Array, F: Array, C: float, lam: float) -> float:
    """Ao's upper level, L(β), for one source that knows every class.

    Parameters
    ----------
    beta : ndarray of shape (classes,)
        The source's weight in each class.
    K : ndarray of shape (n, n)
        The kernel matrix of the target's inputs.
    Y : ndarray of shape (n, classes)
        The one-hot labels.
    F : ndarray of shape (n, classes)
        The source's scores.
    C : float
        The weight of the squared errors against the norm.
    lam : float
        The penalty λ on the weights.

    Returns
    -------
    float
        The penalty plus the multiclass hinge loss of the leave-one-out scores.
    """
    scores = emtle_leave_one_out(K, Y, beta * F, C)
    hinge = sum(max(1 - y + s - s @ y) for y, s in zip(Y, scores, strict=True))
    return float(lam / 2 * beta @ beta + hinge)


def subgradient_method(
    subgradient: Callable[[Array], Array], beta: Array, lam: float, T: int
) -> Array:
    """Ao, Theorem 1: β_{T+1}.

    Parameters
    ----------
    subgradient : callable
        Maps a point to a subgradient of the objective there.
    beta : ndarray of shape (d,)
        The start, β_1.
    lam : float
        The modulus λ of strong convexity. The size of step t is 1/(λt).
    T : int
        The number of steps.

    Returns
    -------
    ndarray of shape (d,)
        The last iterate.
    """
    for t in range(1, T + 1):
        beta = beta - subgradient(beta) / (lam * t)
    return beta
