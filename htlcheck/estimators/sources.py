"""Source hypotheses: fitted models or plain functions, which must survive `clone` untouched."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, check_is_fitted

from htlcheck.arrays import Array
from htlcheck.errors import InputError


class KeepsSources(BaseEstimator):
    """scikit-learn's `clone` would return a fitted source unfitted; this copies it whole."""

    _source_parameter = "source"

    def __sklearn_clone__(self) -> Self:
        bare = copy.copy(self)
        setattr(bare, self._source_parameter, None)
        twin = BaseEstimator.__sklearn_clone__(bare)
        setattr(twin, self._source_parameter, _copied(getattr(self, self._source_parameter)))
        return twin


def _copied(source: Any) -> Any:
    if isinstance(source, list | tuple):
        return type(source)(_copied(each) for each in source)
    # Only what has parameters can be changed through the clone's set_params.
    return copy.deepcopy(source) if hasattr(source, "get_params") else source


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def as_matrix(X: Any) -> Array:
    return X if isinstance(X, np.ndarray) else check_array(X, dtype=np.float64)


def inputs_for(model: Any, X: Any) -> Any:
    """A frame for a model that was fitted with column names; an array for all else."""
    if not is_frame(X):
        return X
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        return as_matrix(X)
    return X[list(names)] if set(names) <= set(X.columns) else X


def require_fitted(source: Any, remedy: str) -> None:
    if isinstance(source, BaseEstimator) and hasattr(source, "fit"):
        try:
            check_is_fitted(source)
        except NotFittedError:
            raise NotFittedError(f"the source {source!r} is not fitted. {remedy}") from None


def fitted_source(source: Any, X_source: Any, y_source: Any) -> Any:
    """Step 1 of Algorithm 1, unless the source comes ready."""
    if (X_source is None) != (y_source is None):
        raise InputError("give both X_source and y_source, or neither")
    if X_source is not None:
        if not hasattr(source, "fit"):
            raise InputError(f"X_source was given, so source must be an estimator, not {source!r}")
        return clone(source).fit(X_source, y_source)
    if not (source is None or callable(source) or hasattr(source, "predict")):
        raise InputError(f"source must be a fitted model or a function of X, got {source!r}")
    require_fitted(source, "Fit it first, or pass X_source and y_source to fit.")
    return source


def source_values(source: Any, X: Any) -> Array:
    """f̂_so at each row of X."""
    if source is None:
        return np.zeros(len(X))
    predict = getattr(source, "predict", source)
    values = np.asarray(predict(inputs_for(source, X)), dtype=float)
    if values.ndim == 0:
        values = np.full(len(X), values)
    if values.shape not in ((len(X),), (len(X), 1)):
        raise InputError(
            f"the source must give one number for each of the {len(X)} rows, "
            f"but gave shape {values.shape}"
        )
    if not np.isfinite(values).all():
        raise InputError("the source's predictions contain NaN or infinity")
    return values.ravel()
