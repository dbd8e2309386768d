"""Rates as they stand in results.json."""

from typing import Any

from htlcheck.rates.inference import RateFit
from htlcheck.results import Curve, Rate

Record = dict[str, Any]


def rate_record(rate_id: str, fit: RateFit, **context: Any) -> Rate:
    return Rate(
        id=rate_id,
        predicted=fit.predicted,
        slope=fit.slope,
        ci=fit.ci,
        verdict=fit.verdict,
        tolerance=fit.tolerance,
        log_power=fit.log_power,
        conclusion=fit.explanation,
        curvature=fit.curvature,
        steepening=fit.steepening,
        warnings=_sign_warnings(fit),
        curve=curve_record(fit),
        **context,
    )


def curve_record(fit: RateFit) -> Curve:
    return Curve(
        sizes=fit.sizes.tolist(),
        replicates=fit.replicates.tolist(),
        means=fit.means.tolist(),
        mean_cis=fit.mean_cis,
        fitted=fit.fitted.tolist(),
        local_slopes=fit.local_slopes.tolist(),
        local_slope_cis=fit.local_slope_cis,
    )


def _sign_warnings(fit: RateFit) -> list[str]:
    if fit.predicted is None or not fit.slope < 0 < fit.predicted:
        return []
    return [
        f"The predicted exponent {fit.predicted:g} is positive, so any falling risk meets it. "
        f"Did you mean {-fit.predicted:g}?"
    ]
