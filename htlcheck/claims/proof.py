"""Written proofs as evidence: where each stands in the docs, and what must be verified for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from htlcheck import reference
from htlcheck.arrays import Array
from htlcheck.claims.claim import Check, Evidence
from htlcheck.claims.exact import CERTIFICATES, unproved_horizons
from htlcheck.claims.implementation import Implementation, takes_aos_steps
from htlcheck.claims.search import Search

#: A method's steps may depend on how many it is asked for.
HORIZONS = (*range(1, 56), 5000)
#: Shapes of the inputs. A line has solvers of its own.
PROBE_SHAPES = ((1, 1), (2, 2), (7, 1), (20, 2))


@dataclass(frozen=True)
class Premise:
    """Something that a proof rests on. `fault(implementation)` says why it fails, or is None."""

    summary: str
    fault: Callable[[Implementation], str | None]


@dataclass(frozen=True)
class Proof(Check):
    """A failed premise or lemma refutes nothing: it leaves the claim without this proof."""

    #: The anchor of its heading in docs/proofs.md.
    section: str
    premises: tuple[Premise, ...]
    lemmas: tuple[Search, ...] = ()

    seconds = 0.1

    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        page = f"docs/proofs.md#{self.section}"

        def unconfirmed(fault: str) -> Evidence:
            summary = f"The proof in {page} is not confirmed: {fault}"
            return Evidence("proof", "inconclusive", summary, {"page": page})

        said = [f"The argument is written in {page}, and is not machine-checked."]
        for premise in self.premises:
            if fault := premise.fault(implementation):
                return unconfirmed(fault)
            said.append(premise.summary)
        for lemma in self.lemmas:
            found = lemma.run(implementation, seed, quick)
            if found.verdict != "holds":
                return unconfirmed(f"{found.summary} {found.witness or ''}".strip())
            said.append(found.summary)
        return Evidence("proof", "holds", " ".join(said), {"page": page})


def _other_steps(implementation: Implementation) -> str | None:
    for T in HORIZONS:
        if not takes_aos_steps(implementation.subgradient_method, T):
            return f"at T = {T} the implementation does not take the steps β − Δ/(λt)."
    return None


def _gap_in_finite_part(_: Implementation) -> str | None:
    failed = unproved_horizons(CERTIFICATES)
    return f"its computed step fails at T = {', '.join(map(str, failed))}." if failed else None


def _formula(part: str, formula: str, agrees: Callable[..., bool]) -> Premise:
    """That the code is what the proof speaks of, by `agrees(implementation, X, y, queries)`."""

    def fault(implementation: Implementation) -> str | None:
        rng = np.random.default_rng(0)
        for shape in PROBE_SHAPES:
            X, queries = rng.random((2, *shape))
            if not agrees(implementation, X, rng.normal(0, 100, len(X)), queries):
                return f"the implementation's {part} is not {formula}."
        return None

    return Premise(f"On random inputs, the implementation's {part} is {formula}.", fault)


def _same(found: Any, wanted: Any) -> bool:
    return np.shape(found) == np.shape(wanted) and np.allclose(found, wanted, 1e-9, 1e-9)


def _is_offset(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    alpha, a = 3 * y[0], X[:, 0]
    G, c = impl.offset(alpha), alpha * a + y
    return _same(G.forward(a, y), c) and _same(G.inverse(a, c), y) and _same(G.labels(a, c), y)


def _is_grid(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    K, limit, reach = len(X), 1 + X[0, 0], 1 + queries[0, 0]
    alphas = [G.alpha for G in impl.offset_cover(limit, limit / (2 * K) * reach, reach)]
    return _same(np.sort(alphas), np.linspace(-limit, limit, 4 * K + 1))


def _is_smoother(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    # On this lattice some points lie on a window's edge, and some windows are empty.
    X, queries, kernels = np.round(8 * X), np.round(8 * queries), reference.SMOOTHING_KERNELS
    found = [impl.smoother(2.0, K).fit(X, y).predict(queries) for K in kernels]
    return _same(
        found, [[*map(reference.kernel_smoothing(X, y, 2.0, K), queries)] for K in kernels]
    )


def _is_ridge(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    fit = reference.kernel_ridge(X, y, 0.1, reference.ridge_kernel("laplacian"))
    return _same(impl.ridge(0.1, "laplacian", 1.0).fit(X, y).predict(queries), [*map(fit, queries)])


def _source(X: Array) -> Array:
    return 1 + X[:, 0]


def _is_algorithm_1(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    G = impl.scale(1.0)
    auxiliary = impl.ridge(0.1).fit(X, G.labels(_source(X), y)).predict(queries)
    found = impl.transfer(_source, impl.ridge(0.1), G).fit(X, y).predict(queries)
    return _same(found, G.forward(_source(queries), auxiliary))


def _picks_least_error(impl: Implementation, X: Array, y: Array, queries: Array) -> bool:
    stage, candidates = impl.ridge(0.1), [impl.non_transfer(), *map(impl.offset, (-1.0, 1.0))]
    fits = [impl.transfer(_source, stage, G).fit(X, y).predict(queries) for G in candidates]
    # Labels that one candidate predicts exactly must select it.
    selector = impl.selector(_source, stage, candidates)
    return all(_same(selector.fit(X, y, X_val=queries, y_val=f).predict(queries), f) for f in fits)


AOS_STEPS = Premise("The implementation takes the steps that it assumes.", _other_steps)
FINITE_PART = Premise(
    "It covers every T, and the cases below 55 were verified in exact arithmetic.",
    _gap_in_finite_part,
)
OFFSET = _formula("offset", "αa + b, with the labels y − αa", _is_offset)
GRID = _formula("cover", "the grid α = kε, for |k| ≤ 2K", _is_grid)
SMOOTHER = _formula("smoother", "Σ w_i(x)·Y_i", _is_smoother)
RIDGE = _formula("ridge", "K(x, X)(K + nλI)⁻¹Y", _is_ridge)
ALGORITHM_1 = _formula("transfer", "Algorithm 1", _is_algorithm_1)
LEAST_ERROR = _formula("selection", "by the least validation error", _picks_least_error)
