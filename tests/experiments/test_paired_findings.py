import numpy as np
import pytest
from scipy import stats

from htlcheck.experiments import summary


def test_the_interval_is_students_and_bonferronis_for_several_looks():
    values = np.array([0.3, 1.1, 0.2, 0.9, 0.7])
    for options, level in [({}, 0.95), ({"looks": 5}, 0.99)]:
        expected = stats.ttest_1samp(values, 0).confidence_interval(level)
        assert summary.mean_interval(values, **options) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("factor", "finding"), [(1.01, "helps"), (0.99, "hurts"), (1 + 1e-12, "cannot tell")]
)
def test_methods_that_differ_by_rounding_alone_are_not_told_apart(factor, finding):
    scores = np.array([1.0, 1.1, 1.2, 1.3])
    assert summary.gain("ours", "theirs", 10, factor * scores, scores).finding == finding
