"""From a study's description to runnable sweeps, refusing what lies past the limits."""

from dataclasses import dataclass, replace

from htlcheck import limits
from htlcheck.arrays import require_memory
from htlcheck.errors import InputError
from htlcheck.rates.inference import MIN_SIZES
from htlcheck.sweeps.study import Study
from htlcheck.sweeps.sweep import Simulation, Sweep

QUICK_POINTS = 2**17
QUICK_SIZES = 4
QUICK_REPLICATES = 6


@dataclass(frozen=True)
class SweepPlan:
    study: Study
    sweep: Sweep
    simulation: Simulation
    predicted: float

    @property
    def id(self) -> str:
        return f"{self.study.name}/{self.sweep.name}"


def plan_study(study: Study, seed: int, quick: bool = False, workers: int = 1) -> list[SweepPlan]:
    plans = []
    for sweep in study.sweeps:
        try:
            plan = _plan_sweep(study, sweep, seed)
            _require_within_limits(plan, workers)
        except InputError as error:
            raise InputError(f"sweep {sweep.name!r}: {error}") from None
        plans.append(plan)
    return [_shortened(plan, plans) for plan in plans] if quick else plans


def _plan_sweep(study: Study, sweep: Sweep, seed: int) -> SweepPlan:
    predicted = sweep.derived_exponent(study) if sweep.predicted is None else sweep.predicted
    if predicted is None:
        raise InputError("give `predicted`, or the smoothness of the problem's functions")
    return SweepPlan(study, sweep, sweep.simulation(study, seed), predicted)


def _require_within_limits(plan: SweepPlan, workers: int) -> None:
    sweep, simulation = plan.sweep, plan.simulation
    if (largest := simulation.largest_sample(sweep.sizes[-1])) > limits.MAX_SIZE:
        raise InputError(f"n_so reaches {largest:.3g}, past the limit of {limits.MAX_SIZE:,}")
    replicates = sweep.precision.pilot if sweep.precision else sweep.replicates
    if (rows := replicates * len(sweep.sizes)) > limits.MAX_ROWS:
        raise InputError(f"{rows:,} replicates in all are past the limit of {limits.MAX_ROWS:,}")
    points = replicates * sum(map(simulation.points, sweep.sizes))
    if points > limits.MAX_POINTS:
        raise InputError(f"{points:.3g} points are past the limit of {limits.MAX_POINTS:g}")
    if sweep.precision and sweep.precision.budget < 2 * points:
        raise InputError(f"the budget must be at least {2 * points:.3g} points, twice the pilot's")
    require_memory(
        workers * simulation.memory(sweep.sizes[-1]),
        f"n = {largest:,} on {workers} worker(s)",
        "Use smaller sizes or fewer jobs.",
    )


def _shortened(plan: SweepPlan, siblings: list[SweepPlan]) -> SweepPlan:
    """Every other size, none of them large, and few replicates."""
    sweep = plan.sweep
    # Sweeps with the same sizes stay alike, so that comparisons remain paired.
    peers = [each.simulation for each in siblings if each.sweep.sizes == sweep.sizes]
    small = [n for n in sweep.sizes if all(p.largest_sample(n) <= QUICK_POINTS for p in peers)]
    sizes = sweep.sizes[: max(len(small), MIN_SIZES)]
    if len(sizes[::2]) >= QUICK_SIZES:
        sizes = sizes[::-2][::-1]
    changes = {
        "sizes": sizes,
        "replicates": min(sweep.replicates, QUICK_REPLICATES),
        "precision": None,
    }
    return replace(plan, sweep=sweep.model_copy(update=changes))
