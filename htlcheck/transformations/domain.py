"""The points and lines at which a transformation is probed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from htlcheck.arrays import Array
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.inversion import Range

SCATTERED_POINTS = 2**17


class Domain:
    """The rectangle of a transformation's declared ranges."""

    def __init__(self, G: Transformation, seed: int, noise_sd: float | None) -> None:
        self.G, self.seed, self.noise_sd = G, seed, noise_sd

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """Round values first, where formulas tend to break, and then an even scatter."""
        G = self.G
        plain_a, plain_b = np.meshgrid(round_values(G.a_range), round_values(G.b_range))
        scatter = qmc.Sobol(2, rng=np.random.default_rng(self.seed)).random(SCATTERED_POINTS)
        return (
            np.append(plain_a, np.interp(scatter[:, 0], (0, 1), G.a_range)),
            np.append(plain_b, np.interp(scatter[:, 1], (0, 1), G.b_range)),
        )

    @cached_property
    def values(self) -> Array:
        return self.G.forward(*self.points)

    @cached_property
    def typical_size(self) -> float:
        """The usual size of G, which a pole does not inflate."""
        finite = np.abs(self.values[np.isfinite(self.values)])
        return float(np.quantile(finite, 0.75)) if finite.size else 0.0

    def lines(self, across: Range, along: Range, points: int = 2**18) -> list[tuple[Array, Array]]:
        """Two bundles (where the lines lie, the points along each): many coarse, and a few fine."""
        rng = np.random.default_rng(self.seed)
        bundles = []
        for count in (round(points**0.5), 8):
            inner = (np.arange(count) + rng.random(count)) / count
            positions = np.interp([0, *inner, 1], (0, 1), across)
            bundles.append((positions, np.linspace(*along, points // count + 1)))
        return bundles

    def gradient(self, a: Array, b: Array) -> tuple[Array, Array]:
        """By short steps towards the middle, so that G is never called outside its ranges."""
        G, here = self.G, self.G.forward(a, b)
        next_a, next_b = _stepped(a, G.a_range), _stepped(b, G.b_range)
        return (G.forward(next_a, b) - here) / (next_a - a), (G.forward(a, next_b) - here) / (
            next_b - b
        )

    def smallest_failure(
        self, fails: Callable[[Array, Array], Array]
    ) -> tuple[float, float] | None:
        """A point where `fails` is true, with as few digits as possible."""
        a, b = self.points
        failing = np.flatnonzero(fails(a, b))[:256]
        if failing.size == 0:
            return None
        a, b = a[failing], b[failing]
        for digits in range(13):
            short_a = np.clip(np.round(a, digits), *self.G.a_range)
            short_b = np.clip(np.round(b, digits), *self.G.b_range)
            if (still := fails(short_a, short_b)).any():
                a, b = short_a[still], short_b[still]
                break
        i = np.argmin(np.abs(a) + np.abs(b))
        return float(a[i]) + 0.0, float(b[i]) + 0.0


def round_values(bounds: Range) -> Array:
    low, high = bounds
    candidates = np.append(np.arange(-20, 21) / 10, np.linspace(low, high, 9))
    return np.unique(candidates[(low <= candidates) & (candidates <= high)])


def _stepped(values: Array, bounds: Range) -> Array:
    low, high = bounds
    step = max(1e-7 * (high - low), 64 * np.spacing(max(abs(low), abs(high))))
    return np.where(values < (low + high) / 2, values + step, values - step)
