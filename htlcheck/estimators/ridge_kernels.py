"""Positive semidefinite kernels, as matrices."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from htlcheck.arrays import Array
from htlcheck.errors import InputError, require_choice

RidgeKernel = str | Callable[[Array, Array], Array]

# cdist subtracts before it squares, so inputs far from the origin keep their digits.
METRICS = {"rbf": "sqeuclidean", "laplacian": "cityblock"}
KERNEL_NAMES = (*METRICS, "brownian", "linear")


def require_kernel(kernel: RidgeKernel, X: Array) -> None:
    if callable(kernel):
        return
    if require_choice("kernel", kernel, KERNEL_NAMES) == "brownian" and X.min() < 0:
        raise InputError(
            "Negative values in data: the brownian kernel min(x, x') is a kernel only for "
            f"x ≥ 0, and X reaches {X.min():g}. Shift the inputs, or use kernel='laplacian'."
        )


def kernel_matrix(kernel: RidgeKernel, gamma: float, A: Array, B: Array) -> Array:
    """K(A, B), as a new array that the caller may overwrite."""
    if callable(kernel):
        return _custom_matrix(kernel, A, B)
    if kernel == "linear":
        return A @ B.T
    if kernel == "brownian":
        K = np.minimum.outer(A[:, 0], B[:, 0])
        for axis in range(1, A.shape[1]):
            for row, value in zip(K, A[:, axis], strict=True):
                row *= np.minimum(value, B[:, axis])
        return K
    K = cdist(A, B, METRICS[kernel])
    K *= -gamma
    return np.exp(K, out=K)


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
