"""The points and lines at which a transformation is probed.

A point is a row of coordinates: one for each source, and then b or a label.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.stats import qmc

from htlcheck.arrays import Array
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.ranges import Range

SCATTERED_POINTS = 2**17

#: A point, by the names of its coordinates. With several sources, a is a list.
Witness = dict[str, Any]
Constants = dict[str, float]


class Fault(Exception):
    """Ends a check: what it found, and where."""

    def __init__(self, detail: str, witness: Witness, constants: Constants | None = None) -> None:
        super().__init__(detail)
        self.witness = {name: np.asarray(value).tolist() for name, value in witness.items()}
        self.constants = constants or {}


@dataclass(frozen=True)
class Points:
    """Values of (a, b), with what several checks ask of G there."""

    G: Transformation
    a: Array
    b: Array

    @classmethod
    def at(cls, G: Transformation, coordinates: list[Array] | Array) -> Self:
        """From one array for each coordinate."""
        return cls(G, G.stack_sources(list(coordinates[:-1])), coordinates[-1])

    @cached_property
    def values(self) -> Array:
        return self.G.forward(self.a, self.b)

    @cached_property
    def recovered(self) -> Array:
        """The b that the inverse finds for each value."""
        return self.G.inverse_or_nan(self.a, self.values)

    @cached_property
    def slopes(self) -> Array:
        """G's steepness in each coordinate, by short steps inwards so that it stays in range."""
        coordinates, slopes = list(np.column_stack([self.a, self.b]).T), []
        for j, (low, high) in enumerate([*self.G.a_ranges, self.G.b_range]):
            step = max(1e-7 * (high - low), 64 * np.spacing(max(abs(low), abs(high))))
            moved = coordinates.copy()
            moved[j] = moved[j] + np.where(moved[j] < (low + high) / 2, step, -step)
            rise = Points.at(self.G, moved).values - self.values
            slopes.append(rise / (moved[j] - coordinates[j]))
        return np.abs(slopes)

    @property
    def size(self) -> Array:
        """|G| + Σ|a_j ∂G/∂a_j|, which scales the effect of rounding G and a."""
        return np.abs(self.values) + np.sum(self.slopes[:-1] * np.abs(self.a.T), axis=0)


@dataclass(frozen=True)
class Lines:
    """Parallel lines, one through each of `anchors`, on which coordinate `axis` runs `along`."""

    G: Transformation
    anchors: Array
    axis: int
    along: Array

    def points(self, lines: Array, t: Array) -> Points:
        columns = enumerate(self.anchors.T)
        return Points.at(self.G, [t if j == self.axis else column[lines] for j, column in columns])


class Domain:
    """The box of a transformation's declared ranges."""

    def __init__(self, G: Transformation, seed: int, noise_sd: float | None) -> None:
        self.G, self.seed, self.noise_sd = G, seed, noise_sd
        self.ranges = [*G.a_ranges, G.b_range]

    @cached_property
    def points(self) -> Points:
        """Round values first, where formulas tend to break, and then an even scatter."""
        rng = np.random.default_rng(self.seed)
        scatter = qmc.Sobol(len(self.ranges), rng=rng).random(SCATTERED_POINTS).T
        plain = [round_values(bounds) for bounds in self.ranges]
        if math.prod(map(len, plain)) <= SCATTERED_POINTS:
            plain = list(np.meshgrid(*plain))
        else:
            plain = [rng.choice(values, SCATTERED_POINTS) for values in plain]
        parts = zip(plain, scatter, self.ranges, strict=True)
        return Points.at(self.G, [np.append(p, np.interp(s, (0, 1), r)) for p, s, r in parts])

    @cached_property
    def typical_size(self) -> float:
        """The usual size of G, which a pole does not inflate."""
        finite = np.abs(self.points.values[np.isfinite(self.points.values)])
        return float(np.quantile(finite, 0.75)) if finite.size else 0.0

    def lines(self, axis: int, labels: Range | None = None, points: int = 2**18) -> list[Lines]:
        """Many coarse lines, and a few fine. With `labels`, that range takes the place of b's."""
        ranges = [*self.G.a_ranges, labels or self.G.b_range]
        rng = np.random.default_rng(self.seed)
        bundles = []
        for count in (round(points**0.5), 8):
            inner = [(rng.permutation(count) + rng.random(count)) / count for _ in ranges]
            columns = [np.interp([0, *u, 1], (0, 1), r) for u, r in zip(inner, ranges, strict=True)]
            along = np.linspace(*ranges[axis], points // count + 1)
            bundles.append(Lines(self.G, np.column_stack(columns), axis, along))
        return bundles

    def smallest_failure(self, fails: Callable[[Points], Array]) -> Points | None:
        """One point where `fails` is true, with as few digits as possible."""
        failing = np.column_stack([self.points.a, self.points.b])[fails(self.points)][:256]
        if failing.size == 0:
            return None
        for digits in range(13):
            short = np.clip(np.round(failing, digits), *np.transpose(self.ranges))
            if (still := fails(Points.at(self.G, short.T))).any():
                failing = short[still]
                break
        return Points.at(self.G, failing[np.argmin(np.abs(failing).sum(axis=1))] + 0.0)


def round_values(bounds: Range) -> Array:
    low, high = bounds
    candidates = np.append(np.arange(-20, 21) / 10, np.linspace(low, high, 9))
    return np.unique(candidates[(low <= candidates) & (candidates <= high)])
