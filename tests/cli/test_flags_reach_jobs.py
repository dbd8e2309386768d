from inspect import signature

import pytest

import htlcheck
from htlcheck.cli import app


@pytest.mark.parametrize("command", ["run", "claims", "check", "rate", "experiment", "compare"])
def test_each_flag_is_a_parameter_of_its_job(command):
    job = getattr(htlcheck, "run" if command == "run" else f"run_{command}")
    signature(job).bind(**signature(getattr(app, command)).parameters)
