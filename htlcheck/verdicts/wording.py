"""Findings in words, in the terms of the door that the user came by. Nothing is decided here."""

import math
from collections.abc import Iterable, Mapping
from functools import singledispatch

from htlcheck.errors import listed
from htlcheck.rates.serial import FEWEST_SIZES
from htlcheck.rates.trend import LOWER, UPPER, Limit, Side
from htlcheck.results import Choice, PathRecord, Round
from htlcheck.thresholds import MIN_SIZES, MOST_QUOTED_FACTOR, SHORTEST_PATH
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.doors import Door
from htlcheck.verdicts.rules import RULES

_UNTESTABLE = "this design cannot test the predicted exponent."
#: How a sweep's conclusion leads from its slope to a finding that overrules it.
_LEADS = {
    **{name: _UNTESTABLE for name, rule in RULES.items() if rule.is_excuse},
    **dict.fromkeys(("slow-curve", "unresolved", "burn-in", "minimax"), "that is no pass."),
    "many-empty-windows": _UNTESTABLE,
    "searched": "that refutes nothing.",
    "unconfirmed": "that may not last.",
    "slow-part": "that will not last.",
}
_COURSES = {
    (UPPER, "lags"): "falls more slowly",
    (UPPER, "stops"): "levels off, as if it had stopped falling",
    (UPPER, "turns"): "rises",
    (UPPER, "outruns"): "grows faster",
    (LOWER, "lags"): "grows more slowly",
    (LOWER, "stops"): "levels off, as if it had stopped growing",
    (LOWER, "turns"): "falls",
    (LOWER, "outruns"): "falls faster",
}
#: The findings that hold no data, and read alike at every door.
_PLAIN: dict[type[f.Finding], str] = {
    f.SingleRun: "Some size was reached by one run only, so the interval comes from the scatter "
    f"about the line. Under {FEWEST_SIZES} sizes cannot show the dependence within a run, so it "
    "may be too narrow.",
    f.SingleValueMeetsBound: "Where a size has one value only, it meets the bound if that value "
    "does.",
    f.Searched: "The risk is below the stated lower bound on the hardest functions that the search "
    "found, and the class may hold harder ones.",
    f.BeyondSource: "The target's design reaches beyond the source's, where the source cannot be "
    "learned, so Theorems 2 and 3 do not apply. Widen source_design.",
    f.UnequalDesigns: "Theorem 3 assumes one design for both domains. Make them equal to test it.",
    f.Repair: "The target's sample repairs part of the source's error, and less of it as the "
    "samples grow. That slows the fall of an error which keeps its rate where the target's sample "
    "is small. Smooth the target's sample more than the source's, or start at larger sizes.",
    f.UnstatedOutput: "Neither `predicted` nor `bound` speaks of this output, so it has no "
    "verdict.",
    f.FirstWindow: "No further window of sizes has confirmed it.",
    f.WindowsDiffer: "The window of sizes before this one gave another verdict.",
    f.NoisyWindow: "The window of sizes before this one is too noisy to confirm it.",
    f.NarrowMiss: "It misses by so little that a slow correction could still close the gap.",
    f.NearingBound: "The risk is gaining on its bound, and may cross it at further sizes.",
    f.SizesAreStated: "No budget would settle it on these sizes. Give `sizes` a `start` alone, and "
    "htlcheck goes further by itself.",
    f.RangesAreStated: "No budget would settle it within these ranges. Extend those of the "
    "variables that move, beyond the path's end.",
    f.ReplicatesAreStated: "No budget would settle it with these replicates. Leave `replicates` "
    "out, and htlcheck adds what it needs.",
    f.NoiseIsNotTheCause: "No budget would settle it: more replicates would change next to "
    "nothing, or are past their limit.",
    f.NoRemedy: "No budget would settle it, since neither sizes nor replicates are the cause.",
    f.NoPath: "No path through these ranges is long enough to show whether the ratio grows. Let "
    "each variable span a factor of 8 or more.",
    f.UnsureGrowth: "The choice among many lines, or a change of the leading term, could explain "
    "that much; more replicates, or rows further along, would settle it.",
    f.NotCovered: "Theorems 2 and 3 do not cover this setting; the exponent is the minimax one.",
    f.UnboundedNoise: "Gaussian noise is outside the theorems, which assume bounded noise.",
}


