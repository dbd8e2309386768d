"""Claims as work for the runner, and as records for the report."""

from dataclasses import asdict, dataclass
from typing import Any

from htlcheck.claims.certificate import can_certify
from htlcheck.claims.claim import Claim, Evidence
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.ledger import LEDGER, ClaimResult
from htlcheck.engine.workload import Cell, Row, Workload, run_cell
from htlcheck.errors import InputError
from htlcheck.rates.records import Record


@dataclass(frozen=True)
class LedgerChecks:
    """A built-in claim travels by its id. A cell's size is the position of one of its checks."""

    id: str
    seed: int
    quick: bool
    #: Unused but for the fingerprint: installing the extra must not leave the gap in the store.
    certify: bool

    def __call__(self, position: int, _: int) -> dict[str, Any]:
        return _run_check(LEDGER[self.id], position, self.seed, self.quick)


def _run_check(claim: Claim, position: int, seed: int, quick: bool) -> dict[str, Any]:
    return asdict(claim.checks[position].run(Implementation(), seed, quick))


def _cells(claim: Claim) -> list[Cell]:
    return [Cell(position, 0) for position in range(len(claim.checks))]


def distinct(claims: list[Claim]) -> list[Claim]:
    by_id: dict[str, Claim] = {}
    for claim in claims:
        if by_id.setdefault(claim.id, claim) is not claim:
            raise InputError(f"two different claims have the id {claim.id!r}")
    return list(by_id.values())


def ledger_workloads(claims: list[Claim], seed: int, quick: bool) -> list[Workload]:
    """The built-in ones among the claims, longest first so that no worker is left waiting."""
    built_in = [claim for claim in claims if LEDGER.get(claim.id) is claim]
    built_in.sort(key=lambda claim: -max(check.seconds for check in claim.checks))
    return [_workload(claim, seed, quick) for claim in built_in]


def _workload(claim: Claim, seed: int, quick: bool) -> Workload:
    measure = LedgerChecks(claim.id, seed, quick, can_certify())
    return Workload(claim.id, measure, _cells(claim), lambda i: claim.checks[i].seconds)


def own_rows(claim: Claim, seed: int, quick: bool) -> list[Row]:
    """Users' claims run here and afresh each time, since strategies need not be picklable."""
    return [
        run_cell(lambda i, _: _run_check(claim, i, seed, quick), cell) for cell in _cells(claim)
    ]


def claim_record(claim: Claim, rows: list[Row]) -> Record:
    evidence = [
        Evidence("search", "inconclusive", f"The check itself failed: {row.error}")
        if row.error
        else Evidence(**row.values)
        for row in rows
    ]
    return {
        **ClaimResult(claim, evidence).record(),
        "failures": sum(bool(row.error) for row in rows),
    }


def detach_rates(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """Move the rate studies that checks made out of their evidence: the rates, and their rows."""
    rates, rows = [], []
    for details in (each["details"] for record in records for each in record["evidence"]):
        if rate := details.pop("rate", None):
            rates.append(rate)
            rows += [
                {"id": rate["id"], "size": size, "replicate": replicate, "risk": risk}
                for size, replicate, risk in details.pop("rows")
            ]
    return rates, rows
