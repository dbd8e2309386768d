"""Deterministic claims: a Hypothesis search, which ends by seeking the tightest case."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, configuration
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from numpy.typing import ArrayLike

from htlcheck.claims.claim import Check, Evidence, one_or_several
from htlcheck.claims.implementation import Implementation
from htlcheck.errors import InputError
from htlcheck.strategies import Case, with_parameters

#: Some dozens of rounding errors: the unit in which allowances are stated.
ROUNDING = 64 * float(np.finfo(float).eps)
QUICK_DIVISOR = 5
#: A bound is often tightest in a trivial case, such as one point or one step, and steering stays
#: there. So only this part of a search is steered.
STEERED_DIVISOR = 4
LAST_PHASES = (Phase.shrink,)


@dataclass(frozen=True)
class Inequality:
    """left ≤ right, for one case of a `Search`.

    Parameters
    ----------
    left, right : float
        The two sides. A side that is NaN breaks the inequality.
    label : str, default="the bound"
        Its name in the report, which gives the tightest ratio for each label.
    slack : float, default=0.0
        An allowance for rounding.
    workings : str, default=""
        Spells a failure out for a reader.

    Examples
    --------
    >>> Inequality(1.0, 4.0).ratio
    0.25
    """

    left: float
    right: float
    label: str = "the bound"
    slack: float = 0.0
    workings: str = ""

    def __post_init__(self) -> None:
        if np.ndim(self.left) or np.ndim(self.right):
            raise InputError(
                "each side of an Inequality must be one number; for arrays, return one "
                "Inequality for each entry, or use Inequality.equal"
            )

    @classmethod
    def equal(
        cls, actual: ArrayLike, expected: ArrayLike, allowance: float, label: str
    ) -> "Inequality":
        """Equality up to an allowance.

        Parameters
        ----------
        actual, expected : array-like
            Numbers, or arrays that broadcast together.
        allowance : float
            The largest absolute difference that counts as equal.
        label : str
            Its name in the report.

        Returns
        -------
        Inequality
            Its ratio is the share of the allowance that was used.
        """
        error = float(np.max(np.abs(np.subtract(actual, expected))))
        return cls(error, allowance, f"{label} (error / rounding allowance)")

    @property
    def holds(self) -> bool:
        """Whether left ≤ right + slack."""
        return bool(self.left <= self.right + self.slack)

    @property
    def ratio(self) -> float:
        """The ratio left / right, or 0 where rounding would decide it."""
        ratio = self.left / self.right if self.right > 1e6 * self.slack else 0.0
        return float(ratio) if math.isfinite(ratio) else 0.0


@contextmanager
def _isolated_hypothesis() -> Iterator[None]:
    """Keep its caches out of the working folder, and its draws independent of what is imported.

    It would otherwise mix in the constants that it finds in the source of loaded modules. It
    has no public setting for either.
    """
    no_constants = SimpleNamespace(set_for_type=lambda _: ())
    with (
        TemporaryDirectory() as scratch,
        patch.object(configuration, "__hypothesis_home_directory", Path(scratch), create=True),
        patch.object(providers, "_get_local_constants", lambda: no_constants, create=True),
        patch.object(providers, "CONSTANTS_CACHE", {}, create=True),
    ):
        yield


class _Refuted(Exception):
    pass


@dataclass(frozen=True)
class Search(Check):
    """Look for a case that breaks an inequality, and shrink it.

    Parameters
    ----------
    cases : strategy or dict of strategies
        A Hypothesis strategy for dictionaries of plain data, or a strategy for each key.
    evaluate : callable
        `evaluate(implementation, **case)` returns one `Inequality` or a list. The last
        quarter of the search is steered by the first one's ratio. An empty list skips a case
        outside the assumptions.
    examples : int, default=200
        The number of cases. A quick run takes a fifth.
    name : str, default=""
        Tells a claim's searches apart in the report.

    Notes
    -----
    With the same versions of htlcheck, Hypothesis and NumPy, a seed fixes the cases. Other code
    under test, or other rounding on another machine, can steer the last quarter to other cases.

    Examples
    --------
    >>> check = Search({"x": st.integers(0, 9)}, lambda _, x: Inequality(x, 5))
    >>> check.run(Implementation(), seed=0, quick=False).witness["case"]
    {'x': 6}
    """

    cases: st.SearchStrategy[Case] | dict[str, st.SearchStrategy[Any]]
    evaluate: Callable[..., Inequality | list[Inequality]]
    examples: int = 200
    name: str = ""

    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        tightest: dict[str, float] = {}
        seen: set[str] = set()
        failures: list[tuple[Case, Inequality]] = []

        def search(case: Case) -> None:
            text = json.dumps(case, allow_nan=False)
            inequalities = self._inequalities(implementation, case)
            if inequalities and not failures:
                seen.add(text)
            for each in inequalities:
                tightest[each.label] = max(tightest.get(each.label, -math.inf), each.ratio)
                if not each.holds:
                    failures.append((json.loads(text), each))
                    raise _Refuted
            if inequalities:
                hypothesis.target(inequalities[0].ratio)

        examples = max(1, self.examples // QUICK_DIVISOR) if quick else self.examples
        steered = examples // STEERED_DIVISOR
        try:
            with _isolated_hypothesis():
                self._draw(search, examples - steered, seed)
                if steered:
                    # Another seed, or it would begin with the same cases.
                    self._draw(search, steered, f"{seed}, steered", Phase.target)
        except _Refuted:
            # Hypothesis ends by replaying the smallest failure.
            return self._refutation(*failures[-1], cases=len(seen))
        if not seen:
            return Evidence("search", "inconclusive", "No case met the assumptions.")
        ratios = "; ".join(f"{ratio:#.3g} for {label}" for label, ratio in tightest.items())
        summary = f"{self._title}No counterexample in {len(seen)} cases. Tightest ratio: {ratios}."
        return Evidence("search", "holds", summary, {"cases": len(seen), "tightest": tightest})

    def replay(self, implementation: Implementation, witness: dict[str, Any]) -> Evidence:
        for each in self._inequalities(implementation, witness["case"]):
            if not each.holds:
                return self._refutation(witness["case"], each, cases=1)
        return Evidence("search", "inconclusive", "The stored case no longer breaks the claim.")

    run.__doc__, replay.__doc__ = Check.run.__doc__, Check.replay.__doc__

    def _draw(
        self, test: Callable[[Case], None], examples: int, seed: int | str, *phases: Phase
    ) -> None:
        settings = hypothesis.settings(
            max_examples=examples,
            phases=(Phase.generate, *phases, *LAST_PHASES),
            database=None,
            deadline=None,
            derandomize=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        cases = st.fixed_dictionaries(self.cases) if isinstance(self.cases, dict) else self.cases
        hypothesis.seed(seed)(settings(hypothesis.given(cases)(test)))()

    @property
    def _title(self) -> str:
        return f"{self.name}: " if self.name else ""

    def _inequalities(self, implementation: Implementation, case: Case) -> list[Inequality]:
        if not isinstance(case, dict):
            raise InputError(f"each case must be a dictionary of arguments, got {case!r}")
        return one_or_several(Inequality, self.evaluate(implementation, **case), "evaluate")

    def _refutation(self, case: Case, broken: Inequality, cases: int) -> Evidence:
        left, right = (float(v) if math.isfinite(v) else None for v in (broken.left, broken.right))
        sides = f"{float(broken.left):.6g} is not at most {float(broken.right):.6g}."
        text = broken.workings or f"{broken.label}: {sides}"
        return Evidence(
            "search",
            "refuted",
            f"{self._title}A counterexample was found at case {cases}, and shrunk.",
            {"cases": cases, "tightest": {broken.label: broken.ratio}},
            {"case": case, "left": left, "right": right, "text": text},
        )


def searched(
    *base: st.SearchStrategy[Case], examples: int = 200, name: str = "", **more: Any
) -> Callable[[Callable[..., Any]], Search]:
    """Make a function into a `Search`, as Hypothesis's `given` makes one into a test."""
    cases = with_parameters(*base, **more) if base else more
    return lambda evaluate: Search(cases, evaluate, examples, name)
