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
from htlcheck.rates.records import Record, meets_expectation

RESULTS_FORMAT = 1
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

    @property
    def as_expected(self) -> bool:
        return self.results["as_expected"]

    @property
    def report(self) -> Path:
        return self.folder / "index.html"


def results_document(
    title: str, command: str, seed: int | None, quick: bool = False, **parts: Any
) -> dict[str, Any]:
    lists = (*JUDGED, "scores", "studies", "sections", "notes")
    content: dict[str, Any] = {
        "answer": None,
        "failures": 0,
        **{name: [] for name in lists},
        **parts,
    }
    for name in JUDGED:
        content[name] = [{**r, "as_expected": meets_expectation(r, quick)} for r in content[name]]
    met = all(record["as_expected"] for name in JUDGED for record in content[name])
    libraries = {name: version(name) for name in (*NUMERICAL_LIBRARIES, "statsmodels")}
    return {
        "format": RESULTS_FORMAT,
        "title": title,
        "command": command,
        "seed": seed,
        "quick": quick,
        "versions": {"htlcheck": __version__, "Python": platform.python_version(), **libraries},
        "as_expected": met and not content["failures"],
        **content,
        "notes": [QUICK_NOTE] * quick + content["notes"],
    }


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
