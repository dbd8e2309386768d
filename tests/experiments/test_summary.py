import numpy as np

from htlcheck.experiments import summary


def test_only_a_squared_errors_interval_stops_at_zero():
    skewed = np.array([0.1, 0.1, 0.1, 9.0])
    mse, r2 = (summary.score("method", 10, metric, skewed).ci for metric in ("mse", "r2"))
    assert r2[0] < 0
    assert mse == (0, r2[1])
