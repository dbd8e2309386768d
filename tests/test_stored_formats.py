"""Stores written by released versions keep opening. Never regenerate the files in stores/."""

import json
import shutil
from pathlib import Path

import pytest

import htlcheck as h
from htlcheck.engine.store import Store

STORES = Path(__file__).parent / "stores"
KEY = "8fa4c942ea09643c5f7bf3b0cd1a0a8fa446077447c3cbdffdee6f4be47ee56d"


@pytest.fixture
def format_1(tmp_path):
    shutil.copy(STORES / "format-1.sqlite", tmp_path / "store.sqlite")
    return tmp_path


def test_format_1_redraws_what_it_reported(format_1):
    h.redraw_report(format_1)
    redrawn = json.loads((format_1 / "results.json").read_bytes())
    reported = json.loads((STORES / "format-1.json").read_bytes())
    assert {key: redrawn[key] for key in reported} == reported
    assert (format_1 / "replicates.csv").read_bytes() == (STORES / "format-1.csv").read_bytes()


def test_format_1_replays_its_witness(format_1):
    assert h.replay("subgradient-monotone", out=format_1).verdict == "refuted"


def test_format_1_keeps_its_rows_when_a_new_run_adds_to_it(format_1):
    with Store(format_1, create=False) as store:
        before = store.rows(KEY)
    assert len(before) == 9
    sweep = {"name": "n_ta", "sizes": [8, 16, 32], "replicates": 2}
    h.run(h.Study(name="later", sweeps=[sweep]), out=format_1, jobs=1)
    with Store(format_1, create=False) as store:
        after = store.rows(KEY)
    assert {cell: after[cell] for cell in before} == before
