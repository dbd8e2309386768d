"""Removing the bias that noise gives a nonlinear inverse (Du, Remark 2)."""

import numpy as np
from scipy.spatial import KDTree

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.transformations.base import Transformation


def second_order_labels(G: Transformation, a: Array, y: Array, variance: float) -> Array:
    """g(y) − σ²g''(y)/2 for g = G⁻¹_a, whose bias is of third order in the noise."""
    plain = G.inverse(a, y)
    if variance == 0:
        return plain
    with np.errstate(all="ignore"):
        if G._inverse is None:
            curvature = _curvature_from_forward(G, a, plain)
        else:
            step = np.sqrt(variance) / 16
            curvature = (G._solve(a, y - step) - 2 * plain + G._solve(a, y + step)) / step**2
    # At the edge of G's range there is no curvature to measure.
    return plain - variance / 2 * np.where(np.isfinite(curvature), curvature, 0.0)


def _curvature_from_forward(G: Transformation, a: Array, b: Array) -> Array:
    """g'' = −G_bb / G_b³, which spares two more searches for roots."""
    low, high = G.b_range
    step = 1e-4 * (high - low) if G._b_is_bounded else 1e-4 * (1 + np.abs(b))
    centre = np.clip(b, low + 2 * step, high - 2 * step) if G._b_is_bounded else b
    before, here, after = (G.forward(a, centre + k * step) for k in (-1, 0, 1))
    return np.where(centre == b, -8 * step * (before - 2 * here + after) / (after - before) ** 3, 0)


def estimate_noise_variance(X: Array, y: Array) -> float:
    """Half the mean squared difference between the labels of nearest neighbours."""
    if len(y) < 2:
        raise InputError("the noise variance cannot be estimated from 1 sample")
    if X.shape[1] == 1:
        return float(np.mean(np.diff(y[np.argsort(X[:, 0], kind="stable")]) ** 2) / 2)
    pair = KDTree(X).query(X, k=2)[1]
    # Among tied inputs a point need not be its own first neighbour.
    other = np.where(pair[:, 0] == np.arange(len(y)), pair[:, 1], pair[:, 0])
    return float(np.mean((y - y[other]) ** 2) / 2)
