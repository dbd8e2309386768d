"""What can be found about a curve or a sweep. `rules` weighs these, and `wording` explains them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from htlcheck.rates.trend import Limit, Side
from htlcheck.results import PathRecord, Remedy, Span


@dataclass(frozen=True)
class Finding:
    #: The rule that it sets off. Without one it is a hint or a warning.
    rule: ClassVar[str | None] = None
    #: What would settle the answer that it leaves open.
    remedy: ClassVar[Remedy | None] = None


# Does the risk keep the rate? First against an exponent.


@dataclass(frozen=True)
class Slope:
    """A measured slope beside one side of a statement, both against the size itself."""

    value: float
    predicted: float
    tolerance: float
    side: Side
    limit: Limit


@dataclass(frozen=True)
class OfSlope(Finding):
    slope: Slope


class Matches(OfSlope):
    rule = "matches"


class WithinExponent(OfSlope):
    rule = "within-bound"


class TooSlow(OfSlope):
    rule = "slow-risk"


class StillSteepening(OfSlope):
    rule, remedy = "undecided", "sizes"


class Zigzag(OfSlope):
    rule, remedy = "undecided", "sizes"


class Flattening(OfSlope):
    rule, remedy = "undecided", "sizes"


class UnknownDirection(OfSlope):
    rule = "undecided"


@dataclass(frozen=True)
class Straddles(OfSlope):
    rule, remedy = "undecided", "replicates"
    #: About this many times the replicates would settle it.
    factor: float
    #: Whether its interval is narrower than the tolerance.
    is_precise: bool
    has_heavy_tail: bool


@dataclass(frozen=True)
class OfTail(OfSlope):
    sizes: int
    tail: float
    course: Literal["lags", "stops", "turns", "outruns"]


class TailTooSlow(OfTail):
    rule = "slow-risk"


@dataclass(frozen=True)
class TailInDoubt(OfTail):
    rule, remedy = "undecided", "sizes"
    has_heavy_tail: bool


@dataclass(frozen=True)
class NoPrediction(Finding):
    rule = "undecided"
    slope: float


# Then against an explicit bound.


@dataclass(frozen=True)
class OfBound(Finding):
    """The size at which the estimate is least favourable."""

    size: float
    ratio: float
    statistic: str
    side: Side
    tolerance: float


class WithinBound(OfBound):
    rule = "within-bound"


@dataclass(frozen=True)
class NearBound(OfBound):
    rule, remedy = "undecided", "replicates"
    has_heavy_tail: bool


@dataclass(frozen=True)
class BeyondBound(OfBound):
    rule = "beyond-bound"
    broken: int
    sizes: int


# What keeps the risk's own verdict from standing.


@dataclass(frozen=True)
class RareLargeValues(Finding):
    """A heavy tail's mean is mostly too low, so it cannot refute a lower bound."""

    rule = "undecided"
    instead_of: Finding


@dataclass(frozen=True)
class Capped(Finding):
    rule = "undecided"
    size: float
    limit: Limit


@dataclass(frozen=True)
class PooledCurves(Finding):
    rule = "undecided"
    columns: list[str]


# Hints that follow a verdict.


@dataclass(frozen=True)
class MayHaveFloor(Finding):
    level: float | None


@dataclass(frozen=True)
class BurnIn(Finding):
    size: float
    slope: float
    limit: Limit


@dataclass(frozen=True)
class MayLackLog(Finding):
    power: float
    slope: float
    limit: Limit


@dataclass(frozen=True)
class LooksPlain(Finding):
    """Over these sizes, an exponent with a log factor is much like a plain one."""

    predicted: float
    log_power: float
    plain: float
    limit: Limit


@dataclass(frozen=True)
class ExcludesPrediction(Finding):
    predicted: float


# Warnings about a curve.


class LooksLikeScore(Finding):
    pass


@dataclass(frozen=True)
class WrongSign(Finding):
    predicted: float


@dataclass(frozen=True)
class TooSteep(Finding):
    slope: float
    predicted: float


@dataclass(frozen=True)
class HiddenLog(Finding):
    predicted: float
    hint: MayLackLog


@dataclass(frozen=True)
class UnseenLog(Finding):
    hint: LooksPlain