@singledispatch
def words(found: f.Finding, door: Door) -> str:
    """Empty where a finding does not concern this door."""
    return _PLAIN[type(found)]


def sentences(findings: Iterable[f.Finding], door: Door) -> list[str]:
    return list(dict.fromkeys(filter(None, (words(each, door) for each in findings))))


def overruling(found: f.Finding, slope: float | None, door: Door) -> str:
    """A sweep's conclusion, where something else than the risk's own curve decides."""
    lead = _LEADS.get(str(found.rule))
    return (f"{_slope_is(slope)}, but {lead} " if lead and slope is not None else "") + words(
        found, door
    )


def _slope_is(slope: float) -> str:
    return f"The slope is {slope:.3f}"


def _further(limit: Limit) -> str:
    return "larger" if limit.sign > 0 else "smaller"


def _beyond(side: Side) -> str:
    return "above" if side == UPPER else "below"


def _should_fall(slope: f.Slope) -> bool:
    return slope.side.sign * slope.limit.sign * slope.predicted < 0


def _worse(slope: f.Slope) -> str:
    return "shallower" if _should_fall(slope) else "steeper"


def _more_replicates(has_heavy_tail: bool, how_many: str = "more") -> str:
    return "a quantile" if has_heavy_tail else f"{how_many} replicates"


# Against an exponent


@words.register
def _(found: f.Matches, door: Door) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)}, and its whole interval is within {s.tolerance:g} of "
        f"{s.predicted:.3f}."
    )


@words.register
def _(found: f.WithinExponent, door: Door) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)}, no {_worse(s)} than {s.predicted:.3f} allows and perhaps "
        f"{'steeper' if _should_fall(s) else 'shallower'}, which "
        f"{'an upper' if s.side == UPPER else 'a lower'} bound permits."
    )


@words.register
def _(found: f.TooSlow, door: Door) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)} over these sizes, and its whole interval is {_worse(s)} than "
        f"{s.predicted:.3f} by more than {s.tolerance:g}."
    )


@words.register
def _(found: f.StillSteepening, door: Door) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)}, {_worse(s)} than {s.predicted:.3f}, but the curve is still "
        f"{'steepening' if _should_fall(s) else 'flattening'}; {_further(s.limit)} sizes would "
        "settle it."
    )


@words.register
def _(found: f.Zigzag, door: Door) -> str:
    return (
        f"{_slope_is(found.slope.value)}, which misses the prediction, but the values zigzag "
        "enough to explain that, as under a tuning that is rounded; more sizes would settle it."
    )


@words.register
def _(found: f.Flattening, door: Door) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)} on average, but the curve is flattening more than "
        f"{s.predicted:.3f} explains; {_further(s.limit)} sizes would settle it."
    )


@words.register
def _(found: f.UnknownDirection, door: Door) -> str:
    return (
        f"{_slope_is(found.slope.value)}, against {found.slope.predicted:.3f}, and the verdict "
        "depends on the direction. No size is above 1: do the sizes tend to zero, as step sizes "
        f"and bandwidths do? Then give {door.key('limit', 'zero')}. If they grow, give them in "
        "smaller units."
    )


@words.register
def _(found: f.Straddles, door: Door) -> str:
    s, is_quoted = found.slope, found.factor < MOST_QUOTED_FACTOR
    how_many = f"about {math.ceil(found.factor)} times the" if is_quoted else "many more"
    advice = f"{_more_replicates(found.has_heavy_tail, how_many)}, or a wider range of sizes,"
    return (
        f"{_slope_is(s.value)}, and its interval straddles the limit "
        f"{s.predicted + s.side.sign * s.limit.sign * s.tolerance:.3f}; "
        f"{advice if math.isfinite(found.factor) else 'a wider range of sizes'} would settle it."
    )


def _tail_is(found: f.OfTail) -> str:
    s = found.slope
    return (
        f"{_slope_is(s.value)} on average, but at the {found.sizes} "
        f"{'largest' if s.limit.sign > 0 else 'smallest'} sizes the risk "
        f"{_COURSES[s.side, found.course]}: the slope there is {found.tail:.3f}, {_worse(s)} than "
        f"{s.predicted:.3f}"
    )


@words.register
def _(found: f.TailTooSlow, door: Door) -> str:
    by = found.slope.tolerance
    return f"{_tail_is(found)} by more than {by:g}: the rate fails over these sizes."


