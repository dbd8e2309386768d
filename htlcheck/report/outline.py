"""A report's chapters: one for each part of the papers, and one for each other study."""

from dataclasses import dataclass, field

from htlcheck.report.papers import TOPICS, Topic
from htlcheck.results import (
    AssumptionRecord,
    ClaimRecord,
    Comparison,
    Judged,
    Rate,
    Report,
    StudyRecord,
)


@dataclass(frozen=True)
class StudyResults:
    record: StudyRecord
    rates: list[Rate]
    comparisons: list[Comparison]

    @property
    def tabled(self) -> list[Rate]:
        """The unjudged curves of a plane are no straight lines: its two-term fit shows them."""
        planes = {fit.sweep for fit in self.record.planes}
        return [rate for rate in self.rates if rate.verdict or rate.sweep not in planes]


@dataclass(frozen=True)
class Chapter:
    title: str
    #: None outside the papers.
    topic: Topic | None = None
    studies: list[StudyResults] = field(default_factory=list)
    claims: list[ClaimRecord] = field(default_factory=list)
    checks: list[AssumptionRecord] = field(default_factory=list)

    @property
    def rates(self) -> list[Rate]:
        return [rate for study in self.studies for rate in study.rates]

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for study in self.studies for comparison in study.comparisons]

    @property
    def records(self) -> list[Judged]:
        return [*self.checks, *self.rates, *self.comparisons, *self.claims]


def outline(report: Report) -> list[Chapter]:
    studies = _studies(report)
    named = [*(study.record.topic for study in studies), *(claim.topic for claim in report.claims)]
    chapters = [Chapter("Assumptions", checks=report.checks)]
    chapters += [
        Chapter(
            name,
            TOPICS.get(name),
            sorted((s for s in studies if s.record.topic == name), key=_strongest_first),
            [claim for claim in report.claims if claim.topic == name],
        )
        for name in dict.fromkeys(filter(None, [*TOPICS, *named]))
    ]
    chapters += [Chapter(s.record.title, studies=[s]) for s in studies if not s.record.topic]
    chapters.append(Chapter("Claims", claims=[c for c in report.claims if not c.topic]))
    return [chapter for chapter in chapters if chapter.studies or chapter.records]


def _strongest_first(study: StudyResults) -> int:
    return -sum(bool(rate.hardest and rate.parameters) for rate in study.rates)


def _studies(report: Report) -> list[StudyResults]:
    """A rate is shown even if its study has no record."""
    records = {study.name: study for study in report.studies}
    for rate in report.rates:
        records.setdefault(rate.study, StudyRecord(name=rate.study, title=rate.study))
    return [
        StudyResults(
            record,
            [rate for rate in report.rates if rate.study == name],
            [comparison for comparison in report.comparisons if comparison.study == name],
        )
        for name, record in records.items()
    ]
