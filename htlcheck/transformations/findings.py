"""What `check_transformation` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from htlcheck.errors import require_choice

#: A point, by the names of its coordinates. With several sources, a is a list.
Witness = dict[str, Any]


@dataclass(frozen=True)
class Finding:
    """One check: the assumption it tests, the constants it estimated, or a witness against it."""

    name: str
    assumption: str
    passed: bool
    detail: str
    constants: dict[str, float] = field(default_factory=dict)
    witness: Witness | None = None

    def __str__(self) -> str:
        return (
            f"{'ok' if self.passed else 'FAILED'}: {self.name} ({self.assumption}). {self.detail}"
        )


@dataclass(frozen=True)
class TransformationReport:
    """Iterate over it for the findings, or index it by a check's name."""

    name: str
    checks: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.checks)

    def __getitem__(self, name: str) -> Finding:
        by_name = {finding.name: finding for finding in self.checks}
        return by_name[require_choice("check", name, by_name)]

    def __str__(self) -> str:
        return "\n".join([self.name, *map(str, self.checks)])