@words.register
def _(found: f.TailInDoubt, door: Door) -> str:
    return (
        f"{_tail_is(found)}; {_more_replicates(found.has_heavy_tail)} or "
        f"{_further(found.slope.limit)} sizes would settle it."
    )


@words.register
def _(found: f.NoPrediction, door: Door) -> str:
    return f"{_slope_is(found.slope)}; a verdict needs a predicted exponent to compare it with."


# Against an explicit bound


def _ratio_is(found: f.OfBound) -> str:
    return f"At size {found.size:.12g} the {found.statistic} is {found.ratio:.3g} times the bound"


@words.register
def _(found: f.WithinBound, door: Door) -> str:
    return (
        f"{_ratio_is(found)}, which is its {'largest' if found.side == UPPER else 'smallest'} "
        f"ratio. No interval reaches more than {100 * found.tolerance:g}% {_beyond(found.side)} "
        "the bound."
    )


@words.register
def _(found: f.NearBound, door: Door) -> str:
    return (
        f"{_ratio_is(found)}, and may be more than {100 * found.tolerance:g}% "
        f"{_beyond(found.side)} it; {_more_replicates(found.has_heavy_tail)} would settle it."
    )


@words.register
def _(found: f.BeyondBound, door: Door) -> str:
    return (
        f"{_ratio_is(found)}. It is significantly {_beyond(found.side)} the bound at "
        f"{found.broken} of {found.sizes} sizes."
    )


# What keeps the risk's own verdict from standing


@words.register
def _(found: f.RareLargeValues, door: Door) -> str:
    return f"{words(found.instead_of, door)} But rare large values may make up the difference."


@words.register
def _(found: f.Capped, door: Door) -> str:
    return (
        f"From size {found.size:.12g} on, values sit at a cap, such as a time limit, which hides "
        "where the curve goes. Lift the cap, or leave out that size and all "
        f"{_further(found.limit)} ones."
    )


@words.register
def _(found: f.PooledCurves, door: Door) -> str:
    columns = listed(list(map(repr, found.columns)))
    return f"The rows pool different curves, split by {columns}, so this is no pass."


# Hints


@words.register
def _(found: f.MayHaveFloor, door: Door) -> str:
    seen = f"It looks like a power law over a floor of about {found.level or 0:.2g}."
    advice = (
        "If the risk includes a known irreducible error, such as the noise's variance, subtract "
        f"it with {door.key('floor')}."
    )
    return " ".join([seen] * (found.level is not None) + [advice] * (not door.is_excess_risk))


@words.register
def _(found: f.BurnIn, door: Door) -> str:
    return (
        f"From size {found.size:.12g} on, the slope is {found.slope:.3f}. If what comes before is "
        f"a burn-in, leave it out ({door.cut(found.size, found.limit)})."
    )


@words.register
def _(found: f.MayLackLog, door: Door) -> str:
    return (
        f"A further factor ({door.log(found.limit)})^{found.power:.2f} would explain the gap, but "
        f"these sizes can hardly tell it from the plain exponent {found.slope:.3f}. Only if the "
        f"theorem has that factor, state it with {door.key('log_power')}."
    )


@words.register
def _(found: f.LooksPlain, door: Door) -> str:
    return (
        f"Over these sizes, the exponent {found.predicted:.3f} with the factor "
        f"({door.log(found.limit)})^{found.log_power:g} is hard to tell from the plain exponent "
        f"{found.plain:.3f}."
    )


@words.register
def _(found: f.ExcludesPrediction, door: Door) -> str:
    return f"The interval excludes {found.predicted:.3f} itself."


# Warnings about a curve


@words.register
def _(found: f.LooksLikeScore, door: Door) -> str:
    if door.is_excess_risk:
        return ""
    return (
        "The values rise where an error would fall. If they are a score, such as accuracy or R², "
        "give the error instead: 1 minus the score."
    )


@words.register
def _(found: f.WrongSign, door: Door) -> str:
    p = found.predicted
    return (
        f"The predicted exponent {p:g} is {'positive' if p > 0 else 'negative'}, so any falling "
        f"risk meets it. Did you mean {-p:g}?"
    )


