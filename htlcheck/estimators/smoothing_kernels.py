"""The kernels of kernel smoothing, in the two forms that the compiled solvers need."""

import numpy as np
from numba import njit

BOX, TRIANGULAR, EPANECHNIKOV, TRICUBE = range(4)
KERNEL_CODES = {
    "epanechnikov": EPANECHNIKOV,
    "box": BOX,
    "triangular": TRIANGULAR,
    "tricube": TRICUBE,
}

# Each kernel as a polynomial in v = 1 − u. Expanding about the window's edge keeps the small
# weights there accurate.
EDGE_POLYNOMIALS = {
    BOX: np.array([1.0]),
    TRIANGULAR: np.array([0.0, 1.0]),
    EPANECHNIKOV: np.array([0.0, 2.0, -1.0]),
    TRICUBE: np.polynomial.polynomial.polypow([0.0, 3.0, -3.0, 1.0], 3),
}


@njit(cache=True, inline="always")
def kernel_weight(kernel: int, u: float) -> float:
    """K(u) for 0 ≤ u ≤ 1."""
    if kernel == EPANECHNIKOV:
        return 1.0 - u * u
    if kernel == BOX:
        return 1.0
    if kernel == TRIANGULAR:
        return 1.0 - u
    cube = 1.0 - u * u * u
    return cube * cube * cube
