"""Solving G(a, b) = c for b numerically, with few calls, since G may take one point at a time."""

from collections.abc import Callable

import numpy as np
from scipy.optimize.elementwise import bracket_root

from htlcheck.arrays import Array
from htlcheck.transformations.elementwise import Binary
from htlcheck.transformations.ranges import DEFAULT_RANGE, Range

EPS = float(np.finfo(float).eps)
# Not the middle, where every odd function meets its chord.
PROBE = 0.3125
#: Stands in for an infinite residual.
HUGE = 1e300
#: Enough halvings to bring the widest bracket down to the smallest.
MOST_STEPS = 2046


def solve_for_b(forward: Binary, a: Array, c: Array, b_range: Range | None) -> Array:
    """Roots for `c` of shape (n,) and `a` of shape (n,) or (n, S), with NaN where there is none."""
    low, high = b_range or DEFAULT_RANGE
    probes = _probes(np.full_like(c, low), np.full_like(c, high))
    values = np.array([forward(a, b) for b in probes])
    b = _solve_where_linear(forward, a, c, values, low, high)
    if (left := ~np.isfinite(b)).any():
        b[left] = _search(forward, a[left], c[left], b_range, probes[:, left], values[:, left])
    return b


def _probes(low: Array, high: Array) -> Array:
    return np.array([low, low + PROBE * (high - low), high])


def _solve_where_linear(
    forward: Binary, a: Array, c: Array, probed: Array, low: float, high: float
) -> Array:
    """A linear G is inverted by its chord, beyond the range too, so labels stay unbiased."""
    at_low, inside, at_high = probed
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


def _search(
    forward: Binary, a: Array, c: Array, b_range: Range | None, probes: Array, probed: Array
) -> Array:
    def residual(b: Array, rows: Array) -> Array:
        rows = rows.astype(int, copy=False)
        return np.clip(forward(a[rows], b) - c[rows], -HUGE, HUGE)

    if b_range is None:
        # SciPy drops solved entries from its arguments, so the row numbers travel as one.
        probes = _probes(*bracket_root(residual, 0.5, 1.0, args=(np.arange(len(c)),)).bracket)
        probed = np.array([forward(a, b) for b in probes])
    width = float(np.ptp(b_range or DEFAULT_RANGE))
    b, miss = _chandrupatla(residual, probes, np.clip(probed - c, -HUGE, HUGE), EPS * width / 1024)

    # A change of sign may be a jump or a pole. At a root, what is left of the residual is
    # rounding, or else slight beside G's change over a short step, as in single precision.
    doubtful = np.flatnonzero(miss > 64 * EPS * np.abs(c))
    step = 0.01 * (np.abs(b[doubtful]) + min(width, 1.0))
    around = (np.clip(b[doubtful] + k * step, *(b_range or (-HUGE, HUGE))) for k in (-1, 1))
    sides = np.abs([residual(near, doubtful) for near in around])
    change = np.where(sides < HUGE, sides, 0.0).max(axis=0)
    b[doubtful[miss[doubtful] > 1e-3 * change]] = np.nan
    return b


def _chandrupatla(
    residual: Callable[[Array, Array], Array], probes: Array, residuals: Array, finest: float
) -> tuple[Array, Array]:
    """Each row's root and |residual| there, by Chandrupatla's method (1997), or else NaN.

    SciPy's `find_root` is the same method, but it cannot start from the three known values, and
    its bookkeeping costs more than a usual G.
    """
    # Where G overflows or is undefined at one end, a root can only lie towards that end.
    undefined = np.where(np.fmax(residuals[0], residuals[2]) > 0, -HUGE, HUGE)
    at_low, _, at_high = residuals = np.where(np.isnan(residuals), undefined, residuals)
    roots = np.select([at_high == 0, at_low == 0], [probes[2], probes[0]], np.nan)
    misses = 0 * roots
    rows = np.flatnonzero(np.sign(at_low) * np.sign(at_high) < 0)
    (x1, x, x2), (f1, f, f2) = probes[:, rows], residuals[:, rows]
    for _ in range(MOST_STEPS):
        # The new point x1 and x2 bracket the root, and x3 is the point that drops out.
        same = (f > 0) == (f1 > 0)
        x1, x2, x3 = x, np.where(same, x2, x1), np.where(same, x1, x2)
        f1, f2, f3 = f, np.where(same, f2, f1), np.where(same, f1, f2)
        margin = (2 * EPS * np.abs(x1) + finest / 2) / np.abs(x2 - x1)
        if (done := (f1 == 0) | ~(margin <= 0.5)).any():
            roots[rows[done]] = np.where(np.abs(f1) < np.abs(f2), x1, x2)[done]
            misses[rows[done]] = np.minimum(np.abs(f1[done]), np.abs(f2[done]))
            going = np.flatnonzero(~done)
            rows, margin = rows[going], margin[going]
            x1, x2, x3, f1, f2, f3 = (each[going] for each in (x1, x2, x3, f1, f2, f3))
        if rows.size == 0:
            break
        # Inverse quadratic interpolation where it is monotone, and elsewhere bisection.
        xi, phi = (x1 - x2) / (x3 - x2), (f1 - f2) / (f3 - f2)
        t = f1 / (f3 - f2) * (f3 / (f1 - f2) + (x3 - x1) / (x2 - x1) * (f2 / (f3 - f1)))
        t = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), t, 0.5)
        x = x1 + np.fmin(np.fmax(t, margin), 1 - margin) * (x2 - x1)
        f = residual(x, rows)
        f = np.where(np.isnan(f), undefined[rows], f)
    return roots, misses
