"""What a study found beyond its single rates: what the points of each grid show together."""

import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.stats import ttest_rel

from htlcheck.arrays import Array
from htlcheck.methods.algorithm import amplification
from htlcheck.results import Curve, Rate, Section, StudyRecord
from htlcheck.sweeps.kinds import TrialSweep
from htlcheck.sweeps.plan import SweepRun
from htlcheck.sweeps.plane import Plane
from htlcheck.sweeps.study import Study

LEVEL = 0.05


def study_record(study: Study, runs: list[SweepRun], rates: list[Rate]) -> StudyRecord:
    curves = {rate.id: rate.curve for rate in rates if rate.curve}
    sections, planes = [], []
    for sweep in study.sweeps:
        grid = [run for run in runs if run.sweep.name == sweep.name and not run.sweep.quantile]
        if len(grid) > 1 and all(run.id in curves for run in grid):
            section, fit = plane.findings() if (plane := _plane(grid, curves)) else (None, None)
            sections += [section, crossings(grid)]
            planes.append(fit)
    return StudyRecord(
        name=study.name,
        title=study.title or study.name,
        description=study.description,
        setting=shared_problem(runs),
        topic=study.topic,
        sections=list(filter(None, sections)),
        planes=list(filter(None, planes)),
    )


def shared_problem(runs: list[SweepRun]) -> str:
    """Empty where the sweeps differ, and each rate then describes its own."""
    problems = {run.sweep.describe_problem() for run in runs}
    return problems.pop() if len(problems) == 1 else ""


def _plane(grid: list[SweepRun], curves: dict[str, Curve]) -> Plane | None:
    """For a grid over n_so alone."""
    sweep = grid[0].sweep
    only_n_so = all(set(run.point.values) == {"n_so"} for run in grid)
    if not (isinstance(sweep, TrialSweep) and only_n_so):
        return None
    by_n_so = {n: run for run in grid if isinstance(n := run.point.values["n_so"], int)}
    runs = dict(sorted(by_n_so.items()))
    if len(runs) < 2 or any(min(curves[run.id].means) <= 0 for run in grid):
        return None
    own = {n: curves[run.id] for n, run in runs.items()}
    with grid[0].importing():
        return Plane(runs, own, sweep.theory.terms(sweep.given), amplification(sweep, sweep.given))


def crossings(grid: list[SweepRun]) -> Section | None:
    """For a grid of one numeric key and one of names. The points share draws, so they pair."""
    grid = [replace(run, point=run.full_point) for run in grid]
    first, cells = grid[0].point.parameters, [row.cell for row in grid[0].rows]
    named = [key for key, value in first.items() if isinstance(value, str)]
    alike = all(
        [row.cell for row in run.rows] == cells and run.point.parameters.keys() == first.keys()
        for run in grid
    )
    one_size = len({cell.size for cell in cells}) == 1 < len(cells)
    if not (alike and one_size and len(first) == 2 and len(named) == 1):
        return None
    (axis,) = set(first) - set(named)
    if any(isinstance(run.point.parameters[axis], str) for run in grid):
        return None
    ordered = sorted(grid, key=lambda run: run.point.parameters[axis])
    values = list(dict.fromkeys(float(run.point.parameters[axis]) for run in ordered))
    risks: dict[str, list[list[float]]] = {}
    for run in ordered:
        risks.setdefault(str(run.point.parameters[named[0]]), []).append(run.risks)
    if len(grid) != len(values) * len(risks):
        return None
    curves = {name: np.array(rows) for name, rows in risks.items()}
    label = axis.rpartition(".")[2]
    found = (_crossing(label, values, pair, curves) for pair in combinations(curves, 2))
    paragraphs = [*filter(None, found), *_distances_from_lowest(curves)]
    if len(curves) < 2 or not paragraphs:
        return None
    paragraphs.append("Each order rests on a paired t-test at 5%, at that one value.")
    return Section(title=f"{grid[0].sweep.name}: which is lower, by {label}", paragraphs=paragraphs)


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
