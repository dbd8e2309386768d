"""The kernels of kernel ridge. Adding one is adding a record to `KERNELS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from htlcheck.arrays import Array
from htlcheck.errors import InputError, require_choice
from htlcheck.estimators.markov import MarkovSolution
from htlcheck.estimators.matern import MaternSolution, matern_from_distances
from htlcheck.estimators.validation import Sample

RidgeKernel = str | Callable[[Array, Array], Array]
#: A fitted function, from (m, d) queries to (m, k) values.
Solution = Callable[[Array], Array]


@dataclass(frozen=True)
class NamedKernel:
    #: (A, B, γ) ↦ K(A, B), as a new array.
    matrix: Callable[[Array, Array, float], Array]
    #: SciPy's name for the distance that γ multiplies, if γ plays a part.
    metric: str | None = None
    #: (sample, nλ, γ) ↦ the fit to one input column, in O(n) after a sort.
    line_solver: Callable[[Sample, float, float], Solution] | None = None
    #: The p of Du's Theorem 3 on a line: the eigenvalues fall as i^(−1/p).
    decay: float | None = None
    #: The kernel starts at x = 0, where all its functions vanish, and takes no input below.
    zero_at_origin: bool = False

    @property
    def linear_time(self) -> bool:
        return self.line_solver is not None


def _exponential(metric: str, A: Array, B: Array, gamma: float) -> Array:
    # cdist subtracts before it squares, so inputs far from the origin keep their digits.
    K = cdist(A, B, metric)
    K *= -gamma
    return np.exp(K, out=K)


def _brownian(A: Array, B: Array, gamma: float) -> Array:
    K = np.minimum.outer(A[:, 0], B[:, 0])
    for axis in range(1, A.shape[1]):
        for row, value in zip(K, A[:, axis], strict=True):
            row *= np.minimum(value, B[:, axis])
    return K


def _matern(order: int) -> NamedKernel:
    """The Matérn kernel with ν = order − ½."""
    return NamedKernel(
        lambda A, B, gamma: matern_from_distances(cdist(A, B), gamma, order),
        metric="euclidean",
        line_solver=partial(MaternSolution, order=order),
        decay=1 / (2 * order),
    )


KERNELS = {
    "rbf": NamedKernel(partial(_exponential, "sqeuclidean"), metric="sqeuclidean"),
    "laplacian": NamedKernel(
        partial(_exponential, "cityblock"),
        metric="cityblock",
        line_solver=partial(MarkovSolution, brownian=False),
        decay=1 / 2,
    ),
    "brownian": NamedKernel(
        _brownian,
        line_solver=partial(MarkovSolution, brownian=True),
        decay=1 / 2,
        zero_at_origin=True,
    ),
    "linear": NamedKernel(lambda A, B, gamma: A @ B.T),
    "matern32": _matern(order=2),
    "matern52": _matern(order=3),
}


def require_kernel(kernel: RidgeKernel, X: Array) -> NamedKernel:
    """The record of a name or of a user's function, once it is known to suit X."""
    if callable(kernel):
        return NamedKernel(lambda A, B, gamma: _custom_matrix(kernel, A, B))
    record = KERNELS[require_choice("kernel", kernel, KERNELS)]
    if record.zero_at_origin and X.min() < 0:
        raise InputError(
            f"Negative values in data: the {kernel} kernel is a kernel only for x ≥ 0, and X "
            f"reaches {X.min():g}. Shift the inputs, or use kernel='laplacian'."
        )
    return record


def kernel_matrix(kernel: RidgeKernel, gamma: float, A: Array, B: Array) -> Array:
    """K(A, B), as a new array that the caller may overwrite."""
    return _custom_matrix(kernel, A, B) if callable(kernel) else KERNELS[kernel].matrix(A, B, gamma)


def _custom_matrix(kernel: Callable[[Array, Array], Array], A: Array, B: Array) -> Array:
    """A callable may map two matrices to a matrix or, as in scikit-learn, two rows to a number."""
    # Row counts unlike the number of columns, so that no shape fits by accident.
    rows, columns = A.shape[1] + 1, A.shape[1] + 2
    try:
        takes_matrices = np.shape(kernel(A[[0] * rows], B[[0] * columns])) == (rows, columns)
    except (ValueError, TypeError):
        takes_matrices = False
    K = np.array(kernel(A, B), dtype=float) if takes_matrices else cdist(A, B, kernel)
    if not np.isfinite(K).all():
        raise InputError("the kernel function returned a value that is not finite")
    return K
