"""Array types, and the two rules that keep memory bounded."""

from collections.abc import Callable
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from htlcheck.errors import InputError

Array = NDArray[Any]

# Temporary arrays of one block of queries hold about this many numbers.
BLOCK_ENTRIES = 2**20


def rows_of(table: Any, positions: slice) -> Any:
    """By position: pandas may read a plain slice as labels."""
    return getattr(table, "iloc", table)[positions]


def in_blocks(function: Callable[[Any], Array], rows: Any, entries_per_row: int) -> Array:
    """Apply `function` to slices of `rows`, so that only the answer grows with their number."""
    step = max(1, BLOCK_ENTRIES // entries_per_row)
    count, first = rows.shape[0], function(rows_of(rows, slice(step)))
    if count <= step:
        return first
    answer = np.empty((count, *first.shape[1:]))
    answer[:step] = first
    for start in range(step, count, step):
        answer[start : start + step] = function(rows_of(rows, slice(start, start + step)))
    return answer


def sorted_with_order(x: Array) -> tuple[Array, Array]:
    """A sorted copy of x, and the index that sorts it."""
    if np.all(x[:-1] <= x[1:]):
        return x.copy(), np.arange(len(x))
    order = np.argsort(x)
    return x[order], order


def require_memory(needed_bytes: float, what: str, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if needed_bytes > available:
        raise InputError(
            f"{what} would need {needed_bytes / 1e9:,.1f} GB of memory, and the limit is the "
            f"{available / 1e9:,.1f} GB available. {remedy}"
        )
