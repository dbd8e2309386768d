"""Turning planned sweeps into workloads, with the pilots that some of them need first."""

from dataclasses import dataclass

import numpy as np

from htlcheck.engine.runner import Runner
from htlcheck.engine.workload import Cell, Row, Workload, cells_of, first_failure
from htlcheck.rates.allocation import Allocation, allocate
from htlcheck.sweeps.plan import SweepPlan


@dataclass(frozen=True)
class ReadySweep:
    """A sweep whose replicates are fixed: by its plan, or by its pilot."""

    plan: SweepPlan
    workload: Workload
    allocation: Allocation | None = None


def ready_sweeps(plans: list[SweepPlan], runner: Runner) -> list[ReadySweep]:
    """Runs the pilots of the sweeps that ask for a precision."""
    pilots = {
        plan.id: _workload(
            plan, [Cell(n, -1 - r) for n, r in cells_of(plan.sweep.sizes, goal.pilot)]
        )
        for plan in plans
        if (goal := plan.sweep.precision)
    }
    pilot_rows = dict(zip(pilots, runner.collect(list(pilots.values())), strict=True))
    ready = []
    for plan in plans:
        sizes, goal = plan.sweep.sizes, plan.sweep.precision
        if goal is None:
            ready.append(ReadySweep(plan, _workload(plan, cells_of(sizes, plan.sweep.replicates))))
        elif first_failure(pilot_rows[plan.id]):
            ready.append(ReadySweep(plan, pilots[plan.id]))
        else:
            risks = np.reshape(risks_of(pilot_rows[plan.id]), (len(sizes), -1)) - plan.sweep.floor
            costs = np.array([plan.simulation.points(n) for n in sizes], dtype=float)
            remaining = goal.budget - goal.pilot * costs.sum()
            allocation = allocate(np.array(sizes), risks, costs, goal.half_width, remaining)
            counts = zip(sizes, allocation.replicates, strict=True)
            cells = [cell for n, count in counts for cell in cells_of([n], count)]
            ready.append(ReadySweep(plan, _workload(plan, cells), allocation))
    return ready


def risks_of(rows: list[Row]) -> list[float]:
    return [row.values["risk"] for row in rows]


def _workload(plan: SweepPlan, cells: list[Cell]) -> Workload:
    return Workload(plan.id, plan.simulation, cells, plan.simulation.seconds, probed=True)
