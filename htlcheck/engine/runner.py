"""Running workloads: only the cells that the store lacks, each stored as it finishes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import cloudpickle

from htlcheck.engine.executors import DaskExecutor, LocalExecutor, WorkerDied
from htlcheck.engine.fingerprint import fingerprint, installation_digest
from htlcheck.engine.store import Store
from htlcheck.engine.workload import Batch, Cell, Row, Workload
from htlcheck.errors import InputError, describe

BATCH_SECONDS = 0.25
DEATHS_WITHOUT_PROGRESS = 3

#: Called with the work done and the work in all, in the same arbitrary unit.
Progress = Callable[[float, float], None]


@dataclass
class Runner:
    store: Store
    executor: LocalExecutor | DaskExecutor
    progress: Progress | None = None
    computed: int = 0
    reused: int = 0
    #: What the user should know about this run's use of the store. It is no part of the results.
    notes: list[str] = field(default_factory=list)

    def collect(self, workloads: list[Workload]) -> list[list[Row]]:
        """Each workload's rows, in the order of its cells.

        A cell that failed before is tried again with the same seed, never with a new draw.
        """
        keys = [fingerprint(w.measure if w.identity is None else w.identity) for w in workloads]
        rows = {key: self.store.rows(key) for key in keys}
        done = {(key, row.cell) for key in rows for row in rows[key].values() if row.error is None}
        batches = []
        for key, workload in zip(keys, workloads, strict=True):
            missing = [cell for cell in workload.cells if (key, cell) not in done]
            done.update((key, cell) for cell in missing)
            self.reused += len(workload.cells) - len(missing)
            batches += self._batches(key, workload, missing)
        self._execute(batches, rows)
        return [[rows[k][cell] for cell in w.cells] for k, w in zip(keys, workloads, strict=True)]

    def _batches(self, key: str, workload: Workload, cells: list[Cell]) -> list[Batch]:
        if not cells:
            return []
        try:
            with self.executor.pickling():
                pickled = cloudpickle.dumps(workload.measure)
        except Exception as error:
            raise InputError(
                f"{workload.id} cannot be sent to workers: {describe(error)}"
            ) from None
        batches, start, seconds = [], 0, 0.0
        for stop, cell in enumerate(cells, start=1):
            seconds += workload.seconds(cell.size)
            if seconds >= BATCH_SECONDS or stop == len(cells):
                batches.append(
                    Batch(key, pickled, cells[start:stop], seconds, installation_digest())
                )
                start, seconds = stop, 0.0
        return batches

    def _execute(self, batches: list[Batch], rows: dict[str, dict[Cell, Row]]) -> None:
        total, done, deaths = sum(batch.seconds for batch in batches), 0.0, 0
        while batches:
            pending = dict(enumerate(batches))
            try:
                with closing(self.executor.run(batches)) as finished:
                    for position, new_rows in finished:
                        batch = pending.pop(position)
                        self.store.add(batch.key, new_rows)
                        rows[batch.key].update((row.cell, row) for row in new_rows)
                        self.computed += len(new_rows)
                        done, deaths = done + batch.seconds, 0
                        if self.progress:
                            self.progress(done, total)
            except WorkerDied:
                deaths += 1
                if deaths == DEATHS_WITHOUT_PROGRESS:
                    raise InputError(
                        "a worker keeps dying, from a crash in the study's code or for want of "
                        "memory. Finished replicates are kept, and the same command resumes; "
                        "--jobs 1 runs them in this process."
                    ) from None
            batches = list(pending.values())
