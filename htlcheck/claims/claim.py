"""A claim, the checks that decide it, and the evidence that they return."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

from htlcheck.claims.implementation import Implementation
from htlcheck.errors import InputError, require_choice
from htlcheck.results import Figure, Rate

Flaw = Literal["constant", "condition", "statement"]
Verdict = Literal["holds", "refuted", "inconclusive"]
VERDICTS = ("holds", "refuted", "inconclusive")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Evidence:
    """What one check found. The verdict is None when the check could not run here."""

    kind: Literal["search", "monte-carlo", "worst-case", "rate"]
    verdict: Verdict | None
    summary: str
    #: For a refutation: all that a replay needs, and a `text` that a reader can verify.
    witness: dict[str, Any] | None = None
    #: The figures behind the summary, as plain data.
    details: dict[str, Any] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    #: A rate study that the check made, and its rows as (size, replicate, risk).
    rate: Rate | None = None
    rows: list[tuple[int, int, float]] = field(default_factory=list)


class Check(ABC):
    #: Rough seconds, so that the runner can start long checks first.
    seconds = 1.0

    @abstractmethod
    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence: ...

    def replay(self, implementation: Implementation, witness: dict[str, Any]) -> Evidence:
        return self.run(implementation, witness["seed"], witness["quick"])


@dataclass(frozen=True)
class Claim:
    """One statement, and how it is checked.

    `source` says where it is printed. `check` is a `Search`, a `MonteCarlo`, or a list of them.
    `formula` is LaTeX. `expected` is compared with the verdict afterwards and never feeds it.
    For a statement that falls, `correction` is the id of the claim that replaces it, and `remark`
    says what still stands.
    """

    id: str
    source: str
    statement: str
    assumptions: str
    check: Check | list[Check]
    formula: str = ""
    expected: Verdict = "holds"
    correction: str | None = None
    remark: str = ""
    topic: str = ""
    flaw: Flaw | None = None

    def __post_init__(self) -> None:
        require_choice("expected verdict", self.expected, VERDICTS)
        if self.flaw is not None:
            require_choice("flaw", self.flaw, get_args(Flaw))
        if not self.checks or not all(isinstance(check, Check) for check in self.checks):
            raise InputError(f"claim {self.id!r}: check must be a Search or a MonteCarlo")

    @property
    def checks(self) -> list[Check]:
        return self.check if isinstance(self.check, list) else [self.check]


def combined(verdicts: Iterable[Verdict | None]) -> Verdict:
    """One refutation refutes. Otherwise every check that ran must hold."""
    found = set(verdicts) - {None}
    if "refuted" in found:
        return "refuted"
    return "holds" if found == {"holds"} else "inconclusive"


def one_or_several(kind: type[Result], found: Any, function: str) -> list[Result]:
    """What a check's function returned, as a list."""
    results = list(found) if isinstance(found, Iterable) else [found]
    if not all(isinstance(each, kind) for each in results):
        raise InputError(
            f"{function} must return an {kind.__name__} or a list of them, got {found!r:.80}"
        )
    return results
