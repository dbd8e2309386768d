"""What each figure shows, as panels of series. `drawing` puts them on paper."""

import math
from itertools import pairwise
from typing import Any

from htlcheck.report.text import number

Chart = dict[str, Any]


def rate_chart(rate: dict[str, Any]) -> Chart:
    curve, predicted = rate["curve"], rate["predicted"]
    sizes, fitted = curve["sizes"], curve["fitted"]
    ends, between = [sizes[0], sizes[-1]], [math.sqrt(m * n) for m, n in pairwise(sizes)]
    risk = [
        {
            "label": "mean, 95% interval",
            "x": sizes,
            "y": curve["means"],
            "ci": curve["mean_cis"],
            "style": "bars",
        },
        {
            "label": f"fit, slope {number(rate['slope'])}",
            "x": sizes,
            "y": fitted,
            "style": "line",
            "colour": 0,
        },
    ]
    local = [
        {
            "x": between,
            "y": curve["local_slopes"],
            "ci": curve["local_slope_cis"],
            "style": "bars",
        },
        {"x": ends, "y": [rate["slope"]] * 2, "style": "line", "colour": 0},
    ]
    if predicted is not None:
        # Only the slope is predicted, so the line starts where the fit does.
        line = [fitted[0], fitted[0] * math.exp(min(600, predicted * math.log(ends[1] / ends[0])))]
        band = [[predicted - rate["tolerance"], predicted + rate["tolerance"]]] * 2
        guide = {"x": ends, "style": "dashed", "colour": 1}
        risk.append(
            {"label": f"predicted, {number(predicted)} ± {rate['tolerance']:g}", "y": line, **guide}
        )
        local.append(
            {
                "y": [predicted] * 2,
                "ci": band,
                **guide,
            }
        )
    axis = {"x_label": rate["size_name"], "log_x": True, "x_ticks": sizes}
    return {
        "name": rate["id"],
        "panels": [
            {
                **axis,
                "title": rate["id"],
                "y_label": rate["risk_name"],
                "log_y": True,
                "series": risk,
            },
            {
                **axis,
                "title": "Local slopes, between neighbouring sizes",
                "y_label": "slope",
                "series": local,
            },
        ],
    }


def claim_chart(claim: dict[str, Any]) -> Chart | None:
    """The figure of a solved worst case, if the claim has one."""
    for evidence in claim["evidence"]:
        details = evidence["details"]
        if "worst" in details:
            x = details["steps"]
            series = [
                {"label": "exact worst case", "x": x, "y": details["worst"], "style": "bars"},
                {"label": "(1 + ln T) / 2T", "x": x, "y": details["bound"], "style": "dashed"},
            ]
            panel: Chart = {"x_label": "T", "y_label": "gap, in units of G²/λ"}
        elif "curves" in details:
            x = details["inverse_lams"]
            series = [
                {"label": name, "x": x, "y": y, "style": "marked"}
                for name, y in details["curves"].items()
            ]
            series.append(
                {"label": "λ⁻², as conjectured", "x": x, "y": [m * m for m in x], "style": "dashed"}
            )
            panel = {
                "x_label": "1/λ",
                "y_label": "worst amplification",
                "log_x": True,
                "log_y": True,
                "x_ticks": x,
            }
        else:
            continue
        return {"name": claim["id"], "panels": [{**panel, "title": claim["id"], "series": series}]}
    return None
