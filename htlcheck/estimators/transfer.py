"""Du's Algorithm 1: transfer through a transformation function."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from htlcheck.arrays import Array, in_blocks
from htlcheck.errors import (
    BiasWarning,
    UndefinedTransformationError,
    require_choice,
    require_positive,
)
from htlcheck.estimators.smoother import KernelSmootherCV
from htlcheck.estimators.sources import (
    KeepsSources,
    as_matrix,
    fitted_source,
    is_frame,
    source_values,
)
from htlcheck.estimators.validation import query_data, training_data
from htlcheck.transformations.base import Transformation, require_transformation
from htlcheck.transformations.builtin import Offset
from htlcheck.transformations.correction import estimate_noise_variance, second_order_labels

LABEL_METHODS = ("auto", "inverse", "second-order", "calibration")


class TwoStageRegressor(RegressorMixin, KeepsSources):
    """Input handling shared by the transfer estimators. Frames reach the stages as frames."""

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Array]:
        if not is_frame(X):
            return training_data(self, X, y)
        validate_data(self, X, y, skip_check_array=True)
        check_consistent_length(X, y)
        labels = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return X, column_or_1d(labels, warn=True)

    def _query_data(self, X: Any) -> Any:
        if not is_frame(X):
            return query_data(self, X)
        check_is_fitted(self)
        return validate_data(self, X, reset=False, skip_check_array=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The score depends on whether the source suits the data.
        tags.regressor_tags.poor_score = True
        return tags


class TransferRegressor(TwoStageRegressor):
    """Fit ŵ to the labels H(f̂_so(X_i), y_i), and predict G(f̂_so(x), ŵ(x)).

    Parameters
    ----------
    source : a fitted model, or a function from an (n, d) array to n numbers. When `fit` gets
        source data, an estimator, which is cloned and fitted. None stands for the zero function.
    auxiliary : the regressor for w, by default `KernelSmootherCV()`.
    transformation : G, by default `Offset()`.
    labels : how H is made. It matters only when G is not linear in b.
        "auto" is the transformation's own `unbiased`, or else its inverse, with a warning if that
        is biased. "inverse" is the plain inverse. "second-order" subtracts σ²/2 times its
        curvature. "calibration" smooths y on X first and inverts the fitted values.
    noise_variance : σ² of the target's labels; estimated from neighbours when it is needed.
    calibrator : the regressor for "calibration", by default `KernelSmootherCV()`.

    Attributes
    ----------
    source_, auxiliary_, transformation_ : the fitted parts.
    noise_variance_ : the σ² that "second-order" used.

    Examples
    --------
    >>> from htlcheck import KernelSmoother
    >>> model = TransferRegressor(lambda X: X[:, 0] ** 2, KernelSmoother(5.0), Offset())
    >>> model.fit([[0], [1], [2]], [1, 2, 5]).predict([[3]])
    array([10.])
    """

    def __init__(
        self,
        source: Any = None,
        auxiliary: Any = None,
        transformation: Transformation | None = None,
        *,
        labels: str = "auto",
        noise_variance: float | None = None,
        calibrator: Any = None,
    ) -> None:
        self.source = source
        self.auxiliary = auxiliary
        self.transformation = transformation
        self.labels = labels
        self.noise_variance = noise_variance
        self.calibrator = calibrator

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_source: ArrayLike | None = None,
        y_source: ArrayLike | None = None,
    ) -> Self:
        """Fit to the target's X of shape (n, d) and y of shape (n,)."""
        G = Offset() if self.transformation is None else require_transformation(self.transformation)
        inputs, y = self._training_data(X, y)
        self.source_ = fitted_source(self.source, X_source, y_source)
        a = source_values(self.source_, inputs)
        G.require_defined(a)
        labels = self._auxiliary_labels(G, inputs, a, y)
        _require_finite(labels, f"the label H(a, y) of {G.name}", a, y)
        self.auxiliary_ = _fresh(self.auxiliary).fit(inputs, labels)
        self.transformation_ = G
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predictions of shape (n_queries,)."""
        return in_blocks(self._predict_block, self._query_data(X), 16)

    def _predict_block(self, X: Any) -> Array:
        G = self.transformation_
        a, b = source_values(self.source_, X), np.ravel(self.auxiliary_.predict(X))
        predictions = G.forward(a, b)
        undefined = ~np.isfinite(predictions)
        if undefined.any():
            # ŵ can overshoot into where G is undefined, as below 0 for √b.
            predictions[undefined] = G.forward(a[undefined], np.clip(b[undefined], *G.b_range))
            _require_finite(predictions, f"the prediction G(a, b) of {G.name}", a, b)
        return predictions

    def _auxiliary_labels(self, G: Transformation, X: Any, a: Array, y: Array) -> Array:
        method = require_choice("labels", self.labels, LABEL_METHODS)
        variance = self.noise_variance
        if variance is not None:
            variance = require_positive("noise_variance", variance, or_zero=True)
        if method == "second-order":
            if variance is None:
                variance = estimate_noise_variance(as_matrix(X), y)
            self.noise_variance_ = variance
            return second_order_labels(G, a, y, variance)
        if method == "calibration":
            return G.inverse(a, np.ravel(_fresh(self.calibrator).fit(X, y).predict(X)))
        if method == "inverse":
            return G.inverse(a, y)
        if G.unbiased is None and variance != 0 and not G.linear_in_b:
            warnings.warn(
                f"{G.name} is not linear in b, so its plain inverse is biased under noise and the "
                "risk will level off. Give the transformation an `unbiased` function, or use "
                "labels='second-order' or 'calibration'. labels='inverse' accepts the bias.",
                BiasWarning,
                stacklevel=3,
            )
        return G.labels(a, y)


def _fresh(regressor: Any) -> Any:
    return KernelSmootherCV() if regressor is None else clone(regressor)


def _require_finite(values: Array, what: str, first: Array, second: Array) -> None:
    if not np.isfinite(values).all():
        i = int(np.argmin(np.isfinite(values)))
        raise UndefinedTransformationError(
            f"{what} is {values[i]} at ({first[i]:.6g}, {second[i]:.6g}). Use a transformation "
            "that is defined wherever the source's predictions and the labels lie."
        )
