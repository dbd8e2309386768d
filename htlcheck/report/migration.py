"""Reading a stored results document, whichever version wrote it."""

from typing import Any

from pydantic import ValidationError

from htlcheck.errors import InputError
from htlcheck.results import Figure, LinePanel, Report, Series


def read_report(document: dict[str, Any]) -> Report:
    """Claims that were stored without `figures` hold their curves in their evidence."""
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
