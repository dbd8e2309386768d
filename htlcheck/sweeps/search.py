"""The hardest functions at each size: chosen on pilot draws, and measured on fresh ones.

The method is a black box here. docs/verdicts.md describes the search.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.engine.workload import Measure
from htlcheck.errors import InputError
from htlcheck.inputs.code import describe_with_line
from htlcheck.methods.method import SampleSize
from htlcheck.methods.tuning import REFERENCE_SIZE
from htlcheck.problems.holder import FunctionClass, Member, Wave, member_from_json
from htlcheck.problems.problem import Alternatives, Place, Problem
from htlcheck.results import HardestFunction
from htlcheck.sweeps.trial import Trial

#: A member of each class that is searched.
Combination = dict[Place, Member]

#: The number of the first pilot draw. Measured replicates count up from 0, and the pilot of a
#: precision counts down from −1 to −1000 at most.
FIRST_DRAW = -2000
FINAL_DRAWS = (-2001, -2002)
SEARCH_POINTS = 1024
FINALISTS = 3
#: Label columns that are fitted together hold about this many numbers.
COLUMN_ENTRIES = 2**21
#: An error below this share of the values is rounding, even in single precision.
ROUNDING = 1e-6
#: A target sample of this size is too small to repair a source's error.
SMALL_TARGET = 8
SHOWN_POINTS = 241


@dataclass(frozen=True)
class WorstCase(Trial):
    classes: dict[Place, FunctionClass]

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        ready = self.prepared()
        return ready.measure_found({size: ready.search(size, 0)}, size, replicate)

    def memory(self, size: int) -> float:
        # The errors of some fifty members are kept, and copied.
        further = 200 * self.loss.further_count(self.largest_sample(size))
        return super().memory(size) + 8.0 * (12 * COLUMN_ENTRIES + further)

    def prepared(self) -> Self:
        return replace(self, method=self.method.tuned(self._with_waves))

    @property
    def searcher(self) -> Measure:
        return self.search

    def after_search(self, found: Mapping[int, dict[str, Any]]) -> Measure:
        return partial(self.measure_found, found)

    def search(self, size: int, _: int) -> dict[str, Any]:
        """The hardest combination, and this size's point of each curve that the search yields."""
        return Search(replace(self.prepared(), problem=self.problem.remembering()), size).run()

    def measure_found(
        self, found: Mapping[int, dict[str, Any]], size: int, replicate: int
    ) -> dict[str, Any]:
        hardest = self.hardest(found[size])
        parts = self.problem_of([hardest]), self.method, self.seed, self.loss
        values = Trial(*parts, averaged=self.averaged)(size, replicate)
        return {**values, "function": self.name(hardest)}

    def hardest(self, found: dict[str, Any]) -> Combination:
        return {p: member_from_json(found["hardest"][self.problem.role(p)]) for p in self.classes}

    def name(self, combination: Combination) -> str:
        if len(combination) == 1:
            return next(iter(combination.values())).name
        return "; ".join(f"{self.problem.role(p)}: {m.name}" for p, m in combination.items())

    def shown(self, size: int, found: dict[str, Any], drawn: bool) -> HardestFunction:
        """The names and, if they are drawn, the values along the diagonal of the inputs."""
        hardest, parts = self.hardest(found), []
        for place, member in hardest.items():
            x = np.linspace(*member.shown_range(), SHOWN_POINTS if drawn else 0)
            X = np.outer(x, np.ones(self.problem.dimension))
            y = self.classes[place].values([member], X)[:, 0].tolist()
            role = self.problem.role(place)
            parts.append(HardestFunction(size=size, role=role, name=member.name, x=x.tolist(), y=y))
        if len(parts) == 1:
            return parts[0]
        return parts[0].replace(role="", name=self.name(hardest), parts=parts)

    def problem_of(self, combinations: list[Combination]) -> Problem:
        """With a column for each, or a single one for a function that they all share."""
        functions = {}
        for place, family in self.classes.items():
            members = [each[place] for each in combinations]
            varying = members if len(set(members)) > 1 else members[:1]
            functions[place] = Alternatives(partial(family.values, varying))
        return self.problem.with_functions(functions)

    def background(self, place: Place) -> Combination:
        """Where the other functions rest while one class is surveyed.

        That is their centre, unless the target answers more strongly with them at their largest
        constant, as under a G that multiplies.
        """
        centres = {p: family.centre for p, family in self.classes.items()}
        if place not in centres or len(centres) == 1:
            return centres
        raised = {p: family.ceiling for p, family in self.classes.items()} | {place: centres[place]}
        X = self.problem.integration_points(np.random.default_rng(0), SEARCH_POINTS)

        def answer(rest: Combination) -> float:
            moved = rest | {place: self.classes[place].example}
            return np.abs(np.diff(self.problem_of([rest, moved]).target_columns(X))).mean()

        return raised if answer(raised) > (1 + ROUNDING) * answer(centres) else centres

    def _with_waves(self, place: Place) -> Problem:
        rest = self.background(place)
        if place not in self.classes:
            return self.problem_of([rest])
        waves = self.classes[place].waves(REFERENCE_SIZE, per_octave=2)
        return self.problem_of([rest | {place: wave} for wave in waves])


