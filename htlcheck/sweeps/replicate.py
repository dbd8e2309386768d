"""One replicate of a sweep: draw the samples, run Algorithm 1, integrate the error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.errors import InputError
from htlcheck.estimators.ridge import KernelRidge
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.problems.problem import INTEGRATION_POINTS, Problem, squared_distance


@dataclass(frozen=True)
class Stage:
    """A regressor, and the parameters that follow the size of its sample."""

    prototype: Any
    schedule: dict[str, Callable[[int], Any]]

    def at(self, n: int) -> Any:
        return clone(self.prototype).set_params(**{k: rule(n) for k, rule in self.schedule.items()})

    @property
    def is_ours(self) -> bool:
        """Our estimators ignore the order of the rows; a user's might not."""
        return type(self.prototype) in (KernelSmoother, KernelRidge)


@dataclass(frozen=True)
class Simulation:
    """Everything that decides a sweep's rows, and nothing else, so that they can be reused."""

    problem: Problem
    kind: str
    source_stage: Stage
    target_stage: Stage
    #: For smoothing the target's labels before they are inverted.
    calibration_stage: Stage | None
    labels: str
    noise_variance: float | None
    fixed_size: int | None
    paired: bool
    growth: float
    n_so_factor: float
    seed: int

    def sample_sizes(self, size: int) -> tuple[int, int]:
        """(n_so, n_ta). With n_so = 0 the source is the true one, or is not used."""
        if self.kind == "n_so":
            return size, self.fixed_size or 0
        if self.kind == "joint":
            return size, size
        if self.kind == "coupled":
            return math.ceil(self.n_so_factor * size**self.growth), size
        return self.fixed_size or 0, size

    def points(self, size: int) -> int:
        """The cost of a replicate. Counting points, not seconds, keeps allocations reproducible."""
        return sum(self.sample_sizes(size)) + 8 * INTEGRATION_POINTS

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        with global_generators_seeded(stream(self.seed, size, replicate, "global")):
            values = self._measure(size, replicate)
        if not 0 < values["risk"] < math.inf:
            raise InputError(f"the risk is {values['risk']}, which has no logarithm")
        return values

    def _measure(self, size: int, replicate: int) -> dict[str, Any]:
        problem = self.problem
        n_so, n_ta = self.sample_sizes(size)
        points = problem.integration_points(stream(self.seed, size, replicate, "integration"))
        rng = stream(self.seed, size, replicate, "target")
        X, y = problem.target_sample(rng, n_ta, self.target_stage.is_ours)
        if self.kind == "target-only":
            model = self.target_stage.at(n_ta).fit(X, y)
            return {"risk": problem.excess_risk(model.predict, points), **_empty(points, model)}
        if n_so == 0:
            model = self._transfer(problem.true_source, X, y)
            risk = problem.excess_risk(model.predict, points)
            return {"risk": risk, **_empty(points, model.auxiliary_)}

        rng = stream(self.seed, size, replicate, "source")
        source = self.source_stage.at(n_so)
        source.fit(*problem.source_sample(rng, n_so, self.source_stage.is_ours))
        model = self._transfer(source, X, y)
        predictions = model.predict(points)
        values = {"risk": squared_distance(predictions, problem.true_target(points))}
        if self.kind != "joint":
            with_true_source = self._transfer(problem.true_source, X, y).predict(points)
            values["source_term"] = squared_distance(predictions, with_true_source)
        if self.kind == "n_so" and self.paired:
            values["risk"] = values["source_term"]
            values["source_risk"] = squared_distance(
                source.predict(points), problem.true_source(points)
            )
        return {**values, **_empty(points, source, model.auxiliary_)}

    def _transfer(self, source: Any, X: Array, y: Array) -> TransferRegressor:
        return TransferRegressor(
            source,
            self.target_stage.at(len(y)),
            self.problem.transformation,
            labels=self.labels,
            noise_variance=self.noise_variance,
            calibrator=self.calibration_stage and self.calibration_stage.at(len(y)),
        ).fit(X, y)


def _empty(points: Array, *models: Any) -> dict[str, int]:
    counts = [m.count_empty_windows(points) for m in models if hasattr(m, "count_empty_windows")]
    return {"empty_windows": sum(counts)} if counts else {}
