"""Exact kernel smoothing in one dimension, in O(log n) a query.

The sorted points form a binary tree whose nodes hold moments about their own first point. A
window is a few whole nodes and two ragged ends. Unlike running sums, this never subtracts, so
points and labels outside the window cost no digits, however large they are.
"""

import numpy as np
from numba import njit

from htlcheck.arrays import Array
from htlcheck.estimators.smoothing_kernels import BOX, EDGE_POLYNOMIALS, kernel_weight
from htlcheck.estimators.sorting import sorted_by_input

LEAF = 16


class LineIndex:
    def __init__(self, X: Array, y: Array, bandwidth: float, kernel: int) -> None:
        self.x, self.y, self.order = sorted_by_input(X[:, 0], y)
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.moments = _build(self.x, self.y, bandwidth, len(EDGE_POLYNOMIALS[kernel]))

    def window_means(self, queries: Array) -> Array:
        """The weighted mean of each window, or NaN where it is empty."""
        ascending, _, order = sorted_by_input(queries[:, 0], queries[:, 0])
        return self._means(ascending, order, leave_out=False)

    def is_empty(self, queries: Array) -> Array:
        q = queries[:, 0]
        right = np.minimum(np.searchsorted(self.x, q), len(self.x) - 1)
        nearest = np.minimum(np.abs(self.x[right] - q), np.abs(self.x[right - 1] - q))
        return nearest > self.bandwidth if self.kernel == BOX else nearest >= self.bandwidth

    def leave_one_out(self) -> Array:
        return self._means(self.x, self.order, leave_out=True)

    def _means(self, ascending: Array, order: Array | slice, leave_out: bool) -> Array:
        means = np.empty(len(ascending))
        polynomial = EDGE_POLYNOMIALS[self.kernel]
        means[order] = _query(
            self.x, self.y, self.moments, self.bandwidth, self.kernel, polynomial, ascending,
            leave_out,
        )  # fmt: skip
        return means


@njit(cache=True, error_model="numpy")
def _build(x: Array, y: Array, h: float, terms: int) -> Array:
    """moments[node, k] is (Σ tᵏ, Σ tᵏy), t = (x − first x)/h. Levels follow each other."""
    count = len(x) // LEAF
    moments = np.empty((2 * count, terms, 2))
    offsets, powers = np.empty(LEAF), np.empty(LEAF)
    for node in range(count):
        start = node * LEAF
        for i in range(LEAF):
            offsets[i] = (x[start + i] - x[start]) / h
            powers[i] = 1.0
        for k in range(terms):
            plain = labelled = 0.0
            for i in range(LEAF):
                plain += powers[i]
                labelled += powers[i] * y[start + i]
                powers[i] *= offsets[i]
            moments[node, k, 0], moments[node, k, 1] = plain, labelled
    level, width = 0, LEAF
    while count > 1:
        for j in range(count // 2):
            left, parent = level + 2 * j, level + count + j
            shift = (x[(2 * j + 1) * width] - x[2 * j * width]) / h
            for column in range(2):
                for k in range(terms):
                    moments[parent, k, column] = moments[left + 1, k, column]
                for done in range(1, terms):
                    for k in range(terms - 1, done - 1, -1):
                        moments[parent, k, column] += shift * moments[parent, k - 1, column]
                for k in range(terms):
                    moments[parent, k, column] += moments[left, k, column]
        level, count, width = level + count, count // 2, 2 * width
    return moments


@njit(cache=True, inline="always")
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


@njit(cache=True, error_model="numpy")
def _query(
    x: Array,
    y: Array,
    moments: Array,
    h: float,
    kernel: int,
    polynomial: Array,
    queries: Array,
    leave_out: bool,
) -> Array:
    terms = len(polynomial)
    means, shifted = np.empty(len(queries)), np.empty(terms)
    # Only the box has weight on the window's edge.
    closed = kernel == BOX
    # An even polynomial is the same on both sides of the query, so its window needs no split.
    one_piece = terms % 2 == 1 and not leave_out
    first = centre = last = 0
    for j in range(len(queries)):
        q = queries[j]
        first = _first_beyond(x, first, q, -h, closed)
        last = _first_beyond(x, last, q, h, not closed)
        if leave_out:
            centre = j
        elif one_piece:
            centre = last
        else:
            centre = _first_beyond(x, centre, q, 0.0, True)
        weight = total = 0.0
        for side in range(1 if one_piece else 2):
            start, stop = (first, centre) if side == 0 else (centre + leave_out, last)
            sign = 1.0 if side == 0 else -1.0
            low, high = (start + LEAF - 1) // LEAF, stop // LEAF
            inner_start, inner_stop = (low * LEAF, high * LEAF) if low < high else (stop, stop)
            for end in range(2):
                for i in range(start, inner_start) if end == 0 else range(inner_stop, stop):
                    w = kernel_weight(kernel, abs(x[i] - q) / h)
                    weight += w
                    total += w * y[i]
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
                        weight += factor * shifted[k] * moments[level + node, k, 0]
                        total += factor * shifted[k] * moments[level + node, k, 1]
                        factor *= sign
                low, high = (low + 1) // 2, high // 2
                level, count, width = level + count, count // 2, 2 * width
        means[j] = total / weight if weight > 0 else np.nan
    return means
