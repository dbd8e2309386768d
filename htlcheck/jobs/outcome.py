"""The results document, and what a job returns."""

import platform
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from htlcheck import __version__
from htlcheck.engine.installation import NUMERICAL_LIBRARIES
from htlcheck.engine.workload import Row
from htlcheck.report import notebook
from htlcheck.report.migration import read_report
from htlcheck.report.writer import summary_html
from htlcheck.results import Report

if TYPE_CHECKING:
    import pandas as pd

JUDGED = ("claims", "rates", "comparisons", "checks")
QUICK_NOTE = (
    "This is a quick run, with little evidence. A verdict that falls short of the expected one "
    "without contradicting it is tolerated. Do not cite it."
)


@dataclass(frozen=True)
class Outcome:
    """What a job found. In a notebook it displays its verdicts.

    Jobs make it; each parameter is also an attribute.

    Parameters
    ----------
    results : dict
        What results.json holds.
    folder : pathlib.Path
        Where the report was written.
    computed, reused : int
        How many replicates were computed, and how many were taken from the store.
    notes : list of str
        On this run's use of the store. They stay out of `results`, which history must not change.
    rows : list of dict
        What replicates.csv holds.
    """

    results: dict[str, Any] = field(repr=False)
    folder: Path
    computed: int = 0
    reused: int = 0
    notes: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def as_expected(self) -> bool:
        """Whether every verdict is the expected one, and no replicate failed."""
        return self.results["as_expected"]

    @property
    def report(self) -> Path:
        """The path of index.html."""
        return self.folder / "index.html"

    def to_frame(self) -> "pd.DataFrame":
        """Give the rates as a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each rate. The columns are `id`, `study`, `sweep`, one for each grid key,
            `predicted`, `slope`, `ci_low`, `ci_high`, `verdict`, `expected`, `as_expected`,
            `bias_share`, `failures`, `conclusion` and `warnings`.
        """
        return notebook.rates_frame(read_report(self.results).rates)

    def replicates(self) -> "pd.DataFrame":
        """Give this job's replicates as a data frame, whatever the folder holds by now.

        Returns
        -------
        pandas.DataFrame
            A row for each replicate: the columns of replicates.csv, and one for each grid key.
        """
        return notebook.replicates_frame(read_report(self.results).rates, self.rows)

    def plot(self, ids: str | Iterable[str] | None = None, ax: Axes | None = None) -> Axes:
        """Draw mean risk against size, with 95% intervals and the fitted lines.

        Parameters
        ----------
        ids : str or list of str, optional
            Each is a rate's id, "study/sweep" for all the points of a grid, or a study's name.
            By default, all rates. Rates without a curve, whose replicates failed, are left out.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that hold the curves.
        """
        return notebook.plot_rates(notebook.select_rates(read_report(self.results).rates, ids), ax)

    def _repr_html_(self) -> str:
        return summary_html(read_report(self.results))


def build_report(
    title: str, command: str, seed: int | None, quick: bool = False, **parts: Any
) -> Report:
    """`parts` are fields of the `Report`. Each verdict is compared with its expectation here."""
    libraries = {name: version(name) for name in (*NUMERICAL_LIBRARIES, "statsmodels")}
    versions = {"htlcheck": __version__, "Python": platform.python_version(), **libraries}
    draft = Report(title=title, command=command, seed=seed, quick=quick, versions=versions, **parts)
    judged = {
        name: [r.replace(as_expected=r.meets_expectation(quick)) for r in getattr(draft, name)]
        for name in JUDGED
    }
    met = all(record.as_expected for records in judged.values() for record in records)
    notes = [QUICK_NOTE] * quick + draft.notes
    return draft.replace(as_expected=met and not draft.failures, notes=notes, **judged)


def command_line(*words: Any, **options: Any) -> str:
    """The command that reproduces a job. Options that do not change results are left out."""
    parts = ["htlcheck", *map(str, words)]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            if each is True:
                parts.append(flag)
            elif each is not None and each is not False:
                parts += [flag, str(each)]
    return shlex.join(parts)


def replicate_rows(name: str, rows: list[Row]) -> list[dict[str, Any]]:
    return [
        {
            "id": name,
            **row.cell._asdict(),
            **row.values,
            **({"error": row.error} if row.error else {}),
        }
        for row in rows
    ]
