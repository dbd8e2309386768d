"""Sorting a one-dimensional sample, at no cost when it is sorted already."""

import numpy as np

from htlcheck.arrays import Array


def sorted_by_input(x: Array, y: Array) -> tuple[Array, Array, Array | slice]:
    """Fresh copies of x and y in the order of x, and the index that gives that order."""
    if np.all(x[:-1] <= x[1:]):
        return x.copy(), y.copy(), slice(None)
    order = np.argsort(x)
    return x[order], y[order], order
