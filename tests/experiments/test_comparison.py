import numpy as np
import pytest
from domain_tables import frame, saved, tilted, wave

import htlcheck as h


@pytest.mark.slow
def test_compare_finds_real_transfer(tmp_path):
    paths = saved(tmp_path, frame(300, 0, wave), frame(50, 1, tilted))
    results = h.run_compare(*paths, target="y", out=tmp_path, quick=True, jobs=1).results
    assert results["finding"] == "helps"
    assert [each["met"] for each in results["conditions"]] == [True, False]
    assert h.replay("compare", size=40, out=tmp_path)["chosen"].startswith("Offset")


@pytest.mark.parametrize("unrelated", [lambda u, v: np.cos(23 * v), lambda u, v: 0 * u])
@pytest.mark.slow
def test_compare_claims_no_transfer_from_an_unrelated_source(tmp_path, unrelated):
    source = frame(200, 0, unrelated).assign(u=lambda table: table["u"] / 2)
    paths = saved(tmp_path, source, frame(50, 1, tilted))
    results = h.run_compare(*paths, target="y", out=tmp_path, quick=True, jobs=1).results
    assert results["finding"] != "helps"
    assert results["conditions"][0]["columns"] == ["u"]
