"""The sums over one window, which every index of kernel smoothing ends in.

A table has a row for each point: its sample weight, then its labels times that weight. Summing
rows with the kernel's weights gives the denominator and every column's numerator at once.
"""

import math

import numpy as np

from htlcheck.arrays import Array
from htlcheck.compiled import compiled
from htlcheck.estimators.smoothing_kernels import SmoothingKernel

#: From this many columns on, a table is summed faster along its rows than down its columns.
WIDE = 8


def unit_near(length: float) -> float:
    """A power of two near `length`. It rescales without rounding, so squares cannot overflow."""
    return math.ldexp(1.0, max(-1000, math.frexp(length)[1] - 1))


def weighted_table(Y: Array, weights: Array | None, order: Array) -> Array:
    """The table of the points, in the given order."""
    # NumPy asks for huge pages, which makes a large array cheaper than one that Numba allocates.
    table = np.empty((len(Y), Y.shape[1] + 1))
    _fill(table, Y, weights, order)
    return table


@compiled()
def _fill(table: Array, Y: Array, weights: Array | None, order: Array) -> None:
    for i in range(len(order)):
        row = np.uintp(order[i])
        weight = 1.0 if weights is None else weights[row]
        table[i, 0] = weight
        for column in range(Y.shape[1]):
            table[i, column + 1] = weight * Y[row, column]


@compiled(inline="always")
def kernel_weight(kernel: SmoothingKernel, u: float) -> float:
    """K(u) for u ≥ 0."""
    if kernel.outer == 0:
        return 1.0 if u <= 1 else 0.0
    if kernel.inner == 2 and kernel.outer == 1:
        # With no loop inside it, a loop over this common case is vectorised.
        return max(0.0, 1.0 - u * u)
    power = weight = 1.0
    for _ in range(kernel.inner):
        power *= u
    for _ in range(kernel.outer):
        weight *= max(0.0, 1.0 - power)
    return weight


@compiled(fastmath={"contract"}, forceinline=True)
def add_rows(sums: Array, table: Array, rows: Array, factors: Array, count: int) -> None:
    """sums += Σ factors[i]·table[rows[i]], over the first `count` entries."""
    width, done = len(sums), 0
    if width >= WIDE:
        done = count - count % 4
        for i in range(0, done, 4):
            a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            p, q, r, s = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
            for k in range(width):
                sums[k] += p * table[a, k] + q * table[b, k] + r * table[c, k] + s * table[d, k]
    for k in range(0, width, 2):
        other = min(k + 1, width - 1)
        first, second = sums[k], sums[other]
        for i in range(np.uintp(done), np.uintp(count)):
            first += factors[i] * table[rows[i], k]
            second += factors[i] * table[rows[i], other]
        sums[k], sums[other] = first, second


@compiled(forceinline=True)
def store_means(means: Array, row: int, sums: Array) -> None:
    """Write a window's means, or NaN if it is empty, and clear `sums` for the next one."""
    for column in range(means.shape[1]):
        means[row, column] = sums[column + 1] / sums[0] if sums[0] > 0 else np.nan
    sums[:] = 0.0