class Search:
    """At one size. All combinations meet the same random numbers."""

    def __init__(self, trial: WorstCase, size: int) -> None:
        self.trial, self.size = trial, size
        #: Those of each draw at which the errors are measured.
        self.points = cache(partial(trial.query_points, size, count=SEARCH_POINTS))
        #: Most fits are without noise, and need only the inputs, which are drawn once.
        self.inputs = cache(partial(trial.draw, trial.problem, size, points=SEARCH_POINTS))
        #: Whether the noise has added the same error to all functions so far.
        self.linear = True

    def run(self) -> dict[str, Any]:
        """Survey each class alone, and then try their hardest members together."""
        trial, samples, alone = self.trial, self.trial.method.samples, {}
        found: dict[str, Any] = {"biases": {}, "cut_offs": {}}
        for place, family in trial.classes.items():
            role, sample = trial.problem.role(place), samples.size_for(place)
            # A source shows in the target's sample too.
            members = family.candidates(max(sample(self.size), samples.n_ta(self.size)))
            survey = Survey(self, place, members)
            scores = self.hardness(survey.tried(members), FIRST_DRAW, survey.errors)
            ranked = [members[i] for i in np.argsort(-scores, kind="stable")]
            scaled = next(member for member in ranked if member.has_scale)
            alone[place] = self._hardest(survey.tried([*ranked[:FINALISTS], *scaled.neighbours()]))
            if sample.power:
                found["biases"][role], found["cut_offs"][role] = survey.biases(), survey.cut_off()
        hardest = self._hardest([*alone.values(), *self._together(alone)])
        if samples.drawn:
            found["noises"] = self._noises(hardest)
        if samples.drawn and samples.n_so.power and samples.n_ta.power:
            found["unrepaired"] = self._unrepaired(hardest)
        roles = {trial.problem.role(place): member.to_json() for place, member in hardest.items()}
        return {"hardest": roles, "linear": self.linear, **found}

    def _noises(self, hardest: Combination) -> dict[str, float]:
        """The error that the noise of each growing sample adds."""
        samples, added = self.trial.method.samples, []
        for draw in (FIRST_DRAW, *FINAL_DRAWS):
            clean, both = (self._batch([hardest], draw, noisy) for noisy in (False, True))
            one = self._batch([hardest], draw, noisy=True, noisy_sources=False)
            added.append(self.loss(np.hstack([both - one, one - clean]), draw))
        errors = np.nan_to_num(np.mean(added, axis=0))
        grows = {"source": samples.n_so.power, "target": samples.n_ta.power}
        found = zip(grows, errors.tolist(), strict=True)
        return {name: e for name, e in found if grows[name] and e > ROUNDING**2 * errors.max()}

    def _unrepaired(self, hardest: Combination) -> dict[str, Any]:
        """The sources' curves again, beside a target sample that is too small to repair them."""
        method = self.trial.method
        samples = replace(method.samples, n_ta=SampleSize(SMALL_TARGET, 0))
        search = Search(replace(self.trial, method=replace(method, samples=samples)), self.size)
        found: dict[str, Any] = {"cut_offs": {}}
        # Nothing obliges a method to work with so few points.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            for j in set(samples.drawn) & set(self.trial.classes):
                waves = self.trial.classes[j].waves(samples.n_so(self.size), per_octave=1)
                found["cut_offs"][self.trial.problem.role(j)] = Survey(search, j, waves).cut_off()
            found["noises"] = search._noises(hardest)
        return found

    def _together(self, alone: dict[Place, Combination]) -> list[Combination]:
        """Each function at its own hardest; all in one shape, so that errors add up; all large."""
        classes = self.trial.classes
        if len(classes) == 1:
            return []
        own = {place: combination[place] for place, combination in alone.items()}
        alike = [
            {place: family.like(shape) or own[place] for place, family in classes.items()}
            for shape in own.values()
        ]
        largest = {place: family.ceiling for place, family in classes.items()}
        starts = [own, *alike, largest]
        flipped = [each | {place: each[place].negated} for each in starts for place in classes]
        return [*starts, *flipped, {place: member.negated for place, member in largest.items()}]

    def _hardest(self, combinations: list[Combination]) -> Combination:
        distinct = list({tuple(each.values()): each for each in combinations}.values())
        if len(distinct) == 1:
            return distinct[0]
        scores = sum(
            self.hardness(distinct, draw, self.errors(distinct, draw, noisy=False))
            for draw in FINAL_DRAWS
        )
        return distinct[int(np.argmax(scores))]

    def hardness(self, combinations: list[Combination], replicate: int, clean: Array) -> Array:
        """The mean loss under the noise and under its mirror image.

        That cancels the cross term of bias and noise, whose luck would pick the winner.
        """
        trial = self.trial
        self.linear &= not np.isnan(clean).any()
        if self.linear and replicate == FIRST_DRAW and not trial.method.is_linear(trial.problem):
            # A sample of all shapes and frequencies tells whether the others need a noisy fit.
            added = self.errors(combinations[::5], replicate, noisy=True) - clean[:, ::5]
            self.linear = bool(np.ptp(added, axis=1).max() <= ROUNDING * np.abs(added).max())
        if self.linear and trial.loss.is_quadratic:
            return self.loss(clean, replicate)
        bias, own = np.nan_to_num(clean), slice(1 if self.linear else None)
        added = self.errors(combinations[own], replicate, noisy=True) - bias[:, own]
        return (self.loss(bias + added, replicate) + self.loss(bias - added, replicate)) / 2

    def loss(self, errors: Array, replicate: int = FIRST_DRAW) -> Array:
        return self.trial.loss(errors, self.points(replicate))

    def errors(self, combinations: list[Combination], replicate: int, noisy: bool) -> Array:
        """A column for each. It is NaN where a regressor fails for want of noise."""
        method = self.trial.method
        varying = [p for p in self.trial.classes if len({each[p] for each in combinations}) > 1]
        rows = max(method.samples.size_for(p)(self.size) for p in [*varying, None])
        rows = max(rows, len(self.points(replicate)))
        together = max(1, COLUMN_ENTRIES // rows) if method.is_ours else 1
        batches = (combinations[i : i + together] for i in range(0, len(combinations), together))
        return np.hstack([self._batch(batch, replicate, noisy) for batch in batches])

    def _batch(
        self, batch: list[Combination], replicate: int, noisy: bool, noisy_sources: bool = True
    ) -> Array:
        trial, rows = self.trial, len(self.points(replicate))
        try:
            with global_generators_seeded(stream(trial.seed, self.size, replicate, "global")):
                problem = trial.problem_of(batch)
                if noisy:
                    draw = trial.draw(problem, self.size, replicate, SEARCH_POINTS)
                else:
                    draw = self.inputs(replicate).noiseless(problem)
                if not noisy_sources:
                    quiet = {j: replace(s, labels=s.values) for j, s in draw.sources.items()}
                    draw = replace(draw, sources=quiet)
                return np.broadcast_to(trial.residuals(draw, noisy), (rows, len(batch)))
        except Exception as error:
            if len(batch) > 1:
                return np.hstack([self._batch([each], replicate, noisy) for each in batch])
            failure = f"failed on {trial.name(batch[0])}: {describe_with_line(error)}"
            if noisy and noisy_sources:
                raise InputError(f"the fit {failure}") from error
            warnings.warn(f"the fit without noise {failure}", stacklevel=1)
            return np.full((rows, 1), np.nan)


class Survey:
    """What the fits without noise show of one class, net of what the other functions cost."""

    def __init__(self, search: Search, place: Place, members: list[Member]) -> None:
        self.search, self.place, self.members = search, place, members
        self.rest = search.trial.background(place)
        self.points = search.points(FIRST_DRAW)[:SEARCH_POINTS]
        errors = search.errors([self.rest, *self.tried(members)], FIRST_DRAW, noisy=False)
        #: The error that remains with this function at the centre of its class, and each member's.
        self.baseline, self.errors = np.nan_to_num(errors[:, :1]), errors[:, 1:]

    def tried(self, members: list[Member]) -> list[Combination]:
        return [self.rest | {self.place: member} for member in members]

    def biases(self) -> dict[str, float]:
        """Of each member that has no scale, where it is more than rounding."""
        fixed = [i for i, member in enumerate(self.members) if not member.has_scale]
        biases = self.search.loss(self.errors[:, fixed] - self.baseline).tolist()
        level = ROUNDING * np.sqrt(np.mean(self._targets(self.members) ** 2, axis=0).max())
        rounding = self.search.loss(np.full_like(self.baseline, level)).item()
        pairs = zip(fixed, biases, strict=True)
        return {self.members[i].name: bias for i, bias in pairs if bias > rounding}

    def cut_off(self) -> float | None:
        """The lowest frequency of which the method misses half, in mean square."""
        pairs = zip(self.members, self._missed(self.members, self.errors), strict=True)
        waves = {m: missed for m, missed in pairs if isinstance(m, Wave) and not m.origin}
        lost = [wave for wave, missed in waves.items() if missed >= 0.5]
        if not lost:
            return None
        high = min(lost, key=lambda wave: (wave.frequency, -waves[wave]))
        shares = {w.frequency: share for w, share in waves.items() if w.diagonal == high.diagonal}
        for _ in range(2):
            finer = np.geomspace(*_bracket(shares), 5)[1:-1].tolist()
            between: list[Member] = [replace(high, frequency=frequency) for frequency in finer]
            errors = self.search.errors(self.tried(between), FIRST_DRAW, noisy=False)
            shares = dict(zip(finer, self._missed(between, errors), strict=True)) | shares
        ends = _bracket(shares)
        return float(np.interp(0.5, [shares[end] for end in ends], ends))

    def _missed(self, members: list[Member], errors: Array) -> Array:
        """On the inner half of the points, since the boundary's share of an error fades with n."""
        inner = np.argsort(np.abs(self.points - np.median(self.points, axis=0)).max(axis=1))
        inner = inner[: SEARCH_POINTS // 2]
        signals = self._targets(members) - self._targets([self.rest[self.place]])
        missed, whole = (np.sum(e[inner] ** 2, axis=0) for e in (errors - self.baseline, signals))
        return np.nan_to_num(np.divide(missed, whole, out=np.zeros(len(members)), where=whole > 0))

    def _targets(self, members: list[Member]) -> Array:
        return self.search.trial.problem_of(self.tried(members)).target_columns(self.points)


def _bracket(missed: dict[float, float]) -> tuple[float, float]:
    """The lowest frequency that is half missed, after the one below it if there is one."""
    high = min(frequency for frequency, share in missed.items() if share >= 0.5)
    return max((frequency for frequency in missed if frequency < high), default=high), high
