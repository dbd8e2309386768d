import os

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from htlcheck.cli.app import app

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def data():
    if not os.environ.get("HTLCHECK_DATA"):
        pytest.skip("the real data sets are absent; set HTLCHECK_DATA")
    return os.environ["HTLCHECK_DATA"]
