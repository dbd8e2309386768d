"""Du, section 5: covering a class of transformations with finitely many."""

import math
from typing import Any

import numpy as np
from hypothesis import strategies as st

from htlcheck.arrays import Array
from htlcheck.claims.claim import Claim
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.montecarlo import Interval, MonteCarlo
from htlcheck.claims.proof import Proof
from htlcheck.claims.search import ROUNDING, Inequality, Search
from htlcheck.claims.strategies import fractions, powers, samples, with_parameters
from htlcheck.claims.topics import DU_THEOREM_4

EPSILON = 0.25
OFF_THE_GRID = 0.625
SIZES = (2**7, 2**12)
FITS_OF_THE_BEST = 8


def _printed_cover(impl: Implementation, K: int, alpha: float) -> Inequality:
    epsilon = 1 / (2 * K)
    grid = [k * epsilon for k in range(-K, K + 1)]
    distance = min(abs(float(impl.offset(alpha)(1, 0) - impl.offset(g)(1, 0))) for g in grid)
    workings = (
        f"With L_α = L_a = 1 and K = {K}, ε = {epsilon:g} and the grid ends at ±Kε = ±0.5. "
        f"The allowed α = {alpha:g} is {distance:g} from it, which is more than ε."
    )
    return Inequality(distance, epsilon, "distance / ε", ROUNDING, workings)


def _cover(
    impl: Implementation, K: int, limit: float, reach: float, share: float
) -> list[Inequality]:
    epsilon = limit / (2 * K)
    cover = impl.offset_cover(limit, epsilon * reach, reach)
    wanted = impl.offset(share * limit)(reach, 0)
    distance = min(abs(float(wanted - G(reach, 0))) for G in cover)
    return [
        Inequality(distance, epsilon * reach / 2, "distance / (εL_a/2)", ROUNDING * limit * reach),
        Inequality(len(cover), 4 * K + 1, "size / (4K + 1)"),
    ]


def _source(X: Array) -> Array:
    return np.cos(np.pi * X[:, 0])


def _cover_and_best(impl: Implementation, rng: np.random.Generator, n: int) -> tuple[float, float]:
    """The least excess risk in the cover, which no validation can beat, and that of the true α."""
    points = (np.arange(256)[:, None] + 0.5) / 256
    sample_mean = impl.smoother(2.0, "box")

    def risks(candidates: list[Any]) -> list[float]:
        X = np.sort(rng.random((n, 1)), axis=0)
        y = OFF_THE_GRID * _source(X) + rng.uniform(-1, 1, n)
        fits = [impl.transfer(_source, sample_mean, G).fit(X, y) for G in candidates]
        return [np.mean((f.predict(points) - OFF_THE_GRID * _source(points)) ** 2) for f in fits]

    best = np.mean([risks([impl.offset(OFF_THE_GRID)]) for _ in range(FITS_OF_THE_BEST)])
    return min(risks(impl.offset_cover(1.0, EPSILON, 1.0))), float(best)


def _printed_epsilon(impl: Implementation, rng: np.random.Generator, draws: int) -> Interval:
    risks = np.array([[_cover_and_best(impl, rng, n) for n in SIZES] for _ in range(draws)])
    ratios = risks[..., 0] / risks[..., 1]
    growth = np.log(ratios[:, 1] / ratios[:, 0]) / math.log(SIZES[1] / SIZES[0])
    small, large = risks[..., 0].sum(axis=0) / risks[..., 1].sum(axis=0)
    workings = (
        f"Take f_so = cos πx, f_ta = {OFF_THE_GRID}·f_so, noise of variance 1/3, and the sample "
        f"mean as the second stage. Then Σc_i = 1 and R ≥ 1/3, so ε = {EPSILON} is allowed at "
        f"every n_ta. The best offset of that cover has {small:.1f} times the excess risk of the "
        f"true one at n_ta = {SIZES[0]}, and {large:.0f} times at {SIZES[1]:,}. A smaller constant "
        "in ε only delays this."
    )
    label = "Power of n_ta with which the cover's best / the class's best grows"
    return Interval.of_mean(label, growth, (-math.inf, 0.05), workings)


