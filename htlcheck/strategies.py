"""Hypothesis strategies for the ledger, and for users' own tests and claims.

Cases are plain data, so that they can be stored as JSON. Numbers are built from small integers, so
that a shrunk case can be checked by hand.
"""

from typing import Any

from hypothesis import strategies as st

from htlcheck.errors import require_choice
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import BUILT_IN

__all__ = [
    "bowls",
    "designs",
    "fractions",
    "label_changes",
    "magnitudes",
    "powers",
    "samples",
    "transformation_inputs",
    "transformations",
]

Case = dict[str, Any]
#: Numbers of steps. Only runs of many hundreds tell a gap of 1/√T from one of log T / T.
HORIZONS = (1, 2, 3, 5, 10, 30, 100, 300, 1000, 1500, 2000)


def fractions(low: float, high: float, denominator: int = 8) -> st.SearchStrategy[float]:
    """Multiples of 1/denominator from low to high.

    Parameters
    ----------
    low, high : float
        The ends, both included.
    denominator : int, default=8
        The number of values in each unit.

    Returns
    -------
    SearchStrategy
        It draws floats.
    """
    numerators = st.integers(round(low * denominator), round(high * denominator))
    return numerators.map(lambda k: k / denominator)


def powers(low: int, high: int, base: float = 2.0) -> st.SearchStrategy[float]:
    """Whole powers of a base, such as bandwidths or penalties.

    Parameters
    ----------
    low, high : int
        The least and the greatest exponent.
    base : float, default=2.0
        The base.

    Returns
    -------
    SearchStrategy
        It draws floats.
    """
    return st.integers(low, high).map(lambda k: base**k)


# Built once, since to build and validate a strategy at each draw costs more than the draw.
COORDINATE, LABEL = fractions(0, 2, 16), fractions(-2, 2)
KINK_SLOPE, NONZERO = fractions(0.5, 4, 2), fractions(-1, 1).filter(bool)
KINK_DIRECTION = st.sampled_from([1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 0.0])


def magnitudes(decades: int = 6) -> st.SearchStrategy[float]:
    """Numbers of either sign, over many decades and not exact in binary.

    Parameters
    ----------
    decades : int, default=6
        The scale runs from 10^−decades to 10^decades.

    Returns
    -------
    SearchStrategy
        It draws floats.
    """
    return st.builds(
        lambda m, scale: m * scale, fractions(-9, 9, 7), powers(-decades, decades, 10.0)
    )


def vectors(elements: st.SearchStrategy[Any], size: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(elements, min_size=size, max_size=size)


def designs(n: int, dimension: int) -> st.SearchStrategy[list[list[float]]]:
    """Points of [0, 2]^d, on a lattice coarse enough for ties and for points on window edges.

    Parameters
    ----------
    n : int
        The number of points.
    dimension : int
        The dimension d.

    Returns
    -------
    SearchStrategy
        It draws lists of shape (n, d).
    """
    return vectors(vectors(COORDINATE, dimension), n)


@st.composite
def samples(draw: st.DrawFn, min_size: int = 1, max_size: int = 6, max_dimension: int = 2) -> Case:
    """A small regression sample.

    Parameters
    ----------
    min_size, max_size : int, default=1 and 6
        The range of the number of rows, n.
    max_dimension : int, default=2
        The largest number of columns, d.

    Returns
    -------
    SearchStrategy
        It draws dictionaries of lists: `X` of shape (n, d), `y` (n,) and `queries` (2, d).
    """
    # The larger of two, because Hypothesis favours the least size, which says the least.
    n = max(draw(vectors(st.integers(min_size, max_size), 2)))
    dimension = draw(st.integers(1, max_dimension))
    return {
        "X": draw(designs(n, dimension)),
        "y": draw(vectors(LABEL, n)),
        "queries": draw(designs(2, dimension)),
    }


@st.composite
def label_changes(
    draw: st.DrawFn, min_size: int = 1, max_size: int = 6, max_dimension: int = 2
) -> Case:
    """A sample and a change of its labels, as in Du's Eq. 1.

    Parameters
    ----------
    min_size, max_size, max_dimension : int, default=1, 6 and 2
        As in `samples`.

    Returns
    -------
    SearchStrategy
        It draws what `samples` does, and `change` of shape (n,).
    """
    sample = draw(samples(min_size, max_size, max_dimension))
    return {**sample, "change": draw(vectors(LABEL, len(sample["y"])))}


@st.composite
def bowls(draw: st.DrawFn, min_steps: int = 1) -> Case:
    """A strongly convex function, mostly with kinks, and a run on it, as in Ao's Theorem 1.

    The function is λ(1 + κ)/2·‖β‖² + Σ_j max(p_j u_j·β, −q_j u_j·β). It is least, 0, at β = 0.

    Parameters
    ----------
    min_steps : int, default=1
        The least number of steps, up to 2000.

    Returns
    -------
    SearchStrategy
        It draws dictionaries: `lam` is λ, `extra_curvature` is κ, `kinks` has the rows
        (p_j, q_j, *u_j), `start` is β_1 and `steps` is T.
    """
    dimension = draw(st.integers(1, 3))
    kink = st.tuples(vectors(KINK_SLOPE, 2), vectors(KINK_DIRECTION, dimension))
    kinks = vectors(kink, draw(st.sampled_from([1, 2, 3, 0])))
    lam = draw(powers(-3, 3))
    # Mostly near the minimiser: a far start sets G so high that wrong steps meet the bound too.
    reach = draw(st.sampled_from([1.0, 0.5, 0.25, 2.0, 32.0])) / lam
    return {
        "lam": lam,
        "extra_curvature": draw(st.just(0.0) | fractions(0, 3, 2)),
        "kinks": [slopes + u for slopes, u in draw(kinks)],
        "start": [reach * each for each in draw(vectors(NONZERO, dimension))],
        "steps": draw(st.sampled_from([T for T in HORIZONS if min_steps <= T])),
    }


def with_parameters(
    base: st.SearchStrategy[Case], **more: st.SearchStrategy[Any]
) -> st.SearchStrategy[Case]:
    return st.builds(lambda case, extra: {**case, **extra}, base, st.fixed_dictionaries(more))


def transformation_inputs(G: Transformation) -> st.SearchStrategy[tuple[Any, float]]:
    """Arguments within the declared ranges of a transformation.

    Parameters
    ----------
    G : Transformation
        The transformation.

    Returns
    -------
    SearchStrategy
        It draws pairs (a, b). With several sources, a is a tuple.
    """
    sources = [st.floats(*bounds) for bounds in G.a_ranges]
    return st.tuples(st.tuples(*sources) if G.a_shape else sources[0], st.floats(*G.b_range))


def transformations(name: str | None = None) -> st.SearchStrategy[Transformation]:
    """The built-in transformations, with varied α.

    Parameters
    ----------
    name : str, optional
        Draw only the family that study files call so, such as "offset".

    Returns
    -------
    SearchStrategy
        It draws `Transformation` objects.
    """
    if name is None:
        return st.one_of([transformations(each) for each in BUILT_IN])
    family = BUILT_IN[require_choice("transformation", name, BUILT_IN)]
    return fractions(-3, 3).map(lambda alpha: family(*alpha_if_taken(family, alpha)))


def alpha_if_taken(family: type[Transformation], alpha: float) -> list[Any]:
    return [alpha] if hasattr(family, "set_params") else []
