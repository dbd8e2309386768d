"""Du's Algorithm 1: transfer through a transformation function."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from htlcheck.arrays import Array, in_blocks
from htlcheck.errors import (
    BiasWarning,
    InputError,
    UndefinedTransformationError,
    require_choice,
    require_positive,
)
from htlcheck.estimators.sources import each_source, fitted_source, source_values, values_of
from htlcheck.estimators.two_stage import TwoStageRegressor, fitted_stage
from htlcheck.transformations.base import Transformation, require_transformation, show
from htlcheck.transformations.builtin import BUILT_IN, Offset
from htlcheck.transformations.correction import estimate_noise_variance, second_order_labels

LABEL_METHODS = ("auto", "inverse", "second-order", "calibration")


class TransferRegressor(TwoStageRegressor):
    """Fit ŵ to the labels H(f̂_so(X_i), y_i), and predict G(f̂_so(x), ŵ(x)).

    Parameters
    ----------
    source : estimator, callable or list of them, default=None
        A fitted model, or a function from an (n, d) array to n numbers. When `fit` gets source
        data, an estimator, which is cloned and fitted. None stands for the zero function. If y
        has k columns, a source gives one number a row for all of them, or k.
    auxiliary : estimator, default=None
        The regressor for w, by default `KernelSmootherCV()`.
    transformation : Transformation, default=None
        G, which must take as many sources as there are. By default it is the `Offset` that adds
        b to the mean of the sources.
    labels : {"auto", "inverse", "second-order", "calibration"}, default="auto"
        How H is made. It matters only when G is not linear in b. "auto" is the transformation's
        own `unbiased`, or else its inverse, with a warning if that is biased. "inverse" is the
        plain inverse. "second-order" subtracts σ²/2 times its curvature. "calibration" smooths y
        on X first and inverts the fitted values.
    noise_variance : float or array-like of shape (k,), default=None
        σ² of the target's labels. It is estimated from neighbours when it is needed.
    calibrator : estimator, default=None
        The regressor for "calibration", by default `KernelSmootherCV()`.

    Attributes
    ----------
    source_ : estimator, callable or list of them
        The fitted source or sources.
    auxiliary_ : estimator
        The fitted ŵ.
    transformation_ : Transformation
        The G that was used.
    noise_variance_ : float or ndarray of shape (k,)
        The σ² that "second-order" used.

    Examples
    --------
    >>> from htlcheck import KernelSmoother
    >>> model = TransferRegressor(lambda X: X[:, 0] ** 2, KernelSmoother(5.0), Offset())
    >>> model.fit([[0], [1], [2]], [1, 2, 5]).predict([[3]])
    array([10.])
    >>> sources = [lambda X: X[:, 0] ** 2, lambda X: X[:, 0]]
    >>> model = TransferRegressor(sources, KernelSmoother(5.0), Offset(alpha=[1, -1]))
    >>> model.fit([[0], [1], [2]], [1, 1, 3]).predict([[3]])
    array([7.])
    """

    #: The number of columns of y, or None for a flat y.
    _outputs: int | None = None

    def __init__(
        self,
        source: Any = None,
        auxiliary: Any = None,
        transformation: Transformation | None = None,
        *,
        labels: str = "auto",
        noise_variance: ArrayLike | None = None,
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
        X_source: Any = None,
        y_source: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the sources that have data, and then ŵ, once for all columns of y.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n, d)
            The target's inputs.
        y : array-like of shape (n,) or (n, k)
            The target's labels. A single column counts as flat.
        X_source : array-like of shape (n_so, d) or list of them, default=None
            The source's inputs. A list has an entry for each source: None if it comes ready.
        y_source : array-like of shape (n_so,) or (n_so, k) or list of them, default=None
            The source's labels, likewise.
        sample_weight : array-like of shape (n,), default=None
            Weights of the target's rows, for the auxiliary regressor and the calibrator.

        Returns
        -------
        TransferRegressor
            This estimator, fitted.
        """
        inputs, y, weights = self._training_data(X, y, sample_weight)
        self._outputs = y.shape[1] if y.ndim == 2 else None
        self.source_ = fitted_source(self.source, X_source, y_source)
        G = self._transformation()
        a = G.stack_sources(source_values(self.source_, inputs, self._outputs))
        # A user's subclass gets its arguments directly, and may edit them.
        own = np.asarray if type(G) in (Transformation, *BUILT_IN.values()) else np.copy
        G.require_defined(own(a))
        labels = self._auxiliary_labels(G, inputs, a, own(y), weights)
        self.auxiliary_ = fitted_stage(self.auxiliary, inputs, labels, weights)
        self.transformation_ = G
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict G(f̂_so(x), ŵ(x)).

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (m, d)
            The queries.

        Returns
        -------
        ndarray of shape (m,) or (m, k)
            With as many columns as y had.
        """
        return in_blocks(self._predict_block, self._query_data(X), 16)

    def _transformation(self) -> Transformation:
        if self.transformation is not None:
            return require_transformation(self.transformation)
        count = len(each_source(self.source))
        return Offset() if count == 1 else Offset([1 / count] * count)

    def _predict_block(self, X: Any) -> Array:
        G = self.transformation_
        a = G.stack_sources(source_values(self.source_, X, self._outputs))
        b = self._predictions_of(self.auxiliary_, X, "the auxiliary regressor")
        predictions = G.forward(a, b)
        if not (defined := np.isfinite(predictions)).all():
            # ŵ can overshoot into where G is undefined, as below 0 for √b.
            predictions = np.where(defined, predictions, G.forward(a, np.clip(b, *G.b_range)))
            _require_finite(predictions, "forward", G, a, b)
        return predictions

    def _predictions_of(self, stage: Any, X: Any, role: str) -> Array:
        values = values_of(stage.predict, X, role, self._outputs)
        if self._outputs and values.ndim == 1:
            raise InputError(f"{role} predicts one column, but y has {self._outputs}")
        return values

    def _auxiliary_labels(
        self, G: Transformation, X: Any, a: Array, y: Array, weights: Array | None
    ) -> Array:
        method = require_choice("labels", self.labels, LABEL_METHODS)
        variance = self._given_variance()
        if method == "second-order":
            if variance is None:
                variance = estimate_noise_variance(_coordinates(X), y, weights)
            self.noise_variance_ = variance
            return second_order_labels(G, a, y, variance)
        if method == "calibration":
            calibrator = fitted_stage(self.calibrator, X, y.copy(), weights)
            return G.calibrated_labels(a, self._predictions_of(calibrator, X, "the calibrator"))
        if method == "inverse":
            return G.inverse(a, y)
        labels = G.labels(a, y)
        if G.unbiased is not None:
            _require_finite(labels, "unbiased", G, a, y)
        elif (variance is None or np.any(variance)) and not G.linear_in_b:
            warnings.warn(
                f"{G.name} is not linear in b, so its plain inverse is biased under noise and the "
                "risk will level off. Give the transformation an `unbiased` function, or use "
                "labels='second-order' or 'calibration'. labels='inverse' accepts the bias.",
                BiasWarning,
                stacklevel=3,
            )
        return labels

    def _given_variance(self) -> float | Array | None:
        given: Any = self.noise_variance
        if given is None:
            return None
        if np.ndim(given) == 0:
            return require_positive("noise_variance", given, or_zero=True)
        if np.shape(given) != (self._outputs,):
            raise InputError("noise_variance must be one number, or one for each column of y")
        return np.array([require_positive("noise_variance", v, or_zero=True) for v in given])


def _coordinates(X: Any) -> Array:
    try:
        return check_array(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            "give noise_variance: it is estimated from nearest neighbours, which cannot be found "
            "among sparse inputs, text, NaN or infinity"
        ) from error


def _require_finite(values: Array, role: str, G: Transformation, a: Array, b: Array) -> None:
    if not (finite := np.isfinite(values)).all():
        a = np.broadcast_to(a, b.shape + G.a_shape)[~finite][0]
        raise UndefinedTransformationError(
            f"`{role}` of {G.name} gives NaN, infinity or a complex number at ({show(a)}, "
            f"{b[~finite][0]:.6g}). Use a transformation that is defined wherever the source's "
            "predictions and the labels lie."
        )
