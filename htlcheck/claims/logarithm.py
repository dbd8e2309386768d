"""The bounds on the last iterate, and the function on which their logarithm is real."""

import math
from typing import Literal

import numpy as np

from htlcheck.arrays import Array
from htlcheck.claims.gap_bound import GapBound
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.worst_case import WorstCaseGap
from htlcheck.results import Figure, LinePanel, Series

DRAWN_HORIZONS = [2**k for k in range(11)]


def printed_bound(T: int) -> float:
    """Ao's bound, in units of G²/λ."""
    return (1 + math.log(T)) / (2 * T)


def sharp_bound(T: int) -> float:
    """The bound of docs/proof.md, in units of G²/λ."""
    return (6 + math.log(T)) / (4 * T)


def staircase(beta: Array) -> tuple[float, Array]:
    """‖β‖²/2 + max_{i ≤ T+1} (Σ_{j<i} a_j·β_j − β_i) in T dimensions, with a_j = 1/(2(T + 1 − j)).

    β_{T+1} is read as 0, and ties go to the least i. The value at 0 is 0.
    """
    a = 0.5 / np.arange(len(beta), 0, -1)
    pieces = np.append(0, np.cumsum(a * beta)) - np.append(beta, 0)
    i = int(pieces.argmax())
    slope = beta.copy()
    slope[:i] += a[:i]
    slope[i : i + 1] -= 1
    return float(beta @ beta / 2 + pieces[i]), slope


def climb(implementation: Implementation, T: int) -> tuple[float, float]:
    """L(β_{T+1}) − L(0) on the staircase, which is at most the gap, and the run's G."""
    trace = implementation.subgradient_method(staircase, np.zeros(T), 1.0, T)
    return staircase(trace.last)[0], trace.gradient_bound


class AosBound(GapBound):
    """Its figure sets the worst case between the staircase and the two proved bounds."""

    def _figures(
        self, implementation: Implementation, worst: dict[int, WorstCaseGap]
    ) -> list[Figure]:
        climbs = {T: climb(implementation, T) for T in DRAWN_HORIZONS}
        curves: list[tuple[str, Literal["dashed", "line", "marked"], dict[int, float]]] = [
            ("Ao: (1 + ln T)/2", "dashed", {T: printed_bound(T) for T in DRAWN_HORIZONS}),
            ("ours: (6 + ln T)/4", "line", {T: sharp_bound(T) for T in DRAWN_HORIZONS}),
            ("exact worst case", "marked", {T: each.value for T, each in worst.items()}),
            ("staircase function", "marked", {T: gap / G**2 for T, (gap, G) in climbs.items()}),
        ]
        series = [
            Series(x=[math.log(T) for T in y], y=[T * y[T] for T in y], style=style, label=label)
            for label, style, y in curves
            if y
        ]
        panel = LinePanel(x_label="ln T", y_label="T·gap, in units of G²/λ", series=series)
        caption = (
            "The logarithm in Ao's Theorem 1 is real. T times the last iterate's gap keeps rising "
            "on the staircase function, while a rate of 1/T would be level. The worst case over "
            "all functions lies between it and the two proved bounds."
        )
        return [Figure(name="last-iterate-logarithm", caption=caption, panels=[panel])]
