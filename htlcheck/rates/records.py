"""Rates as they stand in results.json."""

from typing import Any

from htlcheck.rates.inference import RateFit

Record = dict[str, Any]


def rate_record(rate_id: str, fit: RateFit, **context: Any) -> Record:
    return {
        "id": rate_id,
        "predicted": fit.predicted,
        "slope": fit.slope,
        "ci": list(fit.ci),
        "verdict": fit.verdict,
        "tolerance": fit.tolerance,
        "log_power": fit.log_power,
        "conclusion": fit.explanation,
        "curvature": {"value": fit.curvature.value, "ci": fit.curvature.ci},
        "steepening": fit.steepening,
        "warnings": _sign_warnings(fit),
        "failures": 0,
        **context,
        "curve": {
            "sizes": fit.sizes.tolist(),
            "replicates": fit.replicates.tolist(),
            "means": fit.means.tolist(),
            "mean_cis": fit.mean_cis,
            "fitted": fit.fitted.tolist(),
            "local_slopes": fit.local_slopes.tolist(),
            "local_slope_cis": fit.local_slope_cis,
        },
    }


def _sign_warnings(fit: RateFit) -> list[str]:
    if fit.predicted is None or not fit.slope < 0 < fit.predicted:
        return []
    return [
        f"The predicted exponent {fit.predicted:g} is positive, so any falling risk meets it. "
        f"Did you mean {-fit.predicted:g}?"
    ]


def unfitted_record(rate_id: str, predicted: float, reason: str, **context: Any) -> Record:
    return {
        "id": rate_id,
        "predicted": predicted,
        "slope": None,
        "ci": None,
        "verdict": "inconclusive",
        "conclusion": reason,
        "warnings": [],
        **context,
        "curve": None,
    }


def meets_expectation(record: Record, quick: bool) -> bool:
    """Compares a finished verdict with what was expected. A quick run may fall short of one."""
    verdict, expected = record["verdict"], record.get("expected")
    if record.get("failures"):
        return False
    if expected in (None, verdict) or (expected, verdict) == ("within_bound", "matches"):
        return True
    return quick and (
        verdict == "inconclusive" or (expected, verdict) == ("matches", "within_bound")
    )
