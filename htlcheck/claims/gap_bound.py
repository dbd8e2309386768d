"""A bound on the last iterate's gap, held against the exact worst case."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from htlcheck.claims.claim import Check, Evidence
from htlcheck.claims.exact import points_of
from htlcheck.claims.implementation import Implementation, linear_points
from htlcheck.claims.worst_case import (
    MAX_STEPS,
    SolverFailure,
    WorstCaseGap,
    can_certify,
    exact_steps,
    worst_case_of,
)
from htlcheck.errors import InputError, require_count, require_finite
from htlcheck.results import ClaimVerdict, Figure, LinePanel, Series

QUICK_STEPS = 10
#: A function refutes a bound only when it passes it by this many times its own tolerance.
MARGIN = 100


@dataclass(frozen=True)
class GapBound(Check):
    """Check a bound on the subgradient method's last iterate against `worst_case_gap`.

    The claim holds if the exactly verified upper bound is at most `bound(T)` at each horizon. It
    is refuted if the worst function passes `bound(T)`, and is inconclusive in between or when the
    solver fails. Nothing is said of other horizons. It needs the `certify` extra.

    Parameters
    ----------
    bound : callable
        `bound(T)` is the claimed bound on L(β_{T+1}) − L*, in units of G²/λ.
    steps : callable, default=None
        `steps(T)` gives η_1 … η_T, in units of 1/λ. With None they are read off the
        implementation's `subgradient_method`, which must be linear in its subgradients.
    horizons : sequence of int, default=(1, 2, 3, 5, 10, 20)
        The values of T, each at most 50. A quick run leaves out those above 10, but for the least.

    Examples
    --------
    >>> check = GapBound(lambda T: 2 / (T + 1), lambda T: [2 / (t + 2) for t in range(T)])
    """

    bound: Callable[[int], float | Fraction]
    steps: Callable[[int], Iterable[float | Fraction]] | None = None
    horizons: Sequence[int] = (1, 2, 3, 5, 10, 20)

    seconds = 4.0

    def __post_init__(self) -> None:
        if not callable(self.bound) or not (self.steps is None or callable(self.steps)):
            raise InputError("the bound and the steps of a GapBound must be functions of T")
        if not isinstance(self.horizons, Sequence | np.ndarray) or not len(self.horizons):
            raise InputError(f"horizons must be a list of values of T, got {self.horizons!r}")
        for T in self.horizons:
            if require_count("a horizon", T) > MAX_STEPS:
                raise InputError(f"a horizon must be at most {MAX_STEPS}, got {T}")

    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        if not can_certify():
            missing = "The exact worst case is missing: it needs the certify extra."
            return Evidence("worst-case", None, missing, figures=self._figures(implementation, {}))
        longest = max(QUICK_STEPS, min(self.horizons)) if quick else MAX_STEPS
        worst, doubts = {}, []
        for T in sorted({int(T) for T in self.horizons if longest >= T}):
            try:
                worst[T] = worst_case_of(self._points(implementation, T))
            except SolverFailure as failure:
                doubts.append(f"At T = {T}, {failure}.")
                break
        bounds = {T: require_finite(f"the bound at T = {T}", self.bound(T)) for T in worst}
        verdicts = {T: _verdict(worst[T], self.bound(T)) for T in worst}
        doubts += [
            f"At T = {T} the bound is too near the worst case to be decided."
            for T in worst
            if verdicts[T] == "inconclusive"
        ]
        summary = " ".join([_summary(worst, bounds), *doubts]).strip()
        details = {
            "steps": list(worst),
            "worst": [each.value for each in worst.values()],
            "upper": [str(each.upper) for each in worst.values()],
            "bound": list(bounds.values()),
        }
        figures = self._figures(implementation, worst)
        for T in worst:
            if verdicts[T] == "refuted":
                text = (
                    f"At T = {T} the worst function leaves a gap of {worst[T].value:.6g} G²/λ, "
                    f"above {bounds[T]:.6g}."
                )
                witness = {"seed": seed, "quick": quick, "text": text}
                return Evidence("worst-case", "refuted", summary, details, witness, figures)
        verdict: ClaimVerdict = "inconclusive" if doubts else "holds"
        return Evidence("worst-case", verdict, summary, details, figures=figures)

    run.__doc__ = Check.run.__doc__

    def _points(self, implementation: Implementation, T: int) -> np.ndarray:
        if self.steps is not None:
            if len(steps := exact_steps(self.steps(T))) != T:
                raise InputError(f"steps({T}) must give {T} step sizes, but gave {len(steps)}")
            return points_of(steps)
        if (points := linear_points(implementation.subgradient_method, T)) is None:
            raise SolverFailure(
                "the program does not apply: the method's iterates are not fixed linear "
                "combinations of its subgradients"
            )
        return points

    def _figures(self, _: Implementation, worst: dict[int, WorstCaseGap]) -> list[Figure]:
        if not worst:
            return []
        x: list[float] = list(worst)
        gaps = [each.value for each in worst.values()]
        series = [
            Series(x=x, y=gaps, style="marked", label="exact worst case"),
            Series(x=x, y=[float(self.bound(T)) for T in worst], style="dashed", label="the bound"),
        ]
        panel = LinePanel(x_label="T", y_label="gap, in units of G²/λ", series=series)
        caption = "The last iterate's worst gap over all strongly convex functions."
        return [Figure(name="worst-gap", caption=caption, panels=[panel])]


def _verdict(worst: WorstCaseGap, bound: float | Fraction) -> ClaimVerdict:
    if worst.upper <= bound:
        return "holds"
    return "refuted" if worst.value - MARGIN * worst.function.tolerance > bound else "inconclusive"


def _summary(worst: dict[int, WorstCaseGap], bounds: dict[int, float]) -> str:
    shares = [worst[T].value / bounds[T] for T in worst if bounds[T] > 0]
    if not shares:
        return ""
    return (
        f"The worst case over all strongly convex functions, at T = {', '.join(map(str, worst))}, "
        f"is between {min(shares):.3f} and {max(shares):.3f} of the bound. Each upper bound was "
        "verified in exact arithmetic."
    )
