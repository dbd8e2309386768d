"""Strongly convex objectives with a known least value: generated ones, and EMTLe's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

from htlcheck import reference
from htlcheck.arrays import Array
from htlcheck.claims.strategies import Case, designs, fractions, powers, vectors


@dataclass(frozen=True)
class Bowl:
    """(λ + κ)/2·‖β‖² + Σ_j max(p_j u_j·β, −q_j u_j·β), with p, q ≥ 0. It is least, 0, at β = 0.

    Row j of `kinks` is (p_j, q_j, u_j). With no rows the function is smooth.
    """

    lam: float
    curvature: float
    kinks: Array

    def __call__(self, beta: Array) -> tuple[float, Array]:
        directions = self.kinks[:, 2:]
        along = directions @ beta
        slopes = self.kinks[:, 0] * (along > 0) - self.kinks[:, 1] * (along < 0)
        quadratic = self.lam + self.curvature
        return quadratic / 2 * (
            beta @ beta
        ) + slopes @ along, quadratic * beta + slopes @ directions


@st.composite
def bowls(draw: st.DrawFn) -> Case:
    dimension = draw(st.integers(1, 3))
    kink = st.tuples(vectors(fractions(0, 4, 2), 2), vectors(fractions(-2, 2, 2), dimension))
    return {
        "lam": draw(powers(-3, 3)),
        "extra_curvature": draw(fractions(0, 3, 2)),
        "kinks": [slopes + u for slopes, u in draw(st.lists(kink, max_size=3))],
        "start": draw(vectors(fractions(-4, 4), dimension)),
        "steps": draw(st.integers(1, 14)) ** draw(st.integers(1, 2)),
    }


@st.composite
def emtle_samples(draw: st.DrawFn) -> Case:
    classes, n = draw(st.integers(2, 3)), draw(st.integers(2, 5))
    return {
        "X": draw(designs(n, 2)),
        "y": draw(vectors(st.integers(0, classes - 1), n)),
        "F": draw(vectors(vectors(fractions(0, 1), classes), n)),
        "kernel": draw(st.sampled_from(["linear", "rbf"])),
        "C": draw(powers(-2, 3, 4.0)),
    }


@dataclass(frozen=True)
class EmtleSample:
    K: Array
    Y: Array
    F: Array
    C: float

    @classmethod
    def of(cls, X: Any, y: Any, F: Any, kernel: str, C: float) -> "EmtleSample":
        K = reference.gram(reference.ridge_kernel(kernel), np.array(X), np.array(X))
        return cls(K, np.eye(len(F[0]))[y], np.array(F), C)

    @property
    def condition(self) -> float:
        """A bound on the condition number of K + I/C."""
        return float(1 + self.C * np.trace(self.K))

    def problem(self, bilevel: Any) -> Any:
        return bilevel(self.K, self.Y, self.F, np.arange(self.Y.shape[1]), self.C)

    def literal_objective(self, beta: Array, lam: float) -> float:
        return reference.emtle_objective(beta, self.K, self.Y, self.F, self.C, lam)

    def least_value(self, lam: float) -> tuple[float, float]:
        """A lower and an upper bound on L*, from the dual quadratic program over brute refits."""
        n, classes = self.Y.shape

        def margins(beta: Array) -> Array:
            scores = reference.emtle_leave_one_out(self.K, self.Y, beta * self.F, self.C)
            return (1 - self.Y + scores - (scores * self.Y).sum(axis=1, keepdims=True)).ravel()

        offsets = margins(np.zeros(classes))
        slopes = np.array([margins(unit) - offsets for unit in np.eye(classes)])

        def negative_dual(weights: Array) -> tuple[float, Array]:
            pull = slopes @ weights
            return pull @ pull / (2 * lam) - offsets @ weights, pull @ slopes / lam - offsets

        solved = minimize(
            negative_dual,
            np.full(n * classes, 1 / classes),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * (n * classes),
            constraints=LinearConstraint(np.kron(np.eye(n), np.ones(classes)), 1, 1),
            options={"ftol": 1e-13, "maxiter": 300},
        )
        # Any weights that sum to one in each row give a true lower bound, converged or not.
        rows = np.clip(solved.x, 1e-300, 1).reshape(n, classes)
        weights = (rows / rows.sum(axis=1, keepdims=True)).ravel()
        return -negative_dual(weights)[0], self.literal_objective(-slopes @ weights / lam, lam)
