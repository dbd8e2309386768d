"""The ranges that a transformation declares: one for b, and one for each source."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from htlcheck.errors import InputError, require_finite

Range = tuple[float, float]
#: One range for a single source, or a list with one for each source.
Ranges = Range | Sequence[Range]

DEFAULT_RANGE = (-1.0, 1.0)


def is_list_of_ranges(bounds: Any) -> bool:
    return np.iterable(bounds) and any(isinstance(x, list | tuple | np.ndarray) for x in bounds)


def checked_ranges(name: str, bounds: Any) -> Any:
    if is_list_of_ranges(bounds):
        return [checked_range(f"{name}[{j}]", pair) for j, pair in enumerate(bounds)]
    return checked_range(name, bounds)


def checked_range(name: str, bounds: Any) -> Range:
    if bounds is None:
        return DEFAULT_RANGE
    if np.shape(bounds) != (2,):
        raise InputError(f"{name} must be a pair (low, high), got {bounds!r}")
    low, high = (require_finite(f"each end of {name}", end) for end in bounds)
    if low >= high:
        raise InputError(f"{name} must have low < high, got {bounds!r}")
    return low, high
