"""A folder with a study in it, and real processes that run it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil

ROWS = 24
STUDY = """
transformation = "mine.py:G"
problem = { source = "mine.py:wave", auxiliary = "mine.py:wave" }
estimator = { model = "mine.py:Gated", schedule.bandwidth = { exponent = -0.33 } }
sweeps = [{ name = "n_ta", sizes = [64, 256, 1024, 4096], replicates = 6, predicted = -0.1 }]
"""
HELPER = "import math\ndef bend(a): return math.tanh(a)\n"
# While the file named by GATE exists, replicates of size 1024 wait, so a test can strike mid-run.
CODE = """
import os, pathlib, time
import numpy as np, threadpoolctl
import htlcheck, helper

G = htlcheck.Transformation(lambda a, b: helper.bend(a) + b)
wave = lambda X: np.sin(5 * X[:, 0])

class Gated(htlcheck.KernelSmoother):
    def fit(self, X, y):
        assert all(pool["num_threads"] == 1 for pool in threadpoolctl.threadpool_info())
        gate = pathlib.Path(os.environ["GATE"])
        while len(y) == 1024 and gate.exists():
            gate.with_name(f"waiting-{os.getpid()}").touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""


class Lab:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.gate = folder, stack, folder / "gate"
        for name, text in (("study.toml", STUDY), ("mine.py", CODE), ("helper.py", HELPER)):
            (folder / name).write_text(text)

    def spawn(self, *words, cwd=None, **options):
        environment = {**os.environ, "GATE": str(self.gate), "OMP_NUM_THREADS": "2"}
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, words)], cwd=cwd or self.folder, env=environment,
            text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
            **options,
        )  # fmt: skip
        self.stack.enter_context(process)
        self.stack.callback(end_group, process.pid)
        return process

    def start(self, *flags, **options):
        return self.spawn("htlcheck", "run", "study.toml", *flags, **options)

    def finish(self, process, status=0):
        output = process.communicate(timeout=240)[0]
        assert process.returncode == status and "Traceback" not in output, output
        return output

    def held_worker(self):
        wait_until(lambda: any(self.folder.glob("waiting-*")) and self.stored() > 0)
        return int(next(self.folder.glob("waiting-*")).name.split("-")[1])

    def stored(self):
        with closing(sqlite3.connect(self.folder / "reports/store.sqlite", timeout=60)) as database:
            return database.execute("SELECT count(*) FROM replicates").fetchone()[0]

    def result(self):
        report = self.folder / "reports"
        return (report / "replicates.csv").read_bytes(), json.loads(
            (report / "results.json").read_bytes()
        )


def end_group(leader):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def open_lab(folder):
    with ExitStack() as stack:
        yield Lab(folder, stack)
