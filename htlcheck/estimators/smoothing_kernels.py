"""The kernels of kernel smoothing. Adding one is adding a record to `KERNELS`."""

from functools import cache
from typing import NamedTuple

from numpy.polynomial import Polynomial


class SmoothingKernel(NamedTuple):
    """K(u) = (1 − u^inner)^outer for 0 ≤ u ≤ 1, with whole exponents below 8."""

    inner: int
    outer: int

    @property
    def closed(self) -> bool:
        """Whether a point on the window's edge has weight."""
        return self.outer == 0


KERNELS = {
    "epanechnikov": SmoothingKernel(inner=2, outer=1),
    "box": SmoothingKernel(inner=2, outer=0),
    "triangular": SmoothingKernel(inner=1, outer=1),
    "tricube": SmoothingKernel(inner=3, outer=3),
}


@cache
def edge_polynomial(kernel: SmoothingKernel) -> tuple[float, ...]:
    """K's coefficients in v = 1 − u, which keep the small weights near the edge accurate."""
    u = Polynomial([1, -1])
    return tuple(map(float, ((1 - u**kernel.inner) ** kernel.outer).coef))
