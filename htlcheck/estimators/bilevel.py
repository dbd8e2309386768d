"""EMTLe's two levels: the LS-SVM, and the leave-one-out hinge loss of its transfer weights."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from htlcheck.arrays import Array
from htlcheck.errors import InputError


class BilevelProblem:
    """K is the kernel matrix and Y one-hot. Column j of F holds scores for class owner[j]."""

    def __init__(self, K: Array, Y: Array, F: Array, owner: Array, C: float) -> None:
        n = len(K)
        try:
            inverse = cho_solve(cho_factor(K + np.eye(n) / C), np.eye(n))
        except LinAlgError:
            raise InputError(f"K + I/C is singular at C = {C:g}; use a smaller C") from None
        row_sums = inverse.sum(axis=0)
        self._to_intercept = row_sums / row_sums.sum()
        # The top-left block of the inverse of [[K + I/C, 1], [1ᵀ, 0]].
        self.P = inverse - np.outer(row_sums, self._to_intercept)
        self.Y, self.F, self.owner = Y, F, owner
        self.to_classes = np.eye(Y.shape[1])[owner]
        diagonal = self.P.diagonal()[:, None]
        self.base = Y - self.P @ Y / diagonal
        self.slopes = self.P @ F / diagonal
        self._rows, self._truth = np.arange(n), Y.argmax(axis=1)
        self._slopes_of_truth = (self.slopes * Y[:, owner]).sum(axis=0)

    def leave_one_out(self, beta: Array) -> Array:
        """Ŷ: each example's scores from the model fitted without it."""
        return self.base + (self.slopes * beta) @ self.to_classes

    def hinge(self, beta: Array) -> tuple[float, Array]:
        """Σ_i max_c (1 − [c = y_i] + Ŷ_ic − Ŷ_i,y_i), and a subgradient of it."""
        scores = self.leave_one_out(beta)
        augmented = scores + (1 - self.Y)
        rivals = augmented.argmax(axis=1)
        loss = (augmented[self._rows, rivals] - scores[self._rows, self._truth]).sum()
        slopes_of_rivals = (self.slopes * (rivals[:, None] == self.owner)).sum(axis=0)
        return float(loss), slopes_of_rivals - self._slopes_of_truth

    def objective(self, beta: Array, lam: float, anchor: float = 0.0) -> tuple[float, Array]:
        """L(β) = (λ/2)‖β − anchor‖² + hinge, and a subgradient of it."""
        loss, slope = self.hinge(beta)
        away = beta - anchor
        return float(lam / 2 * (away @ away) + loss), lam * away + slope

    def lower_level(self, beta: Array) -> tuple[Array, Array]:
        """The LS-SVM's dual coefficients and intercepts, one column or entry for each class."""
        residual = self.Y - (self.F * beta) @ self.to_classes
        return self.P @ residual, self._to_intercept @ residual