@words.register
def _(found: f.TooSteep, door: Door) -> str:
    return (
        f"The curve is too steep to test the claim: its slope is {found.slope:.3g}, against "
        f"{found.predicted:g}. The problem may be far easier than the worst that the bound covers."
    )


@words.register
def _(found: f.HiddenLog, door: Door) -> str:
    return f"The interval excludes the exponent {found.predicted:g}. {words(found.hint, door)}"


@words.register
def _(found: f.UnseenLog, door: Door) -> str:
    hint = words(found.hint, door)
    return f"The pass rests on the log factor, whose bend the curve does not show. {hint}"


@words.register
def _(found: f.Thinned, door: Door) -> str:
    held = " The bound was held at all of them." if found.has_bound else ""
    return f"The {found.given:,} sizes were thinned to {found.kept}, evenly on a log scale.{held}"


@words.register
def _(found: f.SingleValues, door: Door) -> str:
    return (
        "Some size has a single value, so the interval comes from the scatter about the line. "
        f"Replicates at every size, or {door.key('se')} for rows that are means, would give a more "
        "reliable one."
    )


@words.register
def _(found: f.EqualReplicates, door: Door) -> str:
    return (
        f"The replicates are all equal at {found.equal} of {found.sizes} sizes, and count as one "
        "there. Unless the risk is deterministic, check that each has a seed of its own."
    )


@words.register
def _(found: f.HeavyTail, door: Door) -> str:
    return (
        f"The risks have a heavy tail, of index about {found.index:.2g}. Their variance may be "
        "infinite, so the intervals were widened, and the mean may still be too low. A quantile "
        f"({door.key('quantile', 0.9)}) is safe from that."
    )


@words.register
def _(found: f.FloorCountedTwice, door: Door) -> str:
    return (
        "The bound was held against the risk minus the floor, yet it is above the floor "
        f"everywhere. If it includes the floor, leave {door.key('floor')} out."
    )


@words.register
def _(found: f.SplitByColumn, door: Door) -> str:
    how = f"whose slopes differ by {found.slope_gap:.2g}" if found.slope_gap else "at other levels"
    group, run, drop = (door.key(name, found.column) for name in ("group", "run", "drop"))
    return (
        f"The column {found.column!r} splits the pooled rows into curves {how}. Pass {group} if it "
        f"is a setting, {run} if each value is one run, such as a seed, or {drop} if it is an "
        "outcome, or to average over it."
    )


# The parts of a method's risk

_PARTS = {
    "bias": "Without noise the error",
    "variance": "The error that noise adds",
    "member": "Where the {0.role} function is {0.member}, the bias",
    "cut-off": "The error of the class's wave at the method's cut-off on the {0.role} function",
    "noise": "The error that the {0.role}'s noise adds",
}
_CURVES = {
    "member": "{0.role}: the bias on {0.member}",
    "cut-off": "{0.role}: the cut-off",
    "noise": "the error that the {0.role}'s noise adds",
}


def curve_name(part: f.Part, n_ta: int | None = None) -> str:
    return _CURVES[part.kind].format(part) + (f", at n_ta = {n_ta}" if n_ta else "")


@words.register
def _(found: f.SlowCurve, door: Door) -> str:
    share = found.share and f" It is {100 * min(found.share, 1):.3g}% of the risk there."
    return (
        f"{_PARTS[found.part.kind].format(found.part)} falls too slowly over these sizes: its "
        f"slope is {found.slope:.3f}, and {found.tail:.3f} at the largest ones, against the "
        f"predicted {found.predicted:.3f}.{share or ''}"
    )


@words.register
def _(found: f.SmallBias, door: Door) -> str:
    return (
        f"The smoothness was not tested: bias is only {found.share:.1%} of the risk at the "
        "largest size, on this one function. Set `worst_case` to test its class."
    )


# What a design can test


@words.register
def _(found: f.Failed, door: Door) -> str:
    return found.error


@words.register
def _(found: f.Descriptive, door: Door) -> str:
    slope = "" if found.slope is None else f"{_slope_is(found.slope)}. "
    return f"{slope}This sweep is descriptive, and has no verdict."


@words.register
def _(found: f.NoSlope, door: Door) -> str:
    return f"There is no slope: {found.error}"


@words.register
def _(found: f.ChoiceAtEnd, door: Door) -> str:
    return (
        f"At the last size, the {found.aim} {found.key} is {found.value}, at the end of its list. "
        f"A {'better' if found.aim == 'best' else 'harder'} one may lie beyond, so extend the list."
    )