def _nearest_in_cover(
    impl: Implementation,
    X: Any,
    y: Any,
    queries: Any,
    alpha: float,
    epsilon: float,
    ridge: bool,
    tuning: float,
) -> Inequality:
    inputs, points = np.array(X), np.array(X + queries)
    stage = impl.ridge(tuning) if ridge else impl.smoother(tuning)
    nearest = min(impl.offset_cover(1.0, epsilon, 1.0), key=lambda G: abs(G.alpha - alpha))
    wanted, found = (
        impl.transfer(_source, stage, G).fit(inputs, y).predict(points)
        for G in (impl.offset(alpha), nearest)
    )
    allowed = epsilon * (1 + impl.stability_constants(stage, inputs, points).sum())
    return Inequality(np.abs(found - wanted).max(), allowed, "the bound", ROUNDING / tuning)


CLAIMS = [
    Claim(
        "grid-cover-printed",
        "Du, §5",
        "The offsets α = kε, with ε = L_α/(2K) and |k| ≤ K, are an ε-cover of |α| ≤ L_α.",
        "The sup norm over |a| ≤ L_a, with L_α = L_a = 1.",
        Search(
            {"K": st.integers(1, 12), "alpha": fractions(-1, 1, 2)}, _printed_cover, examples=500
        ),
        r"\min_{|k| \le K} |\alpha - k\epsilon| \le \epsilon",
        expected="refuted",
        correction="grid-cover",
        remark="A slip of a factor of two in an example: the grid reaches only L_α/2. "
        "The theorem takes any cover.",
        topic=DU_THEOREM_4,
        flaw="constant",
    ),
    Claim(
        "grid-cover",
        "Correction to Du, §5",
        "With |k| ≤ 2K the grid covers |α| ≤ L_α, to within εL_a/2.",
        "ε = L_α/(2K), and the sup norm over |a| ≤ L_a.",
        [
            Search(
                {
                    "K": st.integers(1, 12),
                    "limit": powers(-3, 3, 3.0),
                    "reach": powers(-3, 3),
                    "share": fractions(-1, 1, 96),
                },
                _cover,
            ),
            Proof("claims.md#grid-cover"),
        ],
        r"\min_{|k| \le 2K} |\alpha - k\epsilon| \le \epsilon/2",
        topic=DU_THEOREM_4,
    ),
    Claim(
        "selection-cover-printed",
        "Du, Theorem 4",
        "A cover with ε of order R/Σc_i, where R is the best risk, keeps the selected excess risk "
        "within a constant factor of the best.",
        "R is the risk as §2.1 defines it, noise included. The paper's supplement was not at hand, "
        "and may mean the excess risk. Validation is taken to be perfect.",
        MonteCarlo(_printed_epsilon, draws=24, seconds=2),
        r"\epsilon = O\left(R(\hat f_{G^\star}) / \sum_i c_i\right)",
        expected="refuted",
        correction="selection-cover",
        remark="The risk never falls below the noise's variance, so this cover never gets finer. "
        "With the excess risk in its place, and Σc_i at least 1, the condition suffices.",
        topic=DU_THEOREM_4,
        flaw="condition",
    ),
    Claim(
        "selection-cover",
        "Correction to Du, Theorem 4",
        "Passing to the nearest member of an ε-cover moves the fit by at most ε(1 + Σc_i). So the "
        "cover has a member as good as the best, up to a constant, if the square of this is at "
        "most of the order of the best excess risk.",
        "The offsets αa + b, and a second stage that obeys Eq. 1. Σc_i is at least 1 for KS, but "
        "can be far less for KRR.",
        [
            Search(
                with_parameters(
                    samples(),
                    alpha=fractions(-1, 1, 96),
                    epsilon=powers(-5, -1),
                    ridge=st.booleans(),
                    tuning=powers(-6, 4),
                ),
                _nearest_in_cover,
                examples=120,
            ),
            Proof("claims.md#selection-cover"),
        ],
        r"\|\hat f_{\bar G} - \hat f_G\|_\infty \le \epsilon \left(1 + \sum_i c_i\right)",
        topic=DU_THEOREM_4,
    ),
]
