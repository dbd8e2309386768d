"""Can this design test the statement? What a method's setting and its diagnostics say."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from htlcheck.engine.workload import Row
from htlcheck.methods.algorithm import Algorithm1, Staged
from htlcheck.methods.method import Samples
from htlcheck.methods.theory import Setup
from htlcheck.problems.problem import INTEGRATION_POINTS, Place
from htlcheck.problems.specs import ProblemSpec
from htlcheck.rates.difference import slope_difference
from htlcheck.sweeps.kinds import TrialSweep
from htlcheck.sweeps.trial import Trial
from htlcheck.thresholds import (
    BURN_IN_FACTOR,
    DENSITY_BINS,
    MANY_EMPTY,
    MINIMAX_ROUNDING,
    ON_RATE,
    OTHER_TERM_SHARE,
    PART_MARGIN,
    SOME_EMPTY,
    THIN_DENSITY,
)
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.fit import RateFit
from htlcheck.verdicts.parts import mean_at_largest, part_fit


def remarks(sweep: TrialSweep, trial: Trial) -> Iterator[f.Finding]:
    """What the setting alone shows."""
    method, problem, searched = trial.method, trial.problem, sweep.searched()
    yield from (
        f.NotSearched(problem.role(p)) for p in sweep.asked_to_search() if p not in searched
    )
    # The theorems' conditions concern only their own method and exponent.
    if not (sweep.states_theorems_rate and isinstance(method, Staged)):
        return
    if not method.is_covered:
        yield f.NotCovered()
    if problem.noise.is_unbounded or problem.source_noise.is_unbounded:
        yield f.UnboundedNoise()


def obstacles(
    sweep: TrialSweep, trial: Trial, rows: list[Row], fit: RateFit
) -> Iterator[f.Finding]:
    """Why the measured slope may be that of something else than the stated exponent."""
    method, thin = trial.method, None
    if method.samples.drawn:
        thin = coverage_gap(sweep.problem)
        if gap := thin or (design_gap(sweep) if isinstance(method, Staged) else None):
            yield f.OutsideConditions(gap) if sweep.states_theorems_rate else gap
    if isinstance(method, Algorithm1) and method.samples.drawn:
        # A formula has both terms, so only a repair can excuse it.
        found = _other_terms(method.samples, rows, fit)
        yield from (each for each in found if not sweep.over or isinstance(each, f.Repair))
    # Where the source is thin, empty windows are the subject, and no fault of the tuning.
    if isinstance(method, Staged) and not thin:
        yield from empty_windows(rows)


def coverage_gap(problem: ProblemSpec) -> f.Finding | None:
    """Where the source's design has too little of the target's to learn the source there."""
    source, target = problem.source_design, problem.target_design
    known = not (source.quantile or target.quantile)
    if known and (target.low < source.low or target.high > source.high):
        return f.BeyondSource()
    ours, theirs = (
        design.stratified(np.random.default_rng(0), DENSITY_BINS**2, problem.dimension)
        for design in (target, source)
    )
    for axis in range(problem.dimension):
        edges = np.quantile(ours[:, axis], np.linspace(0, 1, DENSITY_BINS + 1))
        wanted, had = (np.histogram(each[:, axis], edges)[0] for each in (ours, theirs))
        ratios = np.where(wanted, had / np.maximum(wanted, 1), np.nan)
        if ratios[k := int(np.nanargmin(ratios))] <= THIN_DENSITY * np.nanmean(ratios):
            return f.ThinSource(ratios[k], axis, (edges[k], edges[k + 1]))
    return None


def design_gap(setup: Setup) -> f.Finding | None:
    """What else Theorem 3 asks of the designs."""
    source, target = setup.problem.source_design, setup.problem.target_design
    if setup.estimator.method != "krr" or source.quantile or target.quantile:
        return None
    return None if dict(source) == dict(target) else f.UnequalDesigns()


def empty_windows(rows: list[Row]) -> Iterator[f.Finding]:
    counts: dict[int, list[int]] = {}
    for row in rows:
        counts.setdefault(row.cell.size, []).append(row.values.get("empty_windows", 0))
    size = max(counts, key=lambda size: float(np.mean(counts[size])))
    share = min(1.0, float(np.mean(counts[size])) / INTEGRATION_POINTS)
    if share > SOME_EMPTY:
        yield (f.ManyEmptyWindows if share > MANY_EMPTY else f.EmptyWindows)(size, share)


def _other_terms(samples: Samples, rows: list[Row], fit: RateFit) -> Iterator[f.Finding]:
    """Why a sweep of Algorithm 1 measures another term than its own."""
    if samples.paired:
        yield from _paired_repair(samples.n_ta(1), rows, fit)
    elif samples.n_so.power and samples.n_ta.power:
        yield from _growing_repair(rows, fit)
    else:
        share = min(1.0, mean_at_largest(rows, "source_term") / mean_at_largest(rows, "risk"))
        tail = fit.tail.value if fit.tail.value < -fit.tolerance else None
        if samples.n_ta.power and share > OTHER_TERM_SHARE:
            yield f.OtherTerm("source", share, tail)
        elif samples.n_so.power and 1 - share > OTHER_TERM_SHARE:
            yield f.OtherTerm("auxiliary", 1 - share, tail)


def _paired_repair(n_ta: int, rows: list[Row], fit: RateFit) -> Iterator[f.Finding]:
    sizes, term, own = np.array(
        [(row.cell.size, row.values["risk"], row.values["source_risk"]) for row in rows]
    ).T
    if own.min() <= 0:
        return
    drift = slope_difference(sizes, term, own)
    if drift.ci is not None and drift.ci[0] > ON_RATE * fit.tolerance:
        yield f.PairedRepair(drift.value, n_ta)


def _growing_repair(rows: list[Row], fit: RateFit) -> Iterator[f.Finding]:
    """A risk is shallow if it starts too low, and so is its bias."""
    own, bias = (part_fit(part, rows, fit, PART_MARGIN) for part in ("unrepaired", "noiseless"))
    slope = max(fit.slope, bias.slope) if bias and bias.verdict == "violated" else fit.slope
    if own is None or own.verdict == "violated" or slope <= own.slope + ON_RATE * fit.tolerance:
        return
    if mean_at_largest(rows, "risk") <= mean_at_largest(rows, "unrepaired"):
        yield f.GrowingRepair(own.slope)


def minimax(
    sweep: TrialSweep, trial: Trial, searches: list[Row], fit: RateFit
) -> Iterator[f.Finding]:
    """No method beats the minimax rate over a class, whatever a finite search finds."""
    samples, theory, problem = sweep.samples, sweep.theory, trial.problem
    if 0 < samples.n_so.power < samples.n_ta.power:
        # The target's sample teaches the source too.
        samples = replace(samples, n_so=samples.n_ta)
    scale, predicted = trial.loss.scale(problem.dimension), fit.predicted or 0
    lacks_log = trial.loss.has_log and fit.log_power <= 0

    noises = [problem.noise, problem.source_noise] if samples.drawn else [problem.noise]
    is_linear = trial.method.is_ours or all(row.values["linear"] for row in searches)
    has_noise = all(noise.sd > 0 for noise in noises)
    # A linear fit obeys the minimax rate under any noise. Others can exploit a bounded law's edges.
    binds = has_noise and all(is_linear or noise.is_unbounded for noise in noises)

    def rate(among: Iterable[Place]) -> float:
        return (scale or 0) * (theory.exponent(samples, among) or 0) or -math.inf

    of_all, of_searched = rate(sweep.problem.functions), rate(sweep.searched())
    limit = predicted + (-MINIMAX_ROUNDING if lacks_log else MINIMAX_ROUNDING)
    if limit < of_all:
        kind = f.BeyondMinimax if binds and limit < of_searched else f.BeyondMinimaxOfClass
        yield kind(of_all, predicted, lacks_log)
    # On a formula's path, the risk falls faster for as long as another term is fading.
    if has_noise and not sweep.over and fit.ci[1] < BURN_IN_FACTOR * of_searched:
        yield f.FasterThanMinimax(of_searched)
