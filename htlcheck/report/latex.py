"""Tables for pdfLaTeX that fit the line and the page, and need only booktabs."""

import math
import re
import unicodedata

from htlcheck.report.symbols import SUBSCRIPTED, latex_character, latex_symbol
from htlcheck.results import Table

#: The characters that surely fit on a line of the standard classes, in each font size.
CHARACTERS = {"small": 72, "footnotesize": 82, "scriptsize": 90}
#: In characters: the space between columns, and the longest word that is never broken.
GAP, LONGEST_WORD = 2, 14
#: The lines of one tabular, which cannot break across pages.
MOST_LINES = 42
_NUMERIC = re.compile(r"[-−–+\d\s.,e±%\[\]()]*")


def latex_table(table: Table) -> str:
    """A long table is several tabulars, each with the header."""
    columns = list(zip(table.header, *table.rows, strict=True))
    natural = [GAP + max(map(len, column)) for column in columns]
    size = next((size for size, room in CHARACTERS.items() if sum(natural) <= room), None)
    unbroken = [GAP + max(map(_longest_word, column)) for column in columns]
    size = size or ("footnotesize" if sum(unbroken) < 60 else "scriptsize")
    widths = _fitted(natural, unbroken, CHARACTERS[size])
    shares = [math.floor(1000 * width / CHARACTERS[size]) / 1000 for width in widths]
    layout = "".join(rf"p{{\dimexpr{share}\linewidth-2\tabcolsep}}" for share in shares)
    sides = [
        r"\raggedleft " if all(map(_NUMERIC.fullmatch, column[1:])) and k else r"\raggedright "
        for k, column in enumerate(columns)
    ]

    def line(cells: list[str]) -> str:
        aligned = (side + latex_text(cell) for side, cell in zip(sides, cells, strict=True))
        return " & ".join(aligned) + r" \tabularnewline"

    lines = [
        f"% {latex_text(table.caption)}",
        r"% Needs \usepackage{booktabs}.",
        rf"\begingroup\{size}\setlength{{\tabcolsep}}{{3pt}}",
    ]
    for page in _pages(table.rows, widths):
        lines += [rf"\noindent\begin{{tabular}}{{{layout}}}", r"\toprule", line(table.header)]
        lines += [r"\midrule", *map(line, page), r"\bottomrule", r"\end{tabular}\par\smallskip"]
    return "\n".join([*lines, r"\endgroup", ""])


def latex_text(text: str) -> str:
    return "".join(map(_latex_word, re.split(r"(\s)", unicodedata.normalize("NFC", text))))


def _latex_word(word: str) -> str:
    """A long word may break after its punctuation, and failing that anywhere."""
    if len(word) <= LONGEST_WORD:
        return _escaped(word)
    parts = re.split(r"(?<=[-/=,.])", word)
    pieces = [piece for part in parts for piece in (part if part[LONGEST_WORD:] else [part])]
    return r"\allowbreak{}".join(map(_escaped, pieces))


def _escaped(text: str) -> str:
    return "".join(
        latex_symbol(part) if k % 2 else "".join(map(latex_character, part))
        for k, part in enumerate(SUBSCRIPTED.split(text))
    )


def _longest_word(cell: str) -> int:
    return min(LONGEST_WORD, max(map(len, cell.split()), default=0))


def _fitted(natural: list[int], unbroken: list[int], room: int) -> list[float]:
    """The widest columns are narrowed first, and words are broken last."""
    for cap in range(min(room, max(natural)), 0, -1):
        widths = [max(least, min(most, cap)) for most, least in zip(natural, unbroken, strict=True)]
        if sum(widths) <= room:
            break
    return [width * min(1, room / sum(widths)) for width in widths]


def _pages(rows: list[list[str]], widths: list[float]) -> list[list[list[str]]]:
    pages: list[list[list[str]]] = [[]]
    used = 0
    for row in rows:
        cells = zip(row, widths, strict=True)
        lines = max(math.ceil(len(cell) / max(1, width - GAP)) for cell, width in cells) or 1
        if used + lines > MOST_LINES and pages[-1]:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += lines
    return pages
