"""A pandas data frame in place of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from htlcheck.errors import InputError
from htlcheck.inputs.tables import Line, TextTable


@dataclass(frozen=True)
class FrameTable(TextTable):
    frame: Any

    def place(self, line: int) -> str:
        return f"{self.path}, row {self.frame.index[line]}"

    def rows(self) -> Iterator[Line]:
        cells = self.frame.astype(object).where(self.frame.notna(), "")
        for line, row in enumerate(cells.itertuples(index=False, name=None)):
            yield line, [str(cell).strip() for cell in row]


def frame_table(frame: Any) -> FrameTable:
    """Named levels of the index, as `groupby` leaves them, count as columns."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"the table must be a file's path or a pandas data frame, got {type(frame).__name__}; "
            "fit_rate takes arrays"
        )
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    return FrameTable(Path("data frame"), ",", 0, [str(name) for name in frame.columns], frame)
