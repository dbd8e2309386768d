"""The lines that the points of a table offer, in the directions in which a formula could fail."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from htlcheck.arrays import Array
from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.formula import Condition, Point
from htlcheck.formulas.paths import Path, clock_of
from htlcheck.formulas.region import Region
from htlcheck.thresholds import (
    LEAST_LENGTH,
    LONGEST_DETOUR,
    MIN_SIZES,
    NEAR_POINT,
    NEW_DIRECTION,
    SHORTEST_PATH,
    STEADY_SHARES,
    THINNED_SIZES,
)

#: These bound the work on a large table.
MOST_LINES, MOST_PAIRED_POINTS, MOST_STEPS = 2000, 200, 16


@dataclass(frozen=True)
class Grid(Region):
    #: The table's distinct points, a row for each.
    values: Array

    @classmethod
    def of(cls, names: list[str], values: Array, conditions: list[Condition]) -> "Grid":
        ranges: dict[str, Any] = {}
        for name, own in zip(names, values.T, strict=True):
            kind = float if (own % 1).any() else int
            ranges[name] = kind(own.min()), kind(own.max())
        return cls(ranges, conditions, values)

    @cached_property
    def centre(self) -> Point:
        return self.point(np.exp(np.log(self.values).mean(axis=0)))

    @cached_property
    def levels(self) -> list[Array]:
        """The logs of each variable's values."""
        return [np.unique(own) for own in np.log(self.values).T]

    def steps(self) -> list[Array]:
        """The commonest directions from one point to another, of those that go on for ever."""
        logs = np.log(_thinned(self.values, MOST_PAIRED_POINTS))
        ways = (logs[:, None] - logs)[~np.eye(len(logs), dtype=bool)]
        lengths = np.abs(ways).max(axis=1)
        ways = (ways / lengths[:, None])[np.argsort(-lengths, kind="stable")]
        _, first, counts = np.unique(ways.round(1), axis=0, return_index=True, return_counts=True)
        commonest = ways[first[np.lexsort((first, -counts))[: 8 * MOST_STEPS]]].round(6) + 0.0
        is_short = np.array([len(own) < MIN_SIZES for own in self.levels])
        usable = (way for way in commonest if not way[is_short].any())
        return [way for way in usable if self._goes_on_for_ever(way)][:MOST_STEPS]

    def lines(self, ray: Array) -> tuple[Array, Array, csr_array]:
        """Lines through the points, with a stop at each value of the variable that has the most.

        Gives the stops' logs by line and stop, whether the points cover each, and the weights by
        which they do. A stop between points is interpolated, so that any spacing has diagonals.
        """
        paces = np.abs(ray) * [(len(own) - 1) / np.ptp(own) for own in self.levels]
        lead = int(np.argmax(paces))
        logs, powers = np.log(self.values), ray / ray[lead]
        origins = logs - np.outer(logs[:, lead], powers)
        distinct = np.unique((origins / NEAR_POINT).round(), axis=0, return_index=True)[1]
        stops = _evenly(self.levels[lead])[:: int(np.sign(ray[lead]))]
        places = _thinned(origins[distinct], MOST_LINES)[:, None] + np.outer(stops, powers)
        weights = self._weights(places.reshape(-1, len(ray)))
        return places, np.isclose(weights.sum(axis=1), 1).reshape(places.shape[:2]), weights

    def _weights(self, places: Array) -> csr_array:
        """Linear in the logs. They add up to less than 1 where a neighbour is missing."""
        sides = []
        for own, x in zip(self.levels, places.T, strict=True):
            k = np.clip(np.searchsorted(own, x), 1, len(own) - 1)
            low, high = own[k - 1], own[k]
            is_near = np.minimum(abs(x - low), abs(x - high)) <= NEAR_POINT
            share = (x - low) / (high - low)
            share = np.where(is_near, share > 0.5, np.where(abs(share - 0.5) < 0.5, share, np.nan))
            sides.append([pair for pair in ((low, 1 - share), (high, share)) if pair[1].any()])
        entries = []
        for corner in product(*sides):
            weights = np.prod([weight for _, weight in corner], axis=0)
            rows = np.flatnonzero(weights > 0)
            gaps, found = self._tree.query(np.column_stack([x[rows] for x, _ in corner]))
            entries.append([each[gaps == 0] for each in (weights[rows], rows, found)])
        weights, rows, found = map(np.concatenate, zip(*entries, strict=True))
        return csr_array((weights, (rows, found)), shape=(len(places), len(self.values)))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.log(self.values))


@dataclass(frozen=True)
class GridPath(Path):
    """A path whose sizes are those that the table has."""

    stops: tuple[Any, ...] = ()

    @property
    def sizes(self) -> list[Any]:
        return sorted(self.stops)


