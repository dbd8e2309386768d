"""One verdict on a formula, from those on its paths."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.formula import Formula
from htlcheck.formulas.paths import Path, tested_variables
from htlcheck.rates.slopes import span
from htlcheck.rates.trend import LIMITS, SIDES
from htlcheck.results import Estimate, PathRecord, Rate
from htlcheck.sweeps.run import SweepRun
from htlcheck.thresholds import LEAST_CHANGE, RARE_LEAD
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.doors import STUDY, Door
from htlcheck.verdicts.records import ORDERS
from htlcheck.verdicts.rules import PASSES
from htlcheck.verdicts.sweep_record import context_of, risk_symbol
from htlcheck.verdicts.wording import sentences, words


@dataclass(frozen=True)
class Measured:
    """One stretch of a path, judged as any curve is."""

    path: Path
    rate: Rate
    #: By size, the factor that turns its curve into risk / formula.
    to_ratio: dict[Any, float]
    #: Why its rounds ended without a verdict.
    stop: str = ""

    @property
    def growth(self) -> Estimate:
        """The exponent of risk / formula on the way to the limit, or 0 if there is no slope."""
        rate, sign = self.rate, LIMITS[self.path.limit].sign
        if rate.slope is None:
            return Estimate(0.0, None)
        value, *ends = (sign * (x - (rate.predicted or 0)) for x in (rate.slope, *(rate.ci or ())))
        return Estimate(value, (min(ends), max(ends)) if ends else None)


def stated_formula(run: SweepRun, states_problem: bool) -> Rate:
    """The record of a sweep's formula, before anything is found."""
    sweep = run.sweep
    stated = Rate(
        id=run.id, verdict="inconclusive", conclusion="", expected=sweep.expected, side=sweep.side,
        quantile=sweep.quantile, floor=sweep.floor, tolerance=sweep.tolerance,
        rate=sweep.formula.text,
        warnings=sentences((f.IdleSetting(*each) for each in run.idle_settings), STUDY),
        **context_of(run, states_problem),
    )  # fmt: skip
    over, risk = risk_symbol(run)
    return stated.replace(formula=over + typeset(stated, sweep.formula, risk))


def typeset(stated: Rate, formula: Formula, risk: str = r"\mathrm{risk}") -> str:
    if stated.quantile:
        risk = rf"Q_{{{stated.quantile:g}}}\left[{risk}\right]"
    floor = f"{stated.floor:g} + " if stated.floor else ""
    return rf"{risk} = {floor}{ORDERS[stated.side]}\left({formula.latex()}\right)"


def refutes(stretches: list[Measured]) -> bool:
    """Whether a path is violated, and by more than a bounded factor could explain."""
    whole, end = stretches[0], stretches[-1]
    if end.rate.verdict != "violated" or end.rate.rule != "slow-risk":
        return end.rate.verdict == "violated"
    ratios = [ratio.value for each in stretches for _, ratio in _ratios(each)]
    # The constants make the mean ratio 1, so a ratio that is still short of that is catching up.
    is_past_mean = (max(ratios) if end.growth.value > 0 else 1 / min(ratios)) >= LEAST_CHANGE**0.5
    is_large = _lasting_change(whole, end) >= math.log(LEAST_CHANGE)
    return is_large and (is_past_mean or bool(end.rate.quantile))


def _lasting_change(whole: Measured, end: Measured) -> float:
    """The change of the log ratio. If it is fading, only that of the end and all that would follow.

    A ratio that levels off can have climbed far before, which says nothing of its bound. Slopes
    give the change, since noise widens the range of the ratios themselves.
    """
    sign = math.copysign(1, end.growth.value)
    ratios = {size: ratio.value for each in (whole, end) for size, ratio in _ratios(each)}
    slope = np.polyfit(np.log(list(ratios)), np.log(list(ratios.values())), 1)[0]
    change = max(abs(slope) * whole.path.length, abs(end.growth.value) * end.path.length)
    reaches = [span(each.growth)[1] - each.growth.value for each in (whole, end)]
    late = max(sign * end.growth.value - reaches[1], 0) * end.path.length
    is_slower = sign * (whole.growth.value - end.growth.value) > math.hypot(*reaches)
    is_fading = is_slower and late < change - late
    return min(change, late / (1 - late / (change - late))) if is_fading else change


