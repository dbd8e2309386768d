"""All the claims, and the one way of checking them that pytest and the command line share."""

from dataclasses import dataclass
from typing import Any

from htlcheck.claims import amplification, constants, emtle, labels, selection, stability
from htlcheck.claims.claim import Claim, Evidence, Verdict, combined
from htlcheck.claims.implementation import Implementation
from htlcheck.errors import InputError, require_choice
from htlcheck.inputs.code import CodeLoader
from htlcheck.results import ClaimRecord, Correction, EvidenceRecord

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

    def to_record(self) -> ClaimRecord:
        claim, fix = self.claim, LEDGER.get(self.claim.correction or "")
        return ClaimRecord(
            id=claim.id,
            source=claim.source,
            statement=claim.statement,
            assumptions=claim.assumptions,
            formula=claim.formula,
            remark=claim.remark,
            topic=claim.topic,
            flaw=claim.flaw if self.verdict == "refuted" else None,
            expected=claim.expected,
            verdict=self.verdict,
            as_expected=self.verdict == claim.expected,
            witness=self.witness,
            correction=fix and Correction(id=fix.id, statement=fix.statement, formula=fix.formula),
            evidence=[
                EvidenceRecord(kind=e.kind, verdict=e.verdict, summary=e.summary, details=e.details)
                for e in self.evidence
            ],
            figures=[figure for each in self.evidence for figure in each.figures],
        )

    def record(self) -> dict[str, Any]:
        """The claim's entry in results.json."""
        return self.to_record().to_json()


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