@dataclass(frozen=True)
class Bundle:
    """Parallel lines, on each of which the same term leads steadily and for good."""

    #: It gives the direction, the term and the size, and is none of the lines.
    way: Path
    #: For each stop, in order along each line: its line's number, the logs of its variables, and
    #: the weights of the table's points in it.
    lines: Array
    logs: Array
    weights: csr_array
    #: With the stops at which the term leads, but is still gaining on the others.
    wider: "Bundle | None" = None

    @property
    def progress(self) -> Array:
        """The log of the size, with the sign that makes it grow."""
        return self.logs[:, self.way.variable] * (1 if self.way.limit == "infinity" else -1)

    def of_lines(self, chosen: Array) -> "Bundle":
        """The lines are numbered anew, in the order given."""
        numbers = np.full(self.lines.max() + 1, -1)
        numbers[chosen] = np.arange(len(chosen))
        kept = np.flatnonzero(numbers[self.lines] >= 0)
        return Bundle(self.way, numbers[self.lines[kept]], self.logs[kept], self.weights[kept])

    def path(self, stops: Array) -> GridPath:
        """Through these stops of one line."""
        way, logs = self.way, self.logs[stops]
        sizes = (float(f"{size:.10g}") for size in np.exp(logs[:, way.variable]))
        whole = tuple(n if n % 1 else int(n) for n in sizes)
        return GridPath(way.region, logs[0], logs[-1], way.variable, way.term, whole)


def leading_ways(fitted: FittedFormula) -> list[Path]:
    """The formula's rays, once for each term that leads on them."""
    return [
        _way(fitted, term, ray)
        for ray in sorted(fitted.region.rays(fitted.formula), key=np.count_nonzero)
        for term in range(len(fitted.formula.terms))
        if fitted.leads_for_ever(term, ray)
    ]


def bundles(fitted: FittedFormula, grid: Grid, ways: list[Path]) -> list[Bundle]:
    """Where a way has no lines, the table's own directions stand in for it as far as they can."""
    rays = {tuple(way.end): way.end for way in ways}.values()
    found = [each for ray in rays for each in _along(fitted, grid, ray)]
    if any(_is_new(way, found) for way in ways):
        for step in grid.steps():
            found += [each for each in _along(fitted, grid, step) if _is_new(each.way, found)]
    return found


def follows_from(way: Path, tested: list[Path], sharp: list[Path]) -> bool:
    """Whether it is near a sum of the tested directions of its term, less some sharp ones.

    Where the ratio falls it could hide growth in another direction, so that cannot be taken off.
    """
    known = [each.end for each in tested if each.term == way.term]
    known += [-each.end for each in sharp if each.term == way.term]
    if not known:
        return False
    # A large multiple of a direction would multiply its tolerance too.
    matrix = np.vstack([np.transpose(known), np.eye(len(known)) / LONGEST_DETOUR * NEW_DIRECTION])
    return bool(nnls(matrix, np.pad(way.end, (0, len(known))))[1] <= NEW_DIRECTION)


def _along(fitted: FittedFormula, grid: Grid, ray: Array) -> Iterator[Bundle]:
    """Of each line, the longest end on which the terms keep their proportions."""
    logs, covered, weights = grid.lines(ray)
    with np.errstate(all="ignore"):
        covered &= fitted(np.exp(logs)) > 0
        shares = np.where(covered[..., None], fitted.shares(np.exp(logs)), np.nan)
    back = shares[:, ::-1]
    drifts = np.fmax.accumulate(back, axis=1) - np.fmin.accumulate(back, axis=1)
    steady = covered & (drifts.max(axis=-1) <= STEADY_SHARES)[:, ::-1]
    terms = np.where(steady[..., None], shares, 0).sum(axis=1).argmax(axis=1)

    def bundle(way: Path, stops: Array) -> Bundle | None:
        x = logs[..., way.variable]
        # A variable's whole range is all that a table can offer, even if it is short.
        shortest = np.clip(np.ptp(grid.levels[way.variable]) - 1e-9, LEAST_LENGTH, SHORTEST_PATH)
        lengths = np.where(stops, x, -np.inf).max(axis=1) - np.where(stops, x, np.inf).min(axis=1)
        usable = (terms == way.term) & (stops.sum(axis=1) >= MIN_SIZES) & (lengths >= shortest)
        kept = stops & usable[:, None]
        lines = np.nonzero(kept[usable])[0]
        return Bundle(way, lines, logs[kept], weights[np.flatnonzero(kept)]) if lines.size else None

    for term in np.unique(terms).tolist():
        way = _way(fitted, term, ray)
        if fitted.leads_for_ever(term, ray) and (found := bundle(way, steady)):
            leads = covered & (shares.argmax(axis=-1) == term)
            yield replace(found, wider=bundle(way, steady | leads))


def _way(fitted: FittedFormula, term: int, ray: Array) -> Path:
    spans, moves = np.ptp(fitted.region.log_ends, axis=0), ray != 0
    travels = np.abs(ray) * np.min(spans[moves] / np.abs(ray[moves]))
    return Path(fitted.region, 0 * ray, ray, clock_of(fitted, term, ray, travels), term)


def _is_new(way: Path, found: list[Bundle]) -> bool:
    return not follows_from(way, [each.way for each in found], [each.way for each in found])


def _thinned(rows: Array, most: int) -> Array:
    return rows[np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))]


def _evenly(logs: Array) -> Array:
    if len(logs) <= THINNED_SIZES:
        return logs
    return logs[np.unique(np.searchsorted(logs, np.linspace(logs[0], logs[-1], THINNED_SIZES)))]
