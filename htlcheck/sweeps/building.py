"""From the description of a problem to its functions, designs and noise."""

from htlcheck.errors import InputError
from htlcheck.problems.functions import RoughFunction
from htlcheck.problems.noise import Noise
from htlcheck.problems.problem import Function, Place, Problem
from htlcheck.problems.sampling import Design
from htlcheck.sweeps.specs import FunctionSpec, Setup


def build_problem(setup: Setup, replaced: dict[Place, Function]) -> Problem:
    """The functions in `replaced` are taken as they are."""
    spec = setup.problem
    generated = any(each.function is None for each in spec.functions.values())
    for design in (spec.source_design, spec.target_design):
        if generated and (design.low < 0 or design.high > 1):
            raise InputError("generated functions live on [0, 1], so designs must lie within it")
    *sources, auxiliary = (
        replaced.get(place) or _function(each, place) for place, each in spec.functions.items()
    )
    return Problem(
        tuple(sources),
        auxiliary,
        setup.transformation,
        spec.dimension,
        Design(**dict(spec.source_design)),
        Design(**dict(spec.target_design)),
        Noise(**dict(spec.noise)),
        Noise(**dict(spec.source_noise or spec.noise)),
    )


def default_pattern(place: Place) -> int:
    """0 for the first source, 1 for the auxiliary function, then 2, 3, … for further sources."""
    return 1 if place is None else place + (place > 0)


def _function(spec: FunctionSpec, place: Place) -> Function:
    if spec.function is not None:
        return spec.function
    assert spec.smoothness is not None
    pattern = default_pattern(place) if spec.pattern is None else spec.pattern
    return RoughFunction(spec.smoothness, spec.amplitude, spec.shift, pattern, spec.additive)
