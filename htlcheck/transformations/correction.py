"""Removing the bias that noise gives a nonlinear inverse (Du, Remark 2)."""

import numpy as np
from scipy.spatial import KDTree

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.transformations.base import Transformation


def second_order_labels(G: Transformation, a: Array, y: Array, variance: float | Array) -> Array:
    """g(y) − σ²g''(y)/2 for g = G⁻¹_a, whose bias is of third order in the noise.

    `variance` is one number, or one for each column of y.
    """
    plain = G.inverse(a, y)
    if not np.any(variance):
        return plain
    step = np.sqrt(variance) / 4
    with np.errstate(all="ignore"):
        if G.inverse_is_numeric:
            curvature = _curvature_from_forward(G, a, plain, step)
        else:
            curvature = (
                G.inverse_or_nan(a, y - step) - 2 * plain + G.inverse_or_nan(a, y + step)
            ) / step**2
    # At the edge of G's range there is no curvature to measure.
    return plain - variance / 2 * np.where(np.isfinite(curvature), curvature, 0.0)


def _curvature_from_forward(G: Transformation, a: Array, b: Array, label_step: Array) -> Array:
    """g'' = −G_bb / G_b³, which spares two more searches for roots.

    The step moves the label by about `label_step`. A finer one would turn a kink into a spike.
    """
    low, high = G.b_range
    room = np.minimum(b - low, high - b) if G.b_is_bounded else 1 + np.abs(b)
    probe = 1e-4 * room
    slope = np.abs(G.forward(a, b + probe) - G.forward(a, b - probe)) / (2 * probe)
    step = np.minimum(label_step / slope, room / 2)
    before, here, after = (G.forward(a, b + k * step) for k in (-1, 0, 1))
    curvature = -8 * step * (before - 2 * here + after) / (after - before) ** 3
    return np.where(np.abs(after - before) >= label_step / 64, curvature, 0.0)


def estimate_noise_variance(X: Array, y: Array, weights: Array | None = None) -> float | Array:
    """Half the mean squared difference between nearest neighbours' labels, for each column."""
    if weights is not None:
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    if len(y) < 2:
        raise InputError("the noise variance cannot be estimated from 1 sample")
    if X.shape[1] == 1:
        order = np.argsort(X[:, 0], kind="stable")
        own, other = order[1:], order[:-1]
    else:
        own, pair = np.arange(len(y)), KDTree(X).query(X, k=2)[1]
        # Among tied inputs a point need not be its own first neighbour.
        other = np.where(pair[:, 0] == own, pair[:, 1], pair[:, 0])
    pair_weights = None if weights is None else weights[own] * weights[other]
    return np.average((y[own] - y[other]) ** 2, axis=0, weights=pair_weights) / 2
