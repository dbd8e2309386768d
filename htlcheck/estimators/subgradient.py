"""The subgradient method of Ao's Theorem 1, for any strongly convex objective."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from htlcheck.arrays import Array, require_memory
from htlcheck.errors import InputError, require_count, require_positive

Objective = Callable[[Array], tuple[float, ArrayLike]]


@dataclass(frozen=True)
class SubgradientTrace:
    """β_t, L(β_t) and Δ_t for t = 1 … T + 1, one row each."""

    iterates: Array
    values: Array
    subgradients: Array

    @property
    def last(self) -> Array:
        """β_{T+1}."""
        return self.iterates[-1]

    @property
    def best(self) -> Array:
        """The iterate with the least objective."""
        return self.iterates[np.argmin(self.values)]

    @property
    def average(self) -> Array:
        """The mean of β_1 … β_T, which is what Ao's Eq. 15 bounds."""
        return self.iterates[:-1].mean(axis=0)

    @property
    def gradient_bound(self) -> float:
        """G: the largest ‖Δ_t‖."""
        return float(np.linalg.norm(self.subgradients, axis=1).max())


def subgradient_method(
    objective: Objective, start: ArrayLike, lam: float, steps: int
) -> SubgradientTrace:
    """Take `steps` steps β ← β − Δ/(λt) on a λ-strongly convex objective.

    Parameters
    ----------
    objective : callable
        `objective(beta)` returns the value and one subgradient, of shape (d,).
    start : array-like of shape (d,)
        β_1.
    lam : float
        The strong convexity λ.
    steps : int
        The number of steps, T.

    Returns
    -------
    SubgradientTrace
        `iterates` and `subgradients` have the shape (T + 1, d), and `values` (T + 1,). It also has
        the `last`, `best` and `average` iterate, and G as `gradient_bound`.

    Examples
    --------
    >>> subgradient_method(lambda b: (float((b - 3) @ (b - 3)), 2 * (b - 3)), [0.0], 2.0, 5).last
    array([3.])
    """
    lam, steps = require_positive("lam", lam), require_count("steps", steps)
    beta = np.array(start, dtype=float).ravel()
    require_memory(8.0 * steps * (2 * beta.size + 1), "the trace", "Take fewer steps.")
    iterates, subgradients = np.empty((2, steps + 1, beta.size))
    values = np.empty(steps + 1)
    for t in range(1, steps + 2):
        iterates[t - 1] = beta
        values[t - 1], subgradients[t - 1] = objective(beta)
        beta = iterates[t - 1] - subgradients[t - 1] / (lam * t)
    finite = np.isfinite(values) & np.isfinite(subgradients).all(axis=1)
    if not finite.all():
        raise InputError(
            f"the objective or its subgradient is not finite at step {np.argmin(finite) + 1}; "
            "steps of 1/(lam·t) overshoot when lam is far below the objective's curvature"
        )
    return SubgradientTrace(iterates, values, subgradients)
