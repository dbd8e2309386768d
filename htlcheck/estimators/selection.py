"""Choosing a transformation by validation (Du, section 5)."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, ShuffleSplit, check_cv
from sklearn.utils import _safe_indexing

from htlcheck.arrays import Array
from htlcheck.errors import InputError, UndefinedTransformationError
from htlcheck.estimators.sources import fitted_source
from htlcheck.estimators.transfer import TransferRegressor, TwoStageRegressor
from htlcheck.transformations.base import Transformation, require_transformation
from htlcheck.transformations.builtin import NonTransfer, Offset

Fold = tuple[Any, Array, Any, Array]


class TransferSelector(TwoStageRegressor):
    """Algorithm 1 with the transformation that has the least validation error.

    Parameters
    ----------
    source, auxiliary : as in `TransferRegressor`. The source is fitted once at most.
    transformations : the candidates, by default `NonTransfer()` and `Offset()`. The first of
        equally good ones wins.
    cv : a number of shuffled folds, a share in (0, 1) to hold out, or a scikit-learn splitter.
    random_state : fixes the shuffle.
    labels, noise_variance : as in `TransferRegressor`.

    Attributes
    ----------
    transformation_, best_estimator_ : the choice, and Algorithm 1 fitted with it on all of X.
    scores_ : each candidate's mean squared validation error; inf for a skipped one.
    skipped_ : why a candidate was undefined on the data, by its position.

    Examples
    --------
    >>> X = np.linspace(0, 1, 40)[:, None]
    >>> source = lambda X: np.sin(40 * X[:, 0])
    >>> TransferSelector(source).fit(X, source(X) + X[:, 0]).transformation_
    Offset(alpha=1)
    """

    def __init__(
        self,
        source: Any = None,
        auxiliary: Any = None,
        transformations: Sequence[Transformation] | None = None,
        *,
        cv: Any = 5,
        random_state: Any = 0,
        labels: str = "auto",
        noise_variance: float | None = None,
    ) -> None:
        self.source = source
        self.auxiliary = auxiliary
        self.transformations = transformations
        self.cv = cv
        self.random_state = random_state
        self.labels = labels
        self.noise_variance = noise_variance

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_source: ArrayLike | None = None,
        y_source: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Fit to the target's (X, y). A validation sample (X_val, y_val) replaces `cv`."""
        candidates = self._candidates()
        inputs, y = self._training_data(X, y)
        folds = self._folds(inputs, y, X_val, y_val)
        self.source_ = fitted_source(self.source, X_source, y_source)
        self.scores_ = np.full(len(candidates), np.inf)
        self.skipped_: dict[int, str] = {}
        for position, G in enumerate(candidates):
            try:
                self.scores_[position] = self._validation_error(G, folds)
            except UndefinedTransformationError as error:
                self._skip(position, error)
        for position in np.argsort(self.scores_, kind="stable").tolist():
            if position in self.skipped_:
                continue
            try:
                self.best_estimator_ = self._regressor(candidates[position]).fit(inputs, y)
            except UndefinedTransformationError as error:
                self._skip(position, error)
            else:
                self.transformation_ = candidates[position]
                return self
        raise UndefinedTransformationError(
            "every candidate is undefined on these data. " + " ".join(self.skipped_.values())
        )

    def predict(self, X: ArrayLike) -> Array:
        """Predictions of shape (n_queries,)."""
        queries = self._query_data(X)
        return self.best_estimator_.predict(queries)

    def _candidates(self) -> list[Transformation]:
        if self.transformations is None:
            return [NonTransfer(), Offset()]
        if isinstance(self.transformations, Transformation) or len(self.transformations) == 0:
            raise InputError("transformations must be a list of at least one transformation")
        return [require_transformation(G) for G in self.transformations]

    def _folds(self, X: Any, y: Array, X_val: Any, y_val: Any) -> list[Fold]:
        if (X_val is None) != (y_val is None):
            raise InputError("give both X_val and y_val, or neither")
        if X_val is not None:
            held_out = np.ravel(np.asarray(y_val, dtype=float))
            if len(held_out) != len(X_val) or not np.isfinite(held_out).all():
                raise InputError("y_val must hold one finite number for each row of X_val")
            return [(X, y, X_val, held_out)]
        if isinstance(self.cv, Integral):
            splitter = KFold(self.cv, shuffle=True, random_state=self.random_state)
        elif isinstance(self.cv, Real):
            splitter = ShuffleSplit(1, test_size=self.cv, random_state=self.random_state)
        else:
            splitter = check_cv(self.cv)
        return [
            (_safe_indexing(X, train), y[train], _safe_indexing(X, test), y[test])
            for train, test in splitter.split(X, y)
        ]

    def _regressor(self, G: Transformation) -> TransferRegressor:
        return TransferRegressor(
            self.source_, self.auxiliary, G, labels=self.labels, noise_variance=self.noise_variance
        )

    def _validation_error(self, G: Transformation, folds: list[Fold]) -> float:
        residuals = [
            self._regressor(G).fit(X, y).predict(X_held) - y_held for X, y, X_held, y_held in folds
        ]
        return float(np.mean(np.concatenate(residuals) ** 2))

    def _skip(self, position: int, error: Exception) -> None:
        self.scores_[position] = np.inf
        self.skipped_[position] = str(error)
        warnings.warn(f"skipped candidate {position}: {error}", stacklevel=3)
