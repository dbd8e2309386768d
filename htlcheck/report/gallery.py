"""The figures and tables of one report: their file names, and their images for the page."""

import base64
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from htlcheck.report.drawing import draw
from htlcheck.report.latex import latex_table
from htlcheck.report.text import slug
from htlcheck.results import Figure, Table

#: Calls a function on each tuple of arguments, and gives the results in any order.
Mapper = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Image:
    source: str
    #: Of the PDF, if there is one.
    path: str | None


class Gallery:
    """Figures are told apart by identity, since users' names may coincide."""

    def __init__(
        self,
        exported: Sequence[Figure],
        page_only: Sequence[Figure],
        tables: Sequence[Table],
        mapper: Mapper,
    ) -> None:
        self.files: dict[str, bytes] = {}
        self._images: dict[int, list[Image]] = {id(f): [] for f in (*exported, *page_only)}
        wanted = [(f, k, True) for f in exported for k in range(len(f.panels))]
        # First panels choose their names first, so that a second one never displaces them.
        wanted.sort(key=lambda each: each[1])
        wanted += [(f, k, False) for f in page_only for k in range(len(f.panels))]
        work = ((i, figure.panels[k], export) for i, (figure, k, export) in enumerate(wanted))
        for (figure, k, _), (_, svg, pdf) in zip(wanted, sorted(mapper(draw, work)), strict=True):
            path = None
            if pdf:
                stem = f"figures/{slug(figure.name)}" + (f"-{k + 1}" if k else "")
                path = _free_path(stem, "pdf", self.files)
                self.files[path] = pdf
            source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            self._images[id(figure)].append(Image(source, path))
        for table in tables:
            path = _free_path(f"tables/{slug(table.name)}", "tex", self.files)
            self.files[path] = latex_table(table).encode()

    def images(self, figure: Figure) -> list[Image]:
        return self._images[id(figure)]


def _free_path(stem: str, suffix: str, taken: Container[str]) -> str:
    path, copy = f"{stem}.{suffix}", 1
    while path in taken:
        path = f"{stem}_{copy if copy > 1 else ''}.{suffix}"
        copy += 1
    return path
