"""A source and a target domain tied by a transformation, and the excess risk on them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.problems.sampling import Design, Noise
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import Offset

Function = Callable[[Array], Array]

INTEGRATION_POINTS = 2**13


@dataclass(frozen=True)
class Problem:
    """f_ta(x) = G(f_so(x), w(x)). The functions map an (n, d) array to n numbers."""

    source: Function
    auxiliary: Function
    transformation: Transformation = field(default_factory=Offset)
    dimension: int = 1
    source_design: Design = field(default_factory=Design)
    target_design: Design = field(default_factory=Design)
    noise: Noise = field(default_factory=Noise)
    source_noise: Noise = field(default_factory=Noise)

    def true_source(self, X: Array) -> Array:
        return _one_per_row(self.source, X, "source")

    def true_target(self, X: Array) -> Array:
        w = _one_per_row(self.auxiliary, X, "auxiliary")
        values = self.transformation.forward(self.true_source(X), w)
        if not np.isfinite(values).all():
            raise InputError(
                f"{self.transformation.name} is not finite at the values of the source and "
                "auxiliary functions; change their amplitude and shift"
            )
        return values

    def source_sample(
        self, rng: np.random.Generator, n: int, ordered: bool = False
    ) -> tuple[Array, Array]:
        X = self.source_design.draw(rng, n, self.dimension, ordered)
        return X, self.source_noise.draw(rng, n) + self.true_source(X)

    def target_sample(
        self, rng: np.random.Generator, n: int, ordered: bool = False
    ) -> tuple[Array, Array]:
        X = self.target_design.draw(rng, n, self.dimension, ordered)
        return X, self.noise.draw(rng, n) + self.true_target(X)

    def integration_points(self, rng: np.random.Generator, n: int = INTEGRATION_POINTS) -> Array:
        return self.target_design.stratified(rng, n, self.dimension)

    def excess_risk(self, predict: Function, points: Array) -> float:
        """∫(f̂ − f_ta)² under the target's design, against the true function."""
        return squared_distance(predict(points), self.true_target(points))


def squared_distance(first: Array, second: Array) -> float:
    return float(np.mean((np.ravel(first) - np.ravel(second)) ** 2))


def _one_per_row(function: Function, X: Array, role: str) -> Array:
    values = np.asarray(function(X), dtype=float)
    if values.shape not in ((len(X),), (len(X), 1)):
        raise InputError(
            f"the {role} function must map an array of shape {X.shape} to {len(X)} numbers, "
            f"but gave shape {values.shape}"
        )
    return values.ravel()
