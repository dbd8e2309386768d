"""The stability constants c_i of Du's Eq. 1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc
from sklearn.base import clone
from sklearn.utils.validation import check_array

from htlcheck.arrays import Array
from htlcheck.estimators.smoother import KernelSmoother

FILL_POINTS = 2048


def stability_constants(estimator: Any, X: ArrayLike, queries: ArrayLike | None = None) -> Array:
    """The constants c_i = sup_x |w_i(x)| of any smoother f̂(x) = Σ w_i(x) y_i.

    The weight w_i is the fit to the i-th unit vector, so this costs n fits. The supremum is taken
    over `queries`. By default those are the inputs and a fine filling of their bounding box. For
    `KernelSmoother` the box is wider by the bandwidth and, in one dimension, every stretch
    between window edges is visited. That is exact for the box kernel, and for the Laplace and
    Brownian (x ≥ 0) kernels, in one dimension; otherwise it approaches c_i from below.

    Parameters
    ----------
    estimator : regressor
        A smoother that is linear in the labels. It is cloned, not fitted.
    X : array-like of shape (n, d)
        The training inputs.
    queries : array-like of shape (m, d), default=None
        The points over which the supremum is taken.

    Returns
    -------
    ndarray of shape (n,)
        How far the fit can move, at most, for a unit change in each label.

    Examples
    --------
    >>> stability_constants(KernelSmoother(0.5, "box"), [[0.0], [0.0], [3.0]])
    array([0.5, 0.5, 1. ])
    """
    inputs = check_array(X, dtype=np.float64)
    points = _default_queries(estimator, inputs) if queries is None else check_array(queries)
    constants = np.empty(len(inputs))
    for i in range(len(inputs)):
        unit = (np.arange(len(inputs)) == i).astype(float)
        constants[i] = np.abs(clone(estimator).fit(inputs, unit).predict(points)).max()
    return constants


def _default_queries(estimator: Any, X: Array) -> Array:
    reach = estimator.bandwidth if isinstance(estimator, KernelSmoother) else 0.0
    low, high = X.min(axis=0) - 1.01 * reach, X.max(axis=0) + 1.01 * reach
    filling = qmc.Sobol(X.shape[1], scramble=False).random(FILL_POINTS)
    points = [X, low + (high - low) * filling]
    if reach and X.shape[1] == 1:
        edges = np.unique([X - reach, X + reach])
        for share in (0.0, 1e-9, 0.5, 1 - 1e-9, 1.0):
            points.append((edges[:-1] + share * np.diff(edges))[:, None])
    return np.vstack(points)