@dataclass(frozen=True)
class Thinned(Finding):
    given: int
    kept: int
    has_bound: bool


class SingleRun(Finding):
    pass


class SingleValues(Finding):
    pass


class SingleValueMeetsBound(Finding):
    pass


@dataclass(frozen=True)
class EqualReplicates(Finding):
    equal: int
    sizes: int


@dataclass(frozen=True)
class HeavyTail(Finding):
    index: float


class FloorCountedTwice(Finding):
    pass


@dataclass(frozen=True)
class SplitByColumn(Finding):
    column: str
    slope_gap: float


# Do the parts keep the rate?


@dataclass(frozen=True)
class Part:
    """A curve beside the risk."""

    kind: Literal["bias", "variance", "member", "cut-off", "noise"]
    #: For the search's curves: the function, or for a noise the sample.
    role: str = ""
    member: str = ""
    is_constant: bool = False


@dataclass(frozen=True)
class SlowCurve(Finding):
    rule = "slow-curve"
    remedy: ClassVar[Remedy | None] = "sizes"
    part: Part
    slope: float
    #: Half the slope's interval, with room for a zigzag.
    reach: float
    tail: float
    predicted: float
    #: Of the risk at the largest size, for a curve that is an error.
    share: float | None
    last_size: float


class SlowPart(SlowCurve):
    rule, remedy = "slow-part", None


@dataclass(frozen=True)
class SmallBias(Finding):
    share: float


# Can this design test the statement?


@dataclass(frozen=True)
class Failed(Finding):
    rule = "failed"
    #: In the words of the code that failed.
    error: str


@dataclass(frozen=True)
class Descriptive(Finding):
    rule = "descriptive"
    slope: float | None = None


@dataclass(frozen=True)
class NoSlope(Finding):
    rule, remedy = "no-slope", "replicates"
    error: str


@dataclass(frozen=True)
class Implied(Finding):
    """A stated lower bound follows from the proved one, whatever the search found."""

    rule = "implied"
    exponent: float
    linear_only: bool
    #: Whether the stated exponent is above the proved one, by no more than a rounding.
    is_rounded: bool


class Searched(Finding):
    """A search finds a lower bound on the worst case, so it cannot refute another."""

    rule = "searched"


@dataclass(frozen=True)
class ChoiceAtEnd(Finding):
    key: str
    aim: str
    value: object


class TuningAtEnd(ChoiceAtEnd):
    rule = "searched"


class BeyondSource(Finding):
    pass


@dataclass(frozen=True)
class ThinSource(Finding):
    density_ratio: float
    axis: int
    between: tuple[float, float]


class UnequalDesigns(Finding):
    pass


@dataclass(frozen=True)
class OutsideConditions(Finding):
    """The theorems' conditions excuse only the theorems' exponent."""

    rule = "conditions"
    gap: Finding


@dataclass(frozen=True)
class OtherTerm(Finding):
    rule = "other-term"
    term: Literal["source", "auxiliary"]
    share: float
    #: The slope of the risk's tail, if it still falls.
    tail: float | None


class Repair(Finding):
    rule, remedy = "repair", "sizes"


@dataclass(frozen=True)
class PairedRepair(Repair):
    flattening: float
    n_ta: int


@dataclass(frozen=True)
class GrowingRepair(Repair):
    source_slope: float


@dataclass(frozen=True)
class Unresolved(Finding):
    rule, remedy = "unresolved", "sizes"
    role: str
    #: Across the domain, of the wave that the method half misses at the first and the last size.
    periods: tuple[float, float]
    is_getting_finer: bool


class Coarse(Unresolved):
    rule = "coarse"


@dataclass(frozen=True)
class EmptyWindows(Finding):
    rule, remedy = "empty-windows", "sizes"
    size: float
    share: float


class ManyEmptyWindows(EmptyWindows):
    rule = "many-empty-windows"


@dataclass(frozen=True)
class BeyondMinimaxOfClass(Finding):
    """One function may allow a faster rate, so for a fixed one this is only a warning."""

    minimax: float
    predicted: float
    lacks_log: bool


class BeyondMinimax(BeyondMinimaxOfClass):
    rule, remedy = "minimax", "sizes"


@dataclass(frozen=True)
class FasterThanMinimax(Finding):
    rule, remedy = "burn-in", "sizes"
    minimax: float


