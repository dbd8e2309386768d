"""Simulations over several variables: the survey of their ranges, and one path through them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from htlcheck.errors import InputError
from htlcheck.methods.method import SampleSize
from htlcheck.results import Number
from htlcheck.sweeps.simulation import CustomSimulation, Simulation, single_risk
from htlcheck.sweeps.trial import Trial
from htlcheck.sweeps.variants import Place, Variants

Arguments = dict[str, Number]
#: Every replicate of a survey is a cell of this size, and its number is that of its point.
SURVEY_SIZE = 1
#: Added to a seed, it gives draws that no usual seed has.
OTHER_DRAWS = 2**64


@dataclass(frozen=True)
class ByName:
    """Calls `simulate(rng=rng, **variables, **params)` as a sweep of one size would."""

    simulate: Callable[..., Any]

    @property
    def __name__(self) -> str:
        return getattr(self.simulate, "__name__", "")

    def __call__(self, variables: Arguments, rng: Any, /, **params: Any) -> Any:
        return self.simulate(rng=rng, **variables, **params)


@dataclass(frozen=True)
class Survey(Simulation):
    """One replicate at each point. None of its draws is used again on a path."""

    locations: list[Arguments]

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        if size != SURVEY_SIZE or not 0 <= replicate < len(self.locations):
            raise InputError(
                f"a survey has the size {SURVEY_SIZE}, and its points are the replicates 0 to "
                f"{len(self.locations) - 1}. A path has an id of its own, which ends in path=1] or "
                "the like"
            )
        variables = self.locations[replicate]
        return {"risk": self.risk(variables, replicate), **_columns(variables)}

    @abstractmethod
    def risk(self, variables: Arguments, replicate: int) -> float: ...

    @abstractmethod
    def redrawn(self) -> Self:
        """Its paths share no draws with those of this survey, even at the same size."""


@dataclass(frozen=True)
class SurveyOfCode(Survey):
    code: CustomSimulation

    def risk(self, variables: Arguments, replicate: int) -> float:
        # No path has the size 0.
        return single_risk(self.code.values(variables, 0, replicate))

    def redrawn(self) -> Self:
        return replace(self, code=replace(self.code, seed=self.code.seed + OTHER_DRAWS))


@dataclass(frozen=True)
class SurveyOfMethod(Survey):
    trial: Trial

    def risk(self, variables: Arguments, replicate: int) -> float:
        return self._at(variables)(SURVEY_SIZE, replicate)["risk"]

    def redrawn(self) -> Self:
        return replace(self, trial=replace(self.trial, seed=self.trial.seed + OTHER_DRAWS))

    def prepared(self) -> Self:
        return replace(self, trial=self.trial.prepared())

    def largest_sample(self, size: int) -> int:
        return int(max(max(each.values()) for each in self.locations))

    def memory(self, size: int) -> float:
        return max(self._at(each).memory(size) for each in self.locations)

    def _at(self, variables: Arguments) -> Trial:
        method = self.trial.method
        n_so = SampleSize(variables["n_so"] if method.samples.n_so.factor else 0, 0)
        samples = replace(method.samples, n_so=n_so, n_ta=SampleSize(variables["n_ta"], 0))
        return replace(self.trial, method=replace(method, samples=samples))


@dataclass(frozen=True)
class SurveyOfVariants(Survey):
    """The best of the worst on a single draw is biased, which is enough to choose paths by."""

    variants: Variants[Survey]

    def risk(self, variables: Arguments, replicate: int) -> float:
        def worst(cases: list[Place]) -> float:
            return max(self.variants.items[each].risk(variables, replicate) for each in cases)

        return min(self.variants.of_each_tuning(worst))

    def redrawn(self) -> Self:
        return replace(self, variants=self.variants.map(lambda each: each.redrawn()))

    def prepared(self) -> Self:
        return replace(self, variants=self.variants.map(lambda each: each.prepared()))

    def largest_sample(self, size: int) -> int:
        return self.variants.first.largest_sample(size)

    def memory(self, size: int) -> float:
        return max(each.memory(size) for each in self.variants.items.values())


@dataclass(frozen=True)
class AlongPath(Simulation):
    code: CustomSimulation
    #: The variables at each of the path's sizes.
    stops: dict[Any, Arguments]

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        if size not in self.stops:
            raise InputError(f"this path has the sizes {list(self.stops)}")
        risk = single_risk(self.code.values(self.stops[size], size, replicate))
        return {"risk": risk, **_columns(self.stops[size])}


def _columns(variables: Arguments) -> Arguments:
    return {f"over.{name}": value for name, value in variables.items()}
