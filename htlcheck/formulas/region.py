"""Where a theorem is tested: the ranges, its conditions, and the ways out to infinity."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np
from scipy.linalg import null_space
from scipy.stats import qmc

from htlcheck.arrays import Array
from htlcheck.errors import InputError, listed
from htlcheck.formulas.formula import Condition, Formula, Point
from htlcheck.results import Number

#: Points that are drawn, of which the conditions may leave few.
DRAWN = 2**14
#: Each variable is at each end of its range in this share of them.
EDGE_SHARE = 1 / 6
#: With many variables and terms, the simplest intersections of planes are tried first.
MOST_INTERSECTIONS = 20_000


@dataclass(frozen=True)
class Region:
    #: A variable whose two ends are integers stays whole, and can only grow.
    ranges: dict[str, tuple[Number, Number]]
    conditions: list[Condition]

    @property
    def names(self) -> list[str]:
        return list(self.ranges)

    @cached_property
    def is_whole(self) -> Array:
        return np.array([all(isinstance(end, int) for end in r) for r in self.ranges.values()])

    @cached_property
    def log_ends(self) -> Array:
        return np.log(np.array(list(self.ranges.values()), dtype=float)).T

    @cached_property
    def centre(self) -> Point:
        """The typical point among those that meet the conditions."""
        return dict(zip(self.names, np.exp(np.log(self.points(256)).mean(axis=0)), strict=True))

    def point(self, values: Array) -> Point:
        """By name, from an array whose last axis has the variables."""
        return dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True))

    def arguments(self, values: Array) -> dict[str, Number]:
        triples = zip(self.names, values.tolist(), self.is_whole, strict=True)
        return {name: int(x) if is_whole else float(f"{x:.10g}") for name, x, is_whole in triples}

    def at(self, logs: Array) -> Array:
        values = np.clip(np.exp(logs), *np.array(list(self.ranges.values()), dtype=float).T)
        return np.where(self.is_whole, np.round(values), values)

    def allows(self, values: Array) -> Array:
        held = (each.holds(self.point(values)) for each in self.conditions)
        return np.logical_and.reduce(np.broadcast_arrays(np.ones(values.shape[:-1], bool), *held))

    def points(self, count: int, seed: int = 0) -> Array:
        """Sobol's, evenly in the logs, but with some on each edge. A row for each.

        A term that the formula lacks may lead only in a corner, where no even point would fall.
        """
        low, high = self.log_ends
        shares = qmc.Sobol(len(low), seed=seed).random(DRAWN)
        values = self.at(low + (high - low) * (shares - EDGE_SHARE) / (1 - 2 * EDGE_SHARE))
        if len(allowed := values[self.allows(values)]) < DRAWN / 100:
            raise InputError("`where` holds on next to none of the ranges in `over`")
        return np.resize(allowed, (count, len(low)))

    def require_positive(self, formula: Formula, values: Array) -> None:
        found = formula(self.point(values)) + np.zeros(len(values))
        if (unusable := ~(np.isfinite(found) & (found > 0))).any():
            where = listed(
                [f"{k} = {v:.6g}" for k, v in self.arguments(values[unusable][0]).items()]
            )
            raise InputError(
                f"`rate` is {found[unusable][0]:.3g} at {where}, and must be positive. Narrow the "
                "ranges, or state the theorem's conditions in `where`"
            )

    def rays(self, formula: Formula) -> list[Array]:
        """The edges of the cones in which one term leads, in the logs of the variables.

        A sum of monomials obeys the formula if it does along each of these.
        """
        size, centre = len(self.ranges), self.centre
        exponents = formula.without_logs(centre).exponents(centre)
        planes = [*np.eye(size), *(a - b for a, b in combinations(exponents, 2))]
        for larger, smaller in self._sides:
            planes += [a - b for a in larger.exponents(centre) for b in smaller.exponents(centre)]
        # Parallel planes, and the two sides of one, give the same lines.
        units = (plane / plane[np.abs(plane).argmax()] for plane in planes if plane.any())
        planes = list({tuple(np.round(unit, 4)): unit for unit in units}.values())
        found: dict[tuple[float, ...], Array] = {}
        for chosen in islice(combinations(planes, size - 1), MOST_INTERSECTIONS):
            line = null_space(np.array(chosen)) if chosen else np.ones((1, 1))
            for ray in (line[:, 0], -line[:, 0]) if line.shape[1] == 1 else ():
                ray = np.round(ray / np.abs(ray).max(), 6) + 0.0
                found.setdefault(tuple(np.round(ray, 2)), ray)
        return list(filter(self._goes_on_for_ever, found.values()))

    def growth(self, formula: Formula, ray: Array) -> float:
        return formula.without_logs(self.centre).growth(self.centre, ray)

    @cached_property
    def _sides(self) -> list[tuple[Formula, Formula]]:
        """Of each condition, with its logarithms as constants, and with their slopes at the centre.

        Both must hold along a ray, since n ≥ m·log m fails at last along m ∝ n.
        """
        sides = [(each.larger, each.smaller) for each in self.conditions]
        return [
            (a.without_logs(self.centre), b.without_logs(self.centre)) for a, b in sides
        ] + sides

    def _goes_on_for_ever(self, ray: Array) -> bool:
        return not (ray[self.is_whole] < 0).any() and all(
            larger.growth(self.centre, ray) >= smaller.growth(self.centre, ray) - 1e-4
            for larger, smaller in self._sides
        )