# Will the verdict last, on an open range?


class Unconfirmed(Finding):
    rule = "unconfirmed"


class FirstWindow(Unconfirmed):
    remedy = "sizes"


class WindowsDiffer(Unconfirmed):
    remedy = "sizes"


class NoisyWindow(Unconfirmed):
    remedy = "replicates"


class NarrowMiss(Unconfirmed):
    remedy = "sizes"


class NearingBound(Unconfirmed):
    remedy = "sizes"


@dataclass(frozen=True)
class Heading(Unconfirmed):
    slope_before: float
    heading: float


class Bending(Heading):
    remedy = "sizes"


class MayBend(Heading):
    remedy = "replicates"


# Does a formula hold along its paths?


@dataclass(frozen=True)
class OfPath(Finding):
    """The path that refutes it."""

    path: PathRecord
    #: The path's own conclusion, where it adds something.
    detail: str


@dataclass(frozen=True)
class OpenPath(OfPath):
    bends: bool


class SlightChange(OfPath):
    rule, remedy = "unconfirmed", "sizes"


@dataclass(frozen=True)
class RatioIsBounded(OfPath):
    paths: int
    ratio_range: Span


class NoPath(Finding):
    pass


@dataclass(frozen=True)
class UntestedTerm(Finding):
    term: str
    variable: str
    must_grow: bool


@dataclass(frozen=True)
class PushedOutTerm(UntestedTerm):
    rule, remedy = "unconfirmed", "sizes"
    #: The largest fitted constant over the least.
    factor: float


class UnsureGrowth(Finding):
    """On a table, the choice of lines or a change of the leading term could explain it."""

    rule, remedy = "undecided", "replicates"


@dataclass(frozen=True)
class NoLine(Finding):
    rule, remedy = "no-slope", "sizes"
    direction: str
    #: The term that must lead, where there are several.
    term: str | None


@dataclass(frozen=True)
class OtherExponent(Finding):
    term: str
    variable: str
    measured: float
    stated: float


class NoDirection(Finding):
    rule = "no-slope"


@dataclass(frozen=True)
class TwoValues(Finding):
    rule, remedy = "no-slope", "sizes"
    variable: str


@dataclass(frozen=True)
class OneValue(Finding):
    variable: str
    value: float


@dataclass(frozen=True)
class MovingPeak(Finding):
    rule, remedy = "undecided", "sizes"
    direction: str
    #: Where the ratio is least favourable in each half of that direction.
    early: dict[str, float]
    late: dict[str, float]


@dataclass(frozen=True)
class CappedAlong(Finding):
    rule = "undecided"
    direction: str
    cap: Capped


# Why the rounds ended without a verdict.


@dataclass(frozen=True)
class OutOfBudget(Finding):
    needed: float


class CostlySurvey(OutOfBudget):
    pass


@dataclass(frozen=True)
class OutOfMemory(Finding):
    size: float
    memory: float


@dataclass(frozen=True)
class LastSize(Finding):
    size: float


class SizesAreStated(Finding):
    pass


class RangesAreStated(Finding):
    pass


class ReplicatesAreStated(Finding):
    pass


class NoiseIsNotTheCause(Finding):
    pass


class NoRemedy(Finding):
    pass


# Warnings about a sweep.


class UnstatedOutput(Finding):
    pass


@dataclass(frozen=True)
class NotSearched(Finding):
    role: str


class NotCovered(Finding):
    pass


class UnboundedNoise(Finding):
    pass


@dataclass(frozen=True)
class ModelWantsSource(Finding):
    argument: str


@dataclass(frozen=True)
class IdleSetting(Finding):
    path: str
    reason: str


@dataclass(frozen=True)
class CodeWarned(Finding):
    text: str
    #: None for the worst-case search.
    replicates: int | None


@dataclass(frozen=True)
class MissedPrecision(Finding):
    half_width: float
    asked: float
    budget_reached: bool


# Does one risk fall faster than another?


@dataclass(frozen=True)
class Compared(Finding):
    steeper: str
    than: str
    by: float
    difference: float
    has_logs: bool


class Outruns(Compared):
    pass


class DoesNotOutrun(Compared):
    pass


class TooCloseToCall(Compared):
    remedy = "replicates"
