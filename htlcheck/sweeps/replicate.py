"""One replicate of Algorithm 1: draw the samples, fit, and integrate the error."""

import math
from dataclasses import dataclass
from typing import Any

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.errors import InputError
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.problems.problem import INTEGRATION_POINTS, Problem, squared_distance
from htlcheck.sweeps.stages import Stage
from htlcheck.sweeps.sweep import Simulation

POINTS_PER_SECOND = 1.2e7


@dataclass(frozen=True)
class SampleSize:
    """factor·size^power, rounded up."""

    factor: float = 1.0
    power: float = 1.0

    def __call__(self, size: int) -> int:
        return math.ceil(self.factor * size**self.power)


def fixed(n: int) -> SampleSize:
    return SampleSize(n, 0.0)


@dataclass(frozen=True)
class Procedure:
    """How a kind of sweep uses Algorithm 1. With n_so = 0 the source is the true one."""

    n_so: SampleSize = SampleSize(0.0)
    n_ta: SampleSize = SampleSize()
    #: If not, the target's labels are fitted as they are.
    transfers: bool = True
    #: Also fit with the true source, and measure the distance to that fit: the source's term.
    splits: bool = False
    #: That term is the risk.
    paired: bool = False


@dataclass(frozen=True)
class AlgorithmSimulation(Simulation):
    problem: Problem
    procedure: Procedure
    source_stage: Stage
    target_stage: Stage
    #: For smoothing the target's labels before they are inverted.
    calibration_stage: Stage | None
    labels: str
    noise_variance: float | None
    seed: int

    def points(self, size: int) -> int:
        return self.procedure.n_so(size) + self.procedure.n_ta(size) + 8 * INTEGRATION_POINTS

    def seconds(self, size: int) -> float:
        # A user's estimator may be slow at any size, so its replicates are stored one by one.
        ours = self.source_stage.is_ours and self.target_stage.is_ours
        return self.points(size) / POINTS_PER_SECOND + (0.0 if ours else 0.25)

    def largest_sample(self, size: int) -> int:
        return max(self.procedure.n_so(size), self.procedure.n_ta(size))

    def memory(self, size: int) -> float:
        d, procedure = self.problem.dimension, self.procedure
        of_source = self.source_stage.memory(procedure.n_so(size), d)
        return of_source + self.target_stage.memory(procedure.n_ta(size), d)

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        with global_generators_seeded(stream(self.seed, size, replicate, "global")):
            values = self._measure(size, replicate)
        if not 0 < values["risk"] < math.inf:
            raise InputError(f"the risk is {values['risk']}, which has no logarithm")
        return values

    def _measure(self, size: int, replicate: int) -> dict[str, Any]:
        problem, procedure = self.problem, self.procedure
        n_so, n_ta = procedure.n_so(size), procedure.n_ta(size)
        points = problem.integration_points(stream(self.seed, size, replicate, "integration"))
        rng = stream(self.seed, size, replicate, "target")
        X, y = problem.target_sample(rng, n_ta, self.target_stage.is_ours)
        if not procedure.transfers:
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
        if procedure.splits:
            with_true_source = self._transfer(problem.true_source, X, y).predict(points)
            values["source_term"] = squared_distance(predictions, with_true_source)
        if procedure.paired:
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
