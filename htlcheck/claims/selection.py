"""Du, section 5: covering the offsets, and choosing among them by validation."""

import math

import numpy as np
from hypothesis import strategies as st
from scipy.stats import bootstrap

from htlcheck.arrays import Array
from htlcheck.claims.claim import Claim
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.montecarlo import Interval, MonteCarlo
from htlcheck.claims.search import ROUNDING, Inequality, Search
from htlcheck.claims.strategies import fractions, powers
from htlcheck.claims.topics import DU_THEOREM_4
from htlcheck.problems.functions import RoughFunction
from htlcheck.problems.problem import Problem
from htlcheck.transformations.builtin import NonTransfer

SOURCE, AUXILIARY = RoughFunction(0.3), RoughFunction(0.8, pattern=1)
RELATED = Problem(SOURCE, AUXILIARY)
# With a large source a wrong choice costs more than the bound allows, so the check can fail.
LARGE_SOURCE = RoughFunction(0.3, amplitude=8.0)
FAR_APART = Problem(LARGE_SOURCE, AUXILIARY)
UNRELATED = Problem(LARGE_SOURCE, AUXILIARY, NonTransfer())
ALPHAS = (0.5, 1.0, 1.5, 2.0)
LOG_TERM = math.log((len(ALPHAS) + 1) / 0.05)
SMALL_VALIDATION = 30
C = 2.0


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


def _risks(
    impl: Implementation,
    rng: np.random.Generator,
    problem: Problem,
    n_ta: int,
    n_val: int,
    draws: int,
) -> tuple[Array, Array]:
    """For each draw, the excess risk of the selected candidate and that of the best one."""
    stage = impl.smoother(0.25 * n_ta ** (-1 / (2 * AUXILIARY.smoothness + 1)))
    candidates = [impl.non_transfer(), *map(impl.offset, ALPHAS)]
    selected, best = np.empty((2, draws))
    for draw in range(draws):
        X, y = problem.target_sample(rng, n_ta, ordered=True)
        X_val, y_val = problem.target_sample(rng, n_val, ordered=True)
        points = problem.integration_points(rng, 1024)
        chosen = impl.selector(problem.source, stage, candidates).fit(
            X, y, X_val=X_val, y_val=y_val
        )
        selected[draw] = problem.excess_risk(chosen.predict, points)
        fits = (impl.transfer(problem.source, stage, G).fit(X, y) for G in candidates)
        best[draw] = min(problem.excess_risk(fit.predict, points) for fit in fits)
    return selected, best


def _printed_selection(impl: Implementation, rng: np.random.Generator, draws: int) -> Interval:
    sizes = (2**8, 2**12, 2**16)
    risks = np.array([_risks(impl, rng, RELATED, n, SMALL_VALIDATION, draws) for n in sizes])
    # The theorem excuses a share δ of validation samples, so a mean would be unfair to it.
    ratios = risks[:, 0] / risks[:, 1]

    def growth(*samples: Array, axis: int = -1) -> Array:
        quartiles = np.log([np.quantile(sample, 0.75, axis=axis) for sample in samples])
        return np.polyfit(np.log(sizes), quartiles, 1)[0]

    found = bootstrap(tuple(ratios), growth, confidence_level=0.99, method="percentile", rng=rng)
    table = "; ".join(
        f"{np.quantile(ratio, 0.75):.1f} at n_ta = {n:,}"
        for n, ratio in zip(sizes, ratios, strict=True)
    )
    workings = (
        f"With five candidates and n_val = {SMALL_VALIDATION}, in a quarter of the draws the "
        f"selected one's excess risk is above the best one's by a factor of at least {table}. "
        "The theorem allows that in a share δ = 0.05 only, beyond a constant."
    )
    label = "Power of n_ta with which the upper quartile of selected / best grows"
    low, high = map(float, found.confidence_interval)
    return Interval(label, float(growth(*ratios)), (low, high), (-math.inf, 0.05), 0.99, workings)


def _selection(impl: Implementation, rng: np.random.Generator, draws: int) -> list[Interval]:
    n = 2**12
    settings = {
        f"n_val = {SMALL_VALIDATION}": (RELATED, SMALL_VALIDATION),
        f"n_val = {SMALL_VALIDATION} and candidates far apart": (FAR_APART, SMALL_VALIDATION),
        "n_val = n_ta": (RELATED, n),
        "a useless source": (UNRELATED, n),
    }
    intervals = []
    for name, (problem, n_val) in settings.items():
        selected, best = _risks(impl, rng, problem, n, n_val, draws)
        label = (
            f"Selected / bound, with {name} (selected / best is {selected.sum() / best.sum():.2f})"
        )
        share = selected / (C * best + C * LOG_TERM / n_val)
        intervals.append(Interval.of_mean(label, share, (-math.inf, 1.0)))
    return intervals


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
        Search(
            {
                "K": st.integers(1, 12),
                "limit": powers(-3, 3, 3.0),
                "reach": powers(-3, 3),
                "share": fractions(-1, 1, 96),
            },
            _cover,
        ),
        r"\min_{|k| \le 2K} |\alpha - k\epsilon| \le \epsilon/2",
        topic=DU_THEOREM_4,
    ),
    Claim(
        "selection-printed",
        "Du, Theorem 4 and its Remark 2",
        "A validation sample of order log(|𝒢|/δ) keeps the selected excess risk within a "
        "constant factor of the best.",
        "A finite class, which is its own cover; the true source; KS. A ratio that grows more "
        "slowly than n_ta^0.05 counts as constant.",
        MonteCarlo(_printed_selection, draws=80, seconds=6),
        r"\mathcal{E}(\hat f_{\hat G}) = O(\mathcal{E}(\hat f_{G^\star})) \quad \text{for} \quad "
        r"n_{\mathrm{val}} = \Omega(\log(|\mathcal{G}|/\delta))",
        expected="refuted",
        correction="selection",
        remark="Validation does select well, and its cost is logarithmic in |𝒢|. What falls is "
        "that n_val need never grow: a fixed sample cannot tell apart candidates whose risks all "
        "shrink below about 1/n_val.",
        topic=DU_THEOREM_4,
        flaw="statement",
    ),
    Claim(
        "selection",
        "Correction to Du, Theorem 4",
        "The selected excess risk is within a constant factor of the best, plus a term of order "
        "log(|𝒢|/δ)/n_val. With NonTransfer as a candidate, a useless source costs no more.",
        f"Checked in the mean with C = {C:g}, far below a proof's constant, at δ = 0.05, "
        "n_ta = 4096 and noise within ±1.",
        MonteCarlo(_selection, draws=40, seconds=2),
        r"\mathcal{E}(\hat f_{\hat G}) \le C\,\mathcal{E}(\hat f_{G^\star}) + "
        r"C\,\frac{\log(|\mathcal{G}|/\delta)}{n_{\mathrm{val}}}",
        topic=DU_THEOREM_4,
    ),
]
