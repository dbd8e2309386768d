"""Statistical claims: an interval, against the range that the claim allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import t as student

from htlcheck.claims.claim import Check, Evidence, Verdict, combined, one_or_several
from htlcheck.claims.implementation import Implementation

# A claim has several intervals and is checked on many seeds, so 95% would err too often.
LEVEL = 0.999


@dataclass(frozen=True)
class Interval:
    """An estimate with its interval. The claim is that the true value lies within `allowed`."""

    label: str
    value: float
    ci: tuple[float, float]
    allowed: tuple[float, float]
    level: float = LEVEL
    workings: str = ""

    @classmethod
    def of_mean(cls, label: str, draws: ArrayLike, allowed: tuple[float, float]) -> "Interval":
        values = np.ravel(draws)
        error = values.std(ddof=1) / math.sqrt(len(values))
        half_width = float(student.ppf((1 + LEVEL) / 2, len(values) - 1) * error)
        mean = float(values.mean())
        return cls(label, mean, (mean - half_width, mean + half_width), allowed)

    @property
    def verdict(self) -> Verdict:
        if self.allowed[0] <= self.ci[0] and self.ci[1] <= self.allowed[1]:
            return "holds"
        outside = self.ci[1] < self.allowed[0] or self.ci[0] > self.allowed[1]
        return "refuted" if outside else "inconclusive"

    def __str__(self) -> str:
        low, high = self.allowed
        limit = f"at most {high:g}" if low == -math.inf else f"{low:g} to {high:g}"
        return (
            f"{self.label}: {self.value:.3g} ({self.level * 100:g}% interval {self.ci[0]:.3g} to "
            f"{self.ci[1]:.3g}; the claim allows {limit})."
        )


@dataclass(frozen=True)
class MonteCarlo(Check):
    """`simulate(implementation, rng, draws)` returns one `Interval` or several."""

    simulate: Callable[[Implementation, np.random.Generator, int], Interval | list[Interval]]
    draws: int = 10_000
    seconds: float = 1.0

    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        draws = max(2, self.draws // 4) if quick else self.draws
        found = self.simulate(implementation, np.random.default_rng(seed), draws)
        intervals = one_or_several(Interval, found, "simulate")
        verdict = combined(each.verdict for each in intervals)
        witness = None
        if broken := [each for each in intervals if each.verdict == "refuted"]:
            text = f"{broken[0].workings} {broken[0]}".strip()
            witness = {"seed": seed, "quick": quick, "text": text}
        advice = " More draws would settle it." if verdict == "inconclusive" else ""
        records = [
            {"label": each.label, "value": each.value, "ci": each.ci, "level": each.level}
            for each in intervals
            if np.isfinite(each.ci).all()
        ]
        return Evidence(
            "monte-carlo",
            verdict,
            f"{draws:,} draws. {' '.join(map(str, intervals))}{advice}",
            witness,
            {"draws": draws, "intervals": records},
        )
