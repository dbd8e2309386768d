"""The tuned estimators for many label columns on one design, with each column tuned on its own.

A column gets the fit that `KernelSmootherCV` or `KernelRidgeCV(center=True)` would give it alone,
but all columns share the work that depends on the inputs only.
"""

import numpy as np

from htlcheck.arrays import Array
from htlcheck.estimators.dense import RidgePath
from htlcheck.estimators.ridge import RELATIVE_LAMS, default_gammas
from htlcheck.estimators.ridge_kernels import KERNELS, kernel_matrix
from htlcheck.estimators.smoother import KernelSmoother, default_bandwidths, loo_predictions
from htlcheck.estimators.smoothing_kernels import KERNELS as SMOOTHING_KERNELS
from htlcheck.estimators.validation import Sample


class ColumnwiseSmoother:
    """Only the rows `scored` judge the grid."""

    def __init__(self, X: Array, Y: Array, scored: slice = slice(None)) -> None:
        self.X, self.Y = X, Y
        grid, sample = default_bandwidths(X), Sample(X, Y, None, Y.shape[1:])
        left_out = np.array([*loo_predictions(sample, grid, SMOOTHING_KERNELS["epanechnikov"])])
        best = np.mean((left_out - Y)[:, scored] ** 2, axis=1).argmin(axis=0)
        self.bandwidths = grid[best]
        self.loo_predictions = left_out[best, :, np.arange(len(best))].T

    def predict(self, X: Array, column: int) -> Array:
        return KernelSmoother(self.bandwidths[column]).fit(self.X, self.Y[:, column]).predict(X)


class ColumnwiseRidge:
    """Only the rows `scored` judge the grid."""

    def __init__(self, X: Array, Y: Array, scored: slice = slice(None)) -> None:
        n, k = Y.shape
        self.X, self.means = X, Y.mean(axis=0)
        sample = Sample(X, Y - self.means, None, (k,))
        intercepts, least = sample.mean_of_others(), np.full(k, np.inf)
        self.gammas = np.empty(k)
        self.coefficients, self.loo_predictions = np.empty((2, n, k))
        for gamma in default_gammas(X, KERNELS["rbf"].metric):
            path = RidgePath(kernel_matrix("rbf", gamma, X, X), sample)
            residuals = path.loo_residuals((n - 1) * RELATIVE_LAMS, intercepts)
            errors = np.mean(residuals[:, scored] ** 2, axis=1)
            best, better = errors.argmin(axis=0), errors.min(axis=0) < least
            least = np.minimum(least, errors.min(axis=0))
            self.gammas[better] = gamma
            self.coefficients[:, better] = path.coefficients(n * RELATIVE_LAMS[best])[:, better]
            self.loo_predictions[:, better] = (Y - residuals[best, :, np.arange(k)].T)[:, better]

    def predict(self, X: Array, column: int) -> Array:
        K = kernel_matrix("rbf", self.gammas[column], X, self.X)
        return K @ self.coefficients[:, column] + self.means[column]
