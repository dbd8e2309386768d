"""A formula's verdict from rows that were run before: no fresh draws, and only their lines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from htlcheck.arrays import Array
from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.lines import Bundle, Grid, bundles, follows_from, leading_ways
from htlcheck.formulas.paths import Path
from htlcheck.rates.parallel import PointLogs, line_slopes, pooled_curve
from htlcheck.rates.replicates import Replicates
from htlcheck.rates.slopes import LogMeans, span
from htlcheck.rates.splits import Split, find_splits
from htlcheck.rates.trend import LIMITS, LOWER, SIDES, UPPER, Side, Trend
from htlcheck.results import Curve, Rate
from htlcheck.thresholds import (
    CONFIRMING_SHARE,
    LEAST_CHANGE,
    LEVEL,
    LEVEL_OF_CHOSEN_LINES,
    MIN_SIZES,
    NEAR_HIGHEST,
    NEAR_POINT,
    POOL_FACTOR,
)
from htlcheck.verdicts import cautions
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.caps import capped_from
from htlcheck.verdicts.doors import Door
from htlcheck.verdicts.exponent import Exponent, judge_exponent
from htlcheck.verdicts.formula import Measured, judged_on_paths
from htlcheck.verdicts.rules import PASSES, verdict_of
from htlcheck.verdicts.shapes import is_steepening
from htlcheck.verdicts.wording import sentences, words


@dataclass(frozen=True)
class _Pool:
    """Some lines of a bundle, and their log of risk / formula on the way to the limit."""

    bundle: Bundle
    curve: LogMeans
    #: The stops at which the curve is given.
    stops: Array

    @classmethod
    def of(cls, points: PointLogs, bundle: Bundle) -> "_Pool":
        return cls(bundle, *pooled_curve(points, bundle.lines, bundle.progress, bundle.weights))

    def last(self, count: int) -> "_Pool":
        own, k = self.curve, slice(-count, None)
        curve = LogMeans(
            own.log_sizes[k], own.values[k], own.covariance[k, k], own.inverse_freedom[k, k],
            own.unreplicated[k],
        )  # fmt: skip
        return _Pool(self.bundle, curve, self.stops[k])

    def hides(self, narrower: list["_Pool"], side: Side) -> bool:
        """Whether one of those clearly grows faster, over its whole length or at its end."""
        ours, *others = (each.trend.facing(side) for each in (self, *narrower))
        return any(
            span(each.slope)[0] > ours.slope.value or each.tail.surely_above > ours.tail.slope.value
            for each in others
        )

    def grows_like_a_log(self, tolerance: float) -> bool:
        """A logarithm bends too, and no closer sizes can be drawn to show that it has no bound."""
        own = self.rising
        if own.curve.log_sizes[0] < 1 or span(own.tail.slope)[0] <= tolerance:
            return False
        log = np.log(own.curve.log_sizes) * own.slope.value / own.slope_of_log
        return not is_steepening(replace(own, curve=own.curve.less(log)), None, tolerance)

    @property
    def path(self) -> Path:
        return self.bundle.path(self.stops)

    @property
    def rising(self) -> Trend:
        return self.trend.facing(UPPER if self.trend.slope.value > 0 else LOWER)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.curve, LIMITS["infinity"], LEVEL_OF_CHOSEN_LINES)


@dataclass(frozen=True)
class TableOfRisks:
    #: The record before anything is found.
    stated: Rate
    fitted: FittedFormula
    grid: Grid
    #: Net of the floor. Its sizes number the grid's points.
    data: Replicates
    #: The labels of the columns that have no role, for each row.
    unused: dict[str, Array]
    se: Array | None
    #: The user's own. Without one, each path has its default.
    tolerance: float | None
    door: Door

    def judged(self) -> Rate:
        paths = [each for bundle in self._bundles for each in self._paths(bundle)]
        pools, measured = [pool for pool, _ in paths], [stretches for _, stretches in paths]
        splits = self._splits(pools)
        warnings = [
            *cautions.of_data(self.data, 0, has_bound=False),
            *(f.SplitByColumn(each.column, each.slope_gap) for each in splits),
        ]
        stated = self.stated.replace(
            warnings=self.stated.warnings + sentences(warnings, self.door),
            unseen_probability=self.data.unseen_probability,
        )
        rate = judged_on_paths(stated, self.fitted, measured, self.door)
        hints = [hint for stretches in measured for hint in stretches[-1].rate.warnings]
        obstacles = self._obstacles(rate, pools, splits)
        obstacle = None if rate.verdict == "violated" else next(obstacles, None)
        hints += sentences(_widest_gap(rate), self.door) if isinstance(obstacle, f.NoLine) else []
        rate = rate.replace(warnings=list(dict.fromkeys(rate.warnings + hints)))
        if obstacle is None:
            return rate
        still_open = [rate.conclusion] if measured and rate.verdict not in PASSES else []
        return rate.replace(
            verdict="inconclusive",
            rule=obstacle.rule,
            remedy=obstacle.remedy,
            conclusion=" ".join([words(obstacle, self.door), *still_open]),
        )

    @cached_property
    def _ways(self) -> list[Path]:
        return leading_ways(self.fitted)

    @cached_property
    def _bundles(self) -> list[Bundle]:
        return bundles(self.fitted, self.grid, self._ways)

    @cached_property
    def _points(self) -> PointLogs:
        """A risk may turn sharply or smoothly at a minimum, and the wrong one would drift."""
        fitted, risks = self.fitted, self.data.estimates
        point = self.grid.point(self.grid.values)
        shapes = (fitted.formula(point, fitted.constants, smooth) for smooth in (False, True))
        shape = min(shapes, key=lambda own: np.var(np.log(risks / own)))
        lines = [(each.lines, each.progress, each.weights) for each in self._bundles]
        return PointLogs(self.data, np.log(shape * np.mean(risks / shape)), lines)

    def _paths(self, bundle: Bundle) -> Iterator[tuple[_Pool, list[Measured]]]:
        """One for each side, unless they are the same."""
        seen = []
        for side in SIDES[self.stated.side]:
            pools = self._pools(bundle, side)
            pool = [p for k, p in enumerate(pools) if not p.hides(pools[:k], side)][-1]
            stretches = self._stretches(pool)
            # The other lines may be on their way up to the bound, so they can only help to pass.
            if stretches[-1].rate.verdict == "inconclusive" and bundle.wider:
                wider = _Pool.of(self._points, bundle.wider)
                own = self._measured(wider, self._tolerance(wider))
                if own.rate.verdict in PASSES and not wider.hides(pools, side):
                    pool, stretches = wider, [own]
            if (key := round(pool.curve.values.sum(), 9)) not in seen:
                seen.append(key)
                yield pool, stretches

    def _pools(self, bundle: Bundle, side: Side) -> list[_Pool]:
        """Ever more of the lines that start near the highest ratio, the most suspect first.

        Where a true formula is loose, the ratio may grow for long on its way up to its bound.
        """
        guess, errors = self.fitted.log_ratio(np.exp(bundle.logs))
        guess, starts = side.sign * guess, np.unique(bundle.lines, return_index=True)[1]
        is_high = (guess + errors)[starts] >= (guess - errors)[starts].max() - NEAR_HIGHEST
        growths = line_slopes(bundle.lines, bundle.progress, guess)
        order = np.argsort(-growths.round(9), kind="stable")
        order = order[is_high[order]]
        steps = range(math.ceil(math.log(len(order), POOL_FACTOR)) + 1)
        counts = sorted({math.ceil(len(order) / POOL_FACTOR**k) for k in steps})
        return [_Pool.of(self._points, bundle.of_lines(order[:n])) for n in counts]

    def _stretches(self, pool: _Pool) -> list[Measured]:
        """A true formula's ratio may still be levelling off, and its end then decides."""
        tolerance, x = self._tolerance(pool), pool.curve.log_sizes
        whole = self._measured(pool, tolerance)
        count = max(MIN_SIZES, int(np.sum(x >= x[-1] - CONFIRMING_SHARE * np.ptp(x) - 1e-9)))
        if whole.rate.verdict in PASSES or count == len(x):
            return [whole]
        end = self._measured(pool.last(count), tolerance)
        levels_off = span(pool.rising.curvature)[1] < 0
        return [whole, end] if levels_off or end.rate.verdict in PASSES else [whole]

    def _tolerance(self, pool: _Pool) -> float:
        return pool.path.default_tolerance if self.tolerance is None else self.tolerance

    def _measured(self, pool: _Pool, tolerance: float) -> Measured:
        """As on a sweep's path, the formula is turned into exactly one power of the size."""
        path = pool.path
        limit, predicted = LIMITS[path.limit], self.fitted.growth_along(path.powers, path.limit)
        # The direction is known, so the unit of the size must not hint at another.
        x = pool.curve.log_sizes - pool.curve.log_sizes[0] + 1
        curve = replace(
            pool.curve, log_sizes=x, values=pool.curve.values + limit.sign * predicted * x
        )

        def judged(level: float, tolerance: float) -> list[f.Finding]:
            stated = Exponent(predicted, tolerance, 0, SIDES[self.stated.side])
            own = replace(trend, level=level)
            first, *hints = judge_exponent(own, stated, bool(self.data.heavy_tail))
            if isinstance(first, f.StillSteepening) and pool.grows_like_a_log(tolerance):
                first = f.TooSlow(first.slope)
            return [first, *hints]

        trend = Trend(curve, limit)
        reasons = judged(LEVEL, tolerance)
        if verdict_of(reasons[0]) == "violated":
            again = judged(LEVEL_OF_CHOSEN_LINES, tolerance + self._drift(pool))
            reasons = reasons if verdict_of(again[0]) == "violated" else [f.UnsureGrowth()]
        decisive, slope = reasons[0], trend.shown(trend.slope)
        # The other hints name options of a single curve, and a floor's level is not on its scale.
        hints = [f.MayHaveFloor(None) for each in reasons if isinstance(each, f.MayHaveFloor)]
        rate = Rate(
            id=self.stated.id, study=self.stated.study, verdict=verdict_of(decisive),
            rule=decisive.rule, remedy=decisive.remedy, predicted=predicted, slope=slope.value,
            ci=slope.ci, conclusion=words(decisive, self.door),
            warnings=sentences(hints, self.door),
            curve=_ratios(path, pool.curve if limit.sign > 0 else pool.curve.mirrored()),
        )  # fmt: skip
        return Measured(path, rate, dict.fromkeys(path.sizes, 1.0))

    def _drift(self, pool: _Pool) -> float:
        """The slope that a true formula's ratio can owe to its leading term's growing share."""
        bundle = pool.bundle
        shares = self.fitted.shares(np.exp(bundle.logs))[:, bundle.way.term]
        return abs(float(line_slopes(bundle.lines, bundle.progress, np.log(shares)).mean()))

    def _obstacles(
        self, rate: Rate, pools: list[_Pool], splits: list[Split]
    ) -> Iterator[f.Finding]:
        """What keeps a pass on the measured paths from being one of the formula."""
        tolerances = list(map(self._tolerance, pools))
        if grave := [each.column for each in splits if each.slope_gap > min(tolerances)]:
            yield f.PooledCurves(grave)
        names, formula = self.grid.names, self.fitted.formula
        tested = [each.bundle.way for each in pools]
        sharp = [
            way
            for way, path, tolerance in zip(tested, rate.paths, tolerances, strict=True)
            if abs(path.growth or 0) <= tolerance
        ]
        few = [k for k, own in zip(names, self.grid.levels, strict=True) if len(own) < MIN_SIZES]
        for way in self._ways:
            # A term that never leads gets a warning instead, as in a sweep.
            if (rate.terms[way.term].leads or not pools) and not follows_from(way, tested, sharp):
                term = formula.term_name(way.term) if formula.terms[1:] else None
                moving = [name for name in few if name in way.moving]
                yield f.TwoValues(moving[0]) if moving else f.NoLine(way.name, term)
        if not pools:
            yield f.NoDirection()
        for side in SIDES[self.stated.side]:
            yield from self._caps(pools, side)
            yield from self._moving_peaks(side)

    def _moving_peaks(self, side: Side) -> Iterator[f.Finding]:
        """The worst ratio can grow although no one line shows it, if its place moves too."""
        for bundle in self._bundles:
            logs, x = side.sign * (bundle.weights @ self._points.values), bundle.progress
            is_late = x > x.min() + CONFIRMING_SHARE * np.ptp(x) + NEAR_POINT
            peaks = [np.argmax(np.where(half, logs, -np.inf)) for half in (~is_late, is_late)]
            both = self._points.combined(x[peaks], bundle.weights[peaks].toarray())
            rise = both.combination(side.sign * np.array([-1, 1]), LEVEL_OF_CHOSEN_LINES)
            tolerated = (self.tolerance or 0) * (x.max() - x[~is_late].max())
            if span(rise)[0] > 0 and rise.value > max(math.log(LEAST_CHANGE), tolerated):
                early, late = map(self.grid.arguments, self.grid.at(bundle.logs[peaks]))
                yield f.MovingPeak(bundle.way.name, early, late)

    def _caps(self, pools: list[_Pool], side: Side) -> Iterator[f.Finding]:
        """A cap shows best on the lines along one variable that reach the most extreme risk."""
        for bundle in (each.bundle for each in pools if np.count_nonzero(each.bundle.way.end) == 1):
            points, limit = bundle.weights.indices, LIMITS[bundle.way.limit]
            line = bundle.lines[np.argmax(side.sign * self.data.estimates[points])]
            rows = np.isin(self.data.places, points[bundle.lines == line])
            sizes = self.grid.values[self.data.places[rows], bundle.way.variable]
            if size := capped_from(Replicates.of(sizes, self.data.risks[rows]), limit, side):
                yield f.CappedAlong(bundle.way.name, f.Capped(size, limit))

    def _splits(self, pools: list[_Pool]) -> list[Split]:
        """For each column that splits the rows of some path, its widest gap."""
        data, found = self.data, []
        for bundle in (each.bundle for each in pools if self.unused):
            rows = np.isin(data.places, bundle.weights.indices)
            places = data.places[rows]
            found += find_splits(
                self.grid.values[places, bundle.way.variable],
                data.risks[rows] / data.estimates[places],
                {name: own[rows] for name, own in self.unused.items()},
                None if data.runs is None else data.runs[rows],
                None if self.se is None else self.se[rows] / data.estimates[places],
                len(pools),
            )
        found.sort(key=lambda each: each.slope_gap)
        return list({each.column: each for each in found}.values())


def _widest_gap(rate: Rate) -> list[f.Finding]:
    """The exponent that is most clearly off. Where lines are lacking, it is the only lead."""
    gaps = {
        max(span(found)[0] - stated, stated - span(found)[1]): f.OtherExponent(
            term.text, name, found.value, stated
        )
        for term in rate.terms
        for name, stated in term.stated.items()
        if (found := term.measured.get(name))
    }
    return [gaps[max(gaps)]] if gaps and max(gaps) > rate.tolerance else []


def _ratios(path: Path, logs: LogMeans) -> Curve:
    return Curve(
        sizes=path.sizes,
        replicates=[],
        means=np.exp(logs.values).tolist(),
        mean_cis=[
            each.ci and (math.exp(each.ci[0]), math.exp(min(each.ci[1], 709)))
            for each in logs.each()
        ],
    )
