"""Delimited text as people and spreadsheets save it: finding the header, and streaming rows."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from htlcheck.errors import InputError, suggestion

SEPARATORS = (",", ";", "\t", "|", " ")
HEADER_SEARCH_ROWS = 100
MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 1000
TOTALS = {"total", "totals", "grand total", "sum"}

#: A line number, and that row's cells.
Line = tuple[int, list[str]]


def label_key(cell: str) -> str:
    """Labels match whatever their case, and however their accents are encoded."""
    return unicodedata.normalize("NFKC", cell).casefold()


def normalised(name: str) -> str:
    """Names match whatever their case, and whether words are joined by a space, - or _."""
    return re.sub(r"[\s_-]+", " ", label_key(name)).strip(" #\ufeff")


@dataclass(frozen=True)
class TextTable:
    path: Path
    separator: str
    header_line: int
    header: list[str]

    def position(self, name: str) -> int:
        matches = [i for i, own in enumerate(self.header) if normalised(own) == normalised(name)]
        exact = [i for i in matches if self.header[i] == name]
        if not matches:
            raise InputError(
                f"{self.path} has no column {name!r}; {suggestion(name, filter(None, self.header))}"
            )
        if len(exact or matches) > 1:
            raise InputError(f"{self.path} has two columns named {name!r}; rename one")
        return (exact or matches)[0]

    def rows(self) -> Iterator[Line]:
        """The rows below the header, padded to its width; not empty ones or repeated headers."""
        width, line = len(self.header), 0
        totals: list[int] = []
        for line, cells in _lines(self.path, self.separator):
            is_comment = cells[0].startswith("#") and not any(cells[1:])
            if line <= self.header_line or cells[:width] == self.header or is_comment:
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells under a header of {width}. "
                    f"A value that contains {self.separator!r} must be quoted."
                )
            if len(totals) < 2 and next(filter(None, cells)).casefold().rstrip(":") in TOTALS:
                totals.append(line)
            yield line, (cells + [""] * width)[:width]
        if totals == [line]:
            raise InputError(f"{self.path}, line {line}: this is a row of totals; remove it")


def open_table(path: str | Path, required: list[str]) -> TextTable:
    """The header is the first row that names all the required columns, under any separator."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes")
    wanted = set(map(normalised, required))
    candidates = []
    for separator in SEPARATORS:
        for line, cells in islice(_lines(path, separator), HEADER_SEARCH_ROWS):
            while not cells[-1]:
                cells.pop()
            table = TextTable(path, separator, line, cells)
            if sum(map(bool, cells)) > 1:
                candidates.append(table)
    # A title may mention the columns too, but splits into them only at spaces.
    delimited = [table for table in candidates if table.separator != " "] or candidates
    if not delimited:
        raise InputError(f"{path} holds no table of two or more columns; save it as CSV or TSV")

    def merit(table: TextTable) -> tuple[int, int]:
        words = sum(any(map(str.isalpha, cell)) for cell in table.header)
        return len(wanted & set(map(normalised, table.header))), words

    table = max(delimited, key=merit)
    if len(table.header) > MAX_COLUMNS:
        raise InputError(f"{path} has more columns than the limit of {MAX_COLUMNS}")
    for name in required:
        table.position(name)
    return table


def _lines(path: Path, separator: str) -> Iterator[Line]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    yield reader.line_num, stripped
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
