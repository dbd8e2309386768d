"""Evidence that stored rows are current: a few cheap ones are computed again and compared.

A fingerprint cannot see a data file or an environment variable that is read during a call.
"""

import math
from collections import Counter
from itertools import groupby, islice
from typing import Any

from htlcheck.engine.workload import Cell, Row, Workload

#: Another processor or BLAS changes the last digits, and no slope moves for less than this.
TOLERANCE = 1e-8
#: Enough cells, if their values have many digits that no change would leave alone.
FINE_CELLS = 2
#: Enough cells of any kind. A count or a 0/1 outcome often survives a change.
COARSE_CELLS = 48


def probe_cells(workload: Workload, stored: dict[Cell, Row]) -> list[Cell]:
    """Stored cells from the cheaper half of the sizes, at most a quarter of them all."""
    sizes = {cell.size for cell in stored}
    asked = sizes & {cell.size for cell in workload.cells}
    # A measure that is not its own identity may know only the sizes that it is asked for.
    knows_all = workload.identity is None or workload.identity is workload.measure
    usable = asked or (sizes if knows_all else set())
    by_cost = sorted(usable, key=lambda size: (workload.seconds(size), size))
    cheap = by_cost[: math.ceil(len(by_cost) / 2)]
    ranked = []
    for size, cells in groupby(sorted(c for c in stored if c.size in cheap), lambda c: c.size):
        values = {cell: repr(stored[cell].values) for cell in islice(cells, 4 * COARSE_CELLS)}
        copies, seen = Counter(values.values()), Counter[str]()
        for turn, (cell, text) in enumerate(values.items()):
            is_fine = copies[text] == 1 and _has_many_digits(stored[cell].values)
            # Unlike values come first, and the sizes take turns.
            ranked.append((seen[text], turn, cheap.index(size), cell, is_fine))
            seen[text] += 1
    chosen, fine = [], 0
    for *_, cell, is_fine in sorted(ranked)[: min(COARSE_CELLS, max(FINE_CELLS, len(stored) // 4))]:
        chosen.append(cell)
        fine += is_fine
        if fine == FINE_CELLS:
            break
    return chosen


def agree(first: Row, second: Row) -> bool:
    return first.error == second.error and _close(first.values, second.values)


def _close(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_close(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=TOLERANCE)
    return a == b


def _has_many_digits(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_many_digits, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and float(f"{value:.12g}") != value
