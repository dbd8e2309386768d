"""How a verdict is worded and coloured, on the page and in the terminal alike."""

from collections.abc import Iterable
from typing import Literal

from htlcheck.report.labels import sweep_id
from htlcheck.report.text import counted
from htlcheck.results import ClaimRecord, Judged, Rate, Report

#: "erratum" is a printed statement that falls, as was expected; "plain" needs no attention.
Tone = Literal["good", "open", "erratum", "plain", "alarm"]

FAILING = ("violated", "refuted", "failed")
EVIDENCE = {"monte-carlo": "Monte Carlo", "worst-case": "solved worst case", "rate": "rate study"}
MOST_NAMED = 5


def fails_on_purpose(record: Judged) -> bool:
    return record.as_expected and record.verdict in FAILING and record.verdict == record.expected


def tone(record: Judged) -> Tone:
    if fails_on_purpose(record):
        return "erratum" if isinstance(record, ClaimRecord) else "plain"
    if not record.as_expected or record.verdict in FAILING:
        return "alarm"
    if record.verdict is None or (isinstance(record, Rate) and record.predicted is None):
        return "plain"
    return "open" if record.verdict == "inconclusive" else "good"


def wording(record: Judged) -> str:
    verdict = record.verdict or "descriptive"
    if record.failures:
        return f"{verdict} ({record.failures} failed)"
    if not record.as_expected and record.expected != "passed":
        return f"{verdict} (expected {record.expected})"
    if fails_on_purpose(record):
        return f"{verdict}, as {'expected' if tone(record) == 'erratum' else 'intended'}"
    return verdict


def evidence_name(kind: str) -> str:
    return EVIDENCE.get(kind, kind)


def evidence_kinds(claim: ClaimRecord) -> list[str]:
    """What decided the claim. A proof makes the rest needless."""
    if claim.proved:
        return ["proof"]
    kinds = (each.kind for each in claim.evidence if each.verdict == claim.verdict)
    found = "counterexample" if claim.witness else "search"
    return list(dict.fromkeys(found if k == "search" else evidence_name(k) for k in kinds))


def merged_warnings(rates: Iterable[Rate], intended: bool = False) -> list[tuple[str, str]]:
    """Where each warning applies, and its text. The points of a grid share an identical one.

    The warnings of rates that fail on purpose are kept apart, since they only explain the failure.
    """
    found: dict[tuple[str, str], list[Rate]] = {}
    for rate in rates:
        for warning in rate.warnings if fails_on_purpose(rate) == intended else []:
            found.setdefault((sweep_id(rate), warning), []).append(rate)
    return [
        (own[0].id if len(own) == 1 else f"{sweep}, at {len(own)} points", warning)
        for (sweep, warning), own in found.items()
    ]


def expectations(report: Report) -> str | None:
    """Whether the verdicts are the expected ones, which is what the exit status tells."""
    everything = [*report.checks, *report.rates, *report.comparisons, *report.claims]
    records = [record for record in everything if record.verdict or not record.as_expected]
    if surprises := [record.id for record in records if not record.as_expected]:
        named = ", ".join(surprises[:MOST_NAMED]) + (", …" if surprises[MOST_NAMED:] else ".")
        verb = "is" if len(surprises) == 1 else "are"
        total = counted(len(records), "verdict")
        return f"{len(surprises)} of {total} {verb} not as expected: {named}"
    if not any(record.expected for record in records):
        return None
    if short := sum(record.verdict == "inconclusive" != record.expected for record in records):
        return (
            f"No verdict contradicts its expectation; {short} of {len(records)} are inconclusive."
        )
    return (
        f"All {len(records)} verdicts are as expected."
        if records[1:]
        else "The verdict is as expected."
    )
