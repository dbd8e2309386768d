"""Estimators and a transformation that the exam needs, and the papers do not have."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from htlcheck.arrays import Array
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.transformations.base import Transformation

BACKFITTING_ROUNDS = 2

#: a + √b, with labels that are exactly unbiased under noise of sd ½.
UNBIASED_ROOT = Transformation(
    lambda a, b: a + np.sqrt(b),
    lambda a, c: (c - a) ** 2,
    b_range=(0.25, 25),
    unbiased=lambda a, y: (y - a) ** 2 - 0.25,
    name="a + √b, with unbiased labels",
)


class LocalLinear(RegressorMixin, BaseEstimator):
    """The weighted least-squares line through each window of one input column."""

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: Array, y: Array) -> Self:
        x = X[:, 0]
        self.moments_ = KernelSmoother(self.bandwidth).fit(X, np.column_stack([x, x * x, y, x * y]))
        return self

    def predict(self, X: Array) -> Array:
        x, xx, y, xy = self.moments_.predict(X).T
        return y + (xy - x * y) / (xx - x * x) * (X[:, 0] - x)


class AdditiveSmoother(RegressorMixin, BaseEstimator):
    """A sum of one kernel smoother for each input column, by backfitting."""

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: Array, y: Array) -> Self:
        parts = np.zeros(X.shape)
        self.smoothers_ = [KernelSmoother(self.bandwidth) for _ in X.T]
        for _ in range(BACKFITTING_ROUNDS):
            for j, smoother in enumerate(self.smoothers_):
                rest = y - parts.sum(axis=1) + parts[:, j]
                parts[:, j] = smoother.fit(X[:, [j]], rest).predict(X[:, [j]])
        return self

    def predict(self, X: Array) -> Array:
        return np.sum([each.predict(X[:, [j]]) for j, each in enumerate(self.smoothers_)], axis=0)
