"""All the claims, and the one way of checking them that pytest and the command line share."""

from dataclasses import asdict, dataclass
from typing import Any

from htlcheck.claims import amplification, constants, emtle, labels, selection, stability
from htlcheck.claims.claim import Claim, Evidence, Verdict, combined
from htlcheck.claims.implementation import Implementation
from htlcheck.errors import InputError, require_choice
from htlcheck.inputs.code import CodeLoader

FAMILIES = (labels, constants, stability, amplification, selection, emtle)
LEDGER = {claim.id: claim for family in FAMILIES for claim in family.CLAIMS}


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    evidence: list[Evidence]

    @property
    def verdict(self) -> Verdict:
        return combined(each.verdict for each in self.evidence)

    @property
    def witness(self) -> dict[str, Any] | None:
        """The first refutation's witness, with the position of the check that found it."""
        found = ({**e.witness, "check": i} for i, e in enumerate(self.evidence) if e.witness)
        return next(found, None)

    def __str__(self) -> str:
        lines = [f"{self.claim.id}: {self.verdict}", *(each.summary for each in self.evidence)]
        if witness := self.witness:
            lines += [witness["text"], *([f"Case: {witness['case']}"] if "case" in witness else [])]
        return "\n".join(lines)

    def record(self) -> dict[str, Any]:
        claim = self.claim
        declared = ("id", "source", "statement", "assumptions", "formula", "expected", "remark")
        corrected = LEDGER.get(claim.correction or "")
        return {
            **{name: getattr(claim, name) for name in declared},
            "verdict": self.verdict,
            "witness": self.witness,
            "correction": corrected
            and {
                "id": corrected.id,
                "statement": corrected.statement,
                "formula": corrected.formula,
            },
            "evidence": [
                {key: value for key, value in asdict(each).items() if key != "witness"}
                for each in self.evidence
            ],
        }


def find_claims(reference: Any, loader: CodeLoader) -> list[Claim]:
    """An id, `file.py:name` or `module:name`, a claim, or a list of these."""
    if isinstance(reference, Claim):
        return [reference]
    if isinstance(reference, list | tuple):
        return [claim for each in reference for claim in find_claims(each, loader)]
    if not isinstance(reference, str):
        raise InputError(f"expected a Claim or a list of claims, got {reference!r}")
    if ":" in reference:
        return find_claims(loader.load(reference), loader)
    return [LEDGER[require_choice("claim", reference, LEDGER)]]


def check_claim(
    claim: Claim | str,
    implementation: Implementation | None = None,
    *,
    seed: int = 0,
    quick: bool = False,
) -> ClaimResult:
    """Run a claim's checks against an implementation, by default htlcheck's own.

    >>> check_claim("offset-bound-printed").verdict
    'refuted'
    """
    if isinstance(claim, str):
        claim = LEDGER[require_choice("claim", claim, LEDGER)]
    under_test = implementation or Implementation()
    return ClaimResult(claim, [check.run(under_test, seed, quick) for check in claim.checks])


def replay_witness(claim: Claim, witness: dict[str, Any]) -> ClaimResult:
    return ClaimResult(claim, [claim.checks[witness["check"]].replay(Implementation(), witness)])
