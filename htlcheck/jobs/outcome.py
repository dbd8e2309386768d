"""The results document, and what a job returns."""

import platform
import shlex
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from htlcheck import __version__
from htlcheck.engine.fingerprint import NUMERICAL_LIBRARIES
from htlcheck.engine.workload import Row
from htlcheck.rates.records import Record
from htlcheck.results import Report

JUDGED = ("claims", "rates", "comparisons", "checks")
QUICK_NOTE = (
    "This is a quick run, with little evidence. A verdict that falls short of the expected one "
    "without contradicting it is tolerated. Do not cite it."
)


@dataclass(frozen=True)
class Outcome:
    """`results` is what results.json holds. `computed` and `reused` count stored cells."""

    results: dict[str, Any] = field(repr=False)
    folder: Path
    computed: int = 0
    reused: int = 0
    #: On this run's use of the store. They stay out of `results`, which history must not change.
    notes: list[str] = field(default_factory=list)

    @property
    def as_expected(self) -> bool:
        return self.results["as_expected"]

    @property
    def report(self) -> Path:
        return self.folder / "index.html"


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


def replicate_rows(name: str, rows: list[Row]) -> list[Record]:
    return [
        {
            "id": name,
            **row.cell._asdict(),
            **row.values,
            **({"error": row.error} if row.error else {}),
        }
        for row in rows
    ]
