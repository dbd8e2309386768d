"""What Du's Theorems 2 and 3 predict, from the smoothness of a problem's functions."""

from dataclasses import dataclass
from typing import Self

from htlcheck.errors import InputError
from htlcheck.problems.problem import Place
from htlcheck.sweeps.specs import Setup


@dataclass(frozen=True)
class Theory:
    """A function is as rough as the roughest that enters it, and unknown if one of those is."""

    smoothness: dict[Place, float | None]
    dimension: int
    #: The positions of the sources that enter the target, and of those that Algorithm 1 is given.
    used: list[int]
    given: list[int]

    @classmethod
    def of(cls, setup: Setup, sources: list[int] | None) -> Self:
        """`sources` are those given, counted from 1; None for all."""
        G, problem = setup.transformation, setup.problem
        positions = range(count := len(problem.sources))
        if G.n_sources != count:
            raise InputError(f"{G.name} takes {G.n_sources} source(s), and the problem has {count}")
        if sources and max(sources) > count:
            raise InputError(f"`sources` counts from 1 to {count}, got {sources}")
        return cls(
            {place: spec.smoothness for place, spec in problem.functions.items()},
            problem.dimension,
            used=[j for j in positions if G.depends_on_source(j)],
            given=[j for j in positions if sources is None or j + 1 in sources],
        )

    @property
    def roughest_source(self) -> int | None:
        """Among those that enter the target and are given; None if there is none."""
        both = [j for j in self.used if j in self.given]
        return min(both, key=self._roughness, default=None)

    @property
    def roughest_function(self) -> Place:
        return min([*self.used, None], key=self._roughness)

    @property
    def target_smoothness(self) -> float | None:
        return self.smoothness[self.roughest_function]

    @property
    def auxiliary_smoothness(self) -> float | None:
        """The second stage has to learn the sources that are withheld, too."""
        withheld = [j for j in self.used if j not in self.given]
        return self.smoothness[min([*withheld, None], key=self._roughness)]

    @property
    def source_exponent(self) -> float | None:
        return self.exponent(self.smoothness[self.roughest_source or 0])

    @property
    def auxiliary_exponent(self) -> float | None:
        return self.exponent(self.auxiliary_smoothness)

    def sum_exponent(self, growth: float) -> float | None:
        """Of both terms together, for n_so of order n_ta^growth."""
        source, auxiliary = self.source_exponent, self.auxiliary_exponent
        if self.roughest_source is None:
            return auxiliary
        return max(growth * source, auxiliary) if source and auxiliary else None

    def exponent(self, smoothness: float | None) -> float | None:
        """−2s/(2s + d), the minimax one. It is also Theorem 3's −β/(β + p), for β = 2sp/d."""
        return None if smoothness is None else -2 * smoothness / (2 * smoothness + self.dimension)

    def _roughness(self, place: Place) -> float:
        return self.smoothness[place] or 0.0
