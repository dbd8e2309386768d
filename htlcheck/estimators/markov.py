"""Exact kernel ridge in O(n) for the Brownian and Laplace kernels on a line.

The fit is the posterior mean of a Gaussian process with noise variance nλ. These two processes
are Markov, so a Kalman smoother gives it at the inputs, and it is known in closed form between.
"""

import math

import numpy as np
from numba import njit

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.estimators.sorting import sorted_by_input

MARKOV_KERNELS = ("brownian", "laplacian")


class MarkovSolution:
    def __init__(self, X: Array, y: Array, ridge: float, kernel: str, gamma: float) -> None:
        self.brownian = kernel == "brownian"
        self.gamma = gamma
        self.x, self.fitted, _ = sorted_by_input(X[:, 0], y)
        zeros = int(np.searchsorted(self.x, 0.0, side="right")) if self.brownian else 0
        if ridge == 0 and (zeros or np.any(self.x[1:] == self.x[:-1])):
            raise InputError(
                "with lam = 0 the kernel matrix is singular: inputs are repeated, or the "
                "brownian kernel has an input at 0. Use lam > 0."
            )
        pull_at_zero = self.fitted[:zeros].sum() / ridge if zeros else 0.0
        _smooth(self.x, self.fitted, ridge, self.brownian, gamma)
        # Left of zero the formula gives x times the sum of the dual coefficients.
        rising = self.brownian and zeros < len(self.x)
        self.dual_sum = pull_at_zero + (self.fitted[zeros] / self.x[zeros] if rising else 0.0)

    @property
    def entries_per_query(self) -> int:
        return 16

    def __call__(self, queries: Array) -> Array:
        q = queries[:, 0].copy()
        right = np.searchsorted(self.x, q, side="right")
        return _interpolate(self.x, self.fitted, q, right, self.brownian, self.gamma, self.dual_sum)


@njit(cache=True, error_model="numpy")
def _smooth(x: Array, y: Array, ridge: float, brownian: bool, gamma: float) -> None:
    """Overwrite y with the fitted values: a Kalman filter, then a Rauch-Tung-Striebel pass."""
    back_gain = np.empty(len(x))
    mean = variance = 0.0
    for i in range(len(x)):
        if brownian:
            decay, innovation = 1.0, x[i] - x[i - 1] if i else x[0]
        elif i:
            lost = -math.expm1(-gamma * (x[i] - x[i - 1]))
            decay, innovation = 1.0 - lost, lost * (2.0 - lost)
        else:
            decay, innovation = 0.0, 1.0
        predicted = decay * decay * variance + innovation
        if i:
            back_gain[i - 1] = decay * variance / predicted if predicted > 0 else 0.0
            y[i - 1] = mean * (innovation / predicted) if predicted > 0 else 0.0
        gain = predicted / (predicted + ridge)
        mean = decay * mean + gain * (y[i] - decay * mean)
        variance = gain * ridge
    y[-1] = mean
    for i in range(len(x) - 2, -1, -1):
        y[i] += back_gain[i] * y[i + 1]


@njit(cache=True, error_model="numpy")
def _interpolate(
    x: Array, f: Array, queries: Array, right: Array, brownian: bool, gamma: float, dual_sum: float
) -> Array:
    values = np.empty(len(queries))
    for j in range(len(queries)):
        q, r = queries[j], right[j]
        if r == 0:
            values[j] = q * dual_sum if brownian else f[0] * math.exp(-gamma * (x[0] - q))
        elif r == len(x):
            values[j] = f[-1] if brownian else f[-1] * math.exp(-gamma * (q - x[-1]))
        else:
            before, after, gap = q - x[r - 1], x[r] - q, x[r] - x[r - 1]
            if brownian or gamma * gap < 1e-9:
                values[j] = f[r - 1] * (after / gap) + f[r] * (before / gap)
            else:
                # Ratios of sinh, written so that they cannot overflow.
                whole = math.expm1(-2 * gamma * gap)
                from_left = math.exp(-gamma * before) * math.expm1(-2 * gamma * after) / whole
                from_right = math.exp(-gamma * after) * math.expm1(-2 * gamma * before) / whole
                values[j] = f[r - 1] * from_left + f[r] * from_right
    return values
