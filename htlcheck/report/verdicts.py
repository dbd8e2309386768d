"""The tables of verdicts, which the page, the LaTeX export and the terminal all show."""

from htlcheck.report.text import interval, number
from htlcheck.results import ClaimRecord, Judged, Report, Table

EVIDENCE = {
    "search": "search",
    "monte-carlo": "Monte Carlo",
    "worst-case": "solved worst case",
    "rate": "rate study",
}


def verdict_tables(document: Report) -> list[Table]:
    layouts = (
        ("checks", "Assumptions", ["Check", "Of"], lambda r: [r.assumption]),
        (
            "rates",
            "Rates",
            ["Sweep", "Predicted", "Slope", "95% interval"],
            lambda r: [number(r.predicted), number(r.slope), interval(r.ci)],
        ),
        (
            "comparisons",
            "Paired comparisons of slopes",
            ["Comparison", "Difference", "95% interval"],
            lambda r: [number(r.difference), interval(r.ci)],
        ),
        (
            "claims",
            "Claims",
            ["Claim", "Printed in", "Evidence"],
            lambda r: [r.source, _evidence(r)],
        ),
    )
    return [
        Table(
            name=name,
            caption=caption,
            header=[*header, "Verdict", "Expected"],
            rows=[
                [r.id, *cells(r), r.verdict or "–", _expectation(r)]
                for r in getattr(document, name)
            ],
        )
        for name, caption, header, cells in layouts
        if getattr(document, name)
    ]


def headline(document: Report) -> str | None:
    records = [*document.checks, *document.rates, *document.comparisons, *document.claims]
    surprises = [record.id for record in records if not record.as_expected]
    if surprises:
        return (
            f"{len(surprises)} of {len(records)} verdicts are not as "
            f"expected: {', '.join(surprises)}."
        )
    if not any(record.expected for record in records):
        return None
    short = sum(record.verdict == "inconclusive" != record.expected for record in records)
    if short:
        return (
            f"No verdict contradicts its expectation; {short} of {len(records)} are inconclusive."
        )
    refuted = sum(record.verdict == "refuted" for record in document.claims)
    fallen = (
        f" Of the claims, {refuted} {'is' if refuted == 1 else 'are'} refuted." if refuted else ""
    )
    return f"All {len(records)} verdicts are as expected.{fallen}"


def _expectation(record: Judged) -> str:
    expected = record.expected or "–"
    return expected if record.as_expected else f"{expected} (not met)"


def _evidence(claim: ClaimRecord) -> str:
    cases = sum(each.details.get("cases", 0) for each in claim.evidence)
    kinds = dict.fromkeys(
        EVIDENCE.get(each.kind, each.kind) for each in claim.evidence if each.verdict
    )
    searched = "counterexample" if claim.witness else f"search of {cases}"
    return ", ".join(searched if kind == "search" else kind for kind in kinds) or "–"
