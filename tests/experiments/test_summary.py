import numpy as np

from htlcheck.experiments import summary


def test_only_a_squared_errors_interval_stops_at_zero():
    skewed = np.array([0.1, 0.1, 0.1, 9.0])
    mse, r2 = (summary.score("method", 10, metric, skewed).ci for metric in ("mse", "r2"))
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
