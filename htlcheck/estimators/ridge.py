"""Kernel ridge regression (Du, section 2.3), with a given or a cross-validated λ."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, RegressorMixin

from htlcheck.arrays import Array, in_blocks
from htlcheck.errors import InputError, require_positive
from htlcheck.estimators.dense import SINGULAR, KernelExpansion, require_dense_memory, solve_dense
from htlcheck.estimators.ridge_kernels import (
    KERNELS,
    RidgeKernel,
    Solution,
    kernel_matrix,
    require_kernel,
)
from htlcheck.estimators.validation import (
    Sample,
    positive_grid,
    query_data,
    training_data,
    training_sample,
)

# Default grids: λ as a multiple of the mean of K(x, x), γ of one over the median distance.
RELATIVE_LAMS = np.geomspace(1e-8, 10, 28)
RELATIVE_GAMMAS = 4.0 ** np.arange(-2, 4)


class _Ridge(RegressorMixin, BaseEstimator):
    kernel: RidgeKernel
    center: bool
    _solution: Solution
    intercept_: float | Array

    def predict(self, X: ArrayLike) -> Array:
        """Predictions of shape (n_queries,)."""
        queries = query_data(self, X)
        predictions = in_blocks(self._solution, queries, self._solution.entries_per_query)
        predictions += self.intercept_
        return predictions.reshape(len(queries), *np.shape(self.intercept_))

    def _centred(self, sample: Sample) -> Sample:
        """Set the intercept, and take it from the labels."""
        mean = sample.mean() if self.center else np.zeros(sample.Y.shape[1])
        self.intercept_ = sample.as_given(mean)
        return replace(sample, Y=sample.Y - mean) if self.center else sample

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.regressor_tags.poor_score = self.kernel == "brownian"
        return tags


class KernelRidge(_Ridge):
    """K(x, X)(K(X, X) + nλI)⁻¹y. scikit-learn's `alpha` is nλ.

    With one input column, the "brownian" and "laplacian" kernels are solved in O(n) after a sort.

    Parameters
    ----------
    lam : λ ≥ 0. Zero is refused when the kernel matrix is singular.
    kernel : "rbf", exp(−γ‖x − z‖₂²); "laplacian", exp(−γ‖x − z‖₁); "brownian", Π min(x_j, z_j);
        "linear"; or a function, of two matrices of rows or of two rows.
    gamma : γ, by default one over the number of columns.
    center : subtract the mean label before the fit and add it back after.

    Examples
    --------
    >>> KernelRidge(lam=0.1, gamma=1).fit([[0], [1], [2]], [0, 1, 2]).predict([[2]])
    array([1.57216372])
    """

    def __init__(
        self,
        lam: float = 1e-3,
        kernel: RidgeKernel = "rbf",
        gamma: float | None = None,
        center: bool = False,
    ) -> None:
        self.lam = lam
        self.kernel = kernel
        self.gamma = gamma
        self.center = center

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X of shape (n, d) and y of shape (n,)."""
        lam = require_positive("lam", self.lam, or_zero=True)
        sample = training_sample(self, X, y, None)
        (n, d), line_solver = sample.X.shape, require_kernel(self.kernel, sample.X).line_solver
        gamma = 1 / d if self.gamma is None else require_positive("gamma", self.gamma)
        sample = self._centred(sample).without_zero_weights()
        if d == 1 and line_solver:
            self._solution = line_solver(sample, n * lam, gamma)
        else:
            self._solution = solve_dense(sample, n * lam, self.kernel, gamma)
        return self


class KernelRidgeCV(_Ridge):
    """Kernel ridge with the λ and γ that have the least exact leave-one-out error.

    The error is that of n refits of `KernelRidge`, each with its own penalty (n − 1)λ and its own
    mean label. It costs one eigendecomposition for each γ.

    Parameters
    ----------
    lams : the grid of λ > 0, by default scaled to the kernel's diagonal.
    kernel, center : as in `KernelRidge`.
    gamma : one γ or a grid, by default a grid scaled to the median distance between inputs.

    Attributes
    ----------
    lam_, gamma_ : the choice.
    lams_, gammas_, loo_errors_ : the grids, and the mean squared errors, one row for each γ.
    loo_predictions_ : each training label's prediction from the others, at the choice.
    """

    def __init__(
        self,
        lams: ArrayLike | None = None,
        kernel: RidgeKernel = "rbf",
        gamma: ArrayLike | None = None,
        center: bool = False,
    ) -> None:
        self.lams = lams
        self.kernel = kernel
        self.gamma = gamma
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike, scored: Any = slice(None)) -> Self:
        """Fit to X of shape (n, d) and y of shape (n,). Only the rows `scored` judge the grid."""
        X, y = training_data(self, X, y, rows=2)
        require_kernel(self.kernel, X)
        require_dense_memory(len(y), 4)
        self.gammas_ = self._gamma_grid(X)
        self.intercept_ = float(y.mean()) if self.center else 0.0
        labels = y - self.intercept_
        rows: list[Array] = []
        least = np.inf
        for gamma in self.gammas_.tolist():
            K = kernel_matrix(self.kernel, gamma, X, X)
            scaled = RELATIVE_LAMS * (K.diagonal().mean() or 1.0)
            self.lams_ = positive_grid("lams", scaled if self.lams is None else self.lams)
            values, vectors = eigh(K.T, overwrite_a=True, check_finite=False, driver="evd")
            residuals = _loo_residuals(values, vectors, labels, self.lams_, self.center)
            rows.append(np.mean(residuals[scored] ** 2, axis=0))
            best = int(np.argmin(rows[-1]))
            if rows[-1][best] < least:
                least, self.lam_, self.gamma_ = rows[-1][best], float(self.lams_[best]), gamma
                self.loo_predictions_ = y - residuals[:, best]
                dual = vectors @ (vectors.T @ labels / (values + len(y) * self.lam_))
                self._solution = KernelExpansion(X.copy(), dual[:, None], self.kernel, gamma)
        if not np.isfinite(least):
            raise InputError(
                "K + n·lam·I is singular or not positive definite at each of lams. Use larger "
                "ones; a custom kernel must be positive semidefinite."
            )
        self.loo_errors_ = np.array(rows)
        return self

    def _gamma_grid(self, X: Array) -> Array:
        if self.gamma is not None:
            return positive_grid("gamma", self.gamma)
        if callable(self.kernel) or not KERNELS[self.kernel].metric:
            return np.ones(1)
        distances = pdist(X[:: max(1, len(X) // 500)], KERNELS[self.kernel].metric)
        distances = distances[distances > 0]
        # Few dimensions leave room for detail far finer than the typical distance.
        finer = [256.0, 1024.0] if X.shape[1] <= 2 else []
        return np.append(RELATIVE_GAMMAS, finer) / (np.median(distances) if distances.size else 1)


def _loo_residuals(values: Array, vectors: Array, y: Array, lams: Array, centred: bool) -> Array:
    """y_i minus its prediction from the others, one column for each λ; inf where singular."""
    n = len(y)
    spectrum = values[:, None] + (n - 1) * lams
    singular = spectrum[0] <= SINGULAR * spectrum[-1]
    inverse = 1 / np.where(singular, 1.0, spectrum)
    pulled = vectors @ (inverse * (vectors.T @ y)[:, None])
    if centred:
        # y has mean zero, so the mean of the others is −y_i / (n − 1).
        pulled += y[:, None] / (n - 1) * (vectors @ (inverse * vectors.sum(axis=0)[:, None]))
    return np.where(singular, np.inf, pulled / (vectors**2 @ inverse))
