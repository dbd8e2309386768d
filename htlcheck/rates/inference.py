"""The rate at which risk falls with size, and its verdict against a predicted exponent."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from htlcheck.arrays import Array
from htlcheck.errors import InputError, require_finite, require_positive
from htlcheck.rates.slopes import LogMeans
from htlcheck.results import Estimate, RateVerdict

MIN_SIZES = 3
MAX_SIZES = 2000


@dataclass(frozen=True)
class RateFit:
    """What `fit_rate` found. Risks here are after division by the log factor, if there is one."""

    slope: float
    ci: tuple[float, float]
    verdict: RateVerdict
    #: Why this verdict and, for "inconclusive", what would settle it.
    explanation: str
    predicted: float | None
    tolerance: float
    log_power: float
    #: The change in the local slope from the first size to the last, by a quadratic fit.
    curvature: Estimate
    steepening: bool
    #: For each distinct size: the size, its replicates, their mean, and the fitted line there.
    sizes: Array = field(repr=False)
    replicates: Array = field(repr=False)
    means: Array = field(repr=False)
    fitted: Array = field(repr=False)
    mean_cis: list[tuple[float, float] | None] = field(repr=False)
    #: The slope between each pair of neighbouring sizes.
    local_slopes: Array = field(repr=False)
    local_slope_cis: list[tuple[float, float] | None] = field(repr=False)


def fit_rate(
    sizes: ArrayLike,
    risks: ArrayLike,
    *,
    predicted: float | None = None,
    tolerance: float = 0.05,
    log_power: float = 0.0,
) -> RateFit:
    """The slope of log mean risk on log size, with a 95% interval and a verdict.

    `sizes` and `risks` are flat, with one entry for each independent replicate. A bound with a
    known factor (log n)^q is tested by passing q as `log_power`.

    >>> n = np.repeat([100, 400, 1600], 2)
    >>> fit = fit_rate(n, n**-0.5 * np.tile([0.99, 1.01], 3), predicted=-0.5)
    >>> round(fit.slope, 3), fit.verdict
    (-0.5, 'matches')
    """
    tolerance = require_positive("tolerance", tolerance, or_zero=True)
    if predicted is not None:
        predicted = require_finite("predicted", predicted)
    distinct, groups = grouped_by_size(sizes, risks)
    if require_finite("log_power", log_power):
        if distinct[0] <= 1:
            raise InputError(f"a log factor needs sizes above 1, got size {distinct[0]:g}")
        groups = [g / math.log(n) ** log_power for n, g in zip(distinct, groups, strict=True)]
    curve = LogMeans.of(distinct, groups)
    slope, fitted = curve.polynomial(1)
    assert slope.ci is not None
    curvature = _curvature(curve)
    # Significant is not enough: precise means make a negligible bend significant.
    bends_down = curvature.value < -tolerance and (curvature.ci is None or curvature.ci[1] < 0)
    # A risk that rises to a plateau bends down too, but is not on its way to a falling rate.
    only_levels_off = (predicted or 0) < 0 <= slope.value and _last_rise(curve) >= 0
    steepening = bends_down and not only_levels_off
    verdict, explanation = _verdict(slope.value, slope.ci, predicted, tolerance, steepening)
    units = np.eye(len(distinct))
    steps = np.diff(units, axis=0) / np.diff(curve.log_sizes)[:, None]
    local = [curve.combination(step) for step in steps]
    log_cis = [curve.combination(unit).ci for unit in units]
    return RateFit(
        slope=slope.value,
        ci=slope.ci,
        verdict=verdict,
        explanation=explanation,
        predicted=predicted,
        tolerance=tolerance,
        log_power=float(log_power),
        curvature=curvature,
        steepening=steepening,
        sizes=distinct,
        replicates=curve.freedom + 1,
        means=np.exp(curve.values),
        fitted=np.exp(fitted),
        mean_cis=[ci and (math.exp(ci[0]), math.exp(min(ci[1], 700))) for ci in log_cis],
        local_slopes=np.array([each.value for each in local]),
        local_slope_cis=[each.ci for each in local],
    )


def slope_difference(sizes: ArrayLike, first: ArrayLike, second: ArrayLike) -> Estimate:
    """The slope of `first` minus that of `second`, where each replicate gave one risk of each."""
    distinct, above = grouped_by_size(sizes, first)
    return LogMeans.of(distinct, above, grouped_by_size(sizes, second)[1]).polynomial(1)[0]


def grouped_by_size(sizes: ArrayLike, risks: ArrayLike) -> tuple[Array, list[Array]]:
    n, risk = np.asarray(sizes, dtype=float), np.asarray(risks, dtype=float)
    if n.ndim != 1 or n.shape != risk.shape:
        raise InputError(
            "sizes and risks must be flat and equally long, one entry for each replicate; "
            f"got shapes {n.shape} and {risk.shape}"
        )
    if not (usable := np.isfinite(n) & (n > 0)).all():
        raise InputError(f"sizes must be positive and finite, got size {n[~usable][0]:g}")
    if not (usable := np.isfinite(risk) & (risk > 0)).all():
        raise InputError(
            f"a risk at size {n[~usable][0]:.12g} is {risk[~usable][0]:g}, and a log-log slope "
            "needs positive, finite risks. Dropping the replicate would bias the mean: find why "
            "it arose, or leave out that size as a whole."
        )
    distinct, counts = np.unique(n, return_counts=True)
    if not MIN_SIZES <= len(distinct) <= MAX_SIZES:
        raise InputError(
            f"a rate needs {MIN_SIZES} to {MAX_SIZES} different sizes, got {len(distinct)}"
        )
    return distinct, np.split(risk[np.argsort(n, kind="stable")], np.cumsum(counts)[:-1])


def _curvature(curve: LogMeans) -> Estimate:
    bend = curve.polynomial(2)[0]
    span = 2 * float(np.ptp(curve.log_sizes))
    return Estimate(span * bend.value, bend.ci and (span * bend.ci[0], span * bend.ci[1]))


def _last_rise(curve: LogMeans) -> float:
    """The upper end of the interval for the change in log risk over the last third of the sizes."""
    weights = np.zeros(len(curve.values))
    weights[-1], weights[-1 - max(1, len(weights) // 3)] = 1, -1
    rise = curve.combination(weights)
    return rise.value if rise.ci is None else rise.ci[1]


def _verdict(
    slope: float, ci: tuple[float, float], p: float | None, tolerance: float, steepening: bool
) -> tuple[RateVerdict, str]:
    low, high = ci
    falls = f"The slope is {slope:.3f}"
    if p is None:
        return "inconclusive", f"{falls}; a verdict needs a predicted exponent to compare it with."
    limit = p + tolerance
    if p - tolerance <= low and high <= limit:
        return "matches", f"{falls}, and its whole interval is within {tolerance:g} of {p:.3f}."
    if high <= limit:
        return "within_bound", (
            f"{falls}, no shallower than {p:.3f} allows and perhaps steeper, "
            "which an upper bound permits."
        )
    if low > limit and not steepening:
        return "violated", (
            f"{falls}, and its whole interval is shallower than {p:.3f} by more than {tolerance:g}."
        )
    if low > limit:
        return "inconclusive", (
            f"{falls}, shallower than {p:.3f}, but the curve is still steepening; "
            "larger sizes would settle it."
        )
    # The interval narrows with the root of the number of replicates.
    factor = ((high - low) / 2 / max(abs(slope - limit), 1e-12)) ** 2
    more = f"about {math.ceil(2 * factor)} times the" if factor < 500 else "many more"
    return "inconclusive", (
        f"{falls}, and its interval straddles the limit {limit:.3f}; "
        f"{more} replicates, or a wider range of sizes, would settle it."
    )
