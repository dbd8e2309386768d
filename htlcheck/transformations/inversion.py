"""Solving G(a, b) = c for b numerically."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import elementwise

from htlcheck.arrays import Array

Forward = Callable[[Array, Array], Array]
Range = tuple[float, float]

EPS = float(np.finfo(float).eps)


def solve_for_b(forward: Forward, a: Array, c: Array, b_range: Range | None) -> Array:
    """Roots for flat arrays `a` and `c`, with NaN where there is none.

    The chord through the ends of the range is tried first. It solves a G that is linear in b,
    beyond the range too, so that such a G keeps its unbiased labels.
    """
    low, high = b_range or (-1.0, 1.0)
    at_low, at_high = forward(a, np.full_like(a, low)), forward(a, np.full_like(a, high))
    b = low + (c - at_low) / (at_high - at_low) * (high - low)
    finite = np.isfinite(b)
    b[~finite] = low
    rounding = 16 * EPS * (np.abs(c) + np.abs(at_low) + np.abs(at_high))
    solved = finite & (np.abs(_chord_values(forward, a, b, low, high) - c) <= rounding)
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


def _chord_values(forward: Forward, a: Array, b: Array, low: float, high: float) -> Array:
    try:
        return forward(a, b)
    except Exception:
        # A G may refuse any b beyond its declared range, in whatever way its author chose.
        return forward(a, np.clip(b, low, high))