@words.register
def _(found: f.ThinSource, door: Door) -> str:
    return (
        f"The source's density is only {found.density_ratio:.2g} times the target's where input "
        f"{found.axis + 1} is between {found.between[0]:.2g} and {found.between[1]:.2g}. Theorems "
        "2 and 3 need a density that is bounded below, so they do not apply: state the rate that "
        "you expect under this covariate shift as `predicted`."
    )


@words.register
def _(found: f.OutsideConditions, door: Door) -> str:
    return words(found.gap, door)


@words.register
def _(found: f.OtherTerm, door: Door) -> str:
    if found.term == "auxiliary":
        return (
            f"This sweep {'is nearing' if found.tail else 'has hit'} the auxiliary term's floor: "
            f"at the largest n_so that term is {found.share:.0%} of the risk, and it does not fall "
            "with n_so. Set paired = true to measure the source's term alone, or use a 'joint' "
            "sweep."
        )
    remedy = "Remove n_so to use the true source, raise it, or use a 'coupled' sweep."
    if found.tail:
        return (
            f"At the largest n_ta the source's error is {found.share:.0%} of the risk, so the "
            "slope is not the auxiliary term's. The risk still falls there, with a slope of "
            f"{found.tail:.2f}, as the second stage can repair some of that error. {remedy}"
        )
    return (
        "This sweep has hit the source term's floor: at the largest n_ta the source's error is "
        f"{found.share:.0%} of the risk, which has stopped falling. {remedy}"
    )


@words.register
def _(found: f.PairedRepair, door: Door) -> str:
    return (
        "The second stage repairs coarse source error, which acts like a floor on this sweep: it "
        f"makes the slope shallower than the source's own by {found.flattening:.2f}. Lower n_ta "
        f"from {found.n_ta}, or start at a larger n_so, so that the source is resolved far more "
        "finely than the auxiliary function."
    )


@words.register
def _(found: f.GrowingRepair, door: Door) -> str:
    return (
        "The second stage repairs part of the source's error, and less of it as the samples grow. "
        f"So the risk stays below that error, whose own slope is {found.source_slope:.3f}, but "
        "falls more slowly. Give the second stage a larger `constant` than the "
        "`source_estimator`, or start at larger sizes."
    )


@words.register
def _(found: f.Unresolved, door: Door) -> str:
    so = (
        "It is still getting finer, so"
        if found.is_getting_finer
        else "If it is meant to get finer,"
    )
    return (
        f"The method resolves almost nothing of the {found.role} function at these sizes: it "
        f"misses half of a wave with {found.periods[0]:.2g} periods across the domain at the "
        f"smallest, and with {found.periods[1]:.2g} at the largest. {so} use larger sizes or "
        "smooth less."
    )


@words.register
def _(found: f.EmptyWindows, door: Door) -> str:
    return (
        f"At size {found.size:,}, {found.share:.0%} of the queries have an empty window and get "
        "the training mean, which the theorem does not describe. Widen the windows with a larger "
        "`constant`, or start at larger sizes."
    )


@words.register
def _(found: f.BeyondMinimaxOfClass, door: Door) -> str:
    log = (
        " In the sup norm it comes with a power of log n, so state `log_power`: 1 for the default "
        "tuning, and minus the exponent for the best one."
    )
    return (
        f"No method beats the minimax exponent {found.minimax:.3f} over the class of the stated "
        f"smoothness and all noise of this variance, so the predicted {found.predicted:.3f} cannot "
        f"hold there.{log if found.lacks_log else ''}"
    )


@words.register
def _(found: f.Implied, door: Door) -> str:
    read = ", if its exponent is read as rounded," if found.is_rounded else ""
    return (
        f"The stated lower bound{read} follows from Theorem E of docs/proofs.md, whatever was "
        f"measured: no {'linear ' if found.linear_only else ''}method's worst risk falls faster "
        f"than with the exponent {found.exponent:.3f}."
    )


@words.register
def _(found: f.FasterThanMinimax, door: Door) -> str:
    return (
        f"No worst case can keep falling faster than the minimax exponent {found.minimax:.3f}, so "
        "these sizes are a burn-in, and say nothing of the rate."
    )


# Rounds


