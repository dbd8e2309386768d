"""Solving G(a, b) = c for b numerically."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import elementwise

from htlcheck.arrays import Array

Forward = Callable[[Array, Array], Array]
Range = tuple[float, float]

EPS = float(np.finfo(float).eps)
# Not the middle, where every odd function meets its chord.
PROBE = 0.3125


def solve_for_b(forward: Forward, a: Array, c: Array, b_range: Range | None) -> Array:
    """Roots for flat arrays `a` and `c`, with NaN where there is none."""
    low, high = b_range or (-1.0, 1.0)
    b = _solve_where_linear(forward, a, c, low, high)
    solved = np.isfinite(b)
    if solved.all():
        return b

    def residual(b: Array, a: Array, c: Array) -> Array:
        return forward(a, b) - c

    arguments = (a[~solved], c[~solved])
    bracket = b_range or elementwise.bracket_root(residual, 0.5, 1.0, args=arguments).bracket
    found = elementwise.find_root(
        residual, bracket, args=arguments, tolerances={"xatol": EPS * (high - low) / 1024}
    )
    b[~solved] = np.where(found.success, found.x, np.nan)
    return b


def _solve_where_linear(forward: Forward, a: Array, c: Array, low: float, high: float) -> Array:
    """A linear G is inverted by its chord, beyond the range too, so labels stay unbiased."""
    at_low, inside, at_high = (
        forward(a, np.full_like(a, b)) for b in (low, low + PROBE * (high - low), high)
    )
    slope = (at_high - at_low) / (high - low)
    rounding = 16 * EPS * (np.abs(c) + np.abs(at_low) + np.abs(at_high) + np.abs(slope * low))
    b = low + (c - at_low) / slope
    linear = np.isfinite(b) & (np.abs(at_low + PROBE * (at_high - at_low) - inside) <= rounding)
    b[~linear] = np.nan
    try:
        miss = forward(a[linear], b[linear]) - c[linear]
    except Exception:
        # A G may refuse any b beyond its declared range, in whatever way its author chose.
        return np.full_like(b, np.nan)
    # One Newton step wins back the digits that a wide range costs.
    b[linear] -= np.where(np.abs(miss) <= rounding[linear], miss / slope[linear], np.nan)
    return b
