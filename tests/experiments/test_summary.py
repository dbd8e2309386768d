import numpy as np
import pytest
from scipy import stats

from htlcheck.experiments import summary


def test_only_a_squared_errors_interval_stops_at_zero():
    skewed = np.array([0.1, 0.1, 0.1, 9.0])
    boards = (summary.Scoreboard(metric, [10], {"m": skewed[None]}) for metric in ("mse", "r2"))
    mse, r2 = (board.scores[0].ci for board in boards)
    assert r2[0] < 0
    assert mse == (0, r2[1])


def test_nadeau_and_bengios_correction_covers_where_students_interval_does_not():
    rng = np.random.default_rng(0)
    covered = {0.0: 0, 0.25: 0}
    for _ in range(300):
        losses = rng.normal(size=50)
        held_out = rng.permuted(np.tile(losses, (20, 1)), axis=1)[:, :10].mean(axis=1)
        for overlap in covered:
            low, high = summary.mean_interval(held_out, overlap)
            covered[overlap] += (low < 0 < high) / 300
    assert covered[0.0] < 0.7 and 0.92 < covered[0.25] < 0.98


def test_the_interval_is_students_and_bonferronis_for_several_looks():
    values = np.array([0.3, 1.1, 0.2, 0.9, 0.7])
    for options, level in [({}, 0.95), ({"looks": 5}, 0.99)]:
        expected = stats.ttest_1samp(values, 0).confidence_interval(level)
        assert summary.mean_interval(values, **options) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("factor", "finding"), [(1.01, "helps"), (0.99, "hurts"), (1 + 1e-12, "cannot tell")]
)
def test_methods_that_differ_by_rounding_alone_are_not_told_apart(factor, finding):
    scores = np.array([[1.0, 1.1, 1.2, 1.3]])
    board = summary.Scoreboard("r2", [10], {"ours": factor * scores, "theirs": scores})
    assert board.gains([("ours", "theirs")])[0].finding == finding
