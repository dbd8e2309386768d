"""What every kind of sweep has, and what each must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    model_validator,
)

from htlcheck import limits
from htlcheck.engine.workload import Measure, Row
from htlcheck.rates.inference import MIN_SIZES, RateFit
from htlcheck.results import Curve, Rate, RateVerdict, Section, TwoTermFit
from htlcheck.sweeps.grid import Grid, checked_grid
from htlcheck.sweeps.settings import Positive, Settings, Size, loaded_if_code
from htlcheck.sweeps.specs import Setup


class Simulation(ABC):
    """Everything that decides a sweep's rows, and nothing else, so that they can be reused."""

    @abstractmethod
    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        """One replicate's values, among them its "risk"."""

    @abstractmethod
    def points(self, size: int) -> int:
        """The cost of a replicate. Counting points, not seconds, keeps allocations reproducible."""

    @abstractmethod
    def seconds(self, size: int) -> float:
        """A guess at a replicate's time, by which cheap ones are sent to workers together."""

    def largest_sample(self, size: int) -> int:
        return size

    def memory(self, size: int) -> float:
        """The bytes that a replicate is known to need."""
        return 0.0

    def prepared(self) -> Self:
        """With what can be settled once for all replicates settled. It changes no row."""
        return self

    @property
    def searcher(self) -> Measure | None:
        """Work that precedes the replicates: one cell at each size, stored as they are."""
        return None

    def after_search(self, found: Mapping[int, dict[str, Any]]) -> Measure:
        """The same replicates, spared from repeating the search that gave `found` by size."""
        return self


@dataclass(frozen=True)
class Measured:
    """A prepared simulation, and its rows in the order of their sizes."""

    simulation: Any
    rows: list[Row]
    searches: list[Row]


@dataclass(frozen=True)
class Statement:
    """What a sweep tests: in words, and as the left side and exponent of a bound in LaTeX."""

    setting: str
    size_name: str = "n"
    risk_name: str = "risk"
    risk_symbol: str = r"\mathrm{risk}"
    exponent_symbol: str = ""


@dataclass(frozen=True)
class Caveat:
    """A warning on a sweep's rows, and what it does to the verdict."""

    text: str
    #: The design cannot test the statement, so a shallow slope is no violation.
    excuses: bool = False
    #: The evidence does not support a pass.
    blocks: bool = False
    #: It contradicts the statement.
    violates: bool = False


@dataclass(frozen=True)
class JudgedPoint:
    """A sweep or a point of its grid, once it has run."""

    sweep: "Sweep"
    measured: Measured
    rate: Rate

    @property
    def curve(self) -> Curve:
        assert self.rate.curve is not None
        return self.rate.curve


@dataclass(frozen=True)
class GridFindings:
    sections: list[Section] = field(default_factory=list)
    planes: list[TwoTermFit] = field(default_factory=list)


class SizeRange(Settings):
    start: Annotated[int, Field(ge=1, le=limits.MAX_SIZE)]
    stop: Size
    factor: Annotated[float, Field(ge=1.01, le=limits.MAX_SIZE)] = 2.0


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


def _exponent(value: Any) -> Any:
    """A number, or code that gives one for each point of the grid."""
    value = loaded_if_code(value)
    if value is None or callable(value):
        return value
    return TypeAdapter(FiniteFloat).validate_python(value)


class Precision(Settings):
    half_width: Positive
    budget: Annotated[float, Field(gt=0, le=limits.MAX_POINTS)]
    pilot: Annotated[int, Field(ge=3, le=1000)] = 8


class Sweep(Settings, ABC):
    """The keys of every [[sweeps]] table. A subclass is a kind, named by its default `kind`."""

    name: Annotated[str, Field(min_length=1)]
    kind: str
    sizes: Annotated[
        list[Annotated[int, Field(ge=1, le=limits.MAX_SIZE)]],
        Field(min_length=1, max_length=limits.MAX_SIZES),
        BeforeValidator(_sizes),
        AfterValidator(_distinct),
    ]
    replicates: Annotated[int, Field(ge=1, le=limits.MAX_REPLICATES)] = 16
    precision: Precision | None = None
    grid: Annotated[Grid, BeforeValidator(checked_grid)] = {}
    judged: bool = True
    predicted: Annotated[Any, BeforeValidator(_exponent)] = None
    log_power: float = 0.0
    floor: float = 0.0
    tolerance: Annotated[float, Field(ge=0)] = 0.05
    expected: RateVerdict = "within_bound"
    description: str = ""

    @model_validator(mode="after")
    def _enough_for_a_verdict(self) -> Self:
        if self.judged and (len(self.sizes) < MIN_SIZES or self.replicates < 2):
            raise ValueError(
                f"a verdict needs at least {MIN_SIZES} sizes and 2 replicates; with "
                "judged = false, any number will do"
            )
        if not self.judged and "expected" in self.model_fields_set:
            raise ValueError("a sweep with judged = false has no verdict to expect")
        if self.precision and len(self.sizes) < MIN_SIZES:
            raise ValueError(f"`precision` is that of a slope, which needs {MIN_SIZES} sizes")
        if self.log_power and self.sizes[0] == 1:
            raise ValueError("a log factor needs sizes above 1")
        return self

    def within(self, study: Setup) -> Self:
        """The sweep, with the settings that it takes from its study."""
        return self

    def describe_problem(self) -> str:
        return ""

    @abstractmethod
    def simulation(self, seed: int) -> Simulation: ...

    @abstractmethod
    def statement(self) -> Statement: ...

    def derived_exponent(self) -> float | None:
        """What theory predicts where `predicted` is not given."""
        return None

    def caveats(self, measured: Measured, fit: RateFit) -> list[Caveat]:
        return []

    def with_details(self, rate: Rate, measured: Measured) -> Rate:
        """The record, with what else this kind measured."""
        return rate

    def across_grid(self, points: list[JudgedPoint]) -> GridFindings:
        """What the points of a grid show together. None of their replicates has failed."""
        return GridFindings()
