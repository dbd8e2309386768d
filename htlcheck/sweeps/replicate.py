"""One replicate of Algorithm 1: draw the samples, fit with and without noise, and integrate."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.errors import describe
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.problems.problem import INTEGRATION_POINTS, Problem, Sample, squared_distances
from htlcheck.sweeps.stages import Stage
from htlcheck.sweeps.sweep import Simulation
from htlcheck.sweeps.tuning import auxiliary_regression, source_regression, target_regression, tuned
from htlcheck.transformations.builtin import NonTransfer

POINTS_PER_SECOND = 8e6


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
    """How a kind of sweep uses Algorithm 1. With n_so = 0 the sources are the true ones."""

    n_so: SampleSize = SampleSize(0.0)
    n_ta: SampleSize = SampleSize()
    #: If not, the target's labels are fitted as they are.
    transfers: bool = True
    #: Also fit with the true source, and measure the distance to that fit: the source's term.
    splits: bool = False
    #: That term is the risk.
    paired: bool = False


@dataclass(frozen=True)
class Draw:
    """One replicate's samples. `sources` has those that are estimated, by position."""

    problem: Problem
    points: Array
    target: Sample
    sources: dict[int, Sample]


@dataclass(frozen=True)
class Fit:
    #: For each block of label columns, whether it has noise.
    noisy: tuple[bool, ...]
    sources: dict[int, Any]
    auxiliary: Any
    #: At the draw's points.
    predictions: Array


