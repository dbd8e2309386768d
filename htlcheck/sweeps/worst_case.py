"""The hardest member of a class at each size: chosen on pilot draws, measured on fresh ones."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.engine.workload import Measure
from htlcheck.problems.holder import FunctionClass, Member, member_from_json
from htlcheck.problems.problem import Alternatives, Place, Problem
from htlcheck.results import HardestFunction
from htlcheck.sweeps.replicate import AlgorithmSimulation
from htlcheck.sweeps.sweep import Simulation
from htlcheck.sweeps.tuning import REFERENCE_SIZE

#: The number of the first pilot draw. Measured replicates count up from 0, and the pilot of a
#: precision counts down from −1 to −1000 at most.
FIRST_DRAW = -2000
SEARCH_POINTS = 1024
FINALISTS = 3
#: Draws for the finalists. Without noise, only the design varies from one to the next.
NOISY_DRAWS, NOISELESS_DRAWS = 4, 2
#: Label columns that are fitted together hold about this many numbers.
COLUMN_ENTRIES = 2**21
SHOWN_POINTS = 241


@dataclass(frozen=True)
class WorstCase(Simulation):
    base: AlgorithmSimulation
    functions: FunctionClass
    #: Where in the problem they stand.
    place: Place

    def points(self, size: int) -> int:
        return self.base.points(size)

    def seconds(self, size: int) -> float:
        return self.base.seconds(size)

    def largest_sample(self, size: int) -> int:
        return self.base.largest_sample(size)

    def memory(self, size: int) -> float:
        return self.base.memory(size) + 8.0 * 12 * COLUMN_ENTRIES

    def constants(self) -> dict[str, float]:
        return self.base.constants()

    def prepared(self) -> Self:
        waves = self.functions.waves(REFERENCE_SIZE, per_octave=2)
        return replace(self, base=self.base.tuned_for(self._problem(waves)))

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        ready = self.prepared()
        return ready.measure_found({size: ready.search(size, 0)}, size, replicate)

    @property
    def searcher(self) -> Measure:
        return self.search

    def after_search(self, found: Mapping[int, dict[str, Any]]) -> Measure:
        return partial(self.measure_found, found)

    def search(self, size: int, _: int) -> dict[str, Any]:
        """The hardest member, and the noiseless errors of the members that have no scale."""
        ready = self.prepared()
        # A linear fit has the same variance for every member, so the bias alone ranks them.
        noisy = not self.base.is_linear
        members = self.functions.candidates(self.largest_sample(size))
        risks = ready._risks(members, size, FIRST_DRAW, noisy)
        ranked = [members[i] for i in np.argsort(-risks, kind="stable")]
        scaled = next(member for member in ranked if member.has_scale)
        finalists = list(dict.fromkeys([*ranked[:FINALISTS], *scaled.neighbours()]))
        draws = range(
            FIRST_DRAW - 1, FIRST_DRAW - 1 - (NOISY_DRAWS if noisy else NOISELESS_DRAWS), -1
        )
        final = sum(ready._risks(finalists, size, draw, noisy) for draw in draws)
        biases = {}
        # As in a replicate, a regressor may fail without noise.
        with suppress(Exception):
            plain = [member for member in members if not member.has_scale]
            errors = ready._risks(plain, size, FIRST_DRAW, noisy=False).tolist()
            biases = {member.name: error for member, error in zip(plain, errors, strict=True)}
        return {"hardest": finalists[int(np.argmax(final))].to_json(), "biases": biases}

    def measure_found(
        self, found: Mapping[int, dict[str, Any]], size: int, replicate: int
    ) -> dict[str, Any]:
        member = member_from_json(found[size]["hardest"])
        values = replace(self.base, problem=self._problem([member]))(size, replicate)
        return {**values, "function": member.name}

    def shown(self, size: int, found: dict[str, Any], drawn: bool) -> HardestFunction:
        """Its name and, if it is drawn, its values along the diagonal of the inputs."""
        member = member_from_json(found["hardest"])
        x = np.linspace(*member.shown_range(), SHOWN_POINTS * drawn)
        y = self.functions.values([member], np.outer(x, np.ones(self.functions.dimension)))[:, 0]
        return HardestFunction(size=size, name=member.name, x=x.tolist(), y=y.tolist())

    def _problem(self, members: list[Member]) -> Problem:
        functions = Alternatives(partial(self.functions.values, members))
        return self.base.problem.with_function(self.place, functions)

    def _risks(self, members: list[Member], size: int, replicate: int, noisy: bool) -> Array:
        """Every member meets the same inputs and the same noise."""
        base, risks = self.base, [np.empty(0)]
        together = max(1, COLUMN_ENTRIES // self.largest_sample(size)) if base.is_ours else 1
        for start in range(0, len(members), together):
            problem = self._problem(members[start : start + together])
            with global_generators_seeded(stream(base.seed, size, replicate, "global")):
                risks.append(base.risks(base.draw(problem, size, replicate, SEARCH_POINTS), noisy))
        return np.concatenate(risks)
