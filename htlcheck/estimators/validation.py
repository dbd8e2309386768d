"""scikit-learn's input validation, with the settings that every estimator here shares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from htlcheck.arrays import Array
from htlcheck.errors import InputError, require_positive


def training_data(estimator: Any, X: ArrayLike, y: ArrayLike, rows: int = 1) -> tuple[Array, Array]:
    inputs, labels = validate_data(
        estimator, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=rows
    )
    return inputs, np.asarray(labels, dtype=np.float64)


def query_data(estimator: Any, X: ArrayLike) -> Array:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)


def positive_grid(name: str, values: Any) -> Array:
    grid = [require_positive(f"each of {name}", value) for value in np.ravel(values).tolist()]
    if not grid:
        raise InputError(f"{name} is empty")
    return np.array(grid)
