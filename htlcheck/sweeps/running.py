"""Running planned sweeps: first the searches and pilots that some need, then the replicates."""

import warnings
from contextlib import chdir, suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np

from htlcheck.engine.runner import Runner
from htlcheck.engine.workload import Cell, Row, Workload, cells_of, first_failure
from htlcheck.rates.allocation import allocate
from htlcheck.sweeps.plan import SweepRun

#: About how many replicates a search costs.
SEARCH_COST = 10


def run_sweeps(
    plans: list[SweepRun], runner: Runner, alongside: list[Workload]
) -> tuple[list[SweepRun], dict[str, list[Row]]]:
    """Each sweep's outputs, with their rows; and by id, those of other work on the same workers."""
    runs = list(map(_prepared, plans))
    found = _collect(runner, list(filter(None, map(_search, runs))))
    runs = [replace(run, searches=found.get(run.id, [])) for run in runs]
    runs = [replace(run, rows=run.searches) if first_failure(run.searches) else run for run in runs]
    found = _collect(runner, [_workload(run, cells) for run in runs if (cells := _pilot(run))])
    runs = [_after_pilot(run, found.get(run.id, [])) for run in runs]
    found = _collect(runner, alongside + [_workload(run, _cells(run)) for run in runs])
    by_cell = attrgetter("cell")
    runs = [replace(run, rows=sorted(run.rows + found[run.id], key=by_cell)) for run in runs]
    return [output for run in runs for output in run.outputs()], found


def _collect(runner: Runner, workloads: list[Workload]) -> dict[str, list[Row]]:
    return {work.id: rows for work, rows in zip(workloads, runner.collect(workloads), strict=True)}


def _prepared(run: SweepRun) -> SweepRun:
    # An error here recurs in each replicate, where it is counted and can be replayed.
    with suppress(Exception, SystemExit), warnings.catch_warnings(action="ignore"), chdir("."):
        with run.importing():
            simulation = run.simulation.prepared()
        return replace(run, simulation=simulation)
    return run


def _search(run: SweepRun) -> Workload | None:
    simulation = run.simulation
    if simulation.searcher is None:
        return None
    return Workload(
        run.id,
        simulation.searcher,
        cells_of(run.sweep.sizes, 1),
        lambda size: SEARCH_COST * simulation.seconds(size),
        probed=True,
    )


def _workload(run: SweepRun, cells: list[Cell]) -> Workload:
    """Without the cells that are done, and without any once something has failed."""
    simulation, done = run.simulation, {row.cell for row in run.rows}
    measure = simulation.after_search({row.cell.size: row.values for row in run.searches})
    cells = [] if first_failure(run.rows) else [cell for cell in cells if cell not in done]
    return Workload(run.id, measure, cells, simulation.seconds, identity=simulation, probed=True)


def _pilot(run: SweepRun) -> list[Cell]:
    sweep = run.sweep
    if sweep.precision:
        return [Cell(n, -1 - r) for n, r in cells_of(sweep.sizes, sweep.precision.pilot)]
    return cells_of(sweep.sizes, 1) if run.simulation.may_leave_domain else []


def _cells(run: SweepRun) -> list[Cell]:
    if run.allocation is None:
        return cells_of(run.simulation.called_at(run.sweep.sizes), run.sweep.replicates)
    counts = zip(run.sweep.sizes, run.allocation.replicates, strict=True)
    return [cell for n, count in counts for cell in cells_of([n], count)]


def _after_pilot(run: SweepRun, pilot: list[Row]) -> SweepRun:
    """The pilot of a precision is set aside. Any other is part of the replicates."""
    sweep, goal, piloted = run.sweep, run.sweep.precision, replace(run, rows=run.rows + pilot)
    if goal is None or any(first_failure(each.rows) for each in piloted.outputs()):
        return piloted
    costs = np.array([run.simulation.points(n) for n in sweep.sizes], dtype=float)
    remaining = goal.budget - goal.pilot * costs.sum()
    pilots = (np.reshape(o.risks, (len(costs), -1)) - sweep.floor for o in piloted.outputs())
    plans = (allocate(np.array(sweep.sizes), p, costs, goal.half_width, remaining) for p in pilots)
    return replace(run, allocation=max(plans, key=attrgetter("cost")))
