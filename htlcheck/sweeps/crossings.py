"""Where the curves of a grid at one size cross, and how near each stays to the lowest."""

import warnings
from itertools import combinations

import numpy as np
from scipy.stats import ttest_rel

from htlcheck.arrays import Array
from htlcheck.results import Section
from htlcheck.sweeps.sweep import JudgedPoint

LEVEL = 0.05


def crossings(points: list[JudgedPoint]) -> Section | None:
    """For a grid of one numeric key and one of names. The points share draws, so they pair."""
    first, cells = points[0].rate, [row.cell for row in points[0].measured.rows]
    named = [key for key, value in first.parameters.items() if isinstance(value, str)]
    alike = all([row.cell for row in each.measured.rows] == cells for each in points)
    one_size = len({cell.size for cell in cells}) == 1 < len(cells)
    if not (alike and one_size and len(first.parameters) == 2 and len(named) == 1):
        return None
    (axis,) = set(first.parameters) - set(named)
    if any(isinstance(each.rate.parameters[axis], str) for each in points):
        return None
    ordered = sorted(points, key=lambda each: each.rate.parameters[axis])
    values = list(dict.fromkeys(float(each.rate.parameters[axis]) for each in ordered))
    risks: dict[str, list[list[float]]] = {}
    for each in ordered:
        own = [row.values["risk"] for row in each.measured.rows]
        risks.setdefault(str(each.rate.parameters[named[0]]), []).append(own)
    curves = {name: np.array(rows) for name, rows in risks.items()}
    label = axis.rpartition(".")[2]
    found = (_crossing(label, values, pair, curves) for pair in combinations(curves, 2))
    paragraphs = [*filter(None, found), *_distances_from_lowest(curves)]
    if len(curves) < 2 or not paragraphs:
        return None
    paragraphs.append("Each order rests on a paired t-test at 5%, at that one value.")
    return Section(title=f"{first.sweep}: which is lower, by {label}", paragraphs=paragraphs)


def _crossing(
    label: str, values: list[float], pair: tuple[str, str], curves: dict[str, Array]
) -> str | None:
    # Two methods may give the very same errors, which SciPy warns of.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = ttest_rel(curves[pair[0]], curves[pair[1]], axis=1)
    clear = np.flatnonzero(test.pvalue < LEVEL)
    turns = np.flatnonzero(np.diff(np.sign(test.statistic[clear])))
    if not turns.size:
        return None
    before, after = clear[turns[0]], clear[turns[0] + 1]
    winner, loser = pair if test.statistic[before] < 0 else pair[::-1]
    return (
        f"{winner} starts to lose to {loser} between {label} = {values[before]:g}, where it is "
        f"lower, and {values[after]:g}, where it is higher."
    )


def _distances_from_lowest(curves: dict[str, Array]) -> list[str]:
    means = np.array([curve.mean(axis=1) for curve in curves.values()])
    if means.min() <= 0:
        return []
    ratios = (means / means.min(axis=0)).max(axis=1)
    listed = ", ".join(f"{name} {ratio:.3g}" for name, ratio in zip(curves, ratios, strict=True))
    return [f"The largest ratio of each mean to the lowest mean at the same value: {listed}."]
