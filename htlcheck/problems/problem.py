"""Source and target domains tied by a transformation, and the excess risk on them."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from htlcheck.arrays import Array
from htlcheck.errors import UndefinedTransformationError
from htlcheck.estimators.sources import values_of
from htlcheck.problems.noise import Noise
from htlcheck.problems.sampling import Design
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import Offset

Function = Callable[[Array], Array]
#: One of a problem's functions: the position of a source, or None for the auxiliary function.
Place = int | None

INTEGRATION_POINTS = 2**13


@dataclass(frozen=True)
class Alternatives:
    """Several functions in one place of a problem: it maps X to one column for each."""

    columns: Function

    def __call__(self, X: Array) -> Array:
        return self.columns(X)


class Remembered:
    """A costly function, which a trial asks again at the target's inputs and at the test points."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._known: deque[tuple[Array, Array]] = deque(maxlen=2)

    def __call__(self, X: Array) -> Array:
        values = next((known for at, known in self._known if np.array_equal(at, X)), None)
        if values is None:
            self._known.append((X.copy(), values := np.asarray(self._function(X))))
        return values.copy()


@dataclass(frozen=True)
class Sample:
    """Inputs, with true values and noisy labels in one column for each alternative."""

    X: Array
    values: Array
    labels: Array

    def data(self, noisy: Sequence[bool]) -> tuple[Array, Array]:
        """A copy of X, and a block of labels with or without noise for each entry of `noisy`.

        One column is flat, as a user's regressor expects it.
        """
        columns = np.hstack([self.labels if each else self.values for each in noisy])
        return self.X.copy(), columns[:, 0] if columns.shape[1] == 1 else columns

    def relabelled(self, noise: Noise, rng: Generator, count: int) -> "Sample":
        """With a column of labels for each of that many draws of the noise."""
        draws = [noise.labels(rng, self.X, self.values)[:, 0] for _ in range(count)]
        return replace(self, labels=np.array(draws).T)

    def shuffled(self, rng: Generator) -> "Sample":
        order = rng.permutation(len(self.X))
        return Sample(self.X[order], self.values[order], self.labels[order])


@dataclass(frozen=True)
class Problem:
    """f_ta(x) = G(f_so(x), w(x)). The functions map an (n, d) array to n numbers."""

    source: Function | tuple[Function, ...]
    auxiliary: Function
    transformation: Transformation = field(default_factory=Offset)
    dimension: int = 1
    source_design: Design = field(default_factory=Design)
    target_design: Design = field(default_factory=Design)
    noise: Noise = field(default_factory=Noise)
    source_noise: Noise = field(default_factory=Noise)

    @property
    def sources(self) -> tuple[Function, ...]:
        return self.source if isinstance(self.source, tuple) else (self.source,)

    def with_functions(self, functions: Mapping[Place, Function]) -> "Problem":
        sources = tuple(functions.get(j, own) for j, own in enumerate(self.sources))
        return replace(self, source=sources, auxiliary=functions.get(None, self.auxiliary))

    def remembering(self) -> "Problem":
        columns = (partial(self.source_columns, j) for j in range(len(self.sources)))
        return replace(self, source=tuple(Alternatives(Remembered(each)) for each in columns))

    def role(self, place: Place) -> str:
        if place is None:
            return "auxiliary"
        return f"source {place + 1}" if self.sources[1:] else "source"

    def source_columns(self, j: int, X: Array) -> Array:
        return _columns(self.sources[j], X, "the source function")

    def auxiliary_columns(self, X: Array) -> Array:
        return _columns(self.auxiliary, X, "the auxiliary function")

    def known_sources(self, given: tuple[int, ...]) -> list[Function]:
        """The true sources at these positions, and for each other one the middle of its range."""
        return [
            partial(self.source_columns, j) if j in given else partial(_constant, sum(span) / 2)
            for j, span in enumerate(self.transformation.a_ranges)
        ]

    def target_columns(self, X: Array) -> Array:
        a = self.transformation.stack_sources(
            [self.source_columns(j, X) for j in range(len(self.sources))]
        )
        values = self.transformation.forward(a, self.auxiliary_columns(X))
        if not np.isfinite(values).all():
            raise UndefinedTransformationError(
                f"{self.transformation.name} is not finite at the values of the source and "
                "auxiliary functions; change their amplitude and shift"
            )
        return values

    def describe_domain(self) -> str:
        """G's declared ranges beside the values that the functions take."""
        G, X = self.transformation, self.integration_points(np.random.default_rng(0))
        values = [self.source_columns(j, X) for j in range(len(self.sources))]
        spans = [(each.min(), each.max()) for each in (*values, self.auxiliary_columns(X))]
        *a, b = (f"[{low:.3g}, {high:.3g}]" for low, high in (*G.a_ranges, G.b_range))
        *sources, w = (f"[{low:.3g}, {high:.3g}]" for low, high in spans)
        return (
            f"The domain of {G.name} is a_range {' × '.join(a)} and b_range {b}. Before noise, the "
            f"problem's source spans {' × '.join(sources)} and its auxiliary function {w}: set "
            "their `amplitude` and `shift`, and the noise, to stay within it."
        )

    def draw_source(self, j: int, rng: Generator, n: int, ordered: bool = False) -> Sample:
        X = self.source_design.draw(rng, n, self.dimension, ordered)
        values = self.source_columns(j, X)
        return Sample(X, values, self.source_noise.labels(rng, X, values))

    def draw_target(self, rng: Generator, n: int, ordered: bool = False) -> Sample:
        X = self.target_design.draw(rng, n, self.dimension, ordered)
        values = self.target_columns(X)
        return Sample(X, values, self.noise.labels(rng, X, values))

    def integration_points(self, rng: Generator, n: int = INTEGRATION_POINTS) -> Array:
        return self.target_design.stratified(rng, n, self.dimension)

    # The same for a problem with one source and no alternatives, as flat arrays.

    def true_target(self, X: Array) -> Array:
        return self.target_columns(X)[:, 0]

    def source_sample(self, rng: Generator, n: int, ordered: bool = False) -> tuple[Array, Array]:
        sample = self.draw_source(0, rng, n, ordered)
        return sample.X, sample.labels[:, 0]

    def target_sample(self, rng: Generator, n: int, ordered: bool = False) -> tuple[Array, Array]:
        sample = self.draw_target(rng, n, ordered)
        return sample.X, sample.labels[:, 0]

    def excess_risk(self, predict: Function, points: Array) -> float:
        """∫(f̂ − f_ta)² under the target's design, against the true function."""
        return float(squared_distances(predict(points), self.true_target(points))[0])


def squared_distances(first: Array, second: Array) -> Array:
    """The mean square of each column of the difference. A flat array counts as one column."""
    rows = len(first)
    return np.mean((np.reshape(first, (rows, -1)) - np.reshape(second, (rows, -1))) ** 2, axis=0)


def _columns(function: Function, X: Array, role: str) -> Array:
    if isinstance(function, Alternatives):
        return function(X)
    return values_of(function, X, role)[:, None]


def _constant(value: float, X: Array) -> Array:
    return np.full((len(X), 1), value)