@words.register
def _(found: f.Heading, door: Door) -> str:
    return (
        f"It was {found.slope_before:.3f} one window of sizes before, and is heading for "
        f"{found.heading:.2f}, which is not clearly on the same side of the limit."
    )


@words.register
def _(found: f.OutOfBudget, door: Door) -> str:
    what = "survey of the ranges" if isinstance(found, f.CostlySurvey) else "next round"
    return (
        f"The {what} does not fit in the `budget`. One of about "
        f"{float(f'{1.2 * found.needed:.2g}'):g} seconds would allow it, and may settle it."
    )


@words.register
def _(found: f.OutOfMemory, door: Door) -> str:
    return (
        f"No budget would settle it here: a replicate of size {found.size:,.12g} would take about "
        f"{found.memory / 1e9:.2g} GB on each worker. Use fewer jobs, or a larger machine."
    )


@words.register
def _(found: f.LastSize, door: Door) -> str:
    return f"No budget would settle it: {found.size:,.12g} is the last size within the limits."


def _design(this: Round) -> str:
    counts = " to ".join(
        dict.fromkeys(f"{n:,}" for n in (min(this.replicates), max(this.replicates)))
    )
    followed = f", a slow curve followed to {this.followed_to:,.12g}" if this.followed_to else ""
    return f"sizes {this.sizes[0]:,.6g} to {this.sizes[-1]:,.8g}, {counts} replicates{followed}"


def round_line(name: str, number: int, this: Round) -> str:
    slope = "" if this.slope is None else f"slope {this.slope:.3f}, "
    answer = this.reason if this.verdict == "inconclusive" else this.verdict
    return f"{name}, round {number}: {_design(this)}: {slope}{answer}"


def tried(rounds: list[Round]) -> str:
    return (
        f"Tried: {len(rounds)} round{'s' * (len(rounds) > 1)}, ending with {_design(rounds[-1])}."
    )


def tuning_law(choice: Choice, size_name: str) -> str:
    if not (choice.slope and choice.slope.ci and len(set(choice.values)) > 1):
        return ""
    low, high = choice.slope.ci
    return (
        f"The {choice.aim} {choice.key} goes as {size_name}^{choice.slope.value:.2f}, with the "
        f"exponent between {low:.2f} and {high:.2f}."
    )


# Formulas


def _moves_as(path: PathRecord) -> str:
    size = path.size_name if path.limit == "infinity" else f"(1/{path.size_name})"
    return f"{size}^{round(path.growth or 0, 2) + 0:.2f}"


def place(values: Mapping[str, float]) -> str:
    return ", ".join(f"{k} = {v:.4g}" if v % 1 else f"{k} = {v:.0f}" for k, v in values.items())


def _stretch(path: PathRecord) -> str:
    start, end = path.ends
    moved = {name: value for name, value in end.items() if value != start[name]}
    return f"The path runs from {place(start)} to {place(moved)}."


@words.register
def _(found: f.OfPath, door: Door) -> str:
    path = found.path
    if found.detail:
        return f"Along {path.name}, the formula fails. {_stretch(path)} {found.detail}"
    how = "outgrows" if (path.growth or 0) > 0 else "falls below"
    return f"Along {path.name}, the risk {how} the formula as {_moves_as(path)}. {_stretch(path)}"


@words.register
def _(found: f.OpenPath, door: Door) -> str:
    path = found.path
    if not path.ci:
        return f"The path along {path.name} has no verdict. {_stretch(path)} {found.detail}"
    doubt = "but it bends too much to show its limit" if found.bends else "which does not settle it"
    return (
        f"Along {path.name}, risk / formula goes as {_moves_as(path)}, with the exponent between "
        f"{path.ci[0]:.2f} and {path.ci[1]:.2f}, {doubt}. {_stretch(path)} "
        f"{found.detail}"
    )


@words.register
def _(found: f.SlightChange, door: Door) -> str:
    path = found.path
    return (
        f"Along {path.name}, risk / formula goes as {_moves_as(path)}, but stays between "
        f"{min(path.ratios):.3g} and {max(path.ratios):.3g}, as a bounded factor may. "
        f"{_stretch(path)} Wider ranges would settle it."
    )


