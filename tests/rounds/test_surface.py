"""The guess at risk / formula that places the paths."""

import numpy as np
import pytest

from htlcheck.formulas.surface import Surface


def guessed(log_ratio):
    """The surface from one noisy value at each point, and its largest error."""
    rng = np.random.default_rng(0)
    linear = np.column_stack([np.ones(400), rng.uniform(-6, 6, (400, 3))])
    true = log_ratio(*linear.T[1:])
    surface = Surface.of(linear, linear, np.exp(true) * rng.chisquare(20, 400) / 20)
    return surface, np.abs(surface(linear, linear)[0] - true).max()


@pytest.mark.parametrize(
    "log_ratio",
    [
        pytest.param(lambda x, y, z: np.logaddexp(0, x - y - 3), id="a lost term"),
        pytest.param(lambda x, y, z: -np.logaddexp((x + z) / 2, -(x + z) / 2), id="a ridge"),
    ],
)
def test_a_fold_is_followed(log_ratio):
    surface, error = guessed(log_ratio)
    assert len(surface.folds) and error < 0.25


def test_noise_makes_no_fold():
    surface, error = guessed(lambda x, y, z: 0.15 * x)
    assert not len(surface.folds) and error < 0.25
