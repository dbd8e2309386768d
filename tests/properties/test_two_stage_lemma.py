"""Lemma 0 of docs/proofs.md: Algorithm 1's risk, from the risks S and T of its two stages.

The design has a few atoms, so each mean over samples is an exact sum.
"""

import numpy as np
import pytest
from hypothesis import given, settings

from htlcheck import KernelRidge, Offset, TransferRegressor, reference
from htlcheck.claims.finite_design import FiniteDesign, finite_designs
from htlcheck.strategies import fractions, powers


def reference_algorithm(source, alpha, lam, X, y, points):
    def ridge(X, W):
        return reference.kernel_ridge(X, W, lam, reference.ridge_kernel("rbf"))

    def given_source(*sample):
        return lambda x: source(x[None])[0]

    G, H = lambda a, b: alpha * a + b, lambda a, y: y - alpha * a
    return np.array([*map(reference.algorithm_1((), (X, y), G, H, given_source, ridge), points)])


def fast_algorithm(source, alpha, lam, X, y, points):
    model = TransferRegressor(source, KernelRidge(lam, "rbf", gamma=1.0), Offset(alpha))
    return model.fit(X, y).predict(points)


@pytest.mark.parametrize("fit", [reference_algorithm, fast_algorithm])
@settings(max_examples=30)
@given(finite_designs(), powers(0, 8), fractions(-2, 2, 2), powers(-4, 2))
def test_lemma_0_two_stages(fit, case, level, alpha, lam):
    P = FiniteDesign(**case)
    f_so, error, w = np.full(len(P.g), level), P.g, P.atoms[:, 0]

    def risk(source, alpha, truth):
        fits = [fit(P.lookup(source), alpha, lam, P.atoms[i], truth[i], P.atoms) for i in P.samples]
        return P.chances @ (fits - truth) ** 2 @ P.p

    S, T, c = P.p @ error**2, risk(f_so, 0, w), (1 + 1 / (P.n * lam)) ** 2
    bound = (1 + alpha**2) * (S + (abs(alpha) * np.sqrt(c * S) + np.sqrt(T)) ** 2)
    assert risk(f_so + error, alpha, alpha * f_so + w) <= bound + 1e-9
