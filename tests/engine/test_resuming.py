"""Kills, dead workers, shared folders and full disks, with real processes."""

import os
import signal

import pytest
from lab import ROWS, has_ended, open_lab, wait_until
from simulating import SIZES, collect

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits"),
]


@pytest.fixture
def lab(tmp_path):
    with open_lab(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("unbroken")) as lab:
        lab.run_here()
        return lab.result()


@pytest.mark.parametrize("blow", ["kill -9", "Ctrl-C"])
@pytest.mark.no_cover
def test_a_stopped_run_resumes_to_the_unbroken_result(lab, unbroken, blow, cli):
    lab.gate.touch()
    run = lab.start("--jobs", 2, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    worker = lab.held_worker()
    if blow == "Ctrl-C":
        os.killpg(run.pid, signal.SIGINT)
        output = lab.finish(run, 130)
        assert "same command resumes" in output and "Under way: study/n_ta, size" in output
    else:
        run.kill()
    wait_until(lambda: has_ended(worker))
    kept = lab.stored()
    lab.gate.unlink()
    assert 0 < kept < ROWS
    resumed = cli("run", "study.toml", "--jobs", 1)
    assert resumed.exit_code == 0 and f"{ROWS - kept} computed, {kept} reused" in resumed.output
    assert lab.result() == unbroken


def test_a_dead_worker_is_replaced(tmp_path):
    def killed_once(size, replicate):
        if (size, replicate) == (16, 2) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"value": [size, replicate]}

    values, _ = collect(killed_once, tmp_path, jobs=2)
    assert values == [[size, replicate] for size in SIZES for replicate in range(5)]
    assert (tmp_path / "killed").exists()


def test_two_runs_share_a_folder(lab, unbroken):
    with lab.gated(lambda: wait_until(lambda: len(lab.waiting()) == 2)):
        other = lab.start("--jobs", 1)
        lab.run_here()
    lab.finish(other)
    assert (lab.stored(), lab.result()) == (ROWS, unbroken)


def test_a_full_disk_loses_nothing(lab, unbroken):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "disk full" in lab.finish(lab.start("--jobs", 1, preexec_fn=little_room), 2)
    assert lab.stored() > 0
    assert lab.run_here().reused > 0
    assert lab.result() == unbroken
