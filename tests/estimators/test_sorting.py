import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htlcheck.estimators.sorting import sorted_by_input


def assert_sorts(x):
    labels = np.arange(len(x), dtype=float)
    ascending, moved, order = sorted_by_input(x, labels)
    np.testing.assert_array_equal(ascending, np.sort(x))
    np.testing.assert_array_equal(x[order], ascending)
    np.testing.assert_array_equal(labels[order], moved)
    np.testing.assert_array_equal(np.sort(moved), labels)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_numbers(values):
    assert_sorts(np.array(values))


@pytest.mark.parametrize(
    "shape",
    [
        lambda u: u,
        lambda u: 1e15 + 100 * u,
        lambda u: u.round(1),
        lambda u: 1 / u**3,
        lambda u: (2 * u - 1) * 1.7e308,
        lambda u: u * 1e-320,
    ],
)
def test_even_and_crowded_samples(shape):
    assert_sorts(shape(np.random.default_rng(0).random(5000)))