@dataclass(frozen=True)
class AlgorithmSimulation(Simulation):
    problem: Problem
    procedure: Procedure
    #: The positions of the sources that Algorithm 1 is given, and the stages that estimate them.
    given: tuple[int, ...]
    source_stages: dict[int, Stage]
    target_stage: Stage
    #: For smoothing the target's labels before they are inverted.
    calibration_stage: Stage | None
    labels: str
    noise_variance: float | None
    seed: int

    @property
    def stages(self) -> list[Stage]:
        return [*self.source_stages.values(), self.target_stage]

    @property
    def is_ours(self) -> bool:
        return all(stage.is_ours for stage in self.stages)

    @property
    def is_linear(self) -> bool:
        """Whether the labels are the plain inverse of a G that is linear in b, fitted linearly."""
        G = self.problem.transformation
        plain = self.labels in ("auto", "inverse") and G.unbiased is None and G.linear_in_b
        return self.is_ours and (plain or not self.procedure.transfers)

    def points(self, size: int) -> int:
        of_sources = len(self.source_stages) * self.procedure.n_so(size)
        return of_sources + self.procedure.n_ta(size) + 8 * INTEGRATION_POINTS

    def seconds(self, size: int) -> float:
        # A user's estimator may be slow at any size, so its replicates are stored one by one.
        own = self.points(size) * self.problem.dimension / POINTS_PER_SECOND
        return own + (0.0 if self.is_ours else 0.25)

    def largest_sample(self, size: int) -> int:
        return max(self.procedure.n_so(size), self.procedure.n_ta(size))

    def memory(self, size: int) -> float:
        d, n_so = self.problem.dimension, self.procedure.n_so(size)
        of_sources = sum(stage.memory(n_so, d) for stage in self.source_stages.values())
        return of_sources + self.target_stage.memory(self.procedure.n_ta(size), d)

    def prepared(self) -> Self:
        return self.tuned_for(self.problem)

    def tuned_for(self, problem: Problem) -> Self:
        """With every open constant chosen for that problem."""
        of_target = partial(target_regression, problem)
        second = (
            partial(auxiliary_regression, problem, self.given)
            if self.procedure.transfers
            else of_target
        )
        with global_generators_seeded(np.random.default_rng(0)):
            return replace(
                self,
                source_stages={
                    j: tuned(stage, partial(source_regression, problem, j))
                    for j, stage in self.source_stages.items()
                },
                target_stage=tuned(self.target_stage, second),
                calibration_stage=self.calibration_stage
                and tuned(self.calibration_stage, of_target),
            )

    def constants(self) -> dict[str, float]:
        last = "auxiliary" if self.procedure.transfers else "target"
        several = len(self.problem.sources) > 1
        stages = {
            **{
                f"source {j + 1}" if several else "source": s for j, s in self.source_stages.items()
            },
            last: self.target_stage,
            "calibration": self.calibration_stage,
        }
        return {role: stage.constant for role, stage in stages.items() if stage and stage.constant}

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        ready = self.prepared()
        with global_generators_seeded(stream(self.seed, size, replicate, "global")):
            return ready._measure(self.draw(self.problem, size, replicate))

    def draw(
        self, problem: Problem, size: int, replicate: int, points: int = INTEGRATION_POINTS
    ) -> Draw:
        rng = partial(stream, self.seed, size, replicate)
        n_so, n_ta = self.procedure.n_so(size), self.procedure.n_ta(size)
        return Draw(
            problem,
            problem.integration_points(rng("integration"), points),
            problem.draw_target(rng("target"), n_ta, self.target_stage.is_ours),
            {
                j: problem.draw_source(
                    j, rng(f"source {j}" if j else "source"), n_so, stage.is_ours
                )
                for j, stage in self.source_stages.items()
            },
        )

    def residuals(self, draw: Draw, noisy: bool) -> Array:
        """What the risk is the mean square of: a column for each of the problem's alternatives."""
        return self._residuals(draw, self._fit(draw, (noisy,)))

    def _measure(self, draw: Draw) -> dict[str, Any]:
        fit = self._fit(draw, (True, False) if self.is_linear else (True,))
        noisy, *noiseless = self._residuals(draw, fit).T
        values = {"risk": float(np.mean(noisy**2)), **self._details(draw, fit)}
        if self.procedure.paired:
            values["source_term"] = values["risk"]
        try:
            (clean,) = noiseless or self.residuals(draw, noisy=False).T
        except Exception as error:
            # Some regressors need noise, which is no failure of the replicate itself.
            warnings.warn(f"the fit without noise failed: {describe(error)}", stacklevel=1)
            return values
        parts = {"noiseless": clean, "noise_part": noisy - clean}
        return values | {name: float(np.mean(part**2)) for name, part in parts.items()}

    def _residuals(self, draw: Draw, fit: Fit) -> Array:
        if self.procedure.paired:
            return fit.predictions - self._with_true_sources(draw, fit.noisy)
        return fit.predictions - draw.problem.target_columns(draw.points)

    def _details(self, draw: Draw, fit: Fit) -> dict[str, float]:
        """Of the noisy fit, which is the first column."""
        points, details = draw.points, {}
        if self.procedure.splits and not self.procedure.paired:
            known = self._with_true_sources(draw, fit.noisy)
            details["source_term"] = float(squared_distances(fit.predictions, known)[0])
        if self.procedure.paired:
            details["source_risk"] = sum(
                float(
                    squared_distances(
                        m.predict(points.copy()), draw.problem.source_columns(j, points)
                    )[0]
                )
                for j, m in fit.sources.items()
            )
        elif fit.sources:
            details["unrepaired"] = self._unrepaired(draw, fit)
        stages = (*fit.sources.values(), fit.auxiliary)
        if smoothers := [each for each in stages if hasattr(each, "count_empty_windows")]:
            details["empty_windows"] = sum(each.count_empty_windows(points) for each in smoothers)
        return details

    def _unrepaired(self, draw: Draw, fit: Fit) -> float:
        """The risk of the estimated sources under the true auxiliary function."""
        problem, points = draw.problem, draw.points
        G, w = problem.transformation, problem.auxiliary_columns(points)
        true = [problem.source_columns(j, points) for j in range(len(problem.sources))]
        estimated = [
            np.reshape(fit.sources[j].predict(points.copy()), (len(points), -1))[:, :1]
            if j in fit.sources
            else values
            for j, values in enumerate(true)
        ]
        errors = G.forward(G.stack_sources(estimated), w) - G.forward(G.stack_sources(true), w)
        return float(np.mean(np.where(np.isfinite(errors), errors, 0) ** 2))

    def _fit(self, draw: Draw, noisy: tuple[bool, ...]) -> Fit:
        estimated = {
            j: self.source_stages[j].at(len(sample.X)).fit(sample.X.copy(), _labels(sample, noisy))
            for j, sample in draw.sources.items()
        }
        known = draw.problem.known_sources(self.given)
        model = self._transfer([estimated.get(j, f) for j, f in enumerate(known)], draw, noisy)
        return Fit(noisy, estimated, model.auxiliary_, _predictions(model, draw))

    def _with_true_sources(self, draw: Draw, noisy: tuple[bool, ...]) -> Array:
        return _predictions(
            self._transfer(draw.problem.known_sources(self.given), draw, noisy), draw
        )

    def _transfer(
        self, sources: list[Any], draw: Draw, noisy: tuple[bool, ...]
    ) -> TransferRegressor:
        G, n = draw.problem.transformation, len(draw.target.X)
        model = TransferRegressor(None, self.target_stage.at(n), NonTransfer())
        if self.procedure.transfers:
            # A correction for noise would bias labels that have none.
            corrected = any(noisy) or self.labels == "calibration"
            model = TransferRegressor(
                sources if G.a_shape else sources[0],
                self.target_stage.at(n),
                G,
                labels=self.labels if corrected else "inverse",
                noise_variance=self.noise_variance,
                calibrator=self.calibration_stage and self.calibration_stage.at(n),
            )
        return model.fit(draw.target.X, _labels(draw.target, noisy))


def _predictions(model: TransferRegressor, draw: Draw) -> Array:
    return model.predict(draw.points).reshape(len(draw.points), -1)


def _labels(sample: Sample, noisy: tuple[bool, ...]) -> Array:
    """One column is flat, as a user's regressor expects it."""
    columns = np.hstack([sample.labels if each else sample.values for each in noisy])
    return columns[:, 0] if columns.shape[1] == 1 else columns
