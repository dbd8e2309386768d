"""Ao: EMTLe's leave-one-out formula, and the convergence of its subgradient method."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from hypothesis import strategies as st

from htlcheck import reference
from htlcheck.claims.certificate import WorstCase, printed_bound
from htlcheck.claims.claim import Check, Claim
from htlcheck.claims.gap_rate import GapRate
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.objectives import Bowl, EmtleSample, bowls, emtle_samples
from htlcheck.claims.search import ROUNDING, Inequality, Search
from htlcheck.claims.strategies import fractions, powers, vectors, with_parameters
from htlcheck.claims.topics import AO_THEOREM_1, EMTLE

BETA = vectors(fractions(-3, 3), 3)

#: From a trace and the objective, the objective's values that a claim bounds, by name.
Bounded = Callable[[Any, Any], dict[str, float]]


def _leave_one_out(impl: Implementation, beta: list[float], **case: Any) -> Inequality:
    sample = EmtleSample.of(**case)
    weights = np.array(beta[: sample.Y.shape[1]])
    refits = reference.emtle_leave_one_out(sample.K, sample.Y, weights * sample.F, sample.C)
    closed_form = sample.problem(impl.bilevel).leave_one_out(weights)
    allowance = 4 * ROUNDING * sample.condition * (1 + np.abs(refits).max())
    return Inequality.equal(closed_form, refits, allowance, "Ŷ")


def _strong_convexity(
    impl: Implementation, lam: float, beta: Any, other: Any, **case: Any
) -> list[Inequality]:
    sample = EmtleSample.of(**case)
    here, there = (np.array(v[: sample.Y.shape[1]]) for v in (beta, other))
    slope = sample.problem(impl.bilevel).objective(here, lam)[1]
    step = there - here
    if not step.any():
        return []
    below = sample.literal_objective(here, lam) + slope @ step + lam / 2 * step @ step
    value = sample.literal_objective(there, lam)
    slack = 64 * ROUNDING * sample.condition * (1 + value + abs(below))
    return [Inequality(below, value, "lower bound / L", slack)]


def _monotone(impl: Implementation, up: int, down: int, start: int) -> list[Inequality]:
    trace = impl.subgradient_method(Bowl(1.0, 0.0, np.array([[up, down, 1.0]])), [start], 1.0, 3)
    beta, slope = trace.iterates[:, 0], trace.subgradients[:, 0]
    return [
        Inequality(
            after,
            before,
            "L(β_{t+1}) / L(β_t)",
            ROUNDING,
            f"Take λ = 1, L(β) = β²/2 + max({up}β, −{down}β) and β_1 = {start}. At β_{t} = "
            f"{beta[t - 1]:g}, L = {before:g} and Δ = {slope[t - 1]:g}. The step of 1/{t} leads "
            f"to β_{t + 1} = {beta[t]:g}, where L = {after:g} is higher.",
        )
        for t, (before, after) in enumerate(pairwise(trace.values[:-1]), start=1)
    ]


def _averages(trace: Any, objective: Any) -> dict[str, float]:
    return {
        "mean gap": float(trace.values[:-1].mean()),
        "best iterate": objective(trace.best),
        "averaged iterate": objective(trace.average),
    }


def _last(trace: Any, objective: Any) -> dict[str, float]:
    return {"last iterate": objective(trace.last)}


def _gaps(
    values: dict[str, float], least: float, slack: float, trace: Any, lam: float
) -> list[Inequality]:
    bound = trace.gradient_bound**2 / lam * printed_bound(len(trace.values) - 1)
    return [
        Inequality(value - least, bound, label, slack + ROUNDING * (bound + abs(value)))
        for label, value in values.items()
    ]


def _on_bowl(
    bounded: Bounded,
    impl: Implementation,
    lam: float,
    extra_curvature: float,
    kinks: Any,
    start: Any,
    steps: int,
) -> list[Inequality]:
    bowl = Bowl(lam, lam * extra_curvature, np.reshape(kinks, (len(kinks), 2 + len(start))))
    trace = impl.subgradient_method(bowl, start, lam, steps)
    return _gaps(bounded(trace, lambda beta: bowl(beta)[0]), 0.0, 0.0, trace, lam)


def _on_emtle(
    bounded: Bounded, impl: Implementation, lam: float, steps: int, **case: Any
) -> list[Inequality]:
    sample = EmtleSample.of(**case)
    objective = partial(sample.problem(impl.bilevel).objective, lam=lam)
    trace = impl.subgradient_method(objective, np.ones(sample.Y.shape[1]), lam, steps)
    low, high = sample.least_value(lam)
    slack = abs(high - low) + 64 * ROUNDING * sample.condition * (1 + abs(high))
    return _gaps(bounded(trace, partial(sample.literal_objective, lam=lam)), low, slack, trace, lam)


def _searches(bounded: Bounded) -> list[Check]:
    own = with_parameters(emtle_samples(), lam=powers(-3, 3), steps=st.integers(1, 99))
    return [
        Search(bowls(), partial(_on_bowl, bounded), 400, "Generated problems"),
        Search(own, partial(_on_emtle, bounded), 80, "EMTLe's objective"),
    ]


BOUND = r"\le \frac{G^2 (1 + \ln T)}{2 \lambda T}"

CLAIMS = [
    Claim(
        "loo-closed-form",
        "Ao, the bi-level objective",
        "EMTLe's leave-one-out formula equals n refits.",
        "P is the top-left block of the inverse of [[K + I/C, 1], [1ᵀ, 0]].",
        Search(with_parameters(emtle_samples(), beta=BETA), _leave_one_out),
        r"\hat Y_{ic} = Y_{ic} - \frac{(PY)_{ic} - \beta_c (PF)_{ic}}{P_{ii}}",
        remark="The thesis chapter prints P = (K + I/C)⁻¹, exact only without an intercept.",
        topic=EMTLE,
    ),
    Claim(
        "subgradient-inequality",
        "Ao, Eq. 10",
        "EMTLe's objective is λ-strongly convex, and our Δ is a subgradient of it.",
        "L is evaluated by refits. Eq. 10 is the case where β′ is the minimiser.",
        Search(
            with_parameters(emtle_samples(), lam=powers(-3, 3), beta=BETA, other=BETA),
            _strong_convexity,
        ),
        r"L(\beta') \ge L(\beta) + \langle \Delta, \beta' - \beta \rangle"
        r" + \frac{\lambda}{2} \|\beta' - \beta\|^2",
        topic=EMTLE,
    ),
    Claim(
        "subgradient-monotone",
        "Ao, the step before Eq. 14",
        "By convexity, the objective never rises along the iterates.",
        "Those of Ao's Theorem 1.",
        Search(
            {"up": st.integers(1, 4), "down": st.integers(1, 4), "start": st.integers(1, 3)},
            _monotone,
            500,
        ),
        r"L(\beta_T) \le L(\beta_{T-1}) \le \dots \le L(\beta_1)",
        expected="refuted",
        correction="subgradient-average",
        remark="A subgradient step need not descend. Eq. 15 stands and bounds the mean gap. "
        "Theorem 1 loses its proof, yet its statement survives every check: see subgradient-last.",
        topic=AO_THEOREM_1,
        flaw="statement",
    ),
    Claim(
        "subgradient-average",
        "What Ao's Eq. 15 proves",
        "The mean gap over the first T iterates obeys the bound, and so do the best and the "
        "averaged iterate.",
        "L is λ-strongly convex, the step is 1/(λt), and ‖Δ_t‖ ≤ G.",
        _searches(_averages),
        r"\frac{1}{T} \sum_{t=1}^{T} L(\beta_t) - L^\star " + BOUND,
        topic=AO_THEOREM_1,
    ),
    Claim(
        "subgradient-last",
        "Ao, Theorem 1",
        "The last iterate obeys the same bound.",
        "L is λ-strongly convex, the step is 1/(λt), and ‖Δ_t‖ ≤ G for t = 1 … T + 1.",
        [*_searches(_last), GapRate(), WorstCase()],
        r"L(\beta_{T+1}) - L^\star " + BOUND,
        remark="The printed proof leans on the false monotone step. The worst case settles the "
        "values of T that it covers, to the solver's accuracy; larger T have search evidence only.",
        topic=AO_THEOREM_1,
    ),
]
