"""The exact worst case of the last iterate, by performance estimation.

Some λ-strongly convex function takes given values and subgradients at given points if and only
if each pair of them meets the strong convexity inequality. The iterates are linear in the start
and the subgradients, so the worst gap is a semidefinite program in their Gram matrix.
"""

import math
from importlib.util import find_spec
from itertools import count, permutations

import numpy as np
from scipy import sparse

from htlcheck.arrays import Array
from htlcheck.claims.claim import Check, Evidence
from htlcheck.claims.implementation import Implementation

STEPS = 30
QUICK_STEPS = 8
SOLVER_ACCURACY = 1e-5


def printed_bound(steps: int) -> float:
    """(1 + ln T)/(2T), in units of G²/λ."""
    return (1 + math.log(steps)) / (2 * steps)


def worst_case(implementation: Implementation, steps: int) -> float:
    """max L(β_{T+1}) − L* over all 1-strongly convex L with ‖Δ_t‖ ≤ 1 for t ≤ T + 1."""
    import cvxpy

    points, slopes = _symbolic_run(implementation, steps)
    size = steps + 2
    inner_products, differences = [], []
    for i, j in permutations(range(size), 2):
        step = points[i] - points[j]
        inner_products.append(np.outer(slopes[j] + step / 2, step).ravel())
        differences.append(np.eye(size)[i] - np.eye(size)[j])
    gram, values = cvxpy.Variable((size, size), PSD=True), cvxpy.Variable(size)
    entries = cvxpy.vec(gram, order="C")
    norms = np.array([np.outer(slope, slope).ravel() for slope in slopes[1:]])
    program = cvxpy.Problem(
        cvxpy.Maximize(values[-1]),
        [
            values[0] == 0,
            sparse.csr_array(differences) @ values >= sparse.csr_array(inner_products) @ entries,
            sparse.csr_array(norms) @ entries <= 1,
        ],
    )
    program.solve(solver="CLARABEL", max_threads=1)
    solved = program.status in ("optimal", "optimal_inaccurate")
    return float(np.asarray(program.value)) if solved else math.nan


def _symbolic_run(implementation: Implementation, steps: int) -> tuple[Array, Array]:
    """The minimiser and the iterates, with their subgradients, as coefficient vectors.

    Feeding the method one new basis vector at each step reads off the steps that it really takes.
    """
    basis, calls = np.eye(steps + 2), count(1)
    trace = implementation.subgradient_method(
        lambda _: (0.0, basis[next(calls)]), basis[0], 1.0, steps
    )
    origin = np.zeros(steps + 2)
    return np.vstack([origin, trace.iterates]), np.vstack([origin, basis[1:]])


class WorstCase(Check):
    seconds = 15.0

    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        if not can_certify():
            missing = "The exact worst case is missing: it needs the certify extra."
            return Evidence("worst-case", None, missing)
        steps = list(range(1, (QUICK_STEPS if quick else STEPS) + 1))
        worst = np.array([worst_case(implementation, T) for T in steps])
        if np.isnan(worst).any():
            failed = steps[int(np.argmax(np.isnan(worst)))]
            return Evidence("worst-case", "inconclusive", f"The solver failed at T = {failed}.")
        bounds = np.array([printed_bound(T) for T in steps])
        shares = worst / bounds
        details = {"steps": steps, "worst": worst.tolist(), "bound": bounds.tolist()}
        summary = (
            f"The exact worst case over all strongly convex functions, solved for T = 1 to "
            f"{steps[-1]}, is between {shares.min():.3f} and {shares.max():.3f} of the bound."
        )
        if not (broken := np.flatnonzero(shares > 1 + SOLVER_ACCURACY)).size:
            return Evidence("worst-case", "holds", summary, details=details)
        i = broken[0]
        text = f"At T = {steps[i]} the worst gap is {worst[i]:.6g} G²/λ, above {bounds[i]:.6g}."
        witness = {"seed": seed, "quick": quick, "text": text}
        return Evidence("worst-case", "refuted", summary, witness, details)


def can_certify() -> bool:
    return find_spec("cvxpy") is not None
