"""Du, Eq. 1: sup|Δf| ≤ Σ c_i·|ΔW_i|, and Theorem 1, which rests on it."""

import pytest

pytestmark = pytest.mark.slow


def test_kernel_smoothing_is_stable(confirm):
    tightest = confirm("stability-ks", "holds", proved=True).evidence[0].details["tightest"]
    assert tightest["Eq. 1"] == pytest.approx(1)


def test_kernel_ridge_is_stable(confirm):
    tightest = confirm("stability-krr", "holds", proved=True).evidence[0].details["tightest"]
    assert tightest["Eq. 1"] == pytest.approx(1)


def test_the_error_splits_into_three_terms(confirm):
    confirm("error-decomposition", "holds", proved=True)
