"""Finding jumps, poles and cusps between grid points, by zooming in on rough spots.

Where a function is Lipschitz, its difference quotient settles as the step shrinks. At a jump, a
pole or a cusp it keeps growing. High differences, which cancel the smooth part, show where to look.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from htlcheck.arrays import Array

SEGMENTS = 16
SPOTS = 160
ZOOM_POINTS = 49
FINEST_STEP = 1e-12
#: Changes below this share of a function's size are taken for rounding.
NOISE = 1e-11
GROWTH = 2.5
LEVELS_COMPARED = 5


@dataclass(frozen=True)
class Break:
    """On line number `line`, the function goes from `before` to `after` in [start, stop]."""

    line: int
    start: float
    stop: float
    before: float
    after: float


def steepest_slope(
    function: Callable[[Array, Array], Array], count: int, along: Array
) -> float | Break:
    """The largest slope in t of function(line, t) on `count` lines, or a place that has none."""
    lines = np.arange(count)
    values = function(lines[:, None], along[None, :])
    if not np.isfinite(values).all():
        return _undefined(values, lines, np.broadcast_to(along, values.shape))
    typical = np.quantile(np.abs(values), 0.75)
    on_grid = float(np.max(np.abs(np.diff(values)) / np.diff(along)))
    lines, centres = _rough_spots(values)
    t = np.broadcast_to(along, (len(lines), len(along)))
    finest = max(FINEST_STEP * np.ptp(along), 8 * np.spacing(np.abs(along).max()))
    quotients = []
    spots = np.arange(len(lines))
    while True:
        low, high = (
            t[spots, np.maximum(centres - 3, 0)],
            t[spots, np.minimum(centres + 3, t.shape[1] - 1)],
        )
        t = np.linspace(low, high, ZOOM_POINTS, axis=1)
        values = function(lines[:, None], t)
        if not np.isfinite(values).all():
            return _undefined(values, lines, t)
        changes, steps = np.abs(np.diff(values)), (high - low) / (ZOOM_POINTS - 1)
        quotients.append(changes.max(axis=1) / steps)
        if steps.max() <= 8 * finest:
            break
        centres = _roughness(values).argmax(axis=1)
    settled = quotients[max(0, len(quotients) - 1 - LEVELS_COMPARED)]
    noise = NOISE * (typical + np.abs(values).min(axis=1))
    growing = (changes.max(axis=1) - noise) / steps > GROWTH * settled
    if not growing.any():
        return max(on_grid, float(settled.max()))
    spot = int(np.argmax(np.where(growing, changes.max(axis=1), -1)))
    i = int(changes[spot].argmax())
    return Break(int(lines[spot]), *t[spot, i : i + 2].tolist(), *values[spot, i : i + 2].tolist())


def _roughness(values: Array) -> Array:
    return np.pad(np.abs(np.diff(values, 4)), ((0, 0), (2, 2)))


def _rough_spots(values: Array) -> tuple[Array, Array]:
    """The roughest point of each segment of each line, so that one kink hides nothing else."""
    length = values.shape[1] // SEGMENTS
    segments = _roughness(values)[:, : length * SEGMENTS].reshape(-1, length)
    chosen = np.argsort(-segments.max(axis=1), kind="stable")[:SPOTS]
    lines, segment = np.divmod(chosen, SEGMENTS)
    return lines, segment * length + segments[chosen].argmax(axis=1)


def _undefined(values: Array, lines: Array, t: Array) -> Break:
    line, i = np.argwhere(~np.isfinite(values))[0]
    place, value = float(t[line, i]), float(values[line, i])
    return Break(int(lines[line]), place, place, value, value)
