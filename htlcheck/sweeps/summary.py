"""What a study found beyond its single rates."""

from htlcheck.engine.workload import Row
from htlcheck.results import Rate, StudyRecord
from htlcheck.sweeps.plan import SweepPlan
from htlcheck.sweeps.study import Study


def study_record(
    study: Study, plans: list[SweepPlan], rates: list[Rate], rows: dict[str, list[Row]]
) -> StudyRecord:
    problems = {plan.sweep.describe_problem() for plan in plans}
    return StudyRecord(
        name=study.name,
        title=study.title or study.name,
        description=study.description,
        setting=problems.pop() if len(problems) == 1 else "",
        topic=study.topic,
    )
