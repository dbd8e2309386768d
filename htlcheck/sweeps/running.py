"""Turning planned sweeps into workloads, with the searches and pilots that some need first."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from htlcheck.engine.runner import Runner
from htlcheck.engine.workload import Cell, Row, Workload, cells_of, first_failure
from htlcheck.rates.allocation import Allocation, allocate
from htlcheck.sweeps.plan import SweepPlan

#: About how many replicates a search costs.
SEARCH_COST = 10


@dataclass(frozen=True)
class ReadySweep:
    """A sweep whose replicates are fixed: by its plan, or by its search and its pilot."""

    plan: SweepPlan
    searches: list[Row]
    cells: list[Cell]
    allocation: Allocation | None = None

    @property
    def workload(self) -> Workload:
        simulation = self.plan.simulation
        measure = simulation.after_search({row.cell.size: row.values for row in self.searches})
        cells = [] if first_failure(self.searches) else self.cells
        return Workload(
            self.plan.id, measure, cells, simulation.seconds, identity=simulation, probed=True
        )


def ready_sweeps(plans: list[SweepPlan], runner: Runner) -> list[ReadySweep]:
    """Runs the worst-case searches, and the pilots of the sweeps that ask for a precision."""
    plans = [_prepared(plan) for plan in plans]
    searches = _collect(runner, filter(None, map(_search, plans)))
    sweeps = [ReadySweep(plan, searches.get(plan.id, []), _first_cells(plan)) for plan in plans]
    pilots = _collect(runner, (each.workload for each in sweeps if each.plan.sweep.precision))
    return [_allocated(sweep, pilots.get(sweep.plan.id, [])) for sweep in sweeps]


def risks_of(rows: list[Row]) -> list[float]:
    return [row.values["risk"] for row in rows]


def _collect(runner: Runner, workloads: Iterable[Workload]) -> dict[str, list[Row]]:
    listed = list(workloads)
    return {work.id: rows for work, rows in zip(listed, runner.collect(listed), strict=True)}


def _prepared(plan: SweepPlan) -> SweepPlan:
    # An error here recurs in each replicate, where it is counted and can be replayed.
    with suppress(Exception, SystemExit), warnings.catch_warnings(action="ignore"):
        return replace(plan, simulation=plan.simulation.prepared())
    return plan


def _search(plan: SweepPlan) -> Workload | None:
    simulation = plan.simulation
    if simulation.searcher is None:
        return None
    return Workload(
        plan.id,
        simulation.searcher,
        cells_of(plan.sweep.sizes, 1),
        lambda size: SEARCH_COST * simulation.seconds(size),
        probed=True,
    )


def _first_cells(plan: SweepPlan) -> list[Cell]:
    sweep = plan.sweep
    if sweep.precision is None:
        return cells_of(sweep.sizes, sweep.replicates)
    return [Cell(n, -1 - r) for n, r in cells_of(sweep.sizes, sweep.precision.pilot)]


def _allocated(ready: ReadySweep, pilot: list[Row]) -> ReadySweep:
    sweep, goal = ready.plan.sweep, ready.plan.sweep.precision
    if goal is None or not pilot or first_failure(pilot):
        return ready
    risks = np.reshape(risks_of(pilot), (len(sweep.sizes), -1)) - sweep.floor
    costs = np.array([ready.plan.simulation.points(n) for n in sweep.sizes], dtype=float)
    remaining = goal.budget - goal.pilot * costs.sum()
    allocation = allocate(np.array(sweep.sizes), risks, costs, goal.half_width, remaining)
    counts = zip(sweep.sizes, allocation.replicates, strict=True)
    cells = [cell for n, count in counts for cell in cells_of([n], count)]
    return replace(ready, cells=cells, allocation=allocation)
