"""One replicate of a method on a problem."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from htlcheck.arrays import Array
from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.errors import InputError, UndefinedTransformationError, describe
from htlcheck.methods.method import Draw, Fit, Method
from htlcheck.problems.losses import Loss
from htlcheck.problems.problem import INTEGRATION_POINTS, Problem, Sample
from htlcheck.sweeps.simulation import Simulation
from htlcheck.transformations.builtin import Offset

POINTS_PER_SECOND = 8e6
#: Beyond this, sums of squared errors overflow.
LARGEST_ERROR = 1e150
#: The integration points of a risk that is averaged over noise, which needs fewer than one fit's.
AVERAGING_POINTS = 1024

# Once it has freed a block of nearly 32 MiB, glibc reuses smaller ones. Until then it gives each
# fit's arrays back to the system, and page faults take a fifth of a replicate's time.
np.empty(2**25 - 2**16, np.uint8)


@dataclass(frozen=True)
class Trial(Simulation):
    """Draw the samples, let the method fit them with and without noise, and measure its error."""

    problem: Problem
    method: Method
    seed: int
    loss: Loss
    #: Whether a replicate also gives its "mean_risk" over several draws of the noise.
    averaged: bool = field(default=False, kw_only=True)

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        try:
            ready = self.prepared()
            with global_generators_seeded(stream(self.seed, size, replicate, "global")):
                draw = self.draw(self.problem.remembering(), size, replicate)
                # A precision's pilot, which counts down from −1, serves only for its spread.
                values = {} if self.averaged and replicate < 0 else ready.measure(draw)
                return values | (ready.averages(draw, size, replicate) if self.averaged else {})
        except UndefinedTransformationError as error:
            cause = f"{str(error).rstrip('.')}. {self.problem.describe_domain()}"
            raise UndefinedTransformationError(cause) from error

    def draw(
        self, problem: Problem, size: int, replicate: int, points: int = INTEGRATION_POINTS
    ) -> Draw:
        """Every method gets the same rows: ours sorted, which spares them a sort."""
        rng, samples = partial(stream, self.seed, size, replicate), self.method.samples

        def drawn(draw: Callable[..., Sample], role: str, n: int) -> Sample:
            sample = draw(rng(role), n, ordered=True)
            as_it_is = self.method.is_ours or problem.dimension > 1
            return sample if as_it_is else sample.shuffled(rng(f"order of {role}"))

        sources = {
            j: drawn(
                partial(problem.draw_source, j),
                f"source {j}" if j else "source",
                samples.n_so(size),
            )
            for j in samples.drawn
        }
        return Draw(
            problem,
            self.query_points(size, replicate, points),
            drawn(problem.draw_target, "target", samples.n_ta(size)),
            sources,
            int(rng("method").integers(2**32)),
            self.loss,
        )

    def query_points(self, size: int, replicate: int, count: int) -> Array:
        """That many to integrate over, and then any that the loss needs."""
        rng, problem = stream(self.seed, size, replicate, "integration"), self.problem
        first, n = problem.integration_points(rng, count), self.largest_sample(size)
        further = self.loss.further_points(problem.target_design, rng, n, problem.dimension)
        return np.vstack([first, further])

    def measure(self, draw: Draw) -> dict[str, Any]:
        method = self.method
        blocks = (True, False) if method.is_linear(self.problem) else (True,)
        fit = method.fit(draw, blocks)
        noisy, *noiseless = self._residuals(draw, fit, blocks).T
        values = {"risk": draw.risk(noisy)}
        if method.samples.paired:
            values["source_term"] = values["risk"]
        elif method.splits:
            values["source_term"] = draw.risk(self._source_term(draw, fit, blocks)[:, 0])
        values |= fit.diagnostics()
        try:
            (clean,) = noiseless or self.residuals(draw, noisy=False).T
        except Exception as error:
            # Some regressors need noise, which is no failure of the replicate itself.
            warnings.warn(f"the fit without noise failed: {describe(error)}", stacklevel=1)
            return values
        return values | {"noiseless": draw.risk(clean), "noise_part": draw.risk(noisy - clean)}

    def averages(self, draw: Draw, size: int, replicate: int) -> dict[str, float]:
        """Over fresh noise on the same inputs: the expectations stay, and most variance goes."""
        rng, count = stream(self.seed, size, replicate, "more noise"), self._noise_draws(size)
        problem = draw.problem
        draw = replace(
            draw,
            points=self.query_points(size, replicate, AVERAGING_POINTS),
            target=draw.target.relabelled(problem.noise, rng, count),
            sources={
                j: s.relabelled(problem.source_noise, rng, count) for j, s in draw.sources.items()
            },
        )
        errors = self._residuals(draw, self.method.fit(draw, (True, False)), (True, False))
        noisy, clean = errors[:, :-1], errors[:, -1:]
        added = float(np.mean((noisy - clean) ** 2))
        # The cross term of bias and noise is half the variance, and is left out where its mean is
        # zero. It need not be for a study's own noise, or for a source's, which passes through G.
        crossed = problem.noise.is_own or draw.sources
        risk = np.mean(noisy**2) if crossed else np.mean(clean**2) + added
        return {"mean_risk": float(risk), "noise_part": added}

    def _noise_draws(self, size: int) -> int:
        """More where they are cheap, and by a power law, since the allocation fits one."""
        return min(32, max(2, round(1024 / math.sqrt(self.largest_sample(size)))))

    def residuals(self, draw: Draw, noisy: bool) -> Array:
        """What the risk is the loss of: a column for each of the problem's alternatives."""
        return self._residuals(draw, self.method.fit(draw, (noisy,)), (noisy,))

    def points(self, size: int) -> int:
        samples = self.method.samples
        of_sources = len(samples.drawn) * samples.n_so(size)
        further = self.loss.further_count(self.largest_sample(size))
        return of_sources + samples.n_ta(size) + 8 * INTEGRATION_POINTS + further

    def seconds(self, size: int) -> float:
        own = self.points(size) * self.problem.dimension / POINTS_PER_SECOND
        return own + (0.0 if self.method.is_ours else 0.25)

    def largest_sample(self, size: int) -> int:
        return max(self.method.samples.n_so(size), self.method.samples.n_ta(size))

    def memory(self, size: int) -> float:
        d, further = self.problem.dimension, self.loss.further_count(self.largest_sample(size))
        columns = self._noise_draws(size) if self.averaged else 0
        labels = 4 * columns * self.points(size)
        return self.method.memory(size, d) + 8.0 * (further * (4 * d + 8) + labels)

    def prepared(self) -> Self:
        return replace(self, method=self.method.tuned(lambda _: self.problem))

    @property
    def may_leave_domain(self) -> bool:
        return not isinstance(self.problem.transformation, Offset)

    def _residuals(self, draw: Draw, fit: Fit, blocks: tuple[bool, ...]) -> Array:
        if not (largest := np.abs(fit.predictions).max()) < LARGEST_ERROR:
            raise InputError(f"a prediction is {largest:.3g}, whose squared error is not finite")
        if self.method.samples.paired:
            return self._source_term(draw, fit, blocks)
        return fit.predictions - draw.problem.target_columns(draw.points)

    def _source_term(self, draw: Draw, fit: Fit, blocks: tuple[bool, ...]) -> Array:
        return fit.predictions - self.method.fit(replace(draw, sources={}), blocks).predictions
