"""Du, Theorem 3, sharpened: a change δ of the labels moves ridge by √(k·mean(δ²)/(4λ)) at most."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htlcheck import KernelRidge, reference
from htlcheck.estimators.ridge_kernels import KERNELS
from htlcheck.strategies import label_changes, powers


def reference_ridge(X, y, lam, kernel, x):
    return reference.kernel_ridge(X, y, lam, reference.ridge_kernel(kernel))(x)


def fast_ridge(X, y, lam, kernel, x):
    return KernelRidge(lam, kernel, gamma=1.0).fit(X, y).predict([x])[0]


@pytest.mark.parametrize("fit", [reference_ridge, fast_ridge])
@settings(max_examples=60)
@given(label_changes(), powers(-6, 6), st.sampled_from(list(KERNELS)))
def test_the_factor_in_the_sup_norm_is_one_over_four_lambda(fit, case, lam, kernel):
    X, y, change, x = map(np.array, (case["X"], case["y"], case["change"], case["queries"][0]))
    k = reference.ridge_kernel(kernel)(x, x)
    moved = fit(X, y + change, lam, kernel, x) - fit(X, y, lam, kernel, x)
    assert moved**2 <= k * np.mean(change**2) / (4 * lam) + 1e-9
