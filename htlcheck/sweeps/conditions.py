"""Whether a sweep's setting meets the conditions of Theorems 2 and 3."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from htlcheck.errors import InputError
from htlcheck.problems.problem import Place, Problem
from htlcheck.rates.inference import RateFit
from htlcheck.sweeps.replicate import SampleSize
from htlcheck.sweeps.specs import Setup
from htlcheck.sweeps.stages import StageSpec
from htlcheck.sweeps.sweep import Caveat

#: An exponent that was typed to three digits may be steeper than the exact one by this much.
MINIMAX_ROUNDING = 0.005


def require_zero_at_origin(
    problem: Problem, stages: dict[Place, StageSpec], transfers: bool
) -> None:
    """Every Brownian fit is 0 at 0. A function that is not has β = ½ at best, however smooth."""
    last = problem.auxiliary_columns if transfers else problem.target_columns
    for place, stage in stages.items():
        design = problem.target_design if place is None else problem.source_design
        function = last if place is None else partial(problem.source_columns, place)
        at_stake = stage.zero_at_origin and 0.5 < (stage.smoothness or 0) <= 1 and design.low == 0
        if at_stake and np.abs(function(np.zeros((1, problem.dimension)))).max() > 1e-9:
            raise InputError(
                "the brownian kernel reaches the predicted rate only for functions that are 0 "
                "at x = 0. Remove the shift, or set kernel = 'laplacian'."
            )


def design_caveats(setup: Setup) -> Iterator[Caveat]:
    """For a sweep that estimates the source."""
    source, target = setup.problem.source_design, setup.problem.target_design
    if source.quantile or target.quantile:
        return
    if target.low < source.low or target.high > source.high:
        yield Caveat(
            "The target's design reaches beyond the source's, where the source cannot be "
            "learned, so Theorems 2 and 3 do not apply. Widen source_design.",
            excuses=True,
        )
    elif setup.estimator.method == "krr" and dict(source) != dict(target):
        yield Caveat(
            "Theorem 3 assumes one design for both domains. Make them equal to test it.",
            excuses=True,
        )


def noise_caveats(setup: Setup) -> Iterator[Caveat]:
    if any(
        noise and noise.is_unbounded for noise in (setup.problem.noise, setup.problem.source_noise)
    ):
        yield Caveat("Gaussian noise is outside the theorems, which assume bounded noise.")


def minimax_caveats(
    predicted: float | None, minimax: float | None, over_class: bool
) -> Iterator[Caveat]:
    """One function may allow a faster rate, but such a claim over the class is false."""
    if minimax and predicted is not None and predicted < minimax - MINIMAX_ROUNDING:
        yield Caveat(
            f"No method beats the minimax exponent {minimax:.3f} over the class of the stated "
            f"smoothness and all noise of this variance, so the predicted {predicted:.3f} cannot "
            "hold there.",
            blocks=over_class,
        )


def tuning_caveats(
    stage: StageSpec, sample: SampleSize, noisy: bool, fit: RateFit
) -> Iterator[Caveat]:
    """A fit that averages over much of the domain can show any slope, steep or shallow."""
    method, spec, s = stage.method, stage.estimator, stage.smoothness
    if not (method and method.power and s and fit.predicted is not None):
        return
    if method.parameter in spec.schedule:
        return
    exponent = (
        method.tuning_exponent(s, stage.dimension) if spec.exponent is None else spec.exponent
    )
    # The degrees of freedom grow with this power of the sample's size.
    growth = -exponent * method.power
    limit = max(-2 * s * growth / stage.dimension, growth - 1 if noisy else -np.inf) * sample.power
    if limit > fit.predicted + fit.tolerance:
        if fit.verdict != "violated":
            yield Caveat(
                f"With this tuning and smoothness {s:g}, the risk's exponent tends to {limit:.3f}, "
                f"and not {fit.predicted:.3f}. These sizes are too small to show it.",
                blocks=True,
            )
    elif spec.constant and stage.is_covered and fit.predicted >= limit - MINIMAX_ROUNDING:
        value = spec.constant * sample(int(fit.sizes[0])) ** exponent
        if value > method.coarsest:
            yield Caveat(
                f"At the smallest size `{method.parameter}` is {value:.2g}, so the fit averages "
                "over much of the domain. Lower the constant, or leave it out.",
                excuses=True,
            )
