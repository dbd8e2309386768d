"""Records for the report's tests, made without running anything."""

import base64
import itertools
import re
from xml.etree import ElementTree

from htlcheck.jobs.outcome import build_report
from htlcheck.report.writer import render
from htlcheck.results import ClaimRecord, Curve, EvidenceRecord, Rate

SIZES = [100, 1000, 10_000]


def curve(slope, scale=1.0):
    means = [scale * n**slope for n in SIZES]
    return Curve(
        sizes=SIZES,
        replicates=[4] * 3,
        means=means,
        mean_cis=[(0.9 * mean, 1.1 * mean) for mean in means],
        fitted=means,
        local_slopes=[slope] * 2,
        local_slope_cis=[None] * 2,
    )


def rate(sweep="a", parameters=None, slope=-0.5, study="s", **changes):
    point = ",".join(f"{key}={value}" for key, value in (parameters or {}).items())
    return Rate(
        id=f"{study}/{sweep}" + f"[{point}]" * bool(point),
        study=study,
        sweep=sweep,
        parameters=parameters or {},
        predicted=slope,
        slope=slope,
        ci=(slope - 0.01, slope + 0.01),
        verdict="matches",
        expected="within_bound",
        conclusion=f"The conclusion of {sweep}.",
        size_name="n_ta",
        curve=curve(slope),
    ).replace(**changes)


def descriptive(means, parameters=None, sweep="d"):
    count = len(means)
    measured = Curve(
        sizes=SIZES[:count], replicates=[1] * count, means=means, mean_cis=[None] * count
    )
    unjudged = dict.fromkeys(("verdict", "expected", "predicted", "slope", "ci"))
    return rate(sweep, parameters, curve=measured).replace(**unjudged)


def claim(id, verdict="holds", **changes):
    return ClaimRecord(
        id=id,
        verdict=verdict,
        expected=verdict,
        source="A paper",
        statement=f"The statement {id}.",
        assumptions="None.",
        witness={"text": f"The witness of {id}."} if verdict == "refuted" else None,
        evidence=[EvidenceRecord(kind="search", verdict=verdict, summary="Searched.")],
    ).replace(**changes)


def report(**parts):
    return build_report("A title", "htlcheck run", 0, **parts)


def rendered(**parts):
    return render(report(**parts).to_json(), [], itertools.starmap)


def page_of(**parts):
    """The page alone. Its figures' PDFs would double the time."""

    def without_pdfs(draw, arguments):
        return [draw(panel, export=False) for panel, _ in arguments]

    return render(report(**parts).to_json(), [], without_pdfs)["index.html"].decode()


def figure_texts(page):
    """The pieces of text in each image of a page."""
    return [
        set(ElementTree.fromstring(base64.b64decode(image)).itertext())
        for image in re.findall(r'base64,([^"]*)', page)
    ]
