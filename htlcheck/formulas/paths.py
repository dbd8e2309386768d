"""The paths along which risk / formula could grow for ever, the most suspect first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from htlcheck.arrays import Array
from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.region import Region
from htlcheck.thresholds import (
    AMPLE_PATH,
    JUDGED_SHARE,
    LEAST_CHANGE,
    LOW_START_PENALTY,
    MIN_SIZES,
    PATHS,
    RIVAL_LENGTH,
    SHORTEST_PATH,
    SHORTNESS_PENALTY,
    STEADY_SHARES,
    STEADY_SLOPE,
    TOLERANCE,
)

#: For each ray, this many lines are tried, each at this many points.
LINES, POINTS_ON_A_LINE = 128, 13
SIZES_ON_A_PATH = 6


@dataclass(frozen=True)
class Path:
    """A straight line in the logs of the variables. Its size is the value of one of them."""

    region: Region
    start: Array
    end: Array
    #: The position of that variable, and of the term that leads.
    variable: int
    term: int

    @property
    def size_name(self) -> str:
        return self.region.names[self.variable]

    @property
    def limit(self) -> Any:
        return "infinity" if self.end[self.variable] > self.start[self.variable] else "zero"

    @property
    def powers(self) -> Array:
        """Each variable is in proportion to this power of the size."""
        way = self.end - self.start
        return np.round(way / way[self.variable], 6) + 0.0

    @property
    def moving(self) -> list[str]:
        return [name for name, power in zip(self.region.names, self.powers, strict=True) if power]

    @property
    def sizes(self) -> list[Any]:
        """In ascending order. Rounding may take a point past a condition, and it is left out."""
        values = self.region.at(np.linspace(self.start, self.end, SIZES_ON_A_PATH))
        sizes = {self.region.arguments(each)[self.size_name] for each in values}
        # A real size has few digits, so that it can be typed to replay it.
        sizes = {size if isinstance(size, int) else float(f"{size:.4g}") for size in sizes}
        sizes = {size if size % 1 else int(size) for size in sizes}
        return sorted(n for n in sizes if self.region.allows(self.at(n)))

    @property
    def length(self) -> float:
        """In the log of its size."""
        first, *_, last = self.sizes
        return math.log(last / first)

    @property
    def default_tolerance(self) -> float:
        """Over a long path, a slope within the usual tolerance can be that of a whole logarithm."""
        return min(TOLERANCE, round(math.log(LEAST_CHANGE) / self.length, 3))

    @property
    def name(self) -> str:
        """Such as "d ∝ n", or "p" if nothing else moves."""
        own = self.size_name
        moving = [
            f"{name} ∝ {own}{_raised(power)}"
            for name, power in zip(self.region.names, self.powers, strict=True)
            if power and name != own
        ]
        return ", ".join(moving or [own]) + (f", as {own} → 0" if self.limit == "zero" else "")

    def at(self, size: float) -> Array:
        return self.region.at(self.end + self.powers * (np.log(size) - self.end[self.variable]))

    def last(self, share: float) -> Self:
        return replace(self, start=self.end - share * (self.end - self.start))


def suspect_paths(fitted: FittedFormula, signs: list[int]) -> list[Path]:
    """The most suspect paths, and as many more as move each variable of each term each way.

    A sign of −1 looks for a ratio that falls, against a lower bound.
    """
    rays = fitted.region.rays(fitted.formula)
    scored = [each for ray in rays for each in _best_along(fitted, ray, signs)]
    scored.sort(key=lambda each: -each[0])
    chosen: list[Path] = []
    covered: set[object] = set()
    for _, path in scored:
        grows = dict(zip(fitted.region.names, path.end > path.start, strict=True))
        tests = {*path.moving, *((path.term, k, grows[k]) for k in tested_variables(fitted, path))}
        if len(chosen) < PATHS or tests - covered:
            chosen.append(path)
            covered |= tests
    return chosen


def tested_variables(fitted: FittedFormula, path: Path) -> set[str]:
    """Those of its leading term that the path moves."""
    formula = fitted.formula
    return set(path.moving) & set(formula.where_leads(formula.terms[path.term]).variables)


def _best_along(
    fitted: FittedFormula, ray: Array, signs: list[int]
) -> Iterator[tuple[float, Path]]:
    """For each term that leads along it for good. The terms must keep their proportions.

    Where the lead changes hands, even a true formula's ratio drifts.
    """
    region = fitted.region
    starts, ends = _lines(region, ray)
    length = np.abs(ends - starts).max(axis=1, keepdims=True) + 1e-12
    starts = ends - np.clip(AMPLE_PATH / length, JUDGED_SHARE, 1) * (ends - starts)
    logs = np.linspace(starts, ends, POINTS_ON_A_LINE, axis=1)
    shares = fitted.shares(np.exp(logs))
    terms, drifts = shares.mean(axis=1).argmax(axis=1), np.ptp(shares, axis=1).max(axis=1)
    levels, errors = fitted.log_ratio(np.exp(logs[:, [0, -1]]))
    for term in np.unique(terms).tolist():
        variable = clock_of(fitted, term, ray, np.abs(ends - starts)[terms == term].max(axis=0))
        lengths = np.abs(ends - starts)[:, variable]
        steady = np.minimum(STEADY_SHARES, STEADY_SLOPE * lengths)
        usable = (terms == term) & (drifts <= steady) & (lengths >= SHORTEST_PATH)
        if not (usable.any() and fitted.leads_for_ever(term, ray)):
            continue
        # The other terms could explain a rise by their share, if they are loose at the start.
        doubts = errors.mean(axis=1) - np.log(shares[..., term].mean(axis=1) + 1e-12)
        costs, spans = doubts + SHORTNESS_PENALTY, np.maximum(lengths, SHORTEST_PATH)
        rises = np.max([_rises(sign * levels, lengths, usable) for sign in signs], axis=0)
        scores = (rises - costs) / spans
        # The best line's score is noisy, so a slight growth on all of them shows in their mean.
        typical = max(
            np.mean(((sign * np.diff(levels)[:, 0] - costs) / spans)[usable]) for sign in signs
        )
        for i in sorted(np.flatnonzero(np.isfinite(scores)), key=lambda i: -scores[i]):
            path = Path(region, starts[i], ends[i], variable, term)
            if len(path.sizes) >= MIN_SIZES:
                yield float(max(scores[i], typical)), path
                break


def _rises(levels: Array, lengths: Array, usable: Array) -> Array:
    """Of the log ratio along each line, less a penalty for starting lower than a rival.

    Where a true formula is loose, the ratio may grow for long on its way up to its bound. A shorter
    line is no rival, since a ratio that grows is higher there anyway.
    """
    starts, ends = levels.T
    rivals = usable & (lengths >= RIVAL_LENGTH * lengths[:, None])
    highest = np.where(rivals, starts, starts[:, None]).max(axis=1)
    return np.where(usable, ends - starts - LOW_START_PENALTY * (highest - starts), -np.inf)


def _lines(region: Region, ray: Array) -> tuple[Array, Array]:
    """Where some lines along the ray enter the region, and where they leave it."""
    (low, high), rng = region.log_ends, np.random.default_rng(0)
    through = np.log(region.points(LINES))
    # A ratio that grows is largest at an edge, and lines through a corner are the longest.
    through = np.choose(rng.choice(3, through.shape, p=[0.5, 0.25, 0.25]), [through, low, high])
    moves = ray != 0
    crossings = (np.array([low, high])[:, None, moves] - through[:, moves]) / ray[moves]
    steps = np.linspace(
        crossings.min(axis=0).max(axis=1),
        crossings.max(axis=0).min(axis=1),
        4 * POINTS_ON_A_LINE,
        axis=1,
    )
    logs = through[:, None] + steps[..., None] * ray
    allowed = region.allows(np.exp(logs))
    first, last = allowed.argmax(axis=1), allowed.shape[1] - 1 - allowed[:, ::-1].argmax(axis=1)
    rows = np.flatnonzero(allowed.sum(axis=1) == last - first + 1)
    return logs[rows, first[rows]], logs[rows, last[rows]]


def clock_of(fitted: FittedFormula, term: int, ray: Array, travels: Array) -> int:
    """The fastest of the term's own variables, so that a gap in its exponent shows in full.

    `travels` is the log factor by which each can move. If theirs are short, any other will do.
    """
    own = fitted.formula.where_leads(fitted.formula.terms[term]).variables
    speeds = np.abs(ray)
    of_term = speeds * np.isin(fitted.region.names, own) * (travels >= SHORTEST_PATH)
    return int(np.argmax(of_term if of_term.any() else speeds))


def _raised(power: float) -> str:
    simple = Fraction(power).limit_denominator(4)
    if abs(simple - power) > 1e-3:
        return f"^{power:.2f}"
    return "" if simple == 1 else f"^{simple}" if simple.denominator == 1 else f"^({simple})"
