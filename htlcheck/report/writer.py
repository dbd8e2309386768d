"""Assembling a report from a results document."""

import base64
import re
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from htlcheck.report import text
from htlcheck.report.charts import Chart, claim_chart, rate_chart
from htlcheck.report.drawing import draw
from htlcheck.report.exports import csv_text, json_text, latex_table
from htlcheck.report.verdicts import EVIDENCE, Document, headline, verdict_tables

Mapper = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]


def render(document: Document, rows: list[dict[str, Any]], mapper: Mapper) -> dict[str, bytes]:
    """Every file of the report, by its path in the folder."""
    charts: dict[tuple[str, str], Chart | None] = {
        **{("rate", r["id"]): rate_chart(r) for r in document["rates"] if r["curve"]},
        **{("claim", c["id"]): claim_chart(c) for c in document["claims"]},
        **{("section", f["name"]): f for s in document["sections"] for f in s.get("figures", [])},
    }
    wanted = [(key, chart) for key, chart in charts.items() if chart]
    drawn = sorted(mapper(draw, enumerate(chart for _, chart in wanted)))
    files: dict[str, bytes] = {}
    images = {}
    for (key, chart), (_, svg, pdf) in zip(wanted, drawn, strict=True):
        stem = f"figures/{text.slug(chart['name'])}"
        while f"{stem}.pdf" in files:
            stem += "_"
        files[f"{stem}.pdf"] = pdf
        compact = re.sub(rb">\s+<", b"><", svg[svg.index(b"<svg") :])
        images[key] = "data:image/svg+xml;base64," + base64.b64encode(compact).decode()
    verdicts = verdict_tables(document)
    for table in verdicts + [t for s in document["sections"] for t in s.get("tables", [])]:
        files[f"tables/{text.slug(table['name'])}.tex"] = latex_table(table).encode()
    page = _environment().get_template("report.html")
    return {
        **files,
        "replicates.csv": csv_text(rows).encode(),
        "results.json": json_text({**document, "files": list(files)}).encode(),
        "index.html": page.render(
            document, verdicts=verdicts, headline=headline(document), images=images, kinds=EVIDENCE
        ).encode(),
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("htlcheck.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(mathml=text.mathml, number=text.number, interval=text.interval)
    return environment
