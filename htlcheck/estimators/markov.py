"""Exact kernel ridge in O(n) for the Brownian and Laplace kernels on a line.

The fit is the posterior mean of a Gaussian process with noise variance nλ. These two processes
are Markov, so a Kalman smoother gives it at the inputs, and it is known in closed form between.
"""

import math

import numpy as np

from htlcheck.arrays import Array, sorted_with_order
from htlcheck.compiled import compiled
from htlcheck.errors import InputError
from htlcheck.estimators.validation import Sample


class MarkovSolution:
    def __init__(self, sample: Sample, ridge: float, gamma: float, *, brownian: bool) -> None:
        self.brownian = brownian
        self.gamma = gamma
        self.x, order = sorted_with_order(sample.X[:, 0])
        zeros = int(np.searchsorted(self.x, 0.0, side="right")) if brownian else 0
        if ridge == 0 and (zeros or np.any(self.x[1:] == self.x[:-1])):
            raise InputError(
                "with lam = 0 the kernel matrix is singular: inputs are repeated, or the "
                "brownian kernel has an input at 0. Use lam > 0."
            )
        self.fitted: Array = np.empty(sample.Y.shape)
        _smooth(
            self.x, sample.Y, sample.weights, order, ridge, brownian, gamma, self.fitted,
            np.empty(len(order)),
        )  # fmt: skip
        # Left of zero the formula gives x times the sum of the dual coefficients.
        self.dual_sum = np.zeros(sample.Y.shape[1])
        if zeros:
            at_zero = sample.rows(order[:zeros])
            self.dual_sum += at_zero.row_weights @ at_zero.Y / ridge
        if brownian and zeros < len(self.x):
            self.dual_sum += self.fitted[zeros] / self.x[zeros]

    def __call__(self, queries: Array) -> Array:
        q = queries[:, 0].copy()
        right = np.searchsorted(self.x, q, side="right")
        return _interpolate(self.x, self.fitted, q, right, self.brownian, self.gamma, self.dual_sum)


@compiled()
def _smooth(
    x: Array,
    Y: Array,
    weights: Array | None,
    order: Array,
    ridge: float,
    brownian: bool,
    gamma: float,
    fitted: Array,
    back_gain: Array,
) -> None:
    """Fill `fitted`: a Kalman filter, then a Rauch-Tung-Striebel pass."""
    columns = Y.shape[1]
    mean, variance = np.zeros(columns), 0.0
    for i in range(len(x)):
        row = np.uintp(order[i])
        if brownian:
            decay, innovation = 1.0, x[i] - x[i - 1] if i else x[0]
        elif i:
            lost = -math.expm1(-gamma * (x[i] - x[i - 1]))
            decay, innovation = 1.0 - lost, lost * (2.0 - lost)
        else:
            decay, innovation = 0.0, 1.0
        predicted = decay * decay * variance + innovation
        back_gain[i] = decay * variance / predicted if predicted > 0 else 0.0
        kept = innovation / predicted if predicted > 0 else 0.0
        if weights is None:
            gain = predicted / (predicted + ridge)
            variance = gain * ridge
        else:
            whole = weights[row] * predicted + ridge
            gain, variance = weights[row] * predicted / whole, predicted * (ridge / whole)
        # Until the way back, a row holds the share of the last point's mean that it will keep.
        for column in range(columns):
            before = mean[column]
            mean[column] = decay * before + gain * (Y[row, column] - decay * before)
            fitted[i, column] = kept * before
    for i in range(len(x) - 1, -1, -1):
        gain = back_gain[i]
        for column in range(columns):
            fitted[i, column], mean[column] = mean[column], fitted[i, column] + gain * mean[column]


@compiled()
def _interpolate(
    x: Array, f: Array, queries: Array, right: Array, brownian: bool, gamma: float, dual_sum: Array
) -> Array:
    values = np.empty((len(queries), f.shape[1]))
    for j in range(len(queries)):
        q, r = queries[j], right[j]
        from_left = from_right = 0.0
        if r == 0:
            from_right = 0.0 if brownian else math.exp(-gamma * (x[0] - q))
        elif r == len(x):
            from_left = 1.0 if brownian else math.exp(-gamma * (q - x[-1]))
        else:
            before, after, gap = q - x[r - 1], x[r] - q, x[r] - x[r - 1]
            if brownian or gamma * gap < 1e-9:
                from_left, from_right = after / gap, before / gap
            else:
                # Ratios of sinh, written so that they cannot overflow.
                whole = math.expm1(-2 * gamma * gap)
                from_left = math.exp(-gamma * before) * math.expm1(-2 * gamma * after) / whole
                from_right = math.exp(-gamma * after) * math.expm1(-2 * gamma * before) / whole
        for column in range(f.shape[1]):
            if brownian and r == 0:
                values[j, column] = q * dual_sum[column]
            else:
                left = f[max(r - 1, 0), column]
                values[j, column] = from_left * left + from_right * f[min(r, len(x) - 1), column]
    return values
