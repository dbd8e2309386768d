"""Whatever one simulation does, the report is written, and where it was asked for."""

from pathlib import Path

import pytest
from simulating import CELLS, collect

import htlcheck as h
from htlcheck.engine.workload import Workload, cells_of
from htlcheck.inputs.code import CodeLoader
from htlcheck.jobs.session import open_session

STUDY = 'sweeps = [{name = "a", simulate = "mine.py:f", sizes = [4, 8], judged = false}]'


def test_each_study_imports_the_file_beside_it_during_a_call(tmp_path, blank_figures):
    for k in (1, 2):
        (folder := tmp_path / f"study{k}").mkdir()
        (folder / "s.toml").write_text(f'name = "s{k}"\n{STUDY}')
        (folder / "mine.py").write_text("def f(n, rng):\n import beside\n return beside.K")
        (folder / "beside.py").write_text(f"K = {k}")
    outcome = h.run(sorted(tmp_path.glob("*/s.toml")), out=tmp_path / "out", jobs=1)
    assert {(row["id"], row["risk"]) for row in outcome.rows} == {("s1/a", 1), ("s2/a", 2)}
    assert h.replay("s2/a", size=4, out=tmp_path / "out") == {"risk": 2}


@pytest.mark.slow
def test_workers_import_the_file_beside_each_measure(tmp_path):
    works = []
    for k in (1, 2):
        (folder := tmp_path / f"study{k}").mkdir()
        (folder / "mine.py").write_text("def f(n, r):\n import beside\n return {'K': beside.K}")
        (folder / "beside.py").write_text(f"K = {k}")
        works.append(Workload(f"s{k}", CodeLoader(folder).load("mine.py:f"), cells_of([4, 8], 8)))
    with open_session(tmp_path / "out", jobs=2) as session:
        found = session.runner.collect(works)
    assert [{row.values["K"] for row in rows} for rows in found] == [{1}, {2}]
    assert session.runner.notes == []


def test_an_edit_to_the_file_beside_changes_the_fingerprint(tmp_path):
    (tmp_path / "mine.py").write_text("def f(n, r):\n from beside import g\n return g(r)")
    for rare, computed in ((3, CELLS), (3, 0), (4, CELLS)):
        source = f"def g(r):\n import beside\n return {{'value': r == {rare}}}"
        (tmp_path / "beside.py").write_text(source)
        values, runner = collect(CodeLoader(tmp_path).load("mine.py:f"), tmp_path)
        assert (values.index(True), runner.computed, runner.notes) == (rare, computed, [])


@pytest.mark.parametrize(
    "code", ["def f(n, rng): return os.chdir('sub') or 1", "os.chdir('sub')\nf = lambda n, rng: 1"]
)
def test_a_change_of_folder_does_not_move_the_report(tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    Path("s.toml").write_text(STUDY)
    Path("mine.py").write_text(f"import os\n{code}")
    assert h.run("s.toml", out="out", jobs=1).as_expected
    assert (tmp_path / "out/index.html").is_file() and not any((tmp_path / "sub").iterdir())


def undecodable(n, rng):
    raise OSError("no file caf\udce9")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_risks_and_undecodable_text_cost_no_report(tmp_path):
    simulations = {
        "fine": lambda n, rng: rng.uniform(1, 1.01) / n,
        "huge": lambda n, rng: 1e305 * rng.uniform(1, 2) / n,
        "largest": lambda n, rng: 1.7e308 * rng.uniform(0.1, 1),
        "error": undecodable,
        "output": lambda n, rng: {"caf\udce9": 1.0},
    }
    common = {"sizes": [2, 4, 8, 16], "replicates": 4, "predicted": -1}
    sweeps = [{"name": name, "simulate": f, **common} for name, f in simulations.items()]
    outcome = h.run(h.Study(name="s", sweeps=sweeps), out=tmp_path, jobs=1)
    rates = {rate["sweep"]: rate for rate in outcome.results["rates"]}
    assert rates["fine"]["verdict"] == "matches" and outcome.report.is_file()
    assert "no file caf\\udce9" in rates["error"]["conclusion"]
