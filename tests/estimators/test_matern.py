"""The linear-time Matérn solver, against answers that share none of its arithmetic."""

import math

import mpmath
import numpy as np
import pytest
from awkward import assert_close
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from htlcheck import InputError, KernelRidge

ORDERS = pytest.mark.parametrize(("kernel", "nu"), [("matern32", 1.5), ("matern52", 2.5)])
DESIGNS = {
    "uniform": lambda u: u,
    "repeated": lambda u: u.round(1),
    "nearly repeated": lambda u: u.round(1) + 1e-9 * u,
    "an ulp apart": lambda u: u.round(1) + 1e-14 * u,
    "gaps of all sizes": lambda u: np.cumsum(1e-12**u),
    "gaps whose noise underflows": lambda u: 1e-200**u,
}


def in_high_precision(x, y, queries, lam, gamma, nu):
    def kernel(a, b):
        r = mpmath.sqrt(2 * nu) * gamma * abs(mpmath.mpf(a) - mpmath.mpf(b))
        return (1 + r + (r * r / 3 if nu == 2.5 else 0)) * mpmath.exp(-r)

    def gram(points):
        return mpmath.matrix([[kernel(a, b) for b in x] for a in points])

    with mpmath.workdps(80):
        system = gram(x) + mpmath.eye(len(x)) * mpmath.mpf(lam) * len(x)
        return np.array([float(f) for f in gram(queries) * mpmath.lu_solve(system, y.tolist())])


@pytest.mark.no_cover
@ORDERS
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("lam", "gamma"), [(1e-12, 1e-3), (1e-3, 1), (1e-12, 30), (1e-18, 1)])
def test_equals_eighty_digit_arithmetic(kernel, nu, design, lam, gamma):
    rng = np.random.default_rng(0)
    x, y = DESIGNS[design](rng.random(10)), rng.normal(size=10)
    queries = np.r_[x[:2], x[:2] + 1e-10, x[:2] * 1.5, rng.random(3), -0.3, 1.7, -50]
    exact = in_high_precision(x, y, queries, lam, gamma, nu)
    fast = KernelRidge(lam, kernel, gamma).fit(x[:, None], y).predict(queries[:, None])
    assert_close(fast, exact, max(1, np.abs(exact).max()), 1e-10)


@ORDERS
@pytest.mark.parametrize("dimension", [1, 3])
def test_the_convention_is_scikit_learns(kernel, nu, dimension):
    rng = np.random.default_rng(0)
    X, y, queries = rng.random((60, dimension)), rng.normal(size=60), rng.random((9, dimension))
    peer = GaussianProcessRegressor(Matern(1 / 4, nu=nu), alpha=60 * 1e-4, optimizer=None)
    ours = KernelRidge(1e-4, kernel, gamma=4).fit(X, y)
    assert_close(ours.predict(queries), peer.fit(X, y).predict(queries), 1.0)


@pytest.mark.slow
@ORDERS
@pytest.mark.parametrize("lam", [1e-12, 1e-20])
def test_a_million_points_shrink_a_wave_as_the_spectrum_says(kernel, nu, lam):
    """Away from the ends of a fine grid, the fit multiplies cos(ωx) by S(ω) / (S(ω) + λ)."""
    x, queries = np.arange(2**20) / 2**20, np.random.default_rng(0).uniform(0.49, 0.51, 50)
    gamma, rate = 5.0, 5.0 * math.sqrt(2 * nu)
    peak = 2 * math.sqrt(math.pi) * math.gamma(nu + 0.5) / math.gamma(nu) * rate ** (2 * nu)
    halving = math.sqrt((peak / lam) ** (1 / (nu + 0.5)) - rate**2)
    # On the grid a wave is also each of its aliases.
    aliases = halving + 2 * np.pi * 2**20 * np.arange(-3000, 3001)
    spectrum = peak / (rate**2 + aliases**2) ** (nu + 0.5)
    expected = np.cos(np.outer(queries, aliases)) @ spectrum / (spectrum.sum() + lam)
    model = KernelRidge(lam, kernel, gamma).fit(x[:, None], np.cos(halving * x))
    assert np.abs(expected).max() > 0.4
    assert_close(model.predict(queries[:, None]), expected, 1.0)


@pytest.mark.slow
@ORDERS
def test_a_million_random_points_give_back_a_planted_solution(kernel, nu):
    """The labels (K + nλI)c have the fit K(·, X)c. Here c is huge and cancels on tied pairs."""
    rng, n, lam = np.random.default_rng(0), 2**20, 1e-12
    X, c = rng.random((n, 1)), rng.normal(size=5)
    X[1000:2000] = X[2000:3000] + 1e-15
    X[3000:4000] = X[4000:5000]
    y = Matern(nu=nu)(X, X[:5]) @ c
    y[:5] += n * lam * c
    y[3000:5000] += np.repeat([1.0, -1.0], 1000)
    queries = np.r_[X[::997], rng.uniform(-0.5, 1.5, (200, 1))]
    fitted = KernelRidge(lam, kernel, 1.0).fit(X, y).predict(queries)
    assert_close(fitted, Matern(nu=nu)(queries, X[:5]) @ c, 1.0, 1e-8)


def test_states_past_memory_are_refused(monkeypatch):
    monkeypatch.setattr("htlcheck.arrays.available_memory", lambda: 10**5)
    with pytest.raises(InputError, match="50 label columns"):
        KernelRidge(kernel="matern52").fit(np.arange(2000.0)[:, None], np.ones((2000, 50)))
