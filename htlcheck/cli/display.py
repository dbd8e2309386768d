"""What the terminal shows: a progress bar, the verdicts, and errors."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

COLOURS = {
    **dict.fromkeys(("matches", "holds", "passed"), "green"),
    **dict.fromkeys(("violated", "refuted", "failed"), "red"),
    "within_bound": "blue",
    "inconclusive": "yellow",
}
# In a log there is no width to fit, and a wrapped row is hard to search.
LOG_WIDTH = 200


def say(text: str, error: bool = False) -> None:
    """Users' text is never read as markup."""
    _console(error).print(Text(text), soft_wrap=True)


def show_table(caption: str, header: list[str], rows: list[list[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(
            *(
                Text(cell, COLOURS.get(cell, "") if name == "Verdict" else "")
                for name, cell in zip(header, row, strict=True)
            )
        )
    console = _console()
    console.print(Text(caption, "bold"), table, "", sep="\n")


def show_outcome(outcome: Any) -> None:
    from htlcheck.report.migration import read_report
    from htlcheck.report.verdicts import headline, verdict_tables

    results = read_report(outcome.results)
    leading = [table for section in results.sections for table in section.tables]
    for table in verdict_tables(results) + leading[:1]:
        show_table(table.caption, table.header, table.rows)
    for record in results.checks:
        if not record.as_expected:
            say(f"{record.id} ({record.assumption}): {record.detail}")
    for record in results.rates + results.comparisons:
        if not record.as_expected:
            say(f"{record.id}: {record.conclusion}")
    for record in results.rates:
        for warning in record.warnings:
            say(f"Warning, {record.id}: {warning}")
    for record in results.claims:
        if not record.as_expected:
            found = record.witness["text"] if record.witness else ""
            say(f"{record.id}: {found or ' '.join(e.summary for e in record.evidence)}")
    for note in results.notes + outcome.notes:
        say(f"Note: {note}")
    if lead := results.answer or headline(results):
        say(lead)
    counts = f" ({outcome.computed:,} computed, {outcome.reused:,} reused)"
    say(f"Report: {outcome.report}{counts if outcome.computed + outcome.reused else ''}")


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None]]:
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    quiet = not sys.stderr.isatty()
    with Progress(*columns, console=_console(error=True), transient=True, disable=quiet) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console(error: bool = False) -> Console:
    is_terminal = (sys.stderr if error else sys.stdout).isatty()
    return Console(stderr=error, highlight=False, width=None if is_terminal else LOG_WIDTH)
