"""Where batches run: in this process, in local workers, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import process_executor

from htlcheck.arrays import available_memory
from htlcheck.engine.workload import Batch, Row, run_batch
from htlcheck.errors import InputError, require_count
from htlcheck.inputs.code import sending_own_modules

#: What a worker of the main job grows to, with some room.
WORKER_BYTES = 700_000_000
CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 30

Finished = Generator[tuple[int, list[Row]], None, None]


class WorkerDied(Exception):
    """A worker's process ended while it held work."""


class LocalExecutor:
    def __init__(self, jobs: int | None = None) -> None:
        cores = cpu_count()
        affordable = max(1, min(cores, available_memory() // WORKER_BYTES))
        self.workers = affordable if jobs in (None, -1) else require_count("jobs", jobs)
        if self.workers > 8 * cores:
            raise InputError(f"jobs = {jobs} is past the limit of {8 * cores}, eight for each core")

    def pickling(self) -> AbstractContextManager[None]:
        return nullcontext()

    def run(self, batches: list[Batch]) -> Finished:
        """Each batch's position and rows, as they finish."""
        yield from self.map(_numbered, enumerate(batches))

    def map(
        self, function: Callable[..., Any], arguments: Iterable[Any]
    ) -> Generator[Any, None, None]:
        parallel = Parallel(
            self.workers,
            backend="loky",
            return_as="generator_unordered",
            batch_size=1,
            initializer=_follow_parent,
            initargs=(os.getpid(),),
        )
        with warnings.catch_warnings():
            # An interrupted run cancels tasks on purpose.
            warnings.filterwarnings("ignore", message=r".*tasks .*(cancelled|not used)")
            try:
                yield from parallel(delayed(function)(*each) for each in arguments)
            except process_executor.TerminatedWorkerError as error:
                raise WorkerDied from error

    def close(self) -> None:
        """joblib keeps its workers for reuse."""


def _numbered(position: int, batch: Batch) -> tuple[int, list[Row]]:
    return position, run_batch(batch)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky replaces a worker that grows by 300 MB, which the tables of rough functions alone reach.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2_000_000_000

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class DaskExecutor:
    """Dask itself reruns the batches of a worker that dies."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs the dask extra: pip install '.[dask]'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._distributed, self._address = distributed, address
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(
                f"the scheduler at {address} had no worker after {WORKER_WAIT_SECONDS} s"
            ) from None

    def pickling(self) -> AbstractContextManager[None]:
        return sending_own_modules()

    def run(self, batches: list[Batch]) -> Finished:
        distributed = self._distributed
        futures = self._client.map(_numbered, range(len(batches)), batches, pure=False)
        try:
            for future in distributed.as_completed(futures, loop=self._client.loop):
                yield future.result()
        except distributed.KilledWorker as error:
            raise WorkerDied from error
        except (OSError, distributed.CancelledError):
            raise InputError(
                f"lost the scheduler at {self._address}. Finished replicates are kept, and the "
                "same command resumes."
            ) from None

    def close(self) -> None:
        self._client.close()
