"""Du, sections 4.1 and 4.2: a fit is Σ w_i(x) Y_i, so the least c_i of Eq. 1 is sup |w_i|."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htlcheck import KernelRidge, KernelSmoother, reference, stability_constants
from htlcheck.estimators.ridge_kernels import KERNELS
from htlcheck.strategies import powers, samples

SLACK = 1e-9
few = settings(max_examples=120)


@pytest.mark.parametrize("kernel", reference.SMOOTHING_KERNELS)
@few
@given(samples(), powers(-4, 1))
def test_the_weights_of_kernel_smoothing(kernel, case, h):
    X, y, points = map(np.array, (case["X"], case["y"], case["X"] + case["queries"]))
    w = np.array([reference.smoothing_weights(x, X, h, kernel) for x in points])
    fast = KernelSmoother(h, kernel)
    assert stability_constants(fast, X, points) == pytest.approx(w.max(axis=0), abs=SLACK)
    assert fast.fit(X, y).predict(points) == pytest.approx(w @ y, abs=SLACK)


@few
@given(samples(), powers(-6, 3), st.sampled_from(list(KERNELS)))
def test_the_weights_of_kernel_ridge(case, lam, kernel):
    X, y, points = map(np.array, (case["X"], case["y"], case["X"] + case["queries"]))
    weights_at = reference.kernel_ridge(X, np.eye(len(X)), lam, reference.ridge_kernel(kernel))
    w = np.array([weights_at(x) for x in points])
    fast = KernelRidge(lam, kernel, gamma=1.0)
    assert stability_constants(fast, X, points) == pytest.approx(abs(w).max(axis=0), abs=SLACK)
    assert fast.fit(X, y).predict(points) == pytest.approx(w @ y, abs=SLACK)
