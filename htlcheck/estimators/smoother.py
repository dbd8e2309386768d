"""Kernel smoothing (Du, section 2.2), with a given or a cross-validated bandwidth."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, RegressorMixin

from htlcheck.arrays import Array, in_blocks
from htlcheck.errors import require_choice, require_positive
from htlcheck.estimators.grid_index import GridIndex
from htlcheck.estimators.line_index import LineIndex
from htlcheck.estimators.smoothing_kernels import KERNELS
from htlcheck.estimators.validation import (
    Sample,
    positive_grid,
    query_data,
    training_data,
    training_sample,
)

GRID_SIZE = 24


class _Smoother(RegressorMixin, BaseEstimator):
    kernel: str
    _index: LineIndex | GridIndex
    mean_: float | Array

    def predict(self, X: ArrayLike) -> Array:
        """Predictions of shape (n_queries,); the training mean where a window is empty."""

        def block(queries: Array) -> Array:
            means = self._index.window_means(queries)
            return np.where(np.isnan(means), self.mean_, means)

        predictions = in_blocks(block, query_data(self, X), 16 + np.size(self.mean_))
        return predictions.reshape(len(predictions), *np.shape(self.mean_))

    def count_empty_windows(self, X: ArrayLike) -> int:
        """How many of the queries have no training point with positive weight."""
        queries = query_data(self, X)
        return int(in_blocks(self._index.is_empty, queries, 16).sum())

    def _indexed(self, sample: Sample, bandwidth: float) -> LineIndex | GridIndex:
        kernel = KERNELS[require_choice("kernel", self.kernel, KERNELS)]
        index = LineIndex if sample.X.shape[1] == 1 else GridIndex
        return index(sample.X, sample.Y, sample.weights, bandwidth, kernel)


class KernelSmoother(_Smoother):
    """The mean of the labels, weighted by K(‖x − X_i‖ / bandwidth).

    Parameters
    ----------
    bandwidth : the radius of the closed window.
    kernel : "epanechnikov", "box", "triangular" or "tricube".

    Examples
    --------
    >>> KernelSmoother(bandwidth=0.5).fit([[0], [1], [2]], [0, 1, 2]).predict([[2], [100]])
    array([2., 1.])
    """

    def __init__(self, bandwidth: float = 1.0, kernel: str = "epanechnikov") -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X of shape (n, d) and y of shape (n,)."""
        bandwidth = require_positive("bandwidth", self.bandwidth)
        sample = training_sample(self, X, y, None)
        self._index = self._indexed(sample, bandwidth)
        self.mean_ = sample.as_given(sample.mean())
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class KernelSmootherCV(_Smoother):
    """Kernel smoothing with the bandwidth that has the least exact leave-one-out error.

    Parameters
    ----------
    bandwidths : the grid. By default it runs from the spacing of the inputs to their diameter.
    kernel : as in `KernelSmoother`.
    center : accepted as in `KernelRidgeCV`. The weights sum to one, so it changes nothing.

    Attributes
    ----------
    bandwidth_ : the choice.
    bandwidths_, loo_errors_ : the grid, and the mean squared error at each of its values.
    loo_predictions_ : each training label's prediction from the others, at the choice.
    """

    def __init__(
        self,
        bandwidths: ArrayLike | None = None,
        kernel: str = "epanechnikov",
        center: bool = False,
    ) -> None:
        self.bandwidths = bandwidths
        self.kernel = kernel
        self.center = center

    def fit(self, X: ArrayLike, y: ArrayLike, scored: Any = slice(None)) -> Self:
        """Fit to X of shape (n, d) and y of shape (n,). Only the rows `scored` judge the grid."""
        X, y = training_data(self, X, y, rows=2)
        grid = _default_bandwidths(X) if self.bandwidths is None else self.bandwidths
        self.bandwidths_ = positive_grid("bandwidths", grid)
        self.mean_ = float(y.mean())
        mean_of_others = (y.sum() - y) / (len(y) - 1)
        errors: list[float] = []
        for bandwidth in self.bandwidths_.tolist():
            index = self._indexed(Sample(X, y[:, None].copy(), None, ()), bandwidth)
            means = index.leave_one_out()[:, 0]
            predictions = np.where(np.isnan(means), mean_of_others, means)
            error = float(np.mean((predictions - y)[scored] ** 2))
            if not errors or error < min(errors):
                self.bandwidth_, self._index, self.loo_predictions_ = bandwidth, index, predictions
            errors.append(error)
        self.loo_errors_ = np.array(errors)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test problem has nine noise dimensions, which a round window cannot drop.
        tags.regressor_tags.poor_score = True
        return tags


def _default_bandwidths(X: Array) -> Array:
    n, d = X.shape
    sample = X[np.argsort(X[:, 0], kind="stable")[:: max(1, n // 500)]]
    distances = pdist(sample)
    distances = distances[distances > 0]
    if distances.size == 0:
        return np.array([float(np.ptp(X)) or 1.0])
    spacing = np.quantile(distances, 1 / len(sample)) * (len(sample) / n) ** (1 / d)
    return np.geomspace(spacing, 1.5 * distances.max(), GRID_SIZE)
