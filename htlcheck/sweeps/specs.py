"""The tables that describe Algorithm 1's problem and estimators; see docs/study-format.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from htlcheck import limits
from htlcheck.problems.sampling import DesignKind, NoiseKind
from htlcheck.sweeps.settings import Code, Function, Positive, Settings, loaded
from htlcheck.transformations.base import Transformation, require_transformation
from htlcheck.transformations.builtin import Offset, make_built_in


def _transformation(value: Any) -> Transformation:
    if isinstance(value, str) and ":" not in value:
        value = {"kind": value}
    if not isinstance(value, dict):
        return require_transformation(loaded(value))
    options = dict(value)
    return make_built_in(options.pop("kind", None), **options)


TransformationSpec = Annotated[Transformation, BeforeValidator(_transformation)]


class FunctionSpec(Settings):
    smoothness: Positive | None = None
    function: Function | None = None
    amplitude: float = 1.0
    shift: float = 0.0
    pattern: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_function(cls, data: Any) -> Any:
        return {"function": data} if isinstance(data, str) or callable(data) else data

    @model_validator(mode="after")
    def _defined(self) -> Self:
        if self.function is None and not (self.smoothness and self.smoothness <= 1):
            raise ValueError("give a smoothness in (0, 1], or a function of your own")
        if self.function is not None and self.model_fields_set & {"amplitude", "shift", "pattern"}:
            raise ValueError("amplitude, shift and pattern apply to generated functions only")
        return self


class DesignSpec(Settings):
    kind: DesignKind = "uniform"
    low: float = 0.0
    high: float = 1.0
    quantile: Function | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class NoiseSpec(Settings):
    kind: NoiseKind = "uniform"
    sd: Annotated[float, Field(ge=0)] = 3**-0.5
    sampler: Function | None = None


class ProblemSpec(Settings):
    source: FunctionSpec = FunctionSpec(smoothness=0.3)
    auxiliary: FunctionSpec = FunctionSpec(smoothness=0.8)
    dimension: Annotated[int, Field(ge=1, le=limits.MAX_DIMENSION)] = 1
    source_design: DesignSpec = DesignSpec()
    target_design: DesignSpec = DesignSpec()
    noise: NoiseSpec = NoiseSpec()
    source_noise: NoiseSpec | None = None


class Schedule(Settings):
    """constant·n^exponent, or function(n)."""

    constant: Positive = 1.0
    exponent: Annotated[float, Field(ge=-10, le=10)] = 0.0
    integer: bool = False
    function: Function | None = None

    def __call__(self, n: int) -> Any:
        value = self.function(n) if self.function else self.constant * n**self.exponent
        return max(1, round(value)) if self.integer else value


class EstimatorSpec(Settings):
    method: Literal["ks", "krr"] = "ks"
    kernel: str | None = None
    constant: Positive | None = None
    exponent: Annotated[float, Field(ge=-10, le=10)] | None = None
    model: Code = None
    params: dict[str, Any] = {}
    schedule: dict[str, Schedule] = {}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        built_in = self.model_fields_set & {"method", "kernel", "constant", "exponent"}
        if self.model is not None and built_in:
            raise ValueError(f"with `model`, use `params` and `schedule`, not `{min(built_in)}`")
        return self


class Setup(Settings):
    """What a study's sweeps of Algorithm 1 share."""

    transformation: TransformationSpec = Offset()
    problem: ProblemSpec = ProblemSpec()
    estimator: EstimatorSpec = EstimatorSpec()
    source_estimator: EstimatorSpec | None = None

    def describe(self) -> str:
        problem = self.problem
        source, auxiliary = (
            f"smoothness {spec.smoothness:g}" if spec.smoothness else "no stated smoothness"
            for spec in (problem.source, problem.auxiliary)
        )
        noise = problem.noise
        return (
            f"Transformation {self.transformation.name}; d = {problem.dimension}; the source has "
            f"{source} and the auxiliary function {auxiliary}; "
            + (
                "the study's own noise."
                if noise.sampler
                else f"{noise.kind} noise, sd {noise.sd:.3g}."
            )
        )
