"""Workers, kills, edits, full disks and a cluster, with real processes."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")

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


@pytest.fixture
def lab(tmp_path):
    with ExitStack() as stack:
        yield Lab(tmp_path, stack)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with ExitStack() as stack:
        lab = Lab(tmp_path_factory.mktemp("unbroken"), stack)
        lab.finish(lab.start("--jobs", 1))
        return lab.result()


@pytest.mark.parametrize("blow", ["kill -9", "Ctrl-C"])
def test_a_stopped_run_resumes_to_the_unbroken_result(lab, unbroken, blow):
    lab.gate.touch()
    run = lab.start("--jobs", 2, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    worker = lab.held_worker()
    if blow == "Ctrl-C":
        os.killpg(run.pid, signal.SIGINT)
        assert "same command resumes" in lab.finish(run, 130)
    else:
        run.kill()
    wait_until(lambda: has_ended(worker))
    kept = lab.stored()
    lab.gate.unlink()
    assert 0 < kept < ROWS
    assert f"{ROWS - kept} computed, {kept} reused" in lab.finish(lab.start("--jobs", 1))
    assert lab.result() == unbroken


def test_a_dead_worker_is_replaced(lab, unbroken):
    lab.gate.touch()
    run = lab.start("--jobs", 2)
    os.kill(lab.held_worker(), signal.SIGKILL)
    lab.gate.unlink()
    lab.finish(run)
    assert lab.result() == unbroken


def test_two_runs_share_a_folder(lab, unbroken):
    lab.gate.touch()
    runs = [lab.start("--jobs", 1), lab.start("--jobs", 1)]
    wait_until(lambda: len(list(lab.folder.glob("waiting-*"))) == 2)
    lab.gate.unlink()
    for run in runs:
        lab.finish(run)
    assert (lab.stored(), lab.result()) == (ROWS, unbroken)


def test_a_full_disk_loses_nothing(lab, unbroken):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "disk full" in lab.finish(lab.start("--jobs", 1, preexec_fn=little_room), 2)
    assert lab.stored() > 0
    lab.finish(lab.start("--jobs", 1))
    assert lab.result() == unbroken


def test_an_edit_to_an_imported_file_recomputes(lab, unbroken):
    lab.finish(lab.start("--jobs", 1))
    (lab.folder / "helper.py").write_text(HELPER.replace("tanh", "atan"))
    assert f"{ROWS} computed, 0 reused" in lab.finish(lab.start("--jobs", 1))


def test_a_cluster_that_loses_a_worker_gives_the_local_rows(lab, unbroken, tmp_path_factory):
    pytest.importorskip("distributed")
    elsewhere = tmp_path_factory.mktemp("cluster")
    contact = elsewhere / "scheduler.json"
    common = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        contact,
    )
    lab.spawn("distributed.cli.dask_scheduler", "--port", 0, *common, cwd=elsewhere)
    for _ in range(2):
        lab.spawn(
            "distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *common, cwd=elsewhere
        )
    wait_until(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
    lab.gate.touch()
    run = lab.start("--scheduler", json.loads(contact.read_text())["address"])
    victim = lab.held_worker()
    # From here on no process can read the user's files.
    for name in ("mine.py", "helper.py"):
        (lab.folder / name).unlink()
    os.kill(victim, signal.SIGKILL)
    lab.gate.unlink()
    lab.finish(run)
    assert lab.result() == unbroken


def test_an_unreachable_scheduler_is_a_clear_error(lab):
    pytest.importorskip("distributed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in lab.finish(
            lab.start("--scheduler", address), 2
        )


def test_help_loads_no_scientific_library():
    code = "import sys, htlcheck.cli.app; print({'numpy', 'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
