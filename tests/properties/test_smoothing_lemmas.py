"""K1 to K4 of docs/proofs.md, which give Du's Theorem 2.

A finite design has a few atoms, so each mean over samples is an exact sum.
"""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from htlcheck import KernelSmoother, reference
from htlcheck.claims.finite_design import FiniteDesign, finite_designs
from htlcheck.strategies import fractions, powers, samples

SLACK = 1e-9
#: A kernel, with r and b such that K ≥ b on [0, r].
KERNELS = st.sampled_from([("box", 1, 1), ("epanechnikov", 0.5, 0.75), ("triangular", 0.5, 0.5)])
few = settings(max_examples=30)


def reference_smoother(h, kernel, X, y, points):
    return np.array([*map(reference.kernel_smoothing(X, y, h, kernel), points)])


def fast_smoother(h, kernel, X, y, points):
    return KernelSmoother(h, kernel).fit(X, y).predict(points)


pytestmark = pytest.mark.parametrize("fit", [reference_smoother, fast_smoother])


@few
@given(st.integers(1, 12), fractions(1 / 16, 1, 16))
def test_k1_counting_neighbours(fit, n, p):
    def own_weight(m):
        """Of point 1 at its own place, which m others share: 1/(1 + m)."""
        X = 2.0 * (np.arange(n) > m)[:, None]
        return fit(1.0, "box", X, np.eye(n)[0], X[:1])[0]

    assert sum(binom.pmf(m, n - 1, p) * own_weight(m) for m in range(n)) <= 1 / (n * p) + SLACK
    assert (1 - p) ** n <= 1 / (np.e * n * p)


@few
@given(finite_designs(), powers(-3, 2), KERNELS, fractions(0, 2, 1), fractions(0.25, 1, 4))
def test_k2_the_risk_at_a_point(fit, case, h, kernel, sd, alpha):
    P, (name, r, b) = FiniteDesign(**case), kernel
    apart, mass = P.distances > 0, (P.distances <= r * h) @ P.p
    holder = np.max(np.abs(P.g[:, None] - P.g)[apart] / P.distances[apart] ** alpha)
    risk = P.errors(P.weights(partial(fit, h, name)), P.g, truth=P.g, sd=sd)
    bound = (holder * h**alpha) ** 2 + (2 * sd**2 / b + np.ptp(P.g) ** 2 / np.e) / (P.n * mass)
    assert (risk <= bound + SLACK).all()


@few
@given(samples(max_size=8), powers(-2, 2))
def test_k3_covering(fit, case, s):
    X, d = np.array(case["X"]), len(case["X"][0])
    # For the sample's own law, M(P, P, s) is the sum of the points' own weights.
    integral = sum(fit(s, "box", X, unit, X) @ unit for unit in np.eye(len(X)))
    assert integral <= np.ceil(2 * np.sqrt(d) / s) ** d + SLACK


@settings(max_examples=200)
@given(finite_designs(), powers(-3, 2), KERNELS, fractions(0, 2, 1))
def test_k4_propagation(fit, case, h, kernel, sd):
    P, (name, r, b), d = FiniteDesign(**case), kernel, len(case["atoms"][0])
    size = P.p @ P.errors(P.weights(partial(fit, h, name)), P.g, truth=0, sd=sd)
    assert size <= (1 + np.ceil(2 * np.sqrt(d) / r) ** d / b) * (P.p @ P.g**2 + sd**2) + SLACK
