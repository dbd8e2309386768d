"""Finding jumps, poles and cusps between grid points, by zooming in on rough spots.

Where a function is Lipschitz, its difference quotient settles as the step shrinks. At a jump, a
pole or a cusp it keeps growing. High differences, which cancel the smooth part, show where to look.
"""

import numpy as np

from htlcheck.arrays import Array
from htlcheck.transformations.base import show
from htlcheck.transformations.domain import Fault, Lines
from htlcheck.transformations.elementwise import Binary

SEGMENTS = 16
SPOTS = 160
ZOOM_POINTS = 49
FINEST_STEP = 1e-12
#: Changes below this share of a function's size are taken for rounding.
NOISE = 1e-11
GROWTH = 2.5
LEVELS_COMPARED = 5


def steepest_slope(function: Binary, bundle: Lines, name: str, last: str) -> float:
    """The largest slope of a function along a bundle of lines, or a `Fault` where it has none.

    Messages call the function `name`, and its second argument `last`.
    """

    def on_lines(lines: Array, t: Array) -> Array:
        points = bundle.points(lines[:, None], t)
        values = function(points.a, points.b)
        if np.isfinite(values).all():
            return values
        line, i = np.argwhere(~np.isfinite(values))[0]
        at = bundle.points(lines[line], np.broadcast_to(t, values.shape)[line, i])
        detail = f"{name} is {values[line, i]} at a = {show(at.a, 12)}, {last} = {at.b:.12g}."
        raise Fault(detail, {"a": at.a, last: at.b})

    along = bundle.along
    values = on_lines(np.arange(len(bundle.anchors)), along[None, :])
    typical = np.quantile(np.abs(values), 0.75)
    on_grid = float(np.max(np.abs(np.diff(values)) / np.diff(along)))
    lines, centres = _rough_spots(values)
    t = np.broadcast_to(along, (len(lines), len(along)))
    finest = max(FINEST_STEP * np.ptp(along), 8 * np.spacing(np.abs(along).max()))
    quotients = []
    spots = np.arange(len(lines))
    while True:
        low = t[spots, np.maximum(centres - 3, 0)]
        high = t[spots, np.minimum(centres + 3, t.shape[1] - 1)]
        t = np.linspace(low, high, ZOOM_POINTS, axis=1)
        values = on_lines(lines, t)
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
    at, beside = (bundle.points(lines[spot], end) for end in t[spot, i : i + 2])
    if bundle.axis == bundle.G.n_sources:
        moving, neighbour = last, {f"next_{last}": beside.b}
    else:
        moving, neighbour = f"a[{bundle.axis}]" if at.a.ndim else "a", {"next_a": beside.a}
    raise Fault(
        f"{name} has a jump, a pole or a cusp in {moving} near a = {show(at.a.round(9), 9)}, "
        f"{last} = {show(at.b.round(9), 9)}: it changes by {np.diff(values[spot])[i]:.3g} over a "
        f"step of {np.diff(t[spot])[i]:.1g}, and the quotient keeps growing as the step shrinks.",
        {"a": at.a, last: at.b, **neighbour},
    )


def _roughness(values: Array) -> Array:
    return np.pad(np.abs(np.diff(values, 4)), ((0, 0), (2, 2)))


def _rough_spots(values: Array) -> tuple[Array, Array]:
    """The roughest point of each segment of each line, so that one kink hides nothing else."""
    length = values.shape[1] // SEGMENTS
    segments = _roughness(values)[:, : length * SEGMENTS].reshape(-1, length)
    chosen = np.argsort(-segments.max(axis=1), kind="stable")[:SPOTS]
    lines, segment = np.divmod(chosen, SEGMENTS)
    return lines, segment * length + segments[chosen].argmax(axis=1)
