"""Exact kernel smoothing in one dimension, in O(log n) a query.

The sorted points form a binary tree whose nodes hold moments about their own first point. A
window is a few whole nodes and two ragged ends. Unlike running sums, this never subtracts, so
points and labels outside the window cost no digits, however large they are.
"""

from collections.abc import Iterator

import numpy as np

from htlcheck.arrays import Array, sorted_with_order
from htlcheck.compiled import compiled
from htlcheck.estimators.smoothing_kernels import (
    SmoothingKernel,
    add_rows,
    edge_polynomial,
    kernel_weight,
    store_means,
    weighted_table,
)
from htlcheck.estimators.validation import Sample

LEAF = 32
MAX_LEVELS = 64


class LineIndex:
    def __init__(self, sample: Sample, bandwidth: float, kernel: SmoothingKernel) -> None:
        self.x, order = sorted_with_order(sample.X[:, 0])
        self.table = weighted_table(sample.Y, sample.weights, order)
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.polynomial = edge_polynomial(kernel)
        nodes = 2 * (len(self.x) // LEAF)
        self.moments = np.zeros((nodes, len(self.polynomial), self.table.shape[1]))
        _build(self.moments, self.x, self.table, bandwidth, self.polynomial)

    def totals(self) -> Array:
        """The sum of the table's rows."""
        leaves = len(self.x) // LEAF
        return self.moments[:leaves, 0].sum(axis=0) + self.table[leaves * LEAF :].sum(axis=0)

    def window_means(self, queries: Array) -> Array:
        """The weighted means of each window, or NaN where it is empty."""
        return self.means(*sorted_with_order(queries[:, 0]), leave_out=False)

    def is_empty(self, queries: Array) -> Array:
        q = queries[:, 0]
        right = np.minimum(np.searchsorted(self.x, q), len(self.x) - 1)
        nearest = np.minimum(np.abs(self.x[right] - q), np.abs(self.x[right - 1] - q))
        return nearest > self.bandwidth if self.kernel.closed else nearest >= self.bandwidth

    def means(self, ascending: Array, order: Array, leave_out: bool) -> Array:
        return _query(
            self.x, self.table, self.moments, self.bandwidth, self.kernel, self.polynomial,
            ascending, order, leave_out,
        )  # fmt: skip


def leave_one_out_on_line(
    sample: Sample, bandwidths: Array, kernel: SmoothingKernel
) -> Iterator[Array]:
    """For each bandwidth, each point's means over the others in its window, or NaN if none."""
    x, order = sorted_with_order(sample.X[:, 0])
    ascending = sample.rows(order)
    for bandwidth in bandwidths.tolist():
        yield LineIndex(ascending, bandwidth, kernel).means(x, order, leave_out=True)


@compiled()
def _build(moments: Array, x: Array, table: Array, h: float, polynomial: tuple[float, ...]) -> None:
    """moments[node, k] is Σ tᵏ·(the table's row), t = (x − first x)/h. Levels follow each other."""
    count, terms, columns = len(x) // LEAF, len(polynomial), table.shape[1]
    offsets, powers, rows = np.empty(LEAF), np.empty(LEAF), np.empty(LEAF, np.uintp)
    for node in range(count):
        start = node * LEAF
        for i in range(LEAF):
            offsets[i], powers[i], rows[i] = (x[start + i] - x[start]) / h, 1.0, start + i
        for k in range(terms):
            add_rows(moments[node, k], table, rows, powers, np.intp(LEAF))
            for i in range(LEAF):
                powers[i] *= offsets[i]
    level, width = 0, LEAF
    while count > 1:
        for j in range(count // 2):
            left, parent = level + 2 * j, level + count + j
            shift = (x[(2 * j + 1) * width] - x[2 * j * width]) / h
            for k in range(terms):
                for column in range(columns):
                    moments[parent, k, column] = moments[left + 1, k, column]
            for done in range(1, terms):
                for k in range(terms - 1, done - 1, -1):
                    for column in range(columns):
                        moments[parent, k, column] += shift * moments[parent, k - 1, column]
            for k in range(terms):
                for column in range(columns):
                    moments[parent, k, column] += moments[left, k, column]
        level, count, width = level + count, count // 2, 2 * width


@compiled(forceinline=True)
def _first_beyond(x: Array, start: int, q: float, offset: float, inclusive: bool) -> int:
    """The first i ≥ start with x[i] − q > offset (or equal), by galloping from `start`.

    Testing x[i] − q, and not x[i] against q + offset, rounds as the literal formula does.
    """
    low, step = start, 1
    high = start
    while high < len(x) and not (x[high] - q > offset or (inclusive and x[high] - q == offset)):
        low, high, step = high + 1, high + step, 2 * step
    high = min(high, len(x))
    while low < high:
        middle = (low + high) // 2
        if x[middle] - q > offset or (inclusive and x[middle] - q == offset):
            high = middle
        else:
            low = middle + 1
    return low


@compiled()
def _query(
    x: Array,
    table: Array,
    moments: Array,
    h: float,
    kernel: SmoothingKernel,
    polynomial: tuple[float, ...],
    queries: Array,
    order: Array,
    leave_out: bool,
) -> Array:
    terms, columns = len(polynomial), table.shape[1]
    moment_rows = moments.reshape(len(moments) * terms, columns)
    means, sums, shifted = np.empty((len(queries), columns - 1)), np.zeros(columns), np.empty(terms)
    points, weights = np.empty(4 * LEAF, np.uintp), np.empty(4 * LEAF)
    rows, factors = np.empty(4 * MAX_LEVELS * terms, np.uintp), np.empty(4 * MAX_LEVELS * terms)
    closed = polynomial[0] > 0
    # An even polynomial is the same on both sides of the query, so its window needs no split.
    one_piece = kernel.inner % 2 == 0 and not leave_out
    first = centre = last = np.intp(0)
    for j in range(len(queries)):
        q = queries[j]
        first = _first_beyond(x, first, q, -h, closed)
        last = _first_beyond(x, last, q, h, not closed)
        if leave_out:
            centre = np.intp(j)
        elif one_piece:
            centre = last
        else:
            centre = _first_beyond(x, centre, q, 0.0, np.True_)
        n_points = n_rows = np.intp(0)
        for side in range(1 if one_piece else 2):
            start, stop = (first, centre) if side == 0 else (centre + leave_out, last)
            sign = 1.0 if side == 0 else -1.0
            low, high = (start + LEAF - 1) // LEAF, stop // LEAF
            inner_start, inner_stop = (low * LEAF, high * LEAF) if low < high else (stop, stop)
            for end in range(2):
                begin, finish = (start, inner_start) if end == 0 else (inner_stop, stop)
                for i in range(finish - begin):
                    place, point = np.uintp(n_points + i), np.uintp(begin + i)
                    points[place] = point
                    weights[place] = kernel_weight(kernel, abs(x[point] - q) / h)
                n_points += finish - begin
            level, count, width = 0, len(x) // LEAF, LEAF
            while low < high:
                for end in range(2):
                    if (low if end == 0 else high) % 2 == 0:
                        continue
                    node = low if end == 0 else high - 1
                    # Re-expand the kernel about the node's first point: v = edge + sign·t.
                    edge = 1.0 + sign * (x[node * width] - q) / h
                    for k in range(terms):
                        shifted[k] = polynomial[k]
                    factor = 1.0
                    for k in range(terms):
                        for i in range(terms - 2, k - 1, -1):
                            shifted[i] += edge * shifted[i + 1]
                        rows[n_rows] = (level + node) * terms + k
                        factors[n_rows] = factor * shifted[k]
                        n_rows, factor = n_rows + 1, factor * sign
                low, high = (low + 1) // 2, high // 2
                level, count, width = level + count, count // 2, 2 * width
        add_rows(sums, table, points, weights, n_points)
        add_rows(sums, moment_rows, rows, factors, n_rows)
        store_means(means, order[j], sums)
    return means
