"""The steps that an implementation of the subgradient method really takes."""

from fractions import Fraction

import numpy as np

from htlcheck.arrays import Array
from htlcheck.claims.implementation import Factory

#: λ, and the scale of the subgradients. Clipping, normalising or a forgotten λ shows in some.
PROBES = ((1.0, 1.0), (0.3, 1e-6), (7.0, 1e6))
RELATIVE_ERROR = 1e-12


def linear_points(method: Factory, T: int) -> np.ndarray | None:
    """The iterates as in `exact.points_of`, or None if they are no fixed combination.

    Feeding the method one new basis vector at each step reads off the combination. It must then
    predict runs on other subgradients.
    """
    basis = np.eye(T + 2)
    rows = _iterates(method, basis[0], basis[1:], 1.0)
    if rows is None or not np.allclose(rows[:, 0], 1, rtol=0, atol=RELATIVE_ERROR):
        return None
    rows[:, 0] = 1
    if not _follows(method, T, lambda start, moves: start + rows[:, 1:] @ moves):
        return None
    return np.vectorize(Fraction)(np.vstack([np.zeros(T + 2), rows]))


def takes_aos_steps(method: Factory, T: int) -> bool:
    """Whether β_{t+1} = β_t − Δ_t/(λt), up to rounding, in runs of T steps."""

    def predicted(start: Array, moves: Array) -> Array:
        steps = -moves[:-1] / np.arange(1, T + 1)[:, None]
        return np.cumsum(np.vstack([start, steps]), axis=0)

    return _follows(method, T, predicted)


def _follows(method: Factory, T: int, predicted: Factory) -> bool:
    """`predicted(start, moves)` gives the iterates from β_1 and the rows Δ_t/λ."""
    rng = np.random.default_rng(T)
    for lam, scale in PROBES:
        start, slopes = scale * rng.normal(size=3), scale * rng.normal(size=(T + 1, 3))
        found, wanted = _iterates(method, start, slopes, lam), predicted(start, slopes / lam)
        if found is None or np.abs(found - wanted).max() > RELATIVE_ERROR * np.abs(wanted).max():
            return False
    return True


def _iterates(method: Factory, start: Array, slopes: Array, lam: float) -> Array | None:
    """A run that is fed these subgradients. None unless it asks at its iterates, once at each."""
    asked: list[Array] = []

    def objective(beta: Array) -> tuple[float, Array]:
        asked.append(np.array(beta))
        slope = slopes[(len(asked) - 1) % len(slopes)]
        # The values vary, so that a method which uses them is found out.
        return float(abs(slope.sum())), slope.copy()

    trace = method(objective, start.copy(), lam, len(slopes) - 1)
    iterates = np.array(trace.iterates, dtype=float)
    faithful = np.array_equal(asked, iterates) and np.array_equal(trace.last, iterates[-1])
    usable = len(asked) == len(slopes) and np.isfinite(iterates).all()
    return iterates if faithful and usable else None
