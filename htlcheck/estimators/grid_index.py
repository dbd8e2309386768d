"""Exact kernel smoothing in several dimensions, through a grid of cells.

The grid covers the three widest coordinates at most. Its lines are quantiles of the data, so an
outlier or a cluster does not put all points into one cell.
"""

import math

import numpy as np

from htlcheck.arrays import Array
from htlcheck.compiled import compiled
from htlcheck.estimators.smoothing_kernels import SmoothingKernel
from htlcheck.estimators.validation import Sample
from htlcheck.estimators.windows import add_rows, store_means, unit_near, weigh, weighted_table

AXES = 3
POINTS_PER_CELL = 4
CELLS_PER_BANDWIDTH = 6
#: A relative margin that no rounding of a distance crosses.
SLACK = 1e-12


class GridIndex:
    def __init__(self, sample: Sample, bandwidth: float, kernel: SmoothingKernel) -> None:
        X = sample.X
        self.bandwidth = bandwidth
        self.kernel = kernel
        thinned = np.sort(X[:: max(1, len(X) // 2048)], axis=0)
        widest = np.argsort(thinned[-1] - thinned[0], kind="stable")[-AXES:]
        per_axis = max(1, round((len(X) / POINTS_PER_CELL) ** (1 / len(widest))))
        lines = [_grid_lines(thinned[:, axis], per_axis, bandwidth) for axis in widest]
        missing = AXES - len(widest)
        self.axes = np.concatenate([np.zeros(missing, dtype=widest.dtype), widest])
        self.lines = (*[np.empty(0)] * missing, *lines)
        self.starts, order = _bucket(self._cells(X), math.prod(len(own) + 1 for own in lines))
        self.coordinates = np.take(X.T, order, axis=1)
        self.table = weighted_table(sample.Y, sample.weights, order)

    def totals(self) -> Array:
        """The sum of the table's rows."""
        return np.einsum("ij->j", self.table)

    def window_means(self, queries: Array) -> Array:
        """The weighted means of each window, or NaN where it is empty."""
        # Neighbouring queries share rows of the table, which then stay in the processor's cache.
        order = np.argsort(self._cells(queries))
        return _query(
            self.coordinates, self.table, self.axes, self.lines, self.starts, self.bandwidth,
            1 / unit_near(self.bandwidth), self.kernel, np.array(queries, order="C"), order,
        )  # fmt: skip

    def is_empty(self, queries: Array) -> Array:
        # One point of the query's own cell usually shows that its window is not empty.
        near = np.take(self.coordinates, self.starts[self._cells(queries)], axis=1, mode="clip")
        empty = np.hypot.reduce(near - queries.T) > self.bandwidth * (1 - SLACK)
        empty[empty] = np.isnan(self.window_means(queries[empty])[:, 0])
        return empty

    def _cells(self, X: Array) -> Array:
        return _cells(np.require(X, requirements=["C", "W"]), self.axes, self.lines)


def _grid_lines(ascending: Array, cells: int, bandwidth: float) -> Array:
    lines = [ascending[0]]
    for line in ascending[np.arange(1, cells) * len(ascending) // cells]:
        if line - lines[-1] > bandwidth / CELLS_PER_BANDWIDTH:
            lines.append(line)
    return np.array(lines[1:], dtype=float)


@compiled(forceinline=True)
def _cell(lines: Array, value: float) -> int:
    """How many lines lie at or below `value`."""
    low, count = 0, len(lines) + 1
    while count > 1:
        half = count // 2
        low += half * (lines[low + half - 1] <= value)
        count -= half
    return low


@compiled()
def _cells(X: Array, axes: Array, lines: tuple[Array, ...]) -> Array:
    cells = np.zeros(len(X), np.int64)
    for k in range(AXES):
        own = lines[k]
        for i in range(len(X)):
            cells[i] = cells[i] * (len(own) + 1) + _cell(own, X[i, axes[k]])
    return cells


@compiled()
def _bucket(cells: Array, total: int) -> tuple[Array, Array]:
    """A counting sort by cell: where each cell starts, and the order of the points."""
    starts = np.zeros(total + 2, np.int64)
    for cell in cells:
        starts[cell + 2] += 1
    for i in range(2, total + 2):
        starts[i] += starts[i - 1]
    order = np.empty(len(cells), np.intp)
    for i in range(len(cells)):
        order[starts[cells[i] + 1]] = i
        starts[cells[i] + 1] += 1
    return starts, order


@compiled()
def _query(
    coordinates: Array,
    table: Array,
    axes: Array,
    lines: tuple[Array, ...],
    starts: Array,
    h: float,
    scale: float,
    kernel: SmoothingKernel,
    queries: Array,
    order: Array,
) -> Array:
    means, sums = np.empty((len(queries), table.shape[1] - 1)), np.zeros(table.shape[1])
    squares, kept, weights = np.empty(len(table)), np.empty(len(table)), np.empty(len(table))
    points = np.empty(len(table), np.uintp)
    low, high = np.empty(AXES, np.int64), np.empty(AXES, np.int64)
    reach, radius = h * (1 + SLACK), h * scale
    limit = (reach * scale) ** 2
    for j in order:
        for k in range(AXES):
            low[k] = _cell(lines[k], queries[j, axes[k]] - reach)
            high[k] = _cell(lines[k], queries[j, axes[k]] + reach) + 1
        found = np.uintp(0)
        for plane in range(low[0], high[0]):
            for row in range(low[1], high[1]):
                # Cells that follow each other along the last axis are one run of points.
                base = (plane * (len(lines[1]) + 1) + row) * (len(lines[2]) + 1)
                start = starts[base + low[2]]
                count = starts[base + high[2]] - start
                for axis in range(len(coordinates)):
                    q = queries[j, axis]
                    for i in range(count):
                        difference = (coordinates[axis, np.uintp(start + i)] - q) * scale
                        squares[i] = difference * difference + (squares[i] if axis else 0.0)
                for i in range(count):
                    points[found], kept[found] = start + i, squares[i]
                    found += np.uintp(squares[i] <= limit)
        weigh(weights, kept, np.intp(found), radius, kernel)
        add_rows(sums, table, points, weights, np.intp(found))
        store_means(means, j, sums)
    return means
