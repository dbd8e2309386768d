"""The lemmas of Du's rates in docs/proofs.md, as searches on the implementation."""

import math
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st
from scipy.stats import binom

from htlcheck import reference
from htlcheck.claims.finite_design import FiniteDesign, RidgeConstants, finite_designs
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.search import Inequality, searched
from htlcheck.claims.stability import SMOOTHING_KERNEL
from htlcheck.strategies import fractions, powers

#: Far above rounding, since no system here has a condition number above 10⁵.
SLACK = 1e-9
at_most = partial(Inequality, slack=SLACK)
lemma = partial(searched, examples=20)
RIDGES: dict[str, Any] = {"lam": powers(-6, 2), "kernel": st.sampled_from(["laplacian", "rbf"])}


def _errors(P: FiniteDesign, model: Any) -> Any:
    return partial(P.errors, P.weights(lambda X, y, points: model.fit(X, y).predict(points)))


@lemma(finite_designs(2), level=powers(0, 8), alpha=fractions(-2, 2, 2), **RIDGES)
def lemma_0(
    impl: Implementation, level: float, alpha: float, lam: float, kernel: str, **design: Any
) -> Inequality:
    """The source is a constant, its estimate errs by g, w is the first input, and no noise."""
    P, stage = FiniteDesign(**design), impl.ridge(lam, kernel, 1.0)
    model, w = impl.transfer(P.lookup(level + P.g), stage, impl.offset(alpha)), P.atoms[:, 0]
    f_ta = alpha * level + w
    fits = np.array([model.fit(P.atoms[i], f_ta[i]).predict(P.atoms) for i in P.samples])
    S, T, rho = P.p @ P.g**2, P.p @ _errors(P, stage)(w, w), RidgeConstants(P, kernel, lam).rho
    bound = (1 + alpha**2) * (S + (abs(alpha) * rho * math.sqrt(S) + math.sqrt(T)) ** 2)
    return at_most(P.chances @ (fits - f_ta) ** 2 @ P.p, bound, "Lemma 0")


@lemma(
    finite_designs(),
    h=powers(-3, 2),
    kernel=SMOOTHING_KERNEL,
    sd=fractions(0, 2, 1),
    alpha=fractions(0.25, 1, 4),
)
def k1_to_k4(
    impl: Implementation, h: float, kernel: str, sd: float, alpha: float, **design: Any
) -> list[Inequality]:
    P, r = FiniteDesign(**design), 1.0 if kernel == "box" else 0.5
    b, n, d = reference.SMOOTHING_KERNELS[kernel](r), P.n, P.atoms.shape[1]
    errors, apart = _errors(P, impl.smoother(h, kernel)), P.distances > 0
    mass, others = np.minimum((P.distances <= r * h) @ P.p, 1), np.arange(n)
    holder = np.max(np.abs(P.g[:, None] - P.g)[apart] / P.distances[apart] ** alpha)
    bound = (holder * h**alpha) ** 2 + (2 * sd**2 / b + np.ptp(P.g) ** 2 / math.e) / (n * mass)
    cubes = math.ceil(np.ptp(P.atoms, axis=0).max() * math.sqrt(d) / (r * h)) ** d
    c = 1 + math.ceil(2 * math.sqrt(d) / r) ** d / b
    return [
        at_most(binom.pmf(others, n - 1, mass[0]) @ (1 / (1 + others)), 1 / (n * mass[0]), "K1"),
        at_most((1 - mass[0]) ** n, 1 / (math.e * n * mass[0]), "K1"),
        *(at_most(*sides, "K2") for sides in zip(errors(P.g, P.g, sd), bound, strict=True)),
        at_most(P.p @ (1 / mass), cubes, "K3"),
        at_most(P.p @ errors(P.g, 0, sd), c * (P.p @ P.g**2 + sd**2), "K4"),
    ]


@lemma(finite_designs(), **RIDGES)
def r1_to_r4(impl: Implementation, lam: float, kernel: str, **design: Any) -> list[Inequality]:
    """R1 takes each atom once, and leaves the first out."""
    P, model = FiniteDesign(**design), impl.ridge(lam, kernel, 1.0)
    of, errors, others = RidgeConstants(P, kernel, lam), _errors(P, model), len(P.g) - 1
    U = np.linalg.solve(of.K + others * lam * np.eye(others + 1), of.K)
    residual = P.g[0] - model.fit(P.atoms[1:], P.g[1:]).predict(P.atoms[:1])[0]
    return [
        at_most(P.p @ errors(P.g, P.g), of.rho**2 * of.A, "R2"),
        at_most(P.p @ errors(0 * P.g, 0, sd=1), of.rho * of.N / P.n, "R3"),
        at_most(P.p @ errors(P.g, 0), of.rho**2 * (P.p @ P.g**2), "R4"),
        at_most(1 / (1 - U[0, 0]), 1 + of.k / (others * lam), "R1"),
        Inequality.equal(residual, (P.g - U @ P.g)[0] / (1 - U[0, 0]), SLACK, "R1's residual"),
    ]


@lemma(finite_designs(2), many=st.sampled_from([256, 64, 1024]), **RIDGES)
def r5_to_r8(
    impl: Implementation, many: int, lam: float, kernel: str, **design: Any
) -> list[Inequality]:
    """R5 takes the Brownian kernel on a grid of `many` points, where C² = 2 and p = ½.

    R6 takes that size too, since its bound is above 1 for small samples. R8's noise is ±½.
    """
    P, grid = FiniteDesign(**design), np.arange(1, many + 1)[:, None] / many
    of, errors = RidgeConstants(P, kernel, lam), _errors(P, impl.ridge(lam, kernel, 1.0))
    leverage = impl.ridge(lam, "brownian", 1.0).fit(grid, many * (grid[:, 0] == 1.0)).predict(grid)
    q, gain, B = of.q(P.n), of.k / (4 * lam), np.abs(P.g).max() + 0.5
    one_stage = 2 * of.A + 8 * of.kappa * (0.25 + of.A) / P.n + 2 * B**2 * (1 + gain) * q
    return [
        at_most(leverage[-1], 2 / math.sqrt(lam), "R5"),
        at_most(of.q(many), 4 * of.kappa * math.exp(-many / (10 * of.kappa)), "R6"),
        at_most(P.p @ errors(P.g, 0), (2 + gain * q) * (P.p @ P.g**2), "R7"),
        at_most(P.p @ errors(P.g, P.g, sd=0.5), one_stage, "R8"),
    ]
