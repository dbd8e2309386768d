"""Du, Theorem 4, corrected: the nearest G of an ε-cover moves the fit by ε(1 + Σ c_i) at most."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

from htlcheck import KernelSmoother, Offset, TransferRegressor, offset_cover, reference
from htlcheck.strategies import fractions, powers, samples


def source(X):
    return np.cos(np.pi * X[..., 0])


def reference_algorithm(G, X, y, h, x):
    smooth = partial(reference.kernel_smoothing, h=h, kernel="box")
    return reference.algorithm_1((X, y), (X, y), G, G.inverse, lambda *_: source, smooth)(x)


def fast_algorithm(G, X, y, h, x):
    return TransferRegressor(source, KernelSmoother(h, "box"), G).fit(X, y).predict([x])[0]


@pytest.mark.parametrize("fit", [reference_algorithm, fast_algorithm])
@settings(max_examples=250)
@given(samples(), powers(-2, 2), fractions(-1, 1, 96), powers(-6, -1))
def test_the_cover_has_a_fit_near_that_of_any_offset(fit, case, h, alpha, epsilon):
    X, y, x = map(np.array, (case["X"], case["y"], case["queries"][0]))
    nearest = min(offset_cover(1.0, epsilon, 1.0), key=lambda G: abs(G.alpha - alpha))
    c = reference.smoothing_weights(x, X, h, "box")
    moved = fit(nearest, X, y, h, x) - fit(Offset(alpha), X, y, h, x)
    assert abs(moved) <= epsilon * (1 + c.sum())
