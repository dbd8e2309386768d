"""Signs that a curve is not what its owner takes it for. They never change a verdict."""

import numpy as np

from htlcheck.rates.slopes import span
from htlcheck.rates.trend import Trend
from htlcheck.rates.verdict import log_advice
from htlcheck.results import RateVerdict


def cautions(trend: Trend, predicted: float | None, verdict: RateVerdict) -> list[str]:
    found = [_score(trend, predicted)]
    if predicted is not None:
        found.append(_sign(trend, predicted) or _steepness(trend, predicted))
        found.append(_hidden_log(trend, predicted) if verdict == "matches" else None)
    return [text for text in found if text]


def _score(trend: Trend, predicted: float | None) -> str | None:
    if predicted is not None and trend.limit.sign * predicted >= 0:
        return None
    low, high = np.exp([trend.curve.values.min(), trend.curve.values.max()])
    like_accuracy = 0.5 <= low <= high <= 1 or 50 <= low <= high <= 100
    # An error rises with a step size too.
    may_be_score = 0.1 <= high <= 100 and trend.curve.log_sizes[-1] > 0
    clearly_rises = span(trend.slope)[0] > 0
    if not ((like_accuracy and trend.slope.value > 0) or (may_be_score and clearly_rises)):
        return None
    return (
        "The values rise where an error would fall. If they are a score, such as accuracy or R², "
        "give the error instead: 1 minus the score."
    )


def _sign(trend: Trend, predicted: float) -> str | None:
    if not trend.slope.value < 0 < trend.limit.sign * predicted:
        return None
    return (
        f"The predicted exponent {predicted:g} is {'positive' if predicted > 0 else 'negative'}, "
        f"so any falling risk meets it. Did you mean {-predicted:g}?"
    )


def _steepness(trend: Trend, predicted: float) -> str | None:
    rate = trend.limit.sign * predicted
    if rate >= 0 or span(trend.slope)[1] >= min(3 * rate, rate - 1):
        return None
    return (
        f"The curve is too steep to test the claim: its slope is "
        f"{trend.shown(trend.slope).value:.3g}, against {predicted:g}. The problem may be far "
        "easier than the worst that the bound covers."
    )


def _hidden_log(trend: Trend, predicted: float) -> str | None:
    power = trend.log_power(trend.limit.sign * predicted)
    if power is None or span(trend.curvature)[1] >= 0:
        return None
    return f"The interval excludes the exponent {predicted:g}. {log_advice(trend, power)}"
