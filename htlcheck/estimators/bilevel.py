"""EMTLe's two levels: the LS-SVM, and the leave-one-out hinge loss of its transfer weights."""

import numpy as np
from scipy.linalg import cho_solve, lapack

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.estimators.dense import SINGULAR


def ls_svm_inverse(K: Array, costs: Array) -> tuple[Array, Array]:
    """The maps from labels to an LS-SVM's dual coefficients, and to its intercept.

    They are the blocks of the inverse of [[K + diag(1/costs), 1], [1ᵀ, 0]].
    """
    n = len(K)
    # A constant added to K changes neither block, and fills the null space that centring leaves.
    system = K + K.trace() / n**2 + np.diag(1 / costs)
    factor, failed = lapack.dpotrf(system)
    if failed or not lapack.dpocon(factor, np.linalg.norm(system, 1))[0] > SINGULAR:
        raise InputError(
            f"K + I/C is singular to working precision at C = {costs.max():g}. Standardise the "
            "columns of X that have a very large spread, or use a smaller C."
        )
    inverse = cho_solve((factor, False), np.eye(n))
    row_sums = inverse.sum(axis=0)
    to_intercept = row_sums / row_sums.sum()
    return inverse - np.outer(row_sums, to_intercept), to_intercept


class BilevelProblem:
    """K is the kernel matrix and Y one-hot. Column j of F holds scores for class owner[j]."""

    def __init__(self, K: Array, Y: Array, F: Array, owner: Array, C: float) -> None:
        self.P, self._to_intercept = ls_svm_inverse(K, np.full(len(K), C))
        self.C = C
        self.Y, self.F, self.owner = Y, F, owner
        self.to_classes = np.eye(Y.shape[1])[owner]
        diagonal = self.P.diagonal()[:, None]
        self.base = Y - self.P @ Y / diagonal
        self.slopes = self.P @ F / diagonal
        self._rows, self._truth = np.arange(len(K)), Y.argmax(axis=1)
        self._slopes_of_truth = (self.slopes * Y[:, owner]).sum(axis=0)

    def leave_one_out(self, beta: Array) -> Array:
        """Ŷ: each example's scores from the model fitted without it."""
        return self.base + (self.slopes * beta) @ self.to_classes

    def fitted_without_transfer(self) -> Array:
        """The training examples' scores at β = 0, from the model fitted to all of them."""
        return self.Y - self.P @ self.Y / self.C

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
