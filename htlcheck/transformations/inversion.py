"""Solving G(a, b) = c for b numerically."""

import numpy as np
from scipy.optimize import elementwise

from htlcheck.arrays import Array
from htlcheck.transformations.elementwise import Binary
from htlcheck.transformations.ranges import DEFAULT_RANGE, Range

EPS = float(np.finfo(float).eps)
# Not the middle, where every odd function meets its chord.
PROBE = 0.3125
#: Stands in for an infinite residual, which the root finder refuses.
HUGE = 1e300


def solve_for_b(forward: Binary, a: Array, c: Array, b_range: Range | None) -> Array:
    """Roots for `c` of shape (n,) and `a` of shape (n,) or (n, S), with NaN where there is none."""
    b = _solve_where_linear(forward, a, c, *(b_range or DEFAULT_RANGE))
    left = ~np.isfinite(b)
    if left.any():
        b[left] = _search(forward, a[left], c[left], b_range)
    return b


def _search(forward: Binary, a: Array, c: Array, b_range: Range | None) -> Array:
    # SciPy drops solved entries from its arguments, so the row numbers travel as one.
    def residual(b: Array, rows: Array) -> Array:
        rows = rows.astype(int, copy=False)
        return np.clip(forward(a[rows], b) - c[rows], -HUGE, HUGE)

    rows = np.arange(len(c))
    low, high = b_range or elementwise.bracket_root(residual, 0.5, 1.0, args=(rows,)).bracket
    # Where G overflows or is undefined at one end, a root can only lie towards that end.
    defined = np.fmax(*(residual(end + 0 * c, rows) for end in (low, high)))
    undefined = np.where(defined > 0, -HUGE, HUGE)

    def filled(b: Array, rows: Array) -> Array:
        values = residual(b, rows)
        return np.where(np.isnan(values), undefined[rows.astype(int, copy=False)], values)

    width = float(np.ptp(b_range or DEFAULT_RANGE))
    found = elementwise.find_root(
        filled, (low, high), args=(rows,), tolerances={"xatol": EPS * width / 1024}
    )
    b = np.where(found.success, found.x, np.nan)

    # A change of sign may be a jump or a pole. At a root, what is left of the residual is
    # rounding, or else slight beside G's change over a short step, as in single precision.
    doubtful = np.flatnonzero(found.success & ~(np.abs(found.f_x) <= 64 * EPS * np.abs(c)))
    step = 0.01 * (np.abs(b[doubtful]) + min(width, 1.0))
    around = (np.clip(b[doubtful] + k * step, *(b_range or (-HUGE, HUGE))) for k in (-1, 1))
    sides = np.abs([residual(near, doubtful) for near in around])
    change = np.where(sides < HUGE, sides, 0.0).max(axis=0)
    b[doubtful[~(np.abs(found.f_x[doubtful]) <= 1e-3 * change)]] = np.nan
    return b


def _solve_where_linear(forward: Binary, a: Array, c: Array, low: float, high: float) -> Array:
    """A linear G is inverted by its chord, beyond the range too, so labels stay unbiased."""
    at_low, inside, at_high = (
        forward(a, np.full_like(c, b)) for b in (low, low + PROBE * (high - low), high)
    )
    slope = (at_high - at_low) / (high - low)
    rounding = 16 * EPS * (np.abs(c) + np.abs(at_low) + np.abs(at_high) + np.abs(slope * low))
    b = low + (c - at_low) / slope
    on_chord = np.abs(at_low + PROBE * (at_high - at_low) - inside) <= rounding
    linear = np.isfinite(b) & np.isfinite(rounding) & on_chord
    b[~linear] = np.nan
    try:
        miss = forward(a[linear], b[linear]) - c[linear]
    except Exception:
        # A G may refuse any b beyond its declared range, in whatever way its author chose.
        return np.full_like(b, np.nan)
    # One Newton step wins back the digits that a wide range costs.
    b[linear] -= np.where(np.abs(miss) <= rounding[linear], miss / slope[linear], np.nan)
    return b
