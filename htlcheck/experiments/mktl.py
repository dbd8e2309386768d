"""MKTL, after Jie, Tommasi and Caputo, "Multiclass Transfer Learning from Unconstrained Priors"
(2011), with linear kernels. That paper was not at hand.

Class c scores s_c(x) = W_c·x + Σ_j V_jc F_j(x), where F_j is the source's score for its class j.
(W, V) minimises

    ½ (‖W‖^p + Σ_jc |V_jc|^p)^(2/p) + C Σ_i max_c (1 − [c = y_i] + s_c(x_i) − s_{y_i}(x_i)).

This is ℓ_p-norm multiple kernel learning, with one kernel for the features and one for each pair
of a source's class and a target's class.
"""

from dataclasses import dataclass

import numpy as np

from htlcheck.arrays import Array

#: The duality gap at which to stop, as a share of the objective.
GAP = 1e-3
MOST_STEPS = 100_000


@dataclass(frozen=True)
class MKTL:
    W: Array
    V: Array

    def scores(self, X: Array, F: Array) -> Array:
        return X @ self.W + F @ self.V


def sparse_norm(kernels: int) -> float:
    """The p that is as good as 1 for this many kernels, yet keeps the objective strongly convex."""
    return 2 * np.log(kernels) / (2 * np.log(kernels) - 1)


def fit_mktl(X: Array, Y: Array, F: Array, C: float, p: float) -> MKTL:
    """Y is one-hot, and 1 < p ≤ 2.

    Accelerated projected gradient ascent on the dual, whose variable α has each row in the simplex.
    """
    K, q = X @ X.T, p / (p - 1)

    def primal(alpha: Array) -> tuple[Array, Array, Array, float]:
        """W's coefficients, V, each class's margin violation, and the objective's first term."""
        dual = C * (Y - alpha)
        of_features, of_scores = K @ dual, F.T @ dual
        blocks = np.append(np.abs(of_scores), np.sqrt(abs(np.vdot(dual, of_features))))
        norm = np.sum(blocks**q) ** (1 / q)
        shares = (blocks / (norm or 1.0)) ** (q - 2)
        V = shares[:-1].reshape(of_scores.shape) * of_scores
        return shares[-1] * dual, V, 1 - Y + shares[-1] * of_features + F @ V, norm**2 / 2

    alpha, ahead, step, run = Y, Y, 1 / C, 0
    for _ in range(MOST_STEPS):
        slope = primal(ahead)[2]
        moved = _onto_simplex(ahead + step * slope)
        coefficients, V, violations, penalty = primal(moved)
        change = moved - ahead
        if step * np.vdot(change, slope - violations) > np.vdot(change, change):
            step /= 2
            continue
        objective = penalty + C * (violations.max(axis=1).sum() - np.vdot(violations, Y))
        if objective - (C * np.vdot(moved, 1 - Y) - penalty) <= GAP * objective:
            return MKTL(X.T @ coefficients, V)
        # The momentum starts again whenever it points downhill.
        run = 0 if np.vdot(change, moved - alpha) < 0 else run + 1
        alpha, ahead = moved, moved + run / (run + 3) * (moved - alpha)
        step *= 1.02
    raise ArithmeticError(f"MKTL did not converge in {MOST_STEPS:,} steps")


def _onto_simplex(rows: Array) -> Array:
    sums = np.sort(rows, axis=1)[:, ::-1].cumsum(axis=1)
    level = ((sums - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(rows - level, 0)
