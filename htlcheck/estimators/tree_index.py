"""Exact leave-one-out smoothing in several dimensions, through a k-d tree.

Cross-validation tries windows as wide as the data, where visiting every pair costs O(n²). The
box and Epanechnikov kernels are quadratics in x, so a node that lies inside a window is summed
from its moments. Only the points near the window's rim are visited: O(√n) of them in a plane.
The points of a leaf share one walk through the tree.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import KDTree

from htlcheck.arrays import Array
from htlcheck.compiled import compiled
from htlcheck.estimators.smoothing_kernels import SmoothingKernel
from htlcheck.estimators.validation import Sample
from htlcheck.estimators.windows import (
    is_quadratic,
    store_means,
    unit_near,
    weigh,
    weighted_table,
)

LEAF = 16
MAX_DEPTH = 64
#: A node counts as inside or outside a window only with this margin in u², clear of rounding.
MARGIN = 1e-5


def leave_one_out_in_space(
    sample: Sample, bandwidths: Array, kernel: SmoothingKernel
) -> Iterator[Array]:
    """For each bandwidth, each point's means over the others in its window, or NaN if none."""
    _, order, nodes, (low, high) = KDTree(sample.X, leaf_size=LEAF).get_arrays()
    spans = np.column_stack([nodes["idx_start"], nodes["idx_end"]])
    table = weighted_table(sample.Y, sample.weights, order)
    # One column for each point: its coordinates, then its row of the table.
    points = np.hstack([sample.X[order], table]).T.copy()
    sizes = np.max(high - low, axis=1)
    moments = _moments(points, spans, low, sizes)
    for h in bandwidths.tolist():
        scale = 1 / unit_near(h)
        yield _leave_one_out(points, order, spans, low, high, sizes, moments, h, scale, kernel)


@compiled()
def _moments(points: Array, spans: Array, low: Array, sizes: Array) -> Array:
    """Each node's sums of each column with t_1, …, t_d, |t|² and 1; t = (x − low) / size."""
    d = low.shape[1]
    moments, factors = np.zeros((len(spans), len(points) - d, d + 2)), np.ones(d + 2)
    for node in range(len(spans)):
        for i in range(spans[node, 0], spans[node, 1]):
            factors[d] = 0.0
            for axis in range(d):
                factors[axis] = (points[axis, i] - low[node, axis]) / (sizes[node] or 1.0)
                factors[d] += factors[axis] ** 2
            for column in range(len(points) - d):
                for k in range(d + 2):
                    moments[node, column, k] += factors[k] * points[d + column, i]
    return moments


@compiled(forceinline=True)
def _add_moments(total: Array, moments: Array, size: float, shift: Array) -> None:
    """Add moments in t to `total`, whose moments are in size·t + shift."""
    d = len(shift)
    for column in range(len(total)):
        plain = moments[column, d + 1]
        total[column, d + 1] += plain
        total[column, d] += size * size * moments[column, d]
        for axis in range(d):
            linear = size * moments[column, axis]
            total[column, axis] += linear + shift[axis] * plain
            total[column, d] += shift[axis] * (2 * linear + shift[axis] * plain)


@compiled(forceinline=True)
def _squared_distances(
    low: Array, high: Array, a: int, b: int, scale: float
) -> tuple[float, float]:
    """The least and the greatest, between the boxes of two nodes."""
    near = far = 0.0
    for axis in range(low.shape[1]):
        above, below = low[b, axis] - high[a, axis], low[a, axis] - high[b, axis]
        near += (max(above, below, 0.0) * scale) ** 2
        far += (min(above, below) * scale) ** 2
    return near, far


@compiled(fastmath={"reassoc", "contract"}, forceinline=True)
def _dot(matrix: Array, row: int, vector: Array, count: int) -> float:
    """A row of the matrix times the vector, over their first `count` entries."""
    total = 0.0
    for i in range(count):
        total += matrix[row, i] * vector[i]
    return total


@compiled()
def _leave_one_out(
    points: Array,
    order: Array,
    spans: Array,
    low: Array,
    high: Array,
    sizes: Array,
    moments: Array,
    h: float,
    scale: float,
    kernel: SmoothingKernel,
) -> Array:
    n, d, columns, radius = len(order), low.shape[1], moments.shape[1], h * scale
    means, sums = np.empty((n, columns - 1)), np.empty(columns)
    inside, around, shift = np.empty((columns, d + 2)), np.empty((columns, d + 2)), np.empty(d)
    rim, squares, weights = np.empty_like(points), np.empty(n), np.empty(n)
    stack, first_leaf = np.empty(MAX_DEPTH, np.intp), len(spans) // 2
    for leaf in range(first_leaf, len(spans)):
        inside[:] = 0.0
        start, stop = spans[leaf, 0], spans[leaf, 1]
        stack[0], depth, count, own, any_inside = 0, 1, 0, 0, False
        while depth:
            depth -= 1
            node = stack[depth]
            near, far = _squared_distances(low, high, leaf, node, scale)
            if near > (1 + MARGIN) * radius**2:
                continue
            holds_leaf = spans[node, 0] <= start < spans[node, 1]
            if far < (1 - MARGIN) * radius**2 and is_quadratic(kernel) and not holds_leaf:
                for axis in range(d):
                    shift[axis] = (low[node, axis] - low[leaf, axis]) / h
                _add_moments(inside, moments[node], sizes[node] / h, shift)
                any_inside = True
            elif node < first_leaf:
                stack[depth], stack[depth + 1], depth = 2 * node + 1, 2 * node + 2, depth + 2
            else:
                own, size = count if holds_leaf else own, spans[node, 1] - spans[node, 0]
                source, target = np.uintp(spans[node, 0]), np.uintp(count)
                for row in range(len(points)):
                    for i in range(np.uintp(size)):
                        rim[row, target + i] = points[row, source + i]
                count += size
        for j in range(start, stop):
            for axis in range(d):
                q = points[axis, j]
                shift[axis] = (low[leaf, axis] - q) / h if any_inside else 0.0
                for i in range(count):
                    difference = (rim[axis, i] - q) * scale
                    squares[i] = difference * difference + (squares[i] if axis else 0.0)
            weigh(weights, squares, count, radius, kernel)
            weights[own + j - start] = 0.0
            around[:] = 0.0
            _add_moments(around, inside, 1.0, shift)
            for column in range(columns):
                sums[column] = around[column, d + 1] - kernel.outer * around[column, d]
                sums[column] += _dot(rim, d + column, weights, count)
            store_means(means, order[j], sums)
    return means
