"""Compiled code runs where nothing is writable, and follows an upgrade of any one file."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import htlcheck

PACKAGE = Path(htlcheck.__file__).parent
HEADER = "from htlcheck.compiled import compiled\n"


def answer(folder, callee_value, **environment):
    (folder / "callee.py").write_text(f"{HEADER}@compiled()\ndef inner(): return {callee_value}\n")
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    done = subprocess.run(
        [sys.executable, "-B", "-c", "import caller; print(caller.outer())"],
        cwd=folder,
        env={**inherited, "PYTHONPATH": str(PACKAGE.parent), **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


@pytest.fixture
def folder(tmp_path):
    caller = f"{HEADER}from callee import inner\n@compiled()\ndef outer(): return 10 * inner()\n"
    (tmp_path / "caller.py").write_text(caller)
    return tmp_path


@pytest.mark.slow
def test_a_change_to_the_callees_file_alone_is_seen(folder):
    assert answer(folder, 1) == 10
    assert list(folder.glob("__pycache__/caller.*.nbc"))
    assert answer(folder, 2) == 20


@pytest.mark.slow
def test_no_folder_needs_to_be_writable(folder):
    # Not even root can make a folder where a file stands.
    blocked = folder / "__pycache__"
    blocked.touch()
    assert answer(folder, 1, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == 10


def test_numba_is_reached_through_one_module():
    users = {
        path.name
        for path in PACKAGE.rglob("*.py")
        if "numba" in (source := path.read_text("utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and "njit" in [each.name for each in node.names]
    }
    assert users == {"compiled.py"}
