"""Du, Theorem 2: what it needs of the two designs."""

import numpy as np
import pytest
from scipy.stats import kstest

from htlcheck.claims.density import cusp_points


@pytest.mark.slow
def test_densities_bounded_from_below_are_not_enough(confirm):
    confirm("ks-density-printed", "refuted")


@pytest.mark.slow
def test_a_bounded_ratio_of_densities_is_enough(confirm):
    confirm("ks-density", "holds")


def test_the_source_is_uniform_on_the_cusp_and_the_target_uniform_along_it():
    rng = np.random.default_rng(0)
    square = rng.random((20_000, 2))
    by_rejection = square[square[:, 1] <= square[:, 0] ** 8]
    source, target = cusp_points(rng, 2000, (8,)), cusp_points(rng, 2000, (0,))
    assert kstest(source, by_rejection).pvalue.min() > 0.001
    assert kstest(target[:, 0], "uniform").pvalue > 0.001
    assert (target[:, 1] <= target[:, 0] ** 8).all()
