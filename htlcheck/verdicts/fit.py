"""`fit_rate`: one curve, measured and judged against a statement."""

import math
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from htlcheck.arrays import Array
from htlcheck.errors import InputError, require_choice, require_finite, require_positive
from htlcheck.rates.replicates import Replicates
from htlcheck.rates.slopes import LogMeans, span
from htlcheck.rates.statistics import measured
from htlcheck.rates.trend import LIMITS, SIDES, Limit, Trend
from htlcheck.results import BoundSide, Curve, Estimate, Rate, RateVerdict, Span
from htlcheck.thresholds import LEVEL, MIN_SIZES, TOLERANCE
from htlcheck.verdicts import cautions
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.bound import Bound, bounds_at, judge_bound
from htlcheck.verdicts.caps import capped_from
from htlcheck.verdicts.doors import FUNCTION, Door
from htlcheck.verdicts.exponent import Exponent, judge_exponent
from htlcheck.verdicts.rules import PASSES, gravest_first, verdict_of
from htlcheck.verdicts.shapes import is_steepening
from htlcheck.verdicts.wording import sentences

UNKNOWN = Estimate(math.nan, None)


@dataclass(frozen=True)
class RateFit:
    """What `fit_rate` found.

    Risks here are net of the floor, and divided by the log factor. With `quantile`, read that
    quantile for each mean. A curve with a `bound` may have no slope, which is then NaN.

    Attributes
    ----------
    slope : float
        The least-squares slope of log mean risk on log size.
    ci : (float, float)
        Its 95% interval.
    verdict : {"matches", "within_bound", "violated", "inconclusive"}
        The first two are passes.
    explanation : str
        Why this verdict and, for "inconclusive", what would settle it.
    predicted : float or None
        As given.
    tolerance, log_power, floor : float
        As given.
    limit : {"infinity", "zero"}
        As given.
    curvature : Estimate
        The change in the local slope from the first size to the last, by a quadratic fit.
    steepening : bool
        Whether the curve clearly falls ever faster towards the limit.
    sizes, replicates, means, fitted : ndarray of shape (k,)
        The distinct sizes in ascending order; at each, the number of risks, their mean, and the
        fitted line.
    mean_cis : list of (float, float) or None
        A 95% interval for each mean; None where there is one replicate or one run.
    local_slopes : ndarray of shape (k - 1,)
        The slope between each pair of neighbouring sizes.
    local_slope_cis : list of (float, float) or None
        Their 95% intervals.
    tail : Estimate
        The slope over the third of the range that is nearest the limit. Its interval allows for a
        wiggle of 4% in the means as well as for their noise.
    warnings : list of str
        Signs that the curve does not test what it is meant to.
    side : {"upper", "lower", "both"}
        As given.
    quantile : float or None
        As given.
    bounds : ndarray of shape (k,) or None
        The explicit bound at each size, on the scale of `means`.
    bound_ratio : float or None
        The largest ratio of estimate to explicit bound; for a lower bound, the smallest.
    unseen_probability : float or None
        About 3 over the fewest replicates at a size. A rarer failure may have gone unseen.
    trend, reasons, cautions, door : object
        The estimates and findings behind `explanation` and `warnings`, and how they are worded.
    """

    slope: float
    ci: Span
    #: The finding that decides, and then any others that the explanation gives.
    reasons: list[f.Finding] = field(repr=False)
    predicted: float | None
    tolerance: float
    log_power: float
    curvature: Estimate
    steepening: bool
    sizes: Array = field(repr=False)
    replicates: Array = field(repr=False)
    means: Array = field(repr=False)
    fitted: Array = field(repr=False)
    mean_cis: list[Span | None] = field(repr=False)
    local_slopes: Array = field(repr=False)
    local_slope_cis: list[Span | None] = field(repr=False)
    tail: Estimate = UNKNOWN
    limit: Literal["infinity", "zero"] = "infinity"
    floor: float = 0.0
    cautions: list[f.Finding] = field(default_factory=list, repr=False)
    side: BoundSide = "upper"
    quantile: float | None = None
    bounds: Array | None = field(default=None, repr=False)
    bound_ratio: float | None = None
    unseen_probability: float | None = None
    trend: Trend | None = field(default=None, repr=False)
    door: Door = field(default=FUNCTION, repr=False)
    verdict: RateVerdict = field(init=False)
    explanation: str = field(init=False)
    warnings: list[str] = field(init=False)

    def __post_init__(self) -> None:
        verdict = verdict_of(self.reasons[0]) if self.reasons else "inconclusive"
        object.__setattr__(self, "verdict", verdict)
        object.__setattr__(self, "explanation", " ".join(sentences(self.reasons, self.door)))
        object.__setattr__(self, "warnings", sentences(self.cautions, self.door))

    def plot(self, ax: Any = None) -> Any:
        """Draw the means, their intervals and the predicted slope on log-log axes.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default on a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from htlcheck.report.drawing import plot_rates

        return plot_rates([rate_record("risk", self, study="")], ax)


def fit_rate(
    sizes: ArrayLike,
    risks: ArrayLike,
    *,
    predicted: float | None = None,
    tolerance: float = TOLERANCE,
    log_power: float = 0.0,
    runs: ArrayLike | None = None,
    limit: str = "infinity",
    floor: float = 0.0,
    side: str = "upper",
    quantile: float | None = None,
    bound: Bound | None = None,
    se: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    level: float = LEVEL,
) -> RateFit:
    """Fit the slope of log mean risk on log size, and judge it against a predicted exponent.

    A pass needs the average slope to agree with the prediction, and the tail not to contradict it.
    Values that pile up at a cap, such as a time limit, give no pass.

    Parameters
    ----------
    sizes : array-like of shape (m,)
        Positive sizes, of which at least three differ. Over 2000 are thinned on a log scale.
    risks : array-like of shape (m,) or (m, r)
        One risk for each entry of `sizes`; or, as from scikit-learn's `learning_curve`, one column
        for each run. Risks may be zero or negative, but each size's mean must be positive.
    predicted : float, optional
        The exponent p of the bound risk = O(size^p). A verdict needs this or `bound`.
    tolerance : float, default 0.05
        How far from `predicted` a slope still agrees with it, and by what share an interval may
        reach beyond `bound`.
    log_power : float, default 0
        The power q of a known factor (log size)^q, or (log 1/size)^q towards zero.
    runs : array-like of shape (m,), optional
        A label for each risk, such as its seed. Risks of one run may depend on each other. By
        default flat risks are all independent.
    limit : {"infinity", "zero"}, default "infinity"
        Where the sizes go in the bound: "zero" for step sizes, bandwidths and penalties.
    floor : float, default 0
        A known irreducible error, which is subtracted first.
    side : {"upper", "lower", "both"}, default "upper"
        Whether the statement is O, Ω or Θ.
    quantile : float, optional
        Judge this quantile of each size's risks, in place of their mean.
    bound : callable or array-like of shape (m,), optional
        An explicit bound on the risk above the floor: a function of the size, or its value for
        each entry of `sizes`. It is a lower bound if `side` is "lower". Alone, it takes any number
        of sizes and means of any sign. With `predicted`, the graver verdict stands.
    se : array-like, optional
        The standard error of each entry of `risks`, which are then means already.
    counts : array-like, optional
        With `se`, the number of replicates behind each mean.
    level : float, default 0.95
        The level of the slope's interval. Raise it if you add replicates until there is a verdict.

    Returns
    -------
    RateFit
        The slope, its 95% interval, the verdict and its reason.

    Raises
    ------
    InputError
        If a value is not finite, a size or a mean is not positive, there are too few sizes, or
        too few replicates for the quantile.

    Notes
    -----
    All sizes weigh alike. The slope's error comes from the jackknife over replicates or runs, with
    Satterthwaite's degrees of freedom. With a single value at some size it comes from the scatter
    about the line, as the larger of the classical and HC3 errors; from 16 sizes on, it also allows
    for serial correlation. Folds of one data set overlap, so their interval does not cover the
    choice of that data set.

    A size whose replicates are all equal counts as one value. Under a heavy tail, every interval is
    doubled and no lower bound is violated. To refute a lower bound on a high quantile takes about
    twice the fewest replicates that the quantile needs.

    Examples
    --------
    >>> n = np.repeat([100, 400, 1600], 2)
    >>> fit = fit_rate(n, n**-0.5 * np.tile([0.99, 1.01], 3), predicted=-0.5)
    >>> round(fit.slope, 3), fit.verdict
    (-0.5, 'matches')
    """
    tolerance = require_positive("tolerance", tolerance, or_zero=True)
    log_power, floor = require_finite("log_power", log_power), require_finite("floor", floor)
    if not 0 < require_finite("level", level) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.99; got {level!r}")
    towards = LIMITS[require_choice("limit", limit, LIMITS)]
    sides = SIDES[require_choice("side", side, SIDES)]
    if predicted is not None:
        predicted = require_finite("predicted", predicted)
    bound_alone = bound is not None and predicted is None
    if bound_alone and side == "both":
        raise InputError('a bound has one side, so side="both" needs a predicted exponent')
    given = measured(sizes, risks, runs, quantile, se, counts, 1 if bound_alone else MIN_SIZES)
    whole = replace(given, risks=given.risks - floor)
    if floor and not bound_alone:
        _require_above(floor, whole)
    kept = whole.fitted_sizes
    data = whole if kept.all() else whole.at(kept)
    log_factors = log_power * _log_logs(data.sizes, towards) if log_power else 0 * data.sizes
    fit = RateFit(
        slope=math.nan,
        ci=span(UNKNOWN),
        reasons=[],
        predicted=predicted,
        tolerance=tolerance,
        log_power=log_power,
        curvature=UNKNOWN,
        steepening=False,
        sizes=data.sizes,
        replicates=data.counts,
        means=data.estimates / np.exp(log_factors),
        fitted=np.empty(0),
        mean_cis=[],
        local_slopes=np.empty(0),
        local_slope_cis=[],
        limit=cast(Literal["infinity", "zero"], limit),
        floor=floor,
        cautions=list(cautions.of_data(data, len(kept), has_bound=bound is not None)),
        side=cast(BoundSide, side),
        quantile=None if quantile is None else float(quantile),
        unseen_probability=data.unseen_probability,
    )
    if not bound_alone or (len(data.sizes) >= MIN_SIZES and data.estimates.min() > 0):
        trend = Trend.of(LogMeans.of(data).less(log_factors), towards, level)
        fit = _with_slope(fit, trend, bool(data.heavy_tail))
    if bound is not None or quantile is not None:
        fit = replace(fit, mean_cis=data.spans(np.exp(log_factors)))
    if bound is None:
        return _minding_caps(fit, whole)
    bounds = bounds_at(bound, sizes)
    reasons, ratio = judge_bound(whole, bounds, sides[0], tolerance, level)
    if not bound_alone:
        reasons = list(chain(*gravest_first(fit.reasons, reasons)))
    if floor > 0 and bounds.min() >= floor:
        fit = replace(fit, cautions=[*fit.cautions, f.FloorCountedTwice()])
    fit = replace(
        fit, reasons=reasons, bounds=bounds[kept] / np.exp(log_factors), bound_ratio=ratio
    )
    return _minding_caps(fit, whole)


def rate_record(rate_id: str, fit: RateFit, **context: Any) -> Rate:
    """`context` holds further fields of the record."""
    net = context.pop("risk_name", "risk")
    if fit.floor:
        net = f"{net} − {fit.floor:g}"
    if fit.log_power:
        net = f"({net}) / log factor" if fit.floor else f"{net} / log factor"
    fields = {name: value for name, value in vars(fit).items() if name in Rate.model_fields}
    if not fit.fitted.size:
        fields.update(slope=None, ci=None, curvature=None, tail=None)
    fields.update(conclusion=fit.explanation, risk_name=net, curve=curve_record(fit))
    fields["remedy"] = fit.reasons[0].remedy
    return Rate(id=rate_id, **fields, **context)


def curve_record(fit: RateFit) -> Curve:
    return Curve(
        sizes=fit.sizes.tolist(),
        replicates=fit.replicates.tolist(),
        means=fit.means.tolist(),
        mean_cis=fit.mean_cis,
        fitted=fit.fitted.tolist(),
        local_slopes=fit.local_slopes.tolist(),
        local_slope_cis=fit.local_slope_cis,
        bounds=[] if fit.bounds is None else fit.bounds.tolist(),
    )


def _minding_caps(fit: RateFit, data: Replicates) -> RateFit:
    limit = LIMITS[fit.limit]
    for side in SIDES[fit.side] if fit.verdict in PASSES else ():
        if (size := capped_from(data, limit, side)) is not None:
            return replace(fit, reasons=[f.Capped(size, limit), *fit.reasons])
    return fit


def _with_slope(fit: RateFit, trend: Trend, has_heavy_tail: bool) -> RateFit:
    curve = trend.curve if trend.limit.sign > 0 else trend.curve.mirrored()
    stated = Exponent(fit.predicted, fit.tolerance, fit.log_power, SIDES[fit.side])
    reasons = judge_exponent(trend, stated, has_heavy_tail)
    slope, local = trend.shown(trend.slope), curve.local_slopes()
    logs = (each.ci for each in curve.each())
    return replace(
        fit,
        slope=slope.value,
        ci=span(slope),
        reasons=reasons,
        trend=trend,
        curvature=trend.curvature,
        steepening=is_steepening(trend, trend.sign * (fit.predicted or 0), fit.tolerance),
        fitted=np.exp(trend.line[1][:: trend.sign]),
        mean_cis=[ci and (math.exp(ci[0]), math.exp(min(ci[1], 709))) for ci in logs],
        local_slopes=np.array([each.value for each in local]),
        local_slope_cis=[each.ci for each in local],
        tail=trend.shown(trend.tail.slope),
        cautions=[*cautions.of_trend(trend, stated, verdict_of(reasons[0])), *fit.cautions],
    )


def _require_above(floor: float, net: Replicates) -> None:
    if (sunk := net.estimates <= 0).any():
        j = int(np.argmax(sunk))
        raise InputError(
            f"the {net.name} risk at size {net.sizes[j]:.12g} is {net.estimates[j] + floor:g}, "
            f"which is not above the floor {floor:g}. Check the floor, add replicates, or leave "
            "out that size."
        )


def _log_logs(sizes: Array, towards: Limit) -> Array:
    logs = towards.sign * np.log(sizes)
    if logs.min() <= 0:
        raise InputError(
            f"a log factor needs sizes {'above' if towards.sign > 0 else 'below'} 1, "
            f"got size {sizes[np.argmin(logs)]:g}"
        )
    return np.log(logs)
