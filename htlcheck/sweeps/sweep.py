"""What every sweep has: its sizes and replicates, and the statement that it tests."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from htlcheck import limits
from htlcheck.errors import InputError, listed
from htlcheck.formulas.formula import Formula
from htlcheck.formulas.parsing import parse_conditions, parse_rate
from htlcheck.formulas.paths import Path
from htlcheck.formulas.region import DRAWN, Region
from htlcheck.methods.theory import Setup
from htlcheck.rates.slopes import replicates_needed
from htlcheck.results import RateVerdict
from htlcheck.settings import Function, Positive, Settings, loaded_if_code
from htlcheck.sweeps.grid import Grid, checked_grid
from htlcheck.sweeps.simulation import Simulation, name_of
from htlcheck.sweeps.sizes import OpenSizes, checked_sizes
from htlcheck.sweeps.variables import SURVEY_SIZE, Arguments, Survey
from htlcheck.sweeps.variants import QUICK_STAGES, STAGES, Chosen, Variants
from htlcheck.thresholds import MIN_SIZES, TOLERANCE


@dataclass(frozen=True)
class Statement:
    """What a sweep tests: in words, and as the left side and exponent of a bound in LaTeX."""

    setting: str
    size_name: str = "n"
    risk_name: str = "risk"
    risk_symbol: str = r"\mathrm{risk}"
    exponent_symbol: str = ""
    #: The supremum over classes, if there is one.
    over: str = ""


def _replicates(value: Any) -> Any:
    """Validated here, since the errors of a union would name both of its branches."""
    count = Annotated[int, Field(ge=1, le=limits.MAX_REPLICATES)]
    form: Any = list[count] if isinstance(value, list | tuple) else count
    return TypeAdapter(form).validate_python(value)


def _ranges(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) > limits.MAX_VARIABLES:
        raise ValueError(f"expected a table of at most {limits.MAX_VARIABLES} variables' ranges")
    ranges = {}
    for name, given in value.items():
        ends = (
            [int(e) if isinstance(e, Integral) else e for e in given] if np.iterable(given) else []
        )
        is_pair = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
        if not (is_pair and 0 < ends[0] < ends[1] <= limits.MAX_SIZE):
            raise ValueError(
                f"{name!r} needs [low, high], with 0 < low < high ≤ {limits.MAX_SIZE:,}, got "
                f"{given!r:.60}. A fixed value goes in `params`"
            )
        if not str(name).isidentifier() or name == "rng":
            raise ValueError(f"{name!r} cannot be the name of a variable")
        ranges[name] = tuple(ends)
    return ranges


def _lists(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError(f"expected a table of keys and their lists of values, got {value!r:.80}")
    return checked_grid(value)


def _exponents(value: Any) -> Any:
    """A number, a table of them by output, or code that gives either for each point of the grid."""
    value = loaded_if_code(value)
    if value is None or callable(value):
        return value
    form: Any = dict[str, FiniteFloat] if isinstance(value, dict) else FiniteFloat
    return TypeAdapter(form).validate_python(value)


class Precision(Settings):
    half_width: Positive
    budget: Annotated[float, Field(gt=0, le=limits.MAX_POINTS)]
    pilot: Annotated[int, Field(ge=3, le=1000)] = 8


class Sweep(Settings, ABC):
    """The keys of every [[sweeps]] table. `kinds` has those that depend on its kind."""

    name: Annotated[str, Field(min_length=1)]
    kind: str
    limit: Literal["infinity", "zero"] = "infinity"
    over: Annotated[dict[str, Any], BeforeValidator(_ranges)] = {}
    sizes: Any = Field(None, validate_default=True)
    #: A number, or one for each size in ascending order. Without it, this is the first round's.
    replicates: Annotated[Any, BeforeValidator(_replicates)] = 16
    budget: Positive = 120.0
    timeout: Annotated[Positive, Field(le=limits.MAX_TIMEOUT)] | None = None
    precision: Precision | None = None
    grid: Annotated[Grid, BeforeValidator(checked_grid)] = {}
    worst_over: Annotated[dict[str, list[Any]], BeforeValidator(_lists)] = {}
    best_over: Annotated[dict[str, list[Any]], BeforeValidator(_lists)] = {}
    judged: bool = True
    predicted: Annotated[Any, BeforeValidator(_exponents)] = None
    rate: str | None = None
    where: str | None = None
    side: Literal["upper", "lower", "both"] = "upper"
    quantile: Annotated[float, Field(gt=0, lt=1)] | None = None
    bound: Function | None = None
    log_power: float = 0.0
    floor: float = 0.0
    tolerance: Annotated[float, Field(ge=0)] = TOLERANCE
    expected: RateVerdict = "within_bound"
    description: str = ""

    #: Where the sizes start if the sweep gives none.
    first_size: ClassVar[int] = 64

    @field_validator("sizes", mode="before")
    @classmethod
    def _checked_sizes(cls, value: Any, info: ValidationInfo) -> Any:
        if info.data.get("over"):
            if value not in (None, [SURVEY_SIZE]):
                raise ValueError("`over` takes the place of `sizes`, so give only one of them")
            return [SURVEY_SIZE]
        limit = info.data.get("limit", "infinity")
        start = 1 / 8 if limit == "zero" else cls.first_size
        return checked_sizes({"start": start} if value is None else value, limit)

    @model_validator(mode="after")
    def _enough_for_a_verdict(self) -> Self:
        is_open = isinstance(self.sizes, OpenSizes)
        if isinstance(self.replicates, list) and (is_open or len(self.counts) != len(self.sizes)):
            raise ValueError("a list of `replicates` needs stated `sizes`, and a number for each")
        if is_open and self.precision:
            raise ValueError(
                "`precision` is that of the slope over stated sizes, so give them a `stop`"
            )
        fewest = 1 if self.over or (self.bound and self.predicted is None) else MIN_SIZES
        if self.judged and (len(self.sizes) < fewest or min(self.counts) < 2):
            raise ValueError(
                f"a verdict needs at least {fewest} sizes and 2 replicates; with "
                "judged = false, any number will do"
            )
        if not self.judged and "expected" in self.model_fields_set:
            raise ValueError("a sweep with judged = false has no verdict to expect")
        if self.precision and len(self.sizes) < MIN_SIZES:
            raise ValueError(f"`precision` is that of a slope, which needs {MIN_SIZES} sizes")
        if self.log_power and (self.sizes[-1] >= 1 if self.limit == "zero" else self.sizes[0] <= 1):
            raise ValueError(
                f"a log factor needs sizes {'below' if self.limit == 'zero' else 'above'} 1"
            )
        if self.quantile and self.precision:
            raise ValueError("`precision` plans for a mean. Give a `quantile` its `replicates`")
        if self.quantile and min(self.counts) < self.fewest_replicates:
            raise ValueError(
                f"the {self.quantile:g} quantile needs at least {self.fewest_replicates} "
                f"replicates at each size, and `replicates` is {self.replicates}"
            )
        if self.bound and self.side == "both" and self.predicted is None:
            raise ValueError("a `bound` has one side, so side = 'both' needs `predicted`")
        if self.bound:
            require_signature(self.bound, "bound", ("n", "point"), {})
        return self

    @model_validator(mode="after")
    def _one_statement(self) -> Self:
        others = {"predicted", "log_power"} | (
            {"bound", "precision", "limit"} if self.over else set()
        )
        if (self.rate or self.over) and (given := others & self.model_fields_set):
            raise ValueError(f"`{min(given)}` does not go with `{'over' if self.over else 'rate'}`")
        if self.over and not self.judged:
            raise ValueError("`over` is for judging a `rate`. To describe a risk, use a `grid`")
        if self.where and not self.over:
            raise ValueError("`where` restricts the ranges in `over`, and there are none")
        varied = [*self.over, *self.worst_over, *self.best_over]
        if twice := [key for key in varied if varied.count(key) > 1]:
            raise ValueError(
                f"{twice[0]!r} is in more than one of `over`, `worst_over`, `best_over`"
            )
        return self

    @property
    def numbers(self) -> dict[str, float]:
        """The `params` that a formula may name."""
        params = getattr(self, "params", {}).items()
        return {name: float(value) for name, value in params if isinstance(value, Real)}

    @property
    def formula(self) -> Formula:
        return parse_rate(self.rate or self.derived_rate(), self.over or None, self.numbers)

    @property
    def region(self) -> Region:
        return Region(self.over, parse_conditions(self.where, self.over, self.numbers))

    def with_rate_as_exponent(self) -> Self:
        """A formula in one variable stands for `predicted` and `log_power`."""
        if not self.rate or self.over:
            return self
        if len(variables := self.formula.variables or ["n"]) > 1:
            raise InputError(
                f"`rate` has the variables {listed(variables)}; give their ranges in `over`"
            )
        if not (order := self.formula.order(variables[0], -1 if self.limit == "zero" else 1)):
            raise InputError(
                f"`rate` is no power of {variables[0]} times one of its logarithm; give its range "
                "in `over`, in place of `sizes`"
            )
        return self.model_copy(update={"predicted": order[0], "log_power": order[1]})

    def survey_points(self, count: int, seed: int) -> list[Arguments]:
        region = self.region
        region.require_positive(self.formula, region.points(DRAWN // 4))
        return list(map(region.arguments, region.points(count, seed)))

    def derived_rate(self) -> str:
        """The formula that theory gives where `rate` is not given."""
        raise InputError("`over` needs the theorem's formula as `rate`")

    @abstractmethod
    def survey(self, seed: int) -> Survey: ...

    def along(self, path: Path, growth: float) -> Self:
        """An ordinary sweep of one size. The formula has the exponent `growth` in it."""
        return self.model_copy(update={"sizes": path.sizes, "predicted": growth})

    @abstractmethod
    def simulation_along(self, path: Path, survey: Any) -> Simulation: ...

    def path_of(self, key: str) -> str:
        """The dotted path of a key in `worst_over` or `best_over`."""
        return key if key.startswith("params.") else f"params.{key}"

    def chosen_among(self, variants: Variants[Simulation], quick: bool = False) -> Chosen:
        stages = (max(each, self.fewest_replicates) for each in (QUICK_STAGES if quick else STAGES))
        return Chosen(variants, self.quantile, tuple(stages))

    @property
    def fewest_replicates(self) -> int:
        return replicates_needed(self.quantile) if self.quantile else 1

    @property
    def leaves_replicates_open(self) -> bool:
        return "replicates" not in self.model_fields_set and not self.precision

    @property
    def counts(self) -> list[int]:
        """The replicates at each size."""
        if isinstance(self.replicates, list):
            return self.replicates
        fewest = self.fewest_replicates if self.leaves_replicates_open else 1
        return [max(self.replicates, fewest)] * len(self.sizes)

    @property
    def has_runs(self) -> bool:
        """Whether the replicates with one number depend on each other across the sizes."""
        return False

    def within(self, study: Setup) -> Self:
        """The sweep, with the settings that it takes from its study."""
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = {"replicates": "`precision` chooses them"} if self.precision else {}
        if not (self.leaves_replicates_open or isinstance(self.sizes, OpenSizes)):
            idle["budget"] = "the design is stated, so there is one round"
        unjudged = dict.fromkeys(("tolerance", "side"), "the sweep is not judged")
        return idle if self.judged else idle | unjudged

    def describe_problem(self) -> str:
        return ""

    @abstractmethod
    def simulation(self, seed: int) -> Simulation: ...

    @abstractmethod
    def statement(self) -> Statement: ...

    def derived_exponent(self) -> float | None:
        """What theory predicts where `predicted` is not given."""
        return None


def require_signature(
    code: Any,
    key: str,
    arguments: tuple[str, ...],
    params: dict[str, Any],
    named: Iterable[str] = (),
) -> None:
    """`named` are passed by keyword, as the `params` are."""
    try:
        inspect.signature(code).bind(*arguments, **dict.fromkeys(named), **params)
    except TypeError as error:
        arguments += tuple(f"{name}={name}" for name in named)
        call = f"{key}({', '.join(arguments)}{'' if key == 'bound' else ', **params'})"
        raise InputError(f"{name_of(code, key)} cannot be called as {call}: {error}") from None
    except ValueError:
        pass  # Compiled functions have no signature to check.
