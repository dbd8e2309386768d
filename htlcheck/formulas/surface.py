"""A smooth guess at the log of risk / formula. It chooses paths, and decides nothing."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from htlcheck.arrays import Array
from htlcheck.thresholds import SURE_FOLD

#: These bound the work: the folds of one surface, and the places that are tried for each.
MOST_FOLDS, TRIED_FOLDS = 3, 512


@dataclass(frozen=True)
class Surface:
    """Planes that bend gently, or fold where the risk's own lead changes hands.

    A formula that lacks a term, or is loose on both sides of a minimum, has such a fold. A
    quadratic would miss its level, and put the highest ratio in a corner.

    `linear` has a one and the centred logs of the variables, and `planes` the planes' features.
    """

    #: A row for each: its softplus takes this combination of `linear`. With none, it is quadratic.
    folds: Array
    #: An orthonormal basis of the features, without those that hardly vary.
    basis: Array
    fit: Any

    @classmethod
    def of(cls, linear: Array, planes: Array, ratios: Array) -> "Surface":
        def fitted(folds: Array) -> "Surface":
            features = _features(linear, planes, folds)
            basis = _basis(features)
            return cls(folds, basis, gamma_regression(ratios, features @ basis))

        best = fitted(np.empty((0, linear.shape[1])))
        for folds in _ever_more_folds(linear, planes, np.maximum(ratios, 1e-9), best.fit.scale):
            if (folded := fitted(folds)).is_closer_than(best):
                best = folded
        return best

    def is_closer_than(self, other: "Surface") -> bool:
        """By Vuong's test, which a few points in a noisy corner cannot sway."""
        gains = other.fit.resid_deviance**2 - self.fit.resid_deviance**2
        return bool(gains.mean() > SURE_FOLD * gains.std() / np.sqrt(len(gains)))

    def __call__(self, linear: Array, planes: Array) -> tuple[Array, Array]:
        """The guess, and its standard error."""
        features = _features(linear, planes, self.folds) @ self.basis
        variances = np.sum(features**2, axis=-1) * self.fit.scale / self.fit.nobs
        return features @ self.fit.params, np.sqrt(variances)


def gamma_regression(ratios: Array, features: Array) -> Any:
    # It takes a second to import, which only a formula should pay.
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    # The estimating equations allow a ratio of 0, and the deviance does not.
    positive = np.maximum(ratios, 1e-9)
    # Nor does it allow a perfect fit, which exact risks can give.
    positive *= 1 + 1e-9 * np.cos(np.arange(len(ratios)) ** 2)
    start = np.linalg.lstsq(features, np.log(np.maximum(ratios, 1e-3 * ratios.mean())))[0]
    with warnings.catch_warnings(action="ignore"):
        model = GLM(positive, features, family=families.Gamma(families.links.Log()))
        # The default iteration has no line search, and diverges where a formula is far off.
        found = model.fit(start, method="bfgs", max_start_irls=0, scale=1.0, skip_hessian=True)
        return model.fit(found.params, maxiter=1, wls_method="pinv")


def _features(linear: Array, planes: Array, folds: Array) -> Array:
    if len(folds):
        return _folded(linear, planes, folds)
    pairs = combinations_with_replacement(range(1, linear.shape[-1]), 2)
    return np.concatenate([planes, *(linear[..., [i]] * linear[..., [j]] for i, j in pairs)], -1)


def _folded(linear: Array, planes: Array, folds: Array) -> Array:
    return np.concatenate([planes, np.logaddexp(0, linear @ folds.T)], axis=-1)


def _basis(features: Array) -> Array:
    _, lengths, directions = np.linalg.svd(features, full_matrices=False)
    kept = (lengths > 1e-3 * lengths[0]) & (np.arange(len(lengths)) < len(features) - 1)
    return directions[kept].T / lengths[kept] * np.sqrt(len(features))


def _ever_more_folds(linear: Array, planes: Array, ratios: Array, scale: float) -> Iterator[Array]:
    """Each new one starts at the best of some random places, and then all are fitted."""
    count, width = linear.shape
    flat, folds, rng = planes @ _basis(planes), np.empty((0, width)), np.random.default_rng(0)
    # Each unknown needs two points.
    for _ in range(min(MOST_FOLDS, (count // 2 - flat.shape[1]) // (width + 1))):
        tried = rng.normal(size=(TRIED_FOLDS, width))
        tried[:, 0] -= np.sum(tried * linear[rng.integers(count, size=TRIED_FOLDS)], axis=1)
        known, new = _folded(linear, flat, folds), np.logaddexp(0, linear @ tried.T)
        new -= known @ np.linalg.lstsq(known, new)[0]
        gains = (np.log(ratios) @ new) ** 2 / (np.sum(new**2, axis=0) + 1e-9)
        start = np.vstack([folds, tried[np.argmax(gains)]])
        yield (folds := _fitted_folds(linear, flat, ratios, start, scale))


def _fitted_folds(linear: Array, flat: Array, ratios: Array, start: Array, scale: float) -> Array:
    """By gamma deviance. A fold's exponents and its weight are taken to be about 1 in size."""
    is_exponent = np.tile(np.arange(linear.shape[1]) > 0, len(start))
    pulls = scale * np.concatenate(
        [is_exponent, np.zeros(flat.shape[1]), np.ones(len(start))], dtype=float
    )

    def deviance(unknowns: Array) -> tuple[float, Array]:
        folds, weights = unknowns[: start.size].reshape(start.shape), unknowns[start.size :]
        features = _folded(linear, flat, folds)
        guess = features @ weights
        gaps = 1 - ratios * np.exp(np.minimum(-guess, 200))
        moves = expit(linear @ folds.T) * weights[-len(folds) :] * gaps[:, None]
        gradient = np.concatenate([(moves.T @ linear).ravel(), gaps @ features])
        return float(np.sum(guess - gaps) + pulls @ unknowns**2 / 2), gradient + pulls * unknowns

    weights = np.linalg.lstsq(_folded(linear, flat, start), np.log(ratios))[0]
    found = minimize(deviance, [*start.ravel(), *weights], jac=True, options={"maxiter": 200})
    return found.x[: start.size].reshape(start.shape)
