"""Programs written against fbd121e keep working. Never edit the files in released/.

In interface.json, a star marks a parameter that was keyword-only.
"""

import hashlib
import inspect
import json
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import htlcheck as h
from htlcheck.cli.app import app
from htlcheck.sweeps.plan import plan_study

RELEASED = Path(__file__).parent / "released"
INTERFACE = json.loads((RELEASED / "interface.json").read_bytes())


def test_every_name_takes_the_same_arguments():
    for name, parameters in INTERFACE["parameters"].items():
        found = attrgetter(name)(h)
        if parameters is not None:
            positional = [each for each in parameters if not each.endswith("*")]
            keywords = {each[:-1]: None for each in parameters if each.endswith("*")}
            bound = inspect.signature(found).bind(*positional, **keywords).arguments
            assert all(bound[each] == each for each in positional), name


def test_every_command_takes_the_same_flags():
    commands = typer.main.get_command(app).commands
    for name, flags in INTERFACE["flags"].items():
        assert set(flags) <= {flag for each in commands[name].params for flag in each.opts}


def test_explicit_constants_give_the_same_replicates():
    files = sorted((RELEASED / "studies").glob("*.toml"))
    plans = {plan.id: plan for path in files for plan in plan_study(h.load_study(path), seed=0)}
    for name, risk in INTERFACE["risks at 4096"].items():
        assert plans[name].simulation(4096, 0)["risk"] == pytest.approx(risk, rel=1e-6), name


@pytest.mark.slow
def test_every_study_file_runs_as_expected(tmp_path):
    outcome = h.run(sorted((RELEASED / "studies").glob("*.toml")), out=tmp_path, quick=True, jobs=1)
    assert outcome.as_expected


def test_the_released_examples_are_unchanged_and_still_run():
    """test_project.py runs each command of the examples' README."""
    root = RELEASED.parents[1]
    for line in (RELEASED / "examples.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((root / name).read_text("utf-8").encode()).hexdigest() == digest, name
    listed = (root / "examples/README.md").read_text("utf-8")
    for command in (RELEASED / "commands.txt").read_text().splitlines():
        assert f"| `{command}` |" in listed
