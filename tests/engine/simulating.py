"""Running a bare measure through the engine, as a sweep would."""

from htlcheck.engine.workload import Workload, cells_of
from htlcheck.jobs.session import open_session

SIZES = [4, 8, 16, 32]
CELLS = 20


def collect(measure, folder, sizes=SIZES, replicates=5, identity=None, **options):
    """The values of each cell, and the runner with its counts and notes."""
    work = Workload("mine", measure, cells_of(sizes, replicates), identity=identity, probed=True)
    with open_session(folder / "out", **{"jobs": 1, **options}) as session:
        (rows,) = session.runner.collect([work])
    return [row.error or row.values["value"] for row in rows], session.runner
