"""The helpers for your own test suite.

pytest examples/test_in_your_ci.py
"""

import numpy as np
from hypothesis import given, settings
from sklearn.neighbors import KNeighborsRegressor

from htlcheck import Transformation, assert_rate, assert_stable, parametrize_with_checks
from htlcheck.strategies import transformation_inputs

G = Transformation(lambda a, b: np.tanh(a) + 2 * b, a_range=(-3, 3), b_range=(-1, 1), name="mine")


@parametrize_with_checks([G])
def test_assumptions(transformation, check):
    check(transformation)


@settings(deadline=None, derandomize=True)
@given(transformation_inputs(G))
def test_a_property_of_my_own(point):
    assert abs(G(*point)) <= 3


def test_the_sample_mean_converges_as_one_over_n():
    rng = np.random.default_rng(0)
    sizes = np.repeat(2 ** np.arange(2, 12), 600)
    assert_rate(sizes, [rng.normal(size=n).mean() ** 2 for n in sizes], predicted=-1)


def test_three_neighbours_are_stable_with_constants_of_a_third():
    assert_stable(KNeighborsRegressor(3), lambda X: np.full(len(X), 1 / 3), examples=50)
