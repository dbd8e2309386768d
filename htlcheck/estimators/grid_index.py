"""Exact kernel smoothing in several dimensions, through a grid of cells.

The grid covers the three widest coordinates at most. Its lines are quantiles of the data, so an
outlier or a cluster does not put all points into one cell.
"""

import math

import numpy as np
from numba import njit

from htlcheck.arrays import Array
from htlcheck.estimators.smoothing_kernels import BOX, EPANECHNIKOV, kernel_weight

AXES = 3
POINTS_PER_CELL = 4
CELLS_PER_BANDWIDTH = 6


class GridIndex:
    def __init__(self, X: Array, y: Array, bandwidth: float, kernel: int) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        sample = np.sort(X[:: max(1, len(X) // 2048)], axis=0)
        widest = np.argsort(sample[-1] - sample[0], kind="stable")[-AXES:]
        per_axis = max(1, round((len(X) / POINTS_PER_CELL) ** (1 / len(widest))))
        lines = [_grid_lines(sample[:, axis], per_axis, bandwidth) for axis in widest]
        missing = AXES - len(widest)
        self.axes = np.concatenate([np.zeros(missing, dtype=widest.dtype), widest])
        self.lines = (*[np.empty(0)] * missing, *lines)
        self.starts, self.order = _bucket(np.array(X, order="C"), self.axes, self.lines)
        self.columns = np.take(X.T, self.order, axis=1)
        self.y = y[self.order]

    def window_means(self, queries: Array) -> Array:
        """The weighted mean of each window, or NaN where it is empty."""
        return self._means(queries, leave_out=False)

    def is_empty(self, queries: Array) -> Array:
        return np.isnan(self.window_means(queries))

    def leave_one_out(self) -> Array:
        means = np.empty(len(self.y))
        means[self.order] = self._means(self.columns.T, leave_out=True)
        return means

    def _means(self, queries: Array, leave_out: bool) -> Array:
        # A power of two near 1/h rescales without rounding, so squares cannot overflow.
        scale = math.ldexp(1.0, min(1000, -math.frexp(self.bandwidth)[1]))
        return _query(
            self.columns, self.y, self.axes, self.lines, self.starts, self.bandwidth, scale,
            self.kernel, np.array(queries, order="C"), leave_out,
        )  # fmt: skip


def _grid_lines(ascending: Array, cells: int, bandwidth: float) -> Array:
    lines = [ascending[0]]
    for line in ascending[np.arange(1, cells) * len(ascending) // cells]:
        if line - lines[-1] > bandwidth / CELLS_PER_BANDWIDTH:
            lines.append(line)
    return np.array(lines[1:], dtype=float)


@njit(cache=True, inline="always")
def _cell(lines: Array, value: float) -> int:
    """How many lines lie at or below `value`."""
    low, count = 0, len(lines) + 1
    while count > 1:
        half = count // 2
        low += half * (lines[low + half - 1] <= value)
        count -= half
    return low


@njit(cache=True)
def _bucket(X: Array, axes: Array, lines: tuple[Array, ...]) -> tuple[Array, Array]:
    """A counting sort by cell: where each cell starts, and the order of the points."""
    cells = np.zeros(len(X), np.int64)
    total = 1
    for k in range(AXES):
        own = lines[k]
        total *= len(own) + 1
        for i in range(len(X)):
            cells[i] = cells[i] * (len(own) + 1) + _cell(own, X[i, axes[k]])
    starts = np.zeros(total + 2, np.int64)
    for cell in cells:
        starts[cell + 2] += 1
    for i in range(2, total + 2):
        starts[i] += starts[i - 1]
    order = np.empty(len(X), np.int64)
    for i in range(len(X)):
        order[starts[cells[i] + 1]] = i
        starts[cells[i] + 1] += 1
    return starts, order


@njit(cache=True, error_model="numpy", fastmath={"reassoc"})
def _accumulate(weights: Array, y: Array) -> tuple[float, float]:
    weight = total = 0.0
    for i in range(len(y)):
        weight += weights[i]
        total += weights[i] * y[i]
    return weight, total


@njit(cache=True, error_model="numpy", inline="always")
def _squares_to_weights(values: Array, count: int, radius: float, kernel: int) -> None:
    # The common kernels get loops of their own, which the compiler can vectorise.
    if kernel == EPANECHNIKOV:
        for i in range(count):
            values[i] = max(0.0, kernel_weight(EPANECHNIKOV, math.sqrt(values[i]) / radius))
    elif kernel == BOX:
        for i in range(count):
            values[i] = math.sqrt(values[i]) <= radius
    else:
        for i in range(count):
            values[i] = kernel_weight(kernel, min(1.0, math.sqrt(values[i]) / radius))


@njit(cache=True, error_model="numpy")
def _query(
    columns: Array,
    y: Array,
    axes: Array,
    lines: tuple[Array, ...],
    starts: Array,
    h: float,
    scale: float,
    kernel: int,
    queries: Array,
    leave_out: bool,
) -> Array:
    means, scratch = np.empty(len(queries)), np.empty(len(y))
    low, high = np.empty(AXES, np.int64), np.empty(AXES, np.int64)
    reach = h * (1 + 1e-12)
    for j in range(len(queries)):
        for k in range(AXES):
            low[k] = _cell(lines[k], queries[j, axes[k]] - reach)
            high[k] = _cell(lines[k], queries[j, axes[k]] + reach) + 1
        weight = total = 0.0
        for plane in range(low[0], high[0]):
            for row in range(low[1], high[1]):
                # Cells that follow each other along the last axis are one run of points.
                base = (plane * (len(lines[1]) + 1) + row) * (len(lines[2]) + 1)
                start, stop = starts[base + low[2]], starts[base + high[2]]
                count = stop - start
                for i in range(count):
                    scratch[i] = 0.0
                for axis in range(len(columns)):
                    run, q = columns[axis, start:stop], queries[j, axis]
                    for i in range(count):
                        difference = (run[i] - q) * scale
                        scratch[i] += difference * difference
                _squares_to_weights(scratch, count, h * scale, kernel)
                if leave_out and start <= j < stop:
                    scratch[j - start] = 0.0
                run_weight, run_total = _accumulate(scratch, y[start:stop])
                weight += run_weight
                total += run_total
        means[j] = total / weight if weight > 0 else np.nan
    return means
