"""From a study's description to runnable sweeps, refusing what lies past the limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from htlcheck import limits
from htlcheck.arrays import require_memory
from htlcheck.errors import InputError, describe, require_choice
from htlcheck.estimators.markov import MARKOV_KERNELS
from htlcheck.estimators.ridge import KernelRidge, KernelRidgeCV
from htlcheck.estimators.ridge_kernels import KERNEL_NAMES
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.estimators.smoothing_kernels import KERNEL_CODES
from htlcheck.problems.functions import RoughFunction
from htlcheck.problems.problem import Function, Problem
from htlcheck.problems.sampling import Design, Noise
from htlcheck.rates.inference import MIN_SIZES
from htlcheck.sweeps import theory
from htlcheck.sweeps.replicate import Simulation, Stage
from htlcheck.sweeps.study import EstimatorSpec, FunctionSpec, Schedule, Study, Sweep

DEFAULT_CONSTANTS = {"ks": 0.25, "krr": 0.02}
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
    if quick:
        return [_shortened(plan, plans) for plan in plans]
    return plans


def _plan_sweep(study: Study, sweep: Sweep, seed: int) -> SweepPlan:
    spec, estimator = study.problem, sweep.estimator or study.estimator
    growth = 1.0
    if sweep.kind == "coupled":
        growth = sweep.growth or theory.balanced_growth(study) or 0.0
        if not growth:
            raise InputError("give `growth`, or the smoothness of both functions")
    if sweep.kind == "n_so" and not theory.uses_source(study):
        raise InputError(f"{study.transformation.name} ignores the source, so n_so has no effect")
    predicted = sweep.predicted
    if predicted is None:
        predicted = theory.predicted_exponent(study, sweep, growth)
    if predicted is None:
        raise InputError("give `predicted`, or the smoothness of the problem's functions")

    def stage(estimator: EstimatorSpec, smoothness: float | None) -> Stage:
        return _stage(estimator, smoothness, spec.dimension, derived=sweep.predicted is None)

    of_target = theory.target_smoothness(study)
    second = stage(
        estimator, of_target if sweep.kind == "target-only" else spec.auxiliary.smoothness
    )
    true_source = sweep.kind == "target-only" or (sweep.kind == "n_ta" and sweep.n_so is None)
    first = study.source_estimator or estimator
    simulation = Simulation(
        problem=_problem(study),
        kind=sweep.kind,
        source_stage=second if true_source else stage(first, spec.source.smoothness),
        target_stage=second,
        calibration_stage=stage(estimator, of_target) if sweep.labels == "calibration" else None,
        labels=sweep.labels,
        noise_variance=sweep.noise_variance,
        fixed_size=sweep.n_so or sweep.n_ta,
        paired=sweep.paired,
        growth=growth,
        n_so_factor=sweep.n_so_factor,
        seed=seed,
    )
    if sweep.predicted is None:
        _require_zero_at_origin(study, simulation, estimates_source=not true_source)
    return SweepPlan(study, sweep, simulation, predicted)


def _require_zero_at_origin(study: Study, simulation: Simulation, estimates_source: bool) -> None:
    """Every Brownian fit is 0 at 0. A function that is not has β = ½ at best, however smooth."""
    spec, problem = study.problem, simulation.problem
    fits = [
        (simulation.target_stage, problem.auxiliary, spec.auxiliary.smoothness, spec.target_design)
    ]
    if simulation.kind == "target-only":
        fits = [
            (
                simulation.target_stage,
                problem.true_target,
                theory.target_smoothness(study),
                spec.target_design,
            )
        ]
    if estimates_source:
        fits.append(
            (simulation.source_stage, problem.source, spec.source.smoothness, spec.source_design)
        )
    for stage, function, smoothness, design in fits:
        brownian = getattr(stage.prototype, "kernel", None) == "brownian"
        at_stake = brownian and (smoothness or 0) > 0.5 and design.low == 0
        if at_stake and np.abs(function(np.zeros((1, spec.dimension)))).max() > 1e-9:
            raise InputError(
                "the brownian kernel reaches the predicted rate only for functions that are 0 at "
                "x = 0. Remove the shift, or set kernel = 'laplacian'."
            )


def _problem(study: Study) -> Problem:
    spec = study.problem
    generated = spec.source.function is None or spec.auxiliary.function is None
    for design in (spec.source_design, spec.target_design):
        if generated and (design.low < 0 or design.high > 1):
            raise InputError("generated functions live on [0, 1], so designs must lie within it")
    return Problem(
        _function(spec.source, default_pattern=0),
        _function(spec.auxiliary, default_pattern=1),
        study.transformation,
        spec.dimension,
        Design(**dict(spec.source_design)),
        Design(**dict(spec.target_design)),
        Noise(**dict(spec.noise)),
        Noise(**dict(spec.source_noise or spec.noise)),
    )


def _function(spec: FunctionSpec, default_pattern: int) -> Function:
    if spec.function is not None:
        return spec.function
    assert spec.smoothness is not None
    pattern = default_pattern if spec.pattern is None else spec.pattern
    return RoughFunction(spec.smoothness, spec.amplitude, spec.shift, pattern)


def _stage(spec: EstimatorSpec, smoothness: float | None, dimension: int, derived: bool) -> Stage:
    schedule: dict[str, Any] = dict(spec.schedule)
    if spec.model is not None:
        prototype = _users_model(spec.model)
    else:
        if spec.method == "ks":
            kernel = require_choice("kernel", spec.kernel or "epanechnikov", KERNEL_CODES)
            prototype, tuned = KernelSmoother(kernel=kernel), "bandwidth"
            covered = smoothness is None or smoothness <= 1
        else:
            kernel = require_choice("kernel", spec.kernel or "brownian", KERNEL_NAMES)
            prototype, tuned = KernelRidge(kernel=kernel), "lam"
            covered = kernel in MARKOV_KERNELS and dimension == 1 and (smoothness or 1) <= 1
        if derived and not covered:
            raise InputError(
                "exponents are derived for smoothness up to 1 and, for krr, for the brownian and "
                "laplacian kernels in one dimension. Give `predicted` for this setting."
            )
        exponent = spec.exponent
        if exponent is None and smoothness is not None:
            exponent = theory.tuning_exponent(spec.method, smoothness, dimension)
        if exponent is None:
            raise InputError("give the estimator's `exponent`, or the functions' smoothness")
        constant = spec.constant or DEFAULT_CONSTANTS[spec.method]
        schedule.setdefault(tuned, Schedule(constant=constant, exponent=exponent))
    for name in (*spec.params, *schedule):
        require_choice(f"parameter of {type(prototype).__name__}", name, prototype.get_params())
    return Stage(prototype.set_params(**spec.params), schedule)


def _users_model(model: Any) -> Any:
    try:
        return clone(model if hasattr(model, "fit") and not isinstance(model, type) else model())
    except TypeError as error:
        raise InputError(
            "`model` must be a scikit-learn regressor, or a class or function that gives one "
            f"when called without arguments ({describe(error)})"
        ) from None


def _require_within_limits(plan: SweepPlan, workers: int) -> None:
    sweep, simulation = plan.sweep, plan.simulation
    n_so, n_ta = simulation.sample_sizes(sweep.sizes[-1])
    if n_so > limits.MAX_SIZE:
        raise InputError(f"n_so reaches {n_so:.3g}, past the limit of {limits.MAX_SIZE:,}")
    replicates = sweep.precision.pilot if sweep.precision else sweep.replicates
    if (rows := replicates * len(sweep.sizes)) > limits.MAX_ROWS:
        raise InputError(f"{rows:,} replicates in all are past the limit of {limits.MAX_ROWS:,}")
    points = replicates * sum(map(simulation.points, sweep.sizes))
    if points > limits.MAX_POINTS:
        raise InputError(f"{points:.3g} points are past the limit of {limits.MAX_POINTS:g}")
    if sweep.precision and sweep.precision.budget < 2 * points:
        raise InputError(f"the budget must be at least {2 * points:.3g} points, twice the pilot's")
    dimension = simulation.problem.dimension
    stages = ((simulation.source_stage, n_so), (simulation.target_stage, n_ta))
    require_memory(
        workers * sum(_stage_bytes(stage, n, dimension) for stage, n in stages),
        f"n = {max(n_so, n_ta):,} on {workers} worker(s)",
        "Use smaller sizes or fewer jobs.",
    )


def _stage_bytes(stage: Stage, n: int, dimension: int) -> float:
    model = stage.prototype
    linear = 8.0 * n * (4 * dimension + 8)
    if isinstance(model, KernelRidge) and dimension == 1 and model.kernel in MARKOV_KERNELS:
        return linear
    dense = type(model).__name__ in ("KernelRidge", "GaussianProcessRegressor")
    matrices = 4 if isinstance(model, KernelRidgeCV) else 1 if dense else 0
    return linear + 8.0 * matrices * n * n


def _shortened(plan: SweepPlan, siblings: list[SweepPlan]) -> SweepPlan:
    """Every other size, none of them large, and few replicates."""
    sweep = plan.sweep
    # Sweeps with the same sizes stay alike, so that comparisons remain paired.
    peers = [each.simulation for each in siblings if each.sweep.sizes == sweep.sizes]
    small = [n for n in sweep.sizes if all(max(p.sample_sizes(n)) <= QUICK_POINTS for p in peers)]
    sizes = sweep.sizes[: max(len(small), MIN_SIZES)]
    if len(sizes[::2]) >= QUICK_SIZES:
        sizes = sizes[::-2][::-1]
    changes = {
        "sizes": sizes,
        "replicates": min(sweep.replicates, QUICK_REPLICATES),
        "precision": None,
    }
    return SweepPlan(plan.study, sweep.model_copy(update=changes), plan.simulation, plan.predicted)