def judged_on_paths(
    stated: Rate, fitted: FittedFormula, measured: list[list[Measured]], door: Door
) -> Rate:
    """It is violated if one path is, and passes if all do. The gravest path stands for it.

    Of each path's stretches, the last one decides.
    """
    paths = [_path_record(fitted, stretches) for stretches in measured]
    deciding = [stretches[-1] for stretches in measured]
    tested = {each.path.term for each in deciding if tested_variables(fitted, each.path)}
    untested = sentences(_untested(fitted, tested), door)
    stated = stated.replace(paths=paths, terms=fitted.term_records())
    if not paths:
        return stated.replace(rule="no-slope", conclusion=words(f.NoPath(), door))

    def gravity(k: int) -> tuple[float, ...]:
        verdict, growth = paths[k].verdict, paths[k].growth or 0
        rank = 2 if verdict == "violated" else 0 if verdict in PASSES else 1
        # Of the paths that do not pass, the surest counts, and not the widest.
        low, high = (rank and paths[k].ci) or (growth, growth)
        gap = {"upper": low, "lower": -high, "both": max(low, -high)}[stated.side]
        # Of the paths that refute, the plainest one whose end was measured too is named.
        clarity = (len(measured[k]), -len(deciding[k].path.moving)) if rank == 2 else ()
        return deciding[k].rate.failures, rank, *clarity, gap

    worst = max(range(len(paths)), key=gravity)
    own, path = deciding[worst].rate, paths[worst]
    ratios = [ratio for each in paths for ratio in each.ratios]
    ratio_range = (min(ratios), max(ratios)) if ratios else None
    verdict, rule, remedy = path.verdict, own.rule, own.remedy
    found = f.OfPath(path, "" if rule == "slow-risk" else own.conclusion)
    if verdict in PASSES and (pushed := next(_pushed_out(stated, fitted, tested), None)):
        return stated.replace(
            verdict="inconclusive", rule=pushed.rule, remedy=pushed.remedy,
            conclusion=words(pushed, door), ratio_range=ratio_range,
        )  # fmt: skip
    if verdict in PASSES:
        verdict = "matches" if all(each.verdict == "matches" for each in paths) else "within_bound"
        rule = verdict.replace("_", "-")
        found = f.RatioIsBounded(path, "", len(paths), ratio_range or (0, 0))
    elif verdict != own.verdict:
        found = f.SlightChange(path, "")
        rule, remedy = found.rule, found.remedy
    elif verdict == "inconclusive":
        stop = deciding[worst].stop
        detail = stop if stop and rule == "undecided" else own.conclusion
        found = f.OpenPath(path, detail, bends=rule == "undecided" and remedy == "sizes")
    return stated.replace(
        verdict=verdict,
        rule=rule,
        remedy=remedy,
        conclusion=words(found, door),
        slope=path.growth,
        ci=path.ci,
        ratio_range=ratio_range,
        rounds=path.rounds,
        choices=own.choices,
        failures=sum(each.rate.failures for each in deciding),
        warnings=[
            *stated.warnings,
            *untested,
            *(w for w in own.warnings if w not in own.conclusion),
        ],
    )


def _path_record(fitted: FittedFormula, stretches: list[Measured]) -> PathRecord:
    path, rate = stretches[-1].path, stretches[-1].rate
    sign, growth = LIMITS[path.limit].sign, stretches[-1].growth
    points = dict(point for each in stretches for point in _ratios(each))
    is_slight = rate.verdict == "violated" and not refutes(stretches)
    sizes, judged = sorted(points), path.sizes[::sign]
    return PathRecord(
        id=rate.id,
        name=path.name,
        size_name=path.size_name,
        limit=path.limit,
        term=fitted.formula.term_name(path.term),
        ends=[path.region.arguments(path.at(n)) for n in (judged[0], judged[-1])],
        sizes=sizes,
        ratios=[points[n].value for n in sizes],
        ratio_cis=[points[n].ci for n in sizes],
        growth=growth.value if growth.ci else None,
        ci=growth.ci,
        verdict="inconclusive" if is_slight else rate.verdict,
        rounds=[this for each in stretches for this in each.rate.rounds],
    )


def _ratios(measured: Measured) -> Iterator[tuple[Any, Estimate]]:
    if curve := measured.rate.curve:
        for size, mean, ci in zip(curve.sizes, curve.means, curve.mean_cis, strict=True):
            factor = measured.to_ratio[size]
            yield size, Estimate(mean * factor, ci and (ci[0] * factor, ci[1] * factor))


def _untested(fitted: FittedFormula, tested: set[int]) -> Iterator[f.Finding]:
    for k, term in enumerate(fitted.formula.terms):
        if k not in tested and term.variables and len(fitted.formula.terms) > 1:
            yield f.UntestedTerm(fitted.formula.term_name(k), *fitted.to_extend(k))


def _pushed_out(stated: Rate, fitted: FittedFormula, tested: set[int]) -> Iterator[f.Finding]:
    """Within any finite ranges, a constant can hide a term that makes the statement false."""
    for k, (term, record) in enumerate(zip(fitted.formula.terms, stated.terms, strict=True)):
        is_hidden = term.variables and (k not in tested or record.leads < RARE_LEAD)
        if is_hidden and any(fitted.is_pushed_out(k, side.sign) for side in SIDES[stated.side]):
            constants = list(fitted.constants.values())
            factor = max(constants) / min(constants)
            yield f.PushedOutTerm(record.text, *fitted.to_extend(k), factor)
