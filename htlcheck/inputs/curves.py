"""Rates from anyone's table of sizes and errors."""

from itertools import islice
from pathlib import Path

import numpy as np

from htlcheck import limits
from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.inputs.numbers import numeric_columns
from htlcheck.inputs.tables import label_key, open_table

MAX_GROUPS = 100


def read_results(
    path: Path, size: str, risk: str, group: str | None, decimal: str | None
) -> tuple[dict[str, tuple[Array, Array]], list[str]]:
    """Each group's sizes and risks, and notes on the table."""
    table = open_table(path, [size, risk, *([group] if group else [])])
    rows = list(islice(table.rows(), limits.MAX_ROWS + 1))
    if len(rows) > limits.MAX_ROWS:
        raise InputError(f"{path} has more rows than the limit of {limits.MAX_ROWS:,}")
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    if table.position(size) == table.position(risk):
        raise InputError("the size and the risk must be different columns")
    sizes, risks = numeric_columns(table, rows, map(table.position, (size, risk)), decimal).values()
    for name, values in ((size, sizes), (risk, risks)):
        if not (values > 0).all():
            i = int(np.argmin(values > 0))
            line, cells = rows[i]
            where = f" at size {sizes[i]:.12g}" if name == risk else ""
            raise InputError(
                f"{path}, line {line}: {name!r} is "
                f"{cells[table.position(name)] or 'empty'}{where}, "
                "and a log-log slope needs positive numbers"
            )
    if group is None:
        hints = [
            f"The rows of every {name!r} are pooled. To keep them apart, pass --group {name}."
            for i, name in enumerate(table.header)
            if name.casefold() in ("method", "group", "estimator", "model", "id")
            and 1 < len({cells[i] for _, cells in rows}) < len(rows)
        ]
        return {path.stem: (sizes, risks)}, hints
    column = table.position(group)
    spellings: dict[str, str] = {}
    for line, cells in rows:
        if not cells[column]:
            raise InputError(f"{path}, line {line}: {group!r} is empty; fill in merged cells")
        spellings.setdefault(label_key(cells[column]), cells[column])
    if len(spellings) > MAX_GROUPS:
        raise InputError(f"{group!r} has more groups than the limit of {MAX_GROUPS}")
    labels = np.array([label_key(cells[column]) for _, cells in rows], dtype=object)
    return {
        name: (sizes[labels == key], risks[labels == key]) for key, name in spellings.items()
    }, []