@words.register
def _(found: f.RatioIsBounded, door: Door) -> str:
    low, high = found.ratio_range
    return (
        f"The risk keeps to the formula along {found.paths} path{'s' * (found.paths > 1)}, "
        f"where it is {low:.3g} to {high:.3g} times the formula with its fitted constants. "
        f"That ratio is least favourable along {found.path.name}, where it goes as "
        f"{_moves_as(found.path)}."
    )


@words.register
def _(found: f.PushedOutTerm, door: Door) -> str:
    return (
        f"The formula fits only with constants {found.factor:.3g} times apart, which keep the term "
        f"{found.term} from leading. Extend the range of {found.variable} "
        f"{'upwards' if found.must_grow else 'downwards'}. If that factor grows with the range, "
        "the formula is false."
    )


@words.register
def _(found: f.UntestedTerm, door: Door) -> str:
    return (
        f"The term {found.term} is untested: it never leads for long within these ranges. Extend "
        f"the range of {found.variable} {'upwards' if found.must_grow else 'downwards'}."
    )


@words.register
def _(found: f.NoLine, door: Door) -> str:
    where = f" where {found.term} leads" if found.term else ""
    return (
        f"No rows lie along {found.direction}{where}, so the formula could fail there unseen. Add "
        f"{MIN_SIZES} or more points that differ only in that direction, over a factor of "
        f"{math.ceil(math.exp(SHORTEST_PATH))} or more."
    )


@words.register
def _(found: f.OtherExponent, door: Door) -> str:
    return (
        f"Where {found.term} leads, a regression gives {found.variable} the exponent "
        f"{found.measured:.2f}, against the formula's {found.stated:.2f}. Try that variable first."
    )


@words.register
def _(found: f.NoDirection, door: Door) -> str:
    return (
        f"Under {door.key('where')} no variable can go on for ever, so any formula holds with some "
        "constant. State only the theorem's conditions there."
    )


@words.register
def _(found: f.TwoValues, door: Door) -> str:
    return (
        f"{found.variable!r} has two values, which cannot show a rate. Add rows at a third, or "
        f"pass {door.key('group', found.variable)} to judge the other variables at each."
    )


@words.register
def _(found: f.OneValue, door: Door) -> str:
    return f"{found.variable!r} is {found.value:g} in every row, so its exponent is untested."


@words.register
def _(found: f.MovingPeak, door: Door) -> str:
    return (
        f"Along {found.direction}, risk / formula is clearly less favourable at "
        f"{place(found.late)} than anywhere in the first half, where it is worst at "
        f"{place(found.early)}. Rows further along would show whether that goes on."
    )


@words.register
def _(found: f.CappedAlong, door: Door) -> str:
    return f"The path along {found.direction} is undecided. {words(found.cap, door)}"


# Warnings about a sweep


@words.register
def _(found: f.NotSearched, door: Door) -> str:
    return f"The {found.role} function is the study's own, so its class was not searched."


@words.register
def _(found: f.ModelWantsSource, door: Door) -> str:
    return (
        f"The `model`'s fit takes `{found.argument}`, which it never gets: a model is one stage, "
        "and sees one sample. Give a whole transfer method as the sweep's `method`."
    )


@words.register
def _(found: f.IdleSetting, door: Door) -> str:
    return f"`{found.path}` has no effect: {found.reason}."


@words.register
def _(found: f.CodeWarned, door: Door) -> str:
    if found.replicates is None:
        return f"The search warned: {found.text}"
    return f"{found.replicates} replicates warned, the first so: {found.text}"


@words.register
def _(found: f.MissedPrecision, door: Door) -> str:
    return (
        f"The interval's half-width is {found.half_width:.2g}, and {found.asked:g} was asked. "
        f"Raise the `{'budget' if found.budget_reached else 'pilot'}`, or ask for less."
    )


# Comparisons


@words.register
def _(found: f.Compared, door: Door) -> str:
    how = {
        f.Outruns: "falls faster than",
        f.DoesNotOutrun: "does not outrun" if found.by else "falls more slowly than",
        f.TooCloseToCall: "cannot, without more replicates, be shown to outrun",
    }[type(found)]
    margin = f" by {found.by:g} in the exponent" if found.by else ""
    logs = ", net of their log factors," if found.has_logs else ""
    return (
        f"On the same random draws, the risk of {found.steeper} {how} that of {found.than}"
        f"{margin}: the slopes{logs} differ by {found.difference:.3f}."
    )
