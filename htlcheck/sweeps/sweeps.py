"""Running planned sweeps, and turning their rows into verdicts."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from htlcheck.engine.runner import Runner
from htlcheck.engine.workload import Cell, Row, Workload, cells_of, first_failure
from htlcheck.rates.allocation import Allocation, allocate
from htlcheck.rates.inference import fit_rate, slope_difference
from htlcheck.rates.records import Record, rate_record
from htlcheck.results import Rate
from htlcheck.sweeps import statements
from htlcheck.sweeps.floors import floor_warning
from htlcheck.sweeps.plan import SweepPlan
from htlcheck.sweeps.replicate import Simulation
from htlcheck.sweeps.study import Comparison
from htlcheck.sweeps.theory import design_warning

POINTS_PER_SECOND = 1.2e7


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
            risks = np.reshape(_risks(pilot_rows[plan.id]), (len(sizes), goal.pilot))
            costs = np.array([plan.simulation.points(n) for n in sizes], dtype=float)
            remaining = goal.budget - goal.pilot * costs.sum()
            allocation = allocate(np.array(sizes), risks, costs, goal.half_width, remaining)
            counts = zip(sizes, allocation.replicates, strict=True)
            cells = [cell for n, count in counts for cell in cells_of([n], count)]
            ready.append(ReadySweep(plan, _workload(plan, cells), allocation))
    return ready


def sweep_record(ready: ReadySweep, rows: list[Row]) -> Record:
    plan, sweep = ready.plan, ready.plan.sweep
    context: Record = {
        "study": plan.study.name,
        "expected": sweep.expected,
        "formula": statements.formula(plan.study, sweep, plan.predicted),
        "setting": f"{statements.setting(sweep, plan.simulation)} {sweep.description}".strip(),
        "size_name": statements.size_name(sweep),
        "risk_name": "source's term" if sweep.kind == "n_so" and sweep.paired else "excess risk",
        "failures": sum(row.error is not None for row in rows),
        "empty_windows": sum(row.values.get("empty_windows", 0) for row in rows),
    }
    if failure := first_failure(rows):
        return Rate(
            id=plan.id,
            predicted=plan.predicted,
            verdict="inconclusive",
            conclusion=failure,
            **context,
        ).to_json()
    fit = fit_rate(
        [row.cell.size for row in rows],
        _risks(rows),
        predicted=plan.predicted,
        tolerance=sweep.tolerance,
        log_power=sweep.log_power,
    )
    record = rate_record(plan.id, fit, **context).to_json()
    if warned := [row.warning for row in rows if row.warning]:
        record["warnings"].append(f"{len(warned)} replicates warned, the first so: {warned[0]}")
    estimates_source = plan.simulation.sample_sizes(sweep.sizes[0])[0] > 0
    outside = design_warning(plan.study, sweep) if estimates_source else None
    if caveat := outside or floor_warning(sweep, rows, fit):
        record["warnings"].append(caveat)
        if fit.verdict == "violated":
            record["verdict"] = "inconclusive"
            record["conclusion"] = (
                f"The slope is {fit.slope:.3f}, but this design cannot test the predicted "
                f"{plan.predicted:.3f}; the warning says how to mend it."
            )
    if ready.allocation and sweep.precision:
        record["precision"] = {
            "requested_half_width": sweep.precision.half_width,
            "half_width": (fit.ci[1] - fit.ci[0]) / 2,
            "points": ready.allocation.cost,
            "points_if_equal": ready.allocation.equal_cost,
            "budget_reached": ready.allocation.capped,
        }
    return record


def comparison_record(study: str, comparison: Comparison, rows: dict[str, list[Row]]) -> Record:
    steeper, than = f"{study}/{comparison.steeper}", f"{study}/{comparison.than}"
    both = rows[steeper] + rows[than]
    record: Record = {
        "id": f"{study}/{comparison.name}",
        "study": study,
        "steeper": steeper,
        "than": than,
        "expected": comparison.expected,
        "failures": sum(row.error is not None for row in both),
        "difference": None,
        "ci": None,
    }
    if failure := first_failure(both):
        return {**record, "verdict": "inconclusive", "conclusion": failure}
    sizes = [row.cell.size for row in rows[steeper]]
    difference = slope_difference(sizes, _risks(rows[steeper]), _risks(rows[than]))
    assert difference.ci is not None
    low, high = difference.ci
    if high < 0:
        verdict, finding = "holds", "falls faster than"
    elif low > 0:
        verdict, finding = "refuted", "falls more slowly than"
    else:
        verdict, finding = "inconclusive", "cannot, without more replicates, be told from"
    conclusion = (
        f"On the same target samples, the risk of {comparison.steeper} {finding} that of "
        f"{comparison.than}: the slopes differ by {difference.value:.3f}."
    )
    found = {"difference": difference.value, "ci": [low, high], "verdict": verdict}
    return {**record, **found, "conclusion": conclusion}


def _risks(rows: list[Row]) -> list[float]:
    return [row.values["risk"] for row in rows]


def _workload(plan: SweepPlan, cells: list[Cell]) -> Workload:
    return Workload(plan.id, plan.simulation, cells, partial(_seconds, plan.simulation))


def _seconds(simulation: Simulation, size: int) -> float:
    # A user's estimator may be slow at any size, so its replicates are stored one by one.
    ours = simulation.source_stage.is_ours and simulation.target_stage.is_ours
    return simulation.points(size) / POINTS_PER_SECOND + (0.0 if ours else 0.25)
