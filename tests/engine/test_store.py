import sqlite3
from contextlib import closing

import pytest

import htlcheck as h


def run(folder):
    sweep = {"name": "n_ta", "sizes": [256, 1024, 4096], "replicates": 3}
    return h.run(h.Study(name="mine", sweeps=[sweep]), out=folder, jobs=1)


def _execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (
            lambda path: path.write_bytes(
                path.read_bytes().replace(b'"risk": 0.0', b'"risk": 0.1')
            ),
            "checksum",
        ),
        (lambda path: _execute(path, "PRAGMA user_version = 99"), "format 99, newer"),
    ],
)
def test_a_damaged_or_newer_store_is_left_alone(tmp_path, damage, message):
    run(tmp_path)
    damage(store := tmp_path / "store.sqlite")
    before = store.read_bytes()
    for attempt in (lambda: run(tmp_path), lambda: h.redraw_report(tmp_path)):
        with pytest.raises(h.InputError, match=message):
            attempt()
    assert store.read_bytes() == before
