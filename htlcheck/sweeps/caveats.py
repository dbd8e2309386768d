"""What an Algorithm 1 sweep's rows say beyond their slope: bias, and empty windows."""

from collections.abc import Sequence

import numpy as np

from htlcheck.engine.workload import Row
from htlcheck.errors import InputError
from htlcheck.problems.problem import INTEGRATION_POINTS
from htlcheck.rates.inference import RateFit, fit_rate
from htlcheck.sweeps.sweep import Caveat

PARTS = {"noiseless": "Without noise the error", "noise_part": "The error that noise adds"}
#: An error is clearly too slow when its interval misses the tolerance by this much more.
CLEARLY = 0.03
#: Shares of the risk at the largest size. Below the first an error is rounding; below the second
#: it leaves the smoothness untested; from the third on, it is too slow for the risk as a whole.
ROUNDING_SHARE, TESTING_SHARE, DECIDING_SHARE = 1e-6, 0.1, 0.2
#: A fixed member of the class is watched once its bias is this share of the worst risk.
WATCHED_SHARE = 0.02
#: Shares of the queries with an empty window that excuse a shallow slope, and that void a pass.
EMPTY_EXCUSES, EMPTY_VOIDS = 0.01, 0.1


def mean_at_largest(rows: list[Row], name: str) -> float:
    return float(np.mean([r.values[name] for r in rows if r.cell.size == rows[-1].cell.size]))


def share_of(part: str, rows: list[Row]) -> float | None:
    """A part's share of the risk at the largest size; None where it was not measured."""
    if any(part not in row.values for row in rows) or not mean_at_largest(rows, "risk"):
        return None
    return min(1.0, mean_at_largest(rows, part) / mean_at_largest(rows, "risk"))


def fit_of(part: str, rows: list[Row], like: RateFit | None = None) -> RateFit | None:
    """None where that part was not measured, or is only rounding."""
    if (share_of(part, rows) or 0) < ROUNDING_SHARE:
        return None
    return _fit([row.cell.size for row in rows], [row.values[part] for row in rows], like)


def bias_caveats(
    rows: list[Row], fit: RateFit, may_tune_itself: bool, one_stage: bool
) -> list[Caveat]:
    """The rate holds for the risk only if it holds for both of its parts.

    With two stages the variance says nothing: the second repairs an ever smaller share of the
    first one's, so their sum can fall slowly while each stage keeps its rate.
    """
    share = share_of("noiseless", rows)
    if share is None:
        return []
    for part in PARTS if one_stage else ["noiseless"]:
        if slow := _too_slow(PARTS[part], fit_of(part, rows, fit), share_of(part, rows) or 0):
            return [slow]
    if share >= TESTING_SHARE or fit.verdict == "violated":
        return []
    found = f"bias is only {share:.1%} of the risk at the largest size"
    if may_tune_itself:
        text = (
            f"Without noise, {found}. Unless the estimator tunes itself to the noise, the "
            "smoothness was not tested: smooth more, or raise the amplitude."
        )
    else:
        text = (
            f"The smoothness was not tested: {found}, so the slope is that of the noise. Raise "
            "the amplitude or the constant, or leave the constant out."
        )
    return [Caveat(text)]


def repair_warning(rows: list[Row], fit: RateFit) -> str | None:
    """For a sweep in which both samples grow: a risk that is shallow because it starts too low."""
    own = fit_of("unrepaired", rows, fit)
    if own is None or own.verdict == "violated" or fit.slope <= own.slope + fit.tolerance / 2:
        return None
    if mean_at_largest(rows, "risk") > mean_at_largest(rows, "unrepaired"):
        return None
    return (
        "The second stage repairs part of the source's error, and less of it as the samples grow. "
        f"So the risk stays below that error, whose own slope is {own.slope:.3f}, but falls more "
        "slowly. Give the second stage a larger `constant` than the `source_estimator`, or start "
        "at larger sizes."
    )


def member_caveats(searches: list[Row], rows: list[Row], fit: RateFit) -> list[Caveat]:
    """A member whose bias falls too slowly becomes the hardest at some larger size."""
    sizes, risk = [row.cell.size for row in searches], mean_at_largest(rows, "risk")
    found = []
    for name, last in searches[-1].values["biases"].items():
        if last >= WATCHED_SHARE * risk:
            own = _fit(sizes, [row.values["biases"].get(name, 0.0) for row in searches], fit)
            found.append(_too_slow(f"The bias on {name}, which is in the class,", own, last / risk))
    return [caveat for caveat in found if caveat][:1]


def empty_window_caveats(rows: list[Row]) -> list[Caveat]:
    counts: dict[int, list[int]] = {}
    for row in rows:
        counts.setdefault(row.cell.size, []).append(row.values.get("empty_windows", 0))
    size = max(counts, key=lambda size: float(np.mean(counts[size])))
    share = min(1.0, float(np.mean(counts[size])) / INTEGRATION_POINTS)
    if share <= EMPTY_EXCUSES:
        return []
    text = (
        f"At size {size:,}, {share:.0%} of the queries have an empty window and get the training "
        "mean, which the theorem does not describe. Raise the constant, or leave it out."
    )
    return [Caveat(text, excuses=True, blocks=share > EMPTY_VOIDS)]


def _fit(sizes: Sequence[int], errors: Sequence[float], like: RateFit | None) -> RateFit | None:
    try:
        if like is None:
            return fit_rate(sizes, errors)
        return fit_rate(
            sizes,
            errors,
            predicted=like.predicted,
            tolerance=like.tolerance + CLEARLY,
            log_power=like.log_power,
        )
    except InputError:
        return None


def _too_slow(subject: str, fit: RateFit | None, share: float) -> Caveat | None:
    if fit is None or fit.predicted is None:
        return None
    tail_is_slow = fit.tail.ci is not None and fit.tail.ci[0] > fit.predicted + fit.tolerance
    if fit.verdict != "violated" and not tail_is_slow:
        return None
    text = (
        f"{subject} falls too slowly over these sizes: its slope is {fit.slope:.3f}, and "
        f"{fit.tail.value:.3f} at the largest ones, against the predicted {fit.predicted:.3f}. It "
        f"is {min(share, 1):.1%} of the risk there."
    )
    return Caveat(text, blocks=True, violates=fit.verdict == "violated" and share >= DECIDING_SHARE)
