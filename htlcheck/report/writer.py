"""Assembling a report from a results document."""

import base64
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from htlcheck.report import text
from htlcheck.report.charts import local_slopes_panel, risk_panel
from htlcheck.report.drawing import draw
from htlcheck.report.exports import csv_text, json_text, latex_table
from htlcheck.report.migration import read_report
from htlcheck.report.verdicts import EVIDENCE, headline, verdict_tables
from htlcheck.results import Figure

Mapper = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]


def render(
    document: dict[str, Any], rows: list[dict[str, Any]], mapper: Mapper
) -> dict[str, bytes]:
    """Every file of the report, by its path in the folder."""
    report = read_report(document)
    sections = [*(s for study in report.studies for s in study.sections), *report.sections]
    of_rates = {
        r.id: Figure(
            name=r.id,
            caption="",
            panels=list(filter(None, [risk_panel([r]), local_slopes_panel(r)])),
        )
        for r in report.rates
        if r.curve
    }
    figures = [
        *of_rates.values(),
        *(f for part in (*report.claims, *sections) for f in part.figures),
    ]
    wanted = [(figure, panel) for figure in figures for panel in figure.panels]
    drawn = sorted(mapper(draw, enumerate(panel for _, panel in wanted)))
    files: dict[str, bytes] = {}
    images: dict[int, list[str]] = {id(figure): [] for figure in figures}
    for (figure, _), (_, svg, pdf) in zip(wanted, drawn, strict=True):
        own = images[id(figure)]
        stem = f"figures/{text.slug(figure.name)}" + (f"-{len(own) + 1}" if own else "")
        while f"{stem}.pdf" in files:
            stem += "_"
        if not (own and figure.name in of_rates and figure is of_rates[figure.name]):
            files[f"{stem}.pdf"] = pdf
        own.append("data:image/svg+xml;base64," + base64.b64encode(svg).decode())
    verdicts = verdict_tables(report)
    for table in verdicts + [table for section in sections for table in section.tables]:
        files[f"tables/{text.slug(table.name)}.tex"] = latex_table(table).encode()
    page = _environment().get_template("report.html")
    return {
        **files,
        "replicates.csv": csv_text(rows).encode(),
        "results.json": json_text({**document, "files": list(files)}).encode(),
        "index.html": page.render(
            dict(report),
            report=report,
            verdicts=verdicts,
            headline=headline(report),
            of_rates=of_rates,
            images=lambda figure: images[id(figure)],
            kinds=EVIDENCE,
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
