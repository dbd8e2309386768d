"""Sorting a one-dimensional sample: in linear time when it is evenly spread."""

import math

import numpy as np
from numba import njit

from htlcheck.arrays import Array

#: With more points than this in the average point's bucket, a comparison sort is faster.
CROWDED = 32


def sorted_by_input(x: Array, y: Array) -> tuple[Array, Array, Array | slice]:
    """Fresh copies of x and y in the order of x, and the index that gives that order."""
    if np.all(x[:-1] <= x[1:]):
        return x.copy(), y.copy(), slice(None)
    ascending, order = np.empty(len(x)), np.empty(len(x), dtype=np.intp)
    if not _bucket_sort(np.require(x, requirements=["C", "W"]), ascending, order):
        order = np.argsort(x)
        ascending = x[order]
    return ascending, y[order], order


@njit(cache=True, error_model="numpy")
def _bucket_sort(x: Array, ascending: Array, order: Array) -> bool:
    """Fill `ascending` and `order`, or return False if equal buckets do not suit these inputs."""
    low, buckets = x.min(), len(x) // 2 + 1
    scale = (buckets - 1) / (x.max() - low)
    if not 0 < scale < math.inf or len(x) >= 2**31:
        return False
    starts = np.zeros(buckets + 1, dtype=np.int32)
    for value in x:
        starts[int((value - low) * scale) + 1] += 1
    pairs = 0.0
    for k in range(1, buckets + 1):
        pairs += float(starts[k]) ** 2
        starts[k] += starts[k - 1]
    if pairs > CROWDED * len(x):
        return False
    for i in range(len(x)):
        k = int((x[i] - low) * scale)
        ascending[starts[k]], order[starts[k]] = x[i], i
        starts[k] += 1
    for i in range(1, len(x)):
        value, position, j = ascending[i], order[i], i
        while j and ascending[j - 1] > value:
            ascending[j], order[j] = ascending[j - 1], order[j - 1]
            j -= 1
        ascending[j], order[j] = value, position
    return True
