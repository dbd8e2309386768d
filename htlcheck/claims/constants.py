"""Du, section 4: the constants with which Offset and Scale meet Assumptions 1-3."""

import math
from typing import Any

from hypothesis import strategies as st

from htlcheck.claims.claim import Claim
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.proof import Proof
from htlcheck.claims.search import ROUNDING, Inequality, Search
from htlcheck.claims.strategies import fractions, powers, vectors
from htlcheck.claims.topics import ALGORITHM_1

POINT = vectors(fractions(-4, 4, 1), 2)
UNIT = fractions(-1, 1, 4)


def _change(G: Any, p: list[float], q: list[float]) -> float:
    return abs(float(G.forward(*p) - G.forward(*q)))


def _printed_lipschitz(impl: Implementation, p: list[float], q: list[float]) -> Inequality:
    change, distance = _change(impl.offset(1.0), p, q), math.dist(p, q)
    workings = (
        f"From ({p[0]:g}, {p[1]:g}) to ({q[0]:g}, {q[1]:g}), a + b changes by {change:g}, "
        f"but the points are only {distance:.4g} apart."
    )
    return Inequality(change, distance, "|ΔG| / distance", ROUNDING * 16, workings)


def _lipschitz(
    impl: Implementation, alpha: float, p: list[float], q: list[float]
) -> list[Inequality]:
    G, L, slack = impl.offset(alpha), math.hypot(1, alpha), ROUNDING * 32
    steepest = [p[0] + alpha / L, p[1] + 1 / L]
    return [
        Inequality(_change(G, p, q), L * math.dist(p, q), "the bound", slack),
        Inequality.equal(_change(G, p, steepest), L, slack, "attained along (α, 1)"),
    ]


def _printed_bound(impl: Implementation, source: float, target: float) -> Inequality:
    w = float(impl.offset(1.0).inverse(source, target))
    workings = (
        f"With Δ_Y = 1, f_so = {source:g} and f_ta = {target:g} are allowed, "
        f"and give w = f_ta − f_so = {w:g}, which is above 1."
    )
    return Inequality(w, 1.0, "w / Δ_Y", ROUNDING, workings)


def _bound(impl: Implementation, limit: float, source: float, target: float) -> Inequality:
    w = float(impl.offset(1.0).inverse(limit * source, limit * target))
    return Inequality(abs(w), 2 * limit, "the bound", ROUNDING * limit)


def _scale(
    impl: Implementation,
    alpha: float,
    m: float,
    ratio: float,
    shares: list[float],
    labels: list[float],
) -> list[Inequality]:
    G, M, B = impl.scale(alpha), m * ratio, 1 / m
    a, other = (m + (M - m) * share - alpha for share in shares)
    y = labels[0]
    p, q = [a, B * labels[0]], [other, B * labels[1]]
    # a + α is rounded relative to |a|, which costs digits when m is small.
    rounding = ROUNDING * (1 + (abs(alpha) + M) / m)
    label_change = abs(float(G.labels(a, y) - G.labels(other, y)))
    near_zero = float(G.labels(m - alpha, 1.0) - G.labels(2 * m - alpha, 1.0)) / m
    return [
        Inequality(label_change, abs(a - other) / m**2, "H is Lipschitz", rounding * B),
        Inequality(abs(float(G.labels(a, y))), B, "H is bounded", rounding * B),
        Inequality(
            _change(G, p, q), math.hypot(M, B) * math.dist(p, q), "G is Lipschitz", rounding * M * B
        ),
        Inequality.equal(near_zero * 2 * m**2, 1.0, 4 * rounding, "H's slope grows as 1/m²"),
    ]


CLAIMS = [
    Claim(
        "offset-lipschitz-printed",
        "Du, §4, after Assumption 2",
        "The offset a + b is 1-Lipschitz in the Euclidean norm.",
        "The norm is that of Assumption 1.",
        Search({"p": POINT, "q": POINT}, _printed_lipschitz, examples=500),
        r"|G(a, b) - G(a', b')| \le \|(a, b) - (a', b')\|_2",
        expected="refuted",
        correction="offset-lipschitz",
        remark="Only the constant falls; L = 1 is right in the ℓ₁ norm. No rate changes.",
        topic=ALGORITHM_1,
        flaw="constant",
    ),
    Claim(
        "offset-lipschitz",
        "Correction to Du, §4",
        "The offset αa + b has the Lipschitz constant √(1 + α²), and it is attained.",
        "The Euclidean norm.",
        [
            Search({"alpha": fractions(-3, 3, 2), "p": POINT, "q": POINT}, _lipschitz),
            Proof("claims.md#offset-lipschitz"),
        ],
        r"|G(a, b) - G(a', b')| \le \sqrt{1 + \alpha^2}\,\|(a, b) - (a', b')\|_2",
        topic=ALGORITHM_1,
    ),
    Claim(
        "offset-bound-printed",
        "Du, §4, after Assumption 2",
        "The offset's auxiliary function is bounded by Δ_Y.",
        "|Y| ≤ Δ_Y in both domains.",
        Search({"source": UNIT, "target": UNIT}, _printed_bound, examples=500),
        r"w(x) \le \Delta_Y",
        expected="refuted",
        correction="offset-bound",
        remark="Assumption 2 still holds, with B doubled. No rate changes.",
        topic=ALGORITHM_1,
        flaw="constant",
    ),
    Claim(
        "offset-bound",
        "Correction to Du, §4",
        "The offset's auxiliary function is bounded by 2Δ_Y.",
        "|Y| ≤ Δ_Y in both domains, and α = 1.",
        [
            Search({"limit": powers(-6, 6, 10.0), "source": UNIT, "target": UNIT}, _bound),
            Proof("claims.md#offset-bound"),
        ],
        r"|w(x)| \le 2\Delta_Y",
        topic=ALGORITHM_1,
    ),
    Claim(
        "scale-assumptions",
        "Du, §4, after Assumption 2",
        "Scale meets Assumptions 1-3 while a + α stays away from 0, with constants that grow "
        "without limit as it nears 0.",
        "m ≤ a + α ≤ M, |y| ≤ 1 and |b| ≤ B.",
        Search(
            {
                "alpha": fractions(-3, 3),
                "m": powers(-12, 2),
                "ratio": st.sampled_from([2.0, 1.125, 16.0]),
                "shares": vectors(fractions(0, 1, 16), 2),
                "labels": vectors(UNIT, 2),
            },
            _scale,
        ),
        r"B = 1/m, \quad L_H = 1/m^2, \quad L_G = \sqrt{M^2 + B^2}",
        topic=ALGORITHM_1,
    ),
]
