"""The tables that describe Algorithm 1's problem and estimators; see docs/study-format.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from htlcheck import limits
from htlcheck.errors import require_choice
from htlcheck.problems.noise import NOISES
from htlcheck.problems.problem import Place
from htlcheck.problems.sampling import DesignKind
from htlcheck.sweeps.settings import Code, Function, Positive, Settings, loaded, loaded_if_code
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
    smoothness: Annotated[float, Field(gt=0, le=limits.MAX_SMOOTHNESS)] | None = None
    function: Function | None = None
    amplitude: float = 1.0
    shift: float = 0.0
    pattern: Annotated[int, Field(ge=0)] | None = None
    additive: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_function(cls, data: Any) -> Any:
        return {"function": data} if isinstance(data, str) or callable(data) else data

    @model_validator(mode="after")
    def _defined(self) -> Self:
        if self.function is None and self.smoothness is None:
            raise ValueError("give a smoothness, or a function of your own")
        generated = self.model_fields_set & {"amplitude", "shift", "pattern", "additive"}
        if self.function is not None and generated:
            raise ValueError(f"`{min(generated)}` applies to generated functions only")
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
    kind: Annotated[str, AfterValidator(lambda kind: require_choice("noise", kind, NOISES))] = (
        "uniform"
    )
    sd: Annotated[float, Field(ge=0)] = 3**-0.5
    sampler: Function | None = None
    label_sampler: Function | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.sampler and self.label_sampler:
            raise ValueError("give `sampler` or `label_sampler`, not both")
        if "sd" in self.model_fields_set and not NOISES[self.kind].takes_sd:
            raise ValueError(f"{self.kind} labels have no `sd` to choose")
        return self

    @property
    def is_unbounded(self) -> bool:
        return not (self.sampler or self.label_sampler or NOISES[self.kind].bounded)

    def describe(self) -> str:
        if self.sampler or self.label_sampler:
            return "the study's own noise"
        if not NOISES[self.kind].takes_sd:
            return f"{self.kind} labels"
        outside = ", which is outside the theorems' bounded noise" * self.is_unbounded
        return f"{self.kind} noise of sd {self.sd:.3g}{outside}"


def _one_or_several(value: Any) -> Any:
    """Validated here, since the errors of a union would name both of its branches."""
    if isinstance(value, list | tuple):
        return TypeAdapter(Annotated[list[FunctionSpec], Field(min_length=1)]).validate_python(
            value
        )
    return FunctionSpec.model_validate(value)


class ProblemSpec(Settings):
    source: Annotated[FunctionSpec | list[FunctionSpec], BeforeValidator(_one_or_several)] = (
        FunctionSpec(smoothness=0.3)
    )
    auxiliary: FunctionSpec = FunctionSpec(smoothness=0.8)
    dimension: Annotated[int, Field(ge=1, le=limits.MAX_DIMENSION)] = 1
    source_design: DesignSpec = DesignSpec()
    target_design: DesignSpec = DesignSpec()
    noise: NoiseSpec = NoiseSpec()
    source_noise: NoiseSpec | None = None

    @property
    def sources(self) -> list[FunctionSpec]:
        return self.source if isinstance(self.source, list) else [self.source]

    @property
    def functions(self) -> dict[Place, FunctionSpec]:
        return {**dict(enumerate(self.sources)), None: self.auxiliary}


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
    kernel: Annotated[Any, BeforeValidator(loaded_if_code)] = None
    gamma: Positive | None = None
    p: Annotated[float, Field(gt=0, lt=1)] | None = None
    constant: Positive | None = None
    exponent: Annotated[float, Field(ge=-10, le=10)] | None = None
    model: Code = None
    params: dict[str, Any] = {}
    schedule: dict[str, Schedule] = {}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        built_in = self.model_fields_set & {
            "method",
            "kernel",
            "gamma",
            "p",
            "constant",
            "exponent",
        }
        if self.model is not None and built_in:
            raise ValueError(f"with `model`, use `params` and `schedule`, not `{min(built_in)}`")
        if self.method != "krr" and (self.gamma or self.p or callable(self.kernel)):
            raise ValueError("`gamma`, `p` and a kernel of your own need method = 'krr'")
        return self


class Setup(Settings):
    """What a study's sweeps of Algorithm 1 share."""

    transformation: TransformationSpec = Offset()
    problem: ProblemSpec = ProblemSpec()
    estimator: EstimatorSpec = EstimatorSpec()
    source_estimator: EstimatorSpec | None = None


def describe_setup(setup: Setup) -> str:
    problem = setup.problem
    *sources, auxiliary = (
        f"smoothness {spec.smoothness:g}" if spec.smoothness else "no stated smoothness"
        for spec in problem.functions.values()
    )
    have = "the source has" if len(sources) == 1 else "the sources have"
    return (
        f"Transformation {setup.transformation.name}; d = {problem.dimension}; {have} "
        f"{' and '.join(sources)}, and the auxiliary function has {auxiliary}; "
        f"{problem.noise.describe()}."
    )
