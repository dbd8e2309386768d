"""Programs written against a release keep working. Never edit the files in released/.

That folder has the record of fbd121e, and a folder for each later release.
In interface.json, a star marks a parameter that was keyword-only.
"""

import hashlib
import inspect
import json
import tomllib
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import htlcheck as h
from htlcheck import results
from htlcheck.cli.app import app
from htlcheck.methods.theory import Setup
from htlcheck.settings import Settings
from htlcheck.sweeps.plan import plan_study

ROOT = Path(__file__).parents[1]
RELEASES = {"fbd121e": ROOT / "tests/released", "1de4c54": ROOT / "tests/released/1de4c54"}


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def interface(release):
    return json.loads((release / "interface.json").read_bytes())


def study_files(release):
    return sorted((release / "studies").glob("*.toml"))


def test_every_name_takes_the_same_arguments(release):
    for name, parameters in interface(release)["parameters"].items():
        found = attrgetter(name)(h)
        if parameters is not None:
            positional = [each for each in parameters if not each.endswith("*")]
            keywords = {each[:-1]: None for each in parameters if each.endswith("*")}
            bound = inspect.signature(found).bind(*positional, **keywords).arguments
            assert all(bound[each] == each for each in positional), name


def test_every_command_takes_the_same_flags(release):
    commands = typer.main.get_command(app).commands
    for name, flags in interface(release)["flags"].items():
        assert set(flags) <= {flag for each in commands[name].params for flag in each.opts}


def test_every_key_of_a_study_and_of_the_results_remains():
    released, tables = interface(RELEASES["1de4c54"]), [Settings]
    for table in tables:
        tables += table.__subclasses__()
    assert set(released["study keys"]) <= {key for table in tables for key in table.model_fields}
    for record, fields in released["result fields"].items():
        assert set(fields) <= set(getattr(results, record).model_fields), record


@pytest.mark.parametrize(
    ("commit", "size", "replicate"),
    [("fbd121e", 4096, 0), pytest.param("1de4c54", 256, 1, marks=pytest.mark.slow)],
)
def test_the_released_studies_give_the_same_replicates(commit, size, replicate):
    """Those of fbd121e that give their constants, and all of 1de4c54 that search nothing.

    But a `model` on a line now sees the rows that the built-in estimators do.
    """
    studies = map(h.load_study, study_files(RELEASES[commit]))
    plans = {plan.id: plan for study in studies for plan in plan_study(study, seed=0)}
    for name, risk in interface(RELEASES[commit])[f"risks at {size}"].items():
        if name.startswith("cross-validated/"):
            continue
        found = plans[name].simulation(size, replicate)["risk"]
        assert found == pytest.approx(risk, rel=1e-6), name


def sweeps_of(path):
    """Each with what it takes from its study, and without the words that describe it."""
    study = tomllib.loads(path.read_text("utf-8"))
    shared = {key: study[key] for key in study.keys() & Setup.model_fields.keys()}
    return [shared | sweep | {"description": ""} for sweep in study["sweeps"]]


@pytest.mark.slow
@pytest.mark.no_cover
def test_every_study_file_runs_as_expected(release, tmp_path, blank_figures):
    """But for those whose sweeps are still shipped, and the exam, which is only planned above."""
    shipped = [sweep for path in (ROOT / "studies").glob("*.toml") for sweep in sweeps_of(path)]
    files = [path for path in study_files(release) if path.stem != "exam"]
    changed = [path for path in files if any(sweep not in shipped for sweep in sweeps_of(path))]
    assert h.run(changed, out=tmp_path, quick=True, jobs=1).as_expected


def test_the_released_examples_are_unchanged_and_still_run(release):
    """test_project.py runs each command of the examples' README."""
    for line in (release / "examples.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((ROOT / name).read_text("utf-8").encode()).hexdigest() == digest, name
    listed = (ROOT / "examples/README.md").read_text("utf-8")
    for command in (release / "commands.txt").read_text().splitlines():
        assert f"| `{command}` |" in listed
