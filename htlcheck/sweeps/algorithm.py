"""What the sweeps of Du's Algorithm 1 share. `kinds` has one subclass for each way to run it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from htlcheck.engine.workload import Row
from htlcheck.errors import InputError
from htlcheck.problems.holder import FunctionClass
from htlcheck.problems.problem import Place
from htlcheck.rates.inference import RateFit
from htlcheck.rates.records import curve_record
from htlcheck.results import Estimate, Noiseless, Rate
from htlcheck.sweeps import caveats, conditions
from htlcheck.sweeps.building import build_problem
from htlcheck.sweeps.replicate import AlgorithmSimulation, Procedure
from htlcheck.sweeps.settings import Positive, Size
from htlcheck.sweeps.specs import Setup, describe_setup
from htlcheck.sweeps.stages import StageSpec
from htlcheck.sweeps.sweep import Caveat, Measured, Statement, Sweep
from htlcheck.sweeps.theory import Theory
from htlcheck.sweeps.worst_case import WorstCase

EXCESS = r"\mathbb{E}\,\|\hat f_{\mathrm{ta}} - f_{\mathrm{ta}}\|^2"
NOT_COVERED = (
    "exponents are derived for ks up to smoothness 1, and for krr where the kernel's p is known "
    "and the smoothness is at most d/(2p). Give `predicted` for this setting."
)


class AlgorithmSweep(Sweep, Setup):
    """The keys of `Setup` default to the study's."""

    #: Which of the five keys that follow this kind takes.
    size_keys: ClassVar[tuple[str, ...]] = ()
    n_so: Size | None = None
    n_ta: Size | None = None
    paired: bool = True
    growth: Annotated[float, Field(gt=0, le=10)] | None = None
    n_so_factor: Positive = 1.0

    #: The sources that Algorithm 1 is given, counted from 1; by default all.
    sources: list[Annotated[int, Field(ge=1)]] | None = None
    worst_case: Literal[True, False, "source", "auxiliary"] = False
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
        return describe_setup(self)

    @abstractmethod
    def procedure(self) -> Procedure: ...

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        """Why the sweep measures another term than its own, and how to mend the study."""
        return None

    def rate_setter(self) -> Place:
        """The function whose smoothness sets the rate, and whose class `worst_case` searches."""
        return None

    @property
    def theory(self) -> Theory:
        return Theory.of(self, self.sources)

    def stage_specs(self) -> dict[Place, StageSpec]:
        """The stages that are fitted, by the function that each learns."""
        procedure, theory, d = self.procedure(), self.theory, self.problem.dimension
        last = theory.auxiliary_smoothness if procedure.transfers else theory.target_smoothness
        first = self.source_estimator or self.estimator
        estimated = theory.given if procedure.n_so.factor else []
        return {
            **{j: StageSpec(first, theory.smoothness[j], d) for j in estimated},
            None: StageSpec(self.estimator, last, d),
        }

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
        if self.worst_case:
            symbol = rf"\sup_f\,{symbol}"
        return Statement(setting, size_name, "excess risk", symbol, exponent * derived)

    def simulation(self, seed: int) -> AlgorithmSimulation | WorstCase:
        procedure, specs = self.procedure(), self.stage_specs()
        place, functions = self._searched_place(), self._searched_class()
        problem = build_problem(self, {place: functions.example} if functions else {})
        if self.predicted is None and self.judged:
            if not self.worst_case and not all(spec.is_covered for spec in specs.values()):
                raise InputError(NOT_COVERED)
            conditions.require_zero_at_origin(problem, specs, procedure.transfers)
        calibration = replace(specs[None], smoothness=self.theory.target_smoothness)
        simulation = AlgorithmSimulation(
            problem=problem,
            procedure=procedure,
            given=tuple(self.theory.given),
            source_stages={j: spec.build() for j, spec in specs.items() if j is not None},
            target_stage=specs[None].build(),
            calibration_stage=calibration.build() if self.labels == "calibration" else None,
            labels=self.labels,
            noise_variance=self.noise_variance,
            seed=seed,
        )
        return WorstCase(simulation, functions, place) if functions else simulation

    def caveats(self, measured: Measured, fit: RateFit) -> list[Caveat]:
        rows, estimator = measured.rows, self.estimator
        estimates_source = self.procedure().n_so.factor > 0
        found = list(conditions.design_caveats(self)) if estimates_source else []
        if not found and (floor := self.floor_warning(rows, fit)):
            found.append(Caveat(floor, excuses=True))
        found += caveats.empty_window_caveats(rows)
        may_tune_itself = estimator.model is not None and not estimator.schedule
        found += caveats.bias_caveats(rows, fit, may_tune_itself, one_stage=not estimates_source)
        if measured.searches and not any(caveat.violates for caveat in found):
            found += caveats.member_caveats(measured.searches, rows, fit)
        return [*found, *self._setting_caveats(fit)]

    def with_details(self, rate: Rate, measured: Measured) -> Rate:
        rows, searches, simulation = measured.rows, measured.searches, measured.simulation
        noiseless = caveats.fit_of("noiseless", rows)
        return rate.replace(
            empty_windows=sum(row.values.get("empty_windows", 0) for row in rows),
            constants=simulation.constants(),
            bias_share=caveats.share_of("noiseless", rows),
            noiseless=noiseless
            and Noiseless(
                slope=Estimate(noiseless.slope, noiseless.ci), curve=curve_record(noiseless)
            ),
            hardest=[simulation.shown(r.cell.size, r.values, r is searches[-1]) for r in searches],
        )

    def _setting_caveats(self, fit: RateFit) -> Iterator[Caveat]:
        """What is known of the setting before any row."""
        specs, place, procedure = self.stage_specs(), self._searched_place(), self.procedure()
        function, stage = self.problem.functions[place], specs.get(place, specs[None])
        # A linear fit obeys the minimax rate under any noise. Others may exploit the noise's law.
        noisy = self.problem.noise.sd > 0
        over_class = bool(self.worst_case) and stage.method is not None and noisy
        yield from conditions.minimax_caveats(fit.predicted, self.derived_exponent(), over_class)
        sample = procedure.n_ta if stage is specs[None] else procedure.n_so
        if function.function is None and function.amplitude and sample.power:
            yield from conditions.tuning_caveats(stage, sample, noisy, fit)
        if self.predicted is None and not all(spec.is_covered for spec in specs.values()):
            yield Caveat(
                "Theorems 2 and 3 do not cover this setting; the exponent is the minimax one."
            )
        yield from conditions.noise_caveats(self)

    def _searched_place(self) -> Place:
        if self.worst_case == "source":
            return self.theory.roughest_source or 0
        return None if self.worst_case == "auxiliary" else self.rate_setter()

    def _searched_class(self) -> FunctionClass | None:
        if not self.worst_case:
            return None
        place, stages, d = self._searched_place(), self.stage_specs(), self.problem.dimension
        spec = self.problem.functions[place]
        if spec.function is not None or spec.smoothness is None:
            raise InputError(
                "worst_case searches a class in place of one function, so give that function a "
                "`smoothness` and an `amplitude`, and no `function`"
            )
        brownian = (
            stages.get(place, stages[None]).zero_at_origin and d == 1 and spec.smoothness <= 1
        )
        return FunctionClass(spec.smoothness, d, spec.amplitude, spec.shift, brownian)
