"""A stored results document, read and arranged in chapters: one for each part of the papers, and
one for each other study."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from htlcheck.errors import InputError
from htlcheck.results import (
    AssumptionRecord,
    ClaimRecord,
    Comparison,
    Figure,
    Judged,
    LinePanel,
    Rate,
    Report,
    Series,
    StudyRecord,
)


@dataclass(frozen=True)
class Topic:
    """A part of the two papers, and what in it has no check. No verdict is written here."""

    #: What a reader wants to know of it.
    question: str = ""
    #: What a sentence calls it, if it is a theorem.
    theorem_name: str = ""
    #: The claims that are the theorem itself, and not a remark, a step or a correction.
    theorem: tuple[str, ...] = ()
    #: The claim that the first screen quotes, if it holds.
    main_claim: str = ""
    #: Whether the part cannot be judged without measured rates.
    needs_rates: bool = False
    unchecked: tuple[str, ...] = ()


HEADLINE, CONTROLS = "Transfer against target-only", "Controls"
_PROOF = "The paper's own proof, which is in its supplement. The supplement was not at hand."
_CONFIDENCE = (
    "The factor log(1/δ) and the words “with probability 1 − δ”. They are said of an expectation "
    "over both samples, which is not random. Read as a quantile of the risk, they have no proof "
    "here: ours are about the mean. “htlcheck run confidence” measures the quantiles."
)

#: By the `topic` of claims and studies, in the report's order.
TOPICS = {
    "Du, Theorem 2": Topic(
        "Does kernel smoothing reach its rate?",
        "Du's Theorem 2",
        theorem=("ks-density-printed",),
        main_claim="ks-density",
        needs_rates=True,
        unchecked=(
            _PROOF,
            _CONFIDENCE,
            "A derivation from Theorem 1. That would multiply the source's term by a power of one "
            "over the second bandwidth, so our proof takes another way.",
            "The supremum over the whole Hölder class. A search finds a lower bound on it.",
        ),
    ),
    "Du, Theorem 3": Topic(
        "Does kernel ridge reach its rate?",
        "Du's Theorem 3",
        main_claim="krr-rate",
        needs_rates=True,
        unchecked=(
            _PROOF,
            _CONFIDENCE,
            "The conditions on the eigenvalues, with their constant, and on the sup norm. The "
            "exponent p is taken from each kernel's known spectrum, on a line only.",
            "The uniform stability of order λ⁻² that is quoted from Bousquet and Elisseeff.",
        ),
    ),
    HEADLINE: Topic(
        "Does transfer learn faster?",
        unchecked=(
            "The quoted lower bounds, that no method without the source does better. "
            "“htlcheck run lower-bound” tests them for kernel smoothing and kernel ridge.",
            "Du's Table 2, on fMRI data that were not at hand. “htlcheck experiment subjects” "
            "runs its protocol on other data.",
            "Du's Table 1 has no check in this report. “htlcheck experiment kin” reruns it.",
        ),
    ),
    "Du, Algorithm 1 and its assumptions": Topic(
        "Is the method sound, and do the examples meet its conditions?",
        unchecked=(
            "Regression calibration as the supplement's Section B states it. The supplement was "
            "not at hand, so the calibration that is tested may differ from it.",
            "That earlier methods, such as that of Wang et al. (2016), are special cases.",
        ),
    ),
    "Du, Theorem 1": Topic(
        "Does stability keep the source's error in check?",
        "Du's Theorem 1",
        theorem=("error-decomposition",),
        main_claim="error-decomposition",
        unchecked=(_PROOF,),
    ),
    "Du, Theorem 4": Topic(
        "Does a little validation data find the best transformation?",
        "Du's Theorem 4",
        theorem=("selection-printed", "selection-cover-printed"),
        main_claim="selection",
        unchecked=(
            _PROOF,
            "How the validation sample must grow with 1/δ.",
            "Covers of any class of transformations other than the offsets αa + b.",
        ),
    ),
    "Ao, EMTLe": Topic(
        "Are the classifier's objective and leave-one-out right?",
        unchecked=(
            "That EMTLe works with any type of source classifier, and beats earlier methods on "
            "small samples, has no check in this report. “htlcheck experiment office” tests both, "
            "on other features than the paper's.",
            "The paper's own accuracies. Only its abstract and appendix were at hand.",
            "That the transfer parameter which minimises the objective is the best for new data.",
        ),
    ),
    "Ao, Theorem 1": Topic(
        "Does the last iterate converge as log T / T?",
        "Ao's Theorem 1",
        theorem=("subgradient-last",),
        main_claim="subgradient-last",
        unchecked=(
            "That one G, known in advance, bounds the subgradients of EMTLe's objective. The "
            "checks take G from the trajectory.",
        ),
    ),
    CONTROLS: Topic("Can this referee tell true from false?"),
}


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
            [study for study in studies if study.record.topic == name],
            [claim for claim in report.claims if claim.topic == name],
        )
        for name in dict.fromkeys(filter(None, [*TOPICS, *named]))
    ]
    chapters += [Chapter(s.record.title, studies=[s]) for s in studies if not s.record.topic]
    chapters.append(Chapter("Claims", claims=[c for c in report.claims if not c.topic]))
    return [chapter for chapter in chapters if chapter.studies or chapter.records]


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


def read_report(document: dict[str, Any]) -> Report:
    """Whichever version wrote it: claims without `figures` hold their curves in their evidence."""
    claims = [
        claim if "figures" in claim else {**claim, "figures": _figures_in_evidence(claim)}
        for claim in document["claims"]
    ]
    try:
        return Report.model_validate({**document, "claims": claims})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"cannot read the stored report at {'.'.join(map(str, first['loc']))}: {first['msg']}. "
            "Did a newer htlcheck write it?"
        ) from None


def _figures_in_evidence(claim: dict[str, Any]) -> list[Figure]:
    panels = []
    for details in (evidence["details"] for evidence in claim["evidence"]):
        if "worst" in details:
            panels.append(_worst_gap(details["steps"], details["worst"], details["bound"]))
        elif "curves" in details:
            panels.append(_amplification(details["inverse_lams"], details["curves"]))
    caption = "The solved worst case."
    return [Figure(name=claim["id"], caption=caption, panels=[panel]) for panel in panels]


def _worst_gap(steps: list[float], worst: list[float], bound: list[float]) -> LinePanel:
    series = [
        Series(label="exact worst case", x=steps, y=worst, style="bars"),
        Series(label="(1 + ln T) / 2T", x=steps, y=bound, style="dashed"),
    ]
    return LinePanel(x_label="T", y_label="gap, in units of G²/λ", series=series)


def _amplification(x: list[float], curves: dict[str, list[float]]) -> LinePanel:
    series = [Series(label=name, x=x, y=y, style="marked") for name, y in curves.items()]
    series.append(Series(label="λ⁻², as conjectured", x=x, y=[m * m for m in x], style="dashed"))
    return LinePanel(
        x_label="1/λ", y_label="worst amplification", log_x=True, log_y=True, series=series
    )
