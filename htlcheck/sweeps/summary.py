"""What a study found beyond its single rates."""

from htlcheck.results import StudyRecord
from htlcheck.sweeps.crossings import crossings
from htlcheck.sweeps.study import Study
from htlcheck.sweeps.sweep import JudgedPoint, Sweep


def study_record(study: Study, points: list[JudgedPoint]) -> StudyRecord:
    sections, planes = [], []
    for sweep in study.sweeps:
        grid = [point for point in points if point.sweep.name == sweep.name]
        if len(grid) > 1 and all(point.rate.curve for point in grid):
            found = grid[0].sweep.across_grid(grid)
            sections += [*found.sections, *filter(None, [crossings(grid)])]
            planes += found.planes
    return StudyRecord(
        name=study.name,
        title=study.title or study.name,
        description=study.description,
        setting=shared_problem([point.sweep for point in points]),
        topic=study.topic,
        sections=sections,
        planes=planes,
    )


def shared_problem(sweeps: list[Sweep]) -> str:
    """Empty where the sweeps differ, and each rate then describes its own."""
    problems = {sweep.describe_problem() for sweep in sweeps}
    return problems.pop() if len(problems) == 1 else ""
