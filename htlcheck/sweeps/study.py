"""What a study file may say. docs/study-format.md is the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from htlcheck import limits
from htlcheck.errors import require_choice, suggestion
from htlcheck.inputs.code import CodeLoader
from htlcheck.problems.sampling import DesignKind, NoiseKind
from htlcheck.rates.inference import MIN_SIZES
from htlcheck.results import RateVerdict
from htlcheck.transformations.base import Transformation, require_transformation
from htlcheck.transformations.builtin import BUILT_IN, Offset

SweepKind = Literal["n_ta", "n_so", "joint", "coupled", "target-only"]
LabelMethod = Literal["auto", "inverse", "second-order", "calibration"]


def _resolved(value: Any, info: ValidationInfo) -> Any:
    """Code may be given as an object, or named relative to the study file."""
    return (info.context or CodeLoader(Path())).load(value) if isinstance(value, str) else value


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError(f"expected a function, got {value!r}")
    return value


def _transformation(value: Any, info: ValidationInfo) -> Transformation:
    if isinstance(value, str) and ":" not in value:
        value = {"kind": value}
    if not isinstance(value, dict):
        return require_transformation(_resolved(value, info))
    options = dict(value)
    kind = require_choice("transformation", options.pop("kind", None), BUILT_IN)
    takes_alpha = hasattr(BUILT_IN[kind](), "alpha")  # type: ignore[call-arg]
    for key in options:
        require_choice("key", key, ["a_range", "b_range", *["alpha"] * takes_alpha])
    return BUILT_IN[kind](**options)


def _sizes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    span = SizeRange.model_validate(value)
    sizes: list[int] = []
    size = float(span.start)
    while round(size) <= span.stop and len(sizes) <= limits.MAX_SIZES:
        sizes.append(round(size))
        size *= span.factor
    return sorted(set(sizes))


def _distinct(sizes: list[int]) -> list[int]:
    if len(set(sizes)) < len(sizes):
        raise ValueError("a size is listed twice; use `replicates` to repeat one")
    return sorted(sizes)


Code = Annotated[Any, BeforeValidator(_resolved)]
Function = Annotated[Code, AfterValidator(_function)]
Size = Annotated[int, Field(ge=2, le=limits.MAX_SIZE)]
Positive = Annotated[float, Field(gt=0)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggestion(key, cls.model_fields)}")
        return data


class SizeRange(Table):
    start: Size
    stop: Size
    factor: Annotated[float, Field(ge=1.01, le=limits.MAX_SIZE)] = 2.0


class FunctionSpec(Table):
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


class DesignSpec(Table):
    kind: DesignKind = "uniform"
    low: float = 0.0
    high: float = 1.0
    quantile: Function | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class NoiseSpec(Table):
    kind: NoiseKind = "uniform"
    sd: Annotated[float, Field(ge=0)] = 3**-0.5
    sampler: Function | None = None


class ProblemSpec(Table):
    source: FunctionSpec = FunctionSpec(smoothness=0.3)
    auxiliary: FunctionSpec = FunctionSpec(smoothness=0.8)
    dimension: Annotated[int, Field(ge=1, le=limits.MAX_DIMENSION)] = 1
    source_design: DesignSpec = DesignSpec()
    target_design: DesignSpec = DesignSpec()
    noise: NoiseSpec = NoiseSpec()
    source_noise: NoiseSpec | None = None


class Schedule(Table):
    """constant·n^exponent, or function(n)."""

    constant: Positive = 1.0
    exponent: Annotated[float, Field(ge=-10, le=10)] = 0.0
    integer: bool = False
    function: Function | None = None

    def __call__(self, n: int) -> Any:
        value = self.function(n) if self.function else self.constant * n**self.exponent
        return max(1, round(value)) if self.integer else value


class EstimatorSpec(Table):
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


class Precision(Table):
    half_width: Positive
    budget: Annotated[float, Field(gt=0, le=limits.MAX_POINTS)]
    pilot: Annotated[int, Field(ge=3, le=1000)] = 8


class Sweep(Table):
    name: Annotated[str, Field(min_length=1)]
    kind: SweepKind
    sizes: Annotated[
        list[Size],
        Field(min_length=MIN_SIZES, max_length=limits.MAX_SIZES),
        BeforeValidator(_sizes),
        AfterValidator(_distinct),
    ]
    replicates: Annotated[int, Field(ge=2, le=limits.MAX_REPLICATES)] = 16
    precision: Precision | None = None
    n_so: Size | None = None
    n_ta: Size | None = None
    paired: bool = True
    growth: Annotated[float, Field(gt=0, le=10)] | None = None
    n_so_factor: Positive = 1.0
    estimator: EstimatorSpec | None = None
    labels: LabelMethod = "auto"
    noise_variance: Annotated[float, Field(ge=0)] | None = None
    predicted: float | None = None
    log_power: float = 0.0
    tolerance: Annotated[float, Field(ge=0)] = 0.05
    expected: RateVerdict = "within_bound"
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _kind_from_name(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "kind" in data or "name" not in data:
            return data
        if data["name"] in get_args(SweepKind):
            return {**data, "kind": data["name"]}
        for key in data:
            require_choice("key", key, cls.model_fields)
        hint = suggestion(str(data["name"]), get_args(SweepKind))
        raise ValueError(f"the name {data['name']!r} is no kind of sweep, so add `kind`; {hint}")

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        needs = {"n_so": "n_ta", "n_ta": "n_so", "paired": "n_so"}
        for key, kind in {**needs, "growth": "coupled", "n_so_factor": "coupled"}.items():
            if key in self.model_fields_set and self.kind != kind:
                raise ValueError(f"`{key}` applies only to a sweep of kind {kind!r}")
        if self.kind == "n_so" and self.n_ta is None:
            raise ValueError("a sweep of kind 'n_so' needs the fixed target size `n_ta`")
        return self


class Comparison(Table):
    """The claim that one sweep's slope is steeper than another's, on the same target samples."""

    name: str
    steeper: str
    than: str
    expected: Literal["holds", "refuted", "inconclusive"] = "holds"


class Study(Table):
    """A rate study. It takes the keys of a study file, with objects in place of named code.

    >>> sweep = {"name": "n_ta", "sizes": {"start": 256, "stop": 2048}}
    >>> Study(name="mine", transformation=Offset(0.5), sweeps=[sweep]).sweeps[0].sizes
    [256, 512, 1024, 2048]
    """

    name: Annotated[str, Field(min_length=1)]
    title: str = ""
    description: str = ""
    transformation: Annotated[Transformation, BeforeValidator(_transformation)] = Offset()
    problem: ProblemSpec = ProblemSpec()
    estimator: EstimatorSpec = EstimatorSpec()
    source_estimator: EstimatorSpec | None = None
    sweeps: list[Sweep] = []
    comparisons: list[Comparison] = []
    claims: list[Code] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.sweeps and not self.claims:
            raise ValueError("a study needs at least one [[sweeps]] table")
        names = [each.name for each in self.sweeps] + [each.name for each in self.comparisons]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two sweeps or comparisons are named {repeated[0]!r}")
        sweeps = {sweep.name: sweep for sweep in self.sweeps}
        for comparison in self.comparisons:
            first = sweeps[require_choice("sweep", comparison.steeper, sweeps)]
            second = sweeps[require_choice("sweep", comparison.than, sweeps)]
            same_cells = (first.sizes, first.replicates) == (second.sizes, second.replicates)
            if not same_cells or first.precision or second.precision:
                raise ValueError(
                    f"comparison {comparison.name!r} is paired, so both sweeps need the same "
                    "sizes and replicates, and no `precision`"
                )
        return self
