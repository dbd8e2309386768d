"""Assembling a report from a results document."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from htlcheck.report import figures, summary, tables, text, verdicts
from htlcheck.report.charts import sparkline
from htlcheck.report.exports import csv_text, json_text
from htlcheck.report.gallery import Gallery, Mapper
from htlcheck.report.labels import rate_title
from htlcheck.report.migration import read_report
from htlcheck.report.outline import Chapter, StudyResults, outline
from htlcheck.report.papers import HEADLINE
from htlcheck.results import Figure, Report, Section, Table


def render(
    document: dict[str, Any], rows: list[dict[str, Any]], mapper: Mapper
) -> dict[str, bytes]:
    """Every file of the report, by its path in the folder."""
    report = read_report(document)
    chapters = outline(report)
    studies = [study for chapter in chapters for study in chapter.studies]
    sections = [*(each for study in report.studies for each in study.sections), *report.sections]
    drawn = [rate for study in studies for rate in figures.with_own_figure(study.rates)]
    own = {rate.id: figures.rate_figure(rate) for rate in drawn}
    diagnostics = {r.id: figure for r in drawn if (figure := figures.diagnostic_figure(r))}
    joint = {
        s.record.name: figures.joint_figures(s.record, s.tabled, s.comparisons) for s in studies
    }
    exported = [
        *own.values(),
        *(figure for claim in report.claims for figure in claim.figures),
        *(figure for section in sections for figure in section.figures),
        *(figure for shared in joint.values() for figure in shared),
    ]
    gallery = Gallery(
        exported, list(diagnostics.values()), _exported_tables(report, studies, sections), mapper
    )
    records = [record for chapter in chapters for record in chapter.records]
    anchors = {id(record): f"record-{k}" for k, record in enumerate(records)}
    page = (
        _environment()
        .get_template("report.html")
        .render(
            report=report,
            chapters=chapters,
            own=own,
            diagnostics=diagnostics,
            joint=joint,
            headline=_headline(chapters, joint),
            images=gallery.images,
            anchor=lambda record: anchors[id(record)],
        )
    )
    return {
        **gallery.files,
        "replicates.csv": csv_text(rows).encode(),
        "results.json": json_text({**document, "files": list(gallery.files)}).encode(),
        "index.html": page.encode(),
    }


def summary_html(report: Report) -> str:
    """The first screen and the tables of rates, as a fragment for a notebook."""
    template = _environment().get_template("notebook.html")
    return template.render(report=report, chapters=outline(report))


def _exported_tables(
    report: Report, studies: list[StudyResults], sections: list[Section]
) -> list[Table]:
    exported = tables.overall_tables(report)
    exported += [table for section in sections for table in section.tables]
    for study in studies:
        for listing in tables.rate_listings(study.tabled, study.record.name):
            is_all_rates = len(listing.records) == len(report.rates) and listing.is_judged
            if not is_all_rates or report.rates[0].parameters:
                exported.append(listing.for_a_paper())
        exported += tables.plane_tables(study.record)
    return exported


def _headline(chapters: list[Chapter], joint: dict[str, list[Figure]]) -> tuple[str, Figure] | None:
    """The first comparison of transfer with target-only, unless it would be next on the page."""
    studies = [s for c in chapters if c.title == HEADLINE for s in c.studies if s.comparisons]
    found = ((s.record.title, figure) for s in studies for figure in joint[s.record.name])
    return next(found, None) if chapters[1:] else None


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("htlcheck.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        mathml=text.mathml,
        prose=text.subscripted,
        number=text.number,
        interval=text.interval,
        percent=text.percent,
        counted=text.counted,
    )
    environment.globals.update(
        summary=summary,
        tables=tables,
        verdicts=verdicts,
        rate_title=rate_title,
        sparkline=sparkline,
    )
    return environment
