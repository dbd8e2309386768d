"""What the sweeps of Du's Algorithm 1 share. `kinds` has one subclass for each way to run it."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from htlcheck.engine.workload import Row
from htlcheck.errors import InputError
from htlcheck.problems.functions import RoughFunction
from htlcheck.problems.problem import Function, Problem
from htlcheck.problems.sampling import Design, Noise
from htlcheck.rates.inference import RateFit
from htlcheck.results import Rate
from htlcheck.sweeps import theory
from htlcheck.sweeps.replicate import AlgorithmSimulation, Procedure
from htlcheck.sweeps.settings import Positive, Size
from htlcheck.sweeps.specs import EstimatorSpec, FunctionSpec, Setup
from htlcheck.sweeps.stages import Stage, build_stage
from htlcheck.sweeps.sweep import Caveat, Statement, Sweep

EXCESS = r"\mathbb{E}\,\|\hat f_{\mathrm{ta}} - f_{\mathrm{ta}}\|^2"


class AlgorithmSweep(Sweep, Setup):
    """The keys of `Setup` default to the study's."""

    #: Which of the five keys that follow this kind takes.
    size_keys: ClassVar[tuple[str, ...]] = ()
    n_so: Size | None = None
    n_ta: Size | None = None
    paired: bool = True
    growth: Annotated[float, Field(gt=0, le=10)] | None = None
    n_so_factor: Positive = 1.0

    labels: Literal["auto", "inverse", "second-order", "calibration"] = "auto"
    noise_variance: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        for other in AlgorithmSweep.__subclasses__():
            for key in self.model_fields_set & set(other.size_keys) - set(self.size_keys):
                kind = other.model_fields["kind"].default
                raise ValueError(f"`{key}` applies only to a sweep of kind {kind!r}")
        return self

    def within(self, study: Setup) -> Self:
        inherited = study.model_fields_set & set(Setup.model_fields) - self.model_fields_set
        return self.model_copy(update={key: getattr(study, key) for key in inherited})

    def describe_problem(self) -> str:
        return self.describe()

    @abstractmethod
    def procedure(self) -> Procedure: ...

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        """Why the sweep measures another term than its own, and how to mend the study."""
        return None

    def target_smoothness(self) -> float | None:
        source, auxiliary = self.problem.source.smoothness, self.problem.auxiliary.smoothness
        return (
            theory.roughest(source, auxiliary)
            if theory.uses_source(self.transformation)
            else auxiliary
        )

    def term_exponents(self) -> tuple[float | None, float | None]:
        """Of the source's term in n_so, and of the auxiliary term in n_ta."""
        problem = self.problem
        return (
            theory.risk_exponent(problem.source.smoothness, problem.dimension),
            theory.risk_exponent(problem.auxiliary.smoothness, problem.dimension),
        )

    def sum_exponent(self, growth: float) -> float | None:
        """Of both terms together, for n_so of order n_ta^growth."""
        source, auxiliary = self.term_exponents()
        if not theory.uses_source(self.transformation):
            return auxiliary
        return max(growth * source, auxiliary) if source and auxiliary else None

    def excess_statement(
        self, setting: str, role: str, size_name: str = "n_ta", symbol: str = EXCESS
    ) -> Statement:
        """`role` is the subscript of the function whose smoothness sets the rate."""
        ridge = self.estimator.method == "krr"
        exponent = (
            rf"-\beta_{{{role}}}/(\beta_{{{role}}}+p)"
            if ridge
            else rf"-2\alpha_{{{role}}}/(2\alpha_{{{role}}}+d)"
        )
        derived = self.predicted is None and self.growth is None
        return Statement(setting, size_name, "excess risk", symbol, exponent * derived)

    def simulation(self, seed: int) -> AlgorithmSimulation:
        spec, estimator = self.problem, self.estimator
        procedure, of_target = self.procedure(), self.target_smoothness()

        def stage(estimator: EstimatorSpec, smoothness: float | None) -> Stage:
            return build_stage(estimator, smoothness, spec.dimension, self.predicted is None)

        fitted = spec.auxiliary.smoothness if procedure.transfers else of_target
        first = second = stage(estimator, fitted)
        problem = _problem(self)
        function = problem.auxiliary if procedure.transfers else problem.true_target
        fits = [(second, function, fitted, spec.target_design)]
        if procedure.n_so.factor:
            first = stage(self.source_estimator or estimator, spec.source.smoothness)
            fits.append((first, problem.source, spec.source.smoothness, spec.source_design))
        for each, function, smoothness, design in fits if self.predicted is None else ():
            brownian = getattr(each.prototype, "kernel", None) == "brownian"
            at_stake = brownian and (smoothness or 0) > 0.5 and design.low == 0
            if at_stake and np.abs(function(np.zeros((1, spec.dimension)))).max() > 1e-9:
                raise InputError(
                    "the brownian kernel reaches the predicted rate only for functions that are 0 "
                    "at x = 0. Remove the shift, or set kernel = 'laplacian'."
                )
        calibration = stage(estimator, of_target) if self.labels == "calibration" else None
        return AlgorithmSimulation(
            problem, procedure, first, second, calibration, self.labels, self.noise_variance, seed
        )

    def caveats(self, rows: list[Row], fit: RateFit) -> list[Caveat]:
        outside = self._design_warning() if self.procedure().n_so.factor else None
        text = outside or self.floor_warning(rows, fit)
        return [Caveat(text, excuses=True)] if text else []

    def with_details(self, rate: Rate, rows: list[Row]) -> Rate:
        return rate.replace(empty_windows=sum(row.values.get("empty_windows", 0) for row in rows))

    def _design_warning(self) -> str | None:
        source, target = self.problem.source_design, self.problem.target_design
        if source.quantile or target.quantile:
            return None
        if target.low < source.low or target.high > source.high:
            return (
                "The target's design reaches beyond the source's, where the source cannot be "
                "learned, so Theorems 2 and 3 do not apply. Widen source_design."
            )
        if self.estimator.method == "krr" and source != target:
            return "Theorem 3 assumes one design for both domains. Make them equal to test it."
        return None


def _problem(setup: Setup) -> Problem:
    spec = setup.problem
    generated = spec.source.function is None or spec.auxiliary.function is None
    for design in (spec.source_design, spec.target_design):
        if generated and (design.low < 0 or design.high > 1):
            raise InputError("generated functions live on [0, 1], so designs must lie within it")
    return Problem(
        _function(spec.source, default_pattern=0),
        _function(spec.auxiliary, default_pattern=1),
        setup.transformation,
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
