import subprocess
import sys

import pytest

HEAVY = {"numpy", "sklearn", "numba", "hypothesis", "matplotlib", "statsmodels"}


@pytest.mark.parametrize(
    ("statement", "needed"),
    [
        ("import htlcheck.cli.app", set()),
        ("from htlcheck import fit_rate", {"numpy"}),
        ("import htlcheck.sweeps.simulation", {"numpy"}),
        ("from htlcheck import run_rate", {"numpy", "matplotlib"}),
        ("from htlcheck import KernelRidge", {"numpy", "sklearn", "numba"}),
    ],
)
def test_a_name_loads_only_the_libraries_that_it_uses(statement, needed):
    code = f"{statement}; import sys; print(*sys.modules)"
    assert (
        HEAVY & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
        == needed
    )
