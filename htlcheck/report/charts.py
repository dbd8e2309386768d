"""What a panel about rates shows, as series. `drawing` puts them on paper."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from htlcheck.report.labels import (
    grid_keys,
    key_name,
    point_name,
    rate_names,
    sweep_id,
    value_text,
    values_of,
    varying_keys,
)
from htlcheck.report.text import number
from htlcheck.results import Curve, HardestFunction, LinePanel, Rate, Series

#: With more curves than this, predicted slopes and full labels would clutter the panel.
MOST_GUIDES = 3
GREY = 6


def risk_panel(rates: Sequence[Rate]) -> LinePanel:
    """The curves of rates that have one; for a grid at a single size, the risk along the grid."""
    curves = [rate.curve for rate in rates if rate.curve]
    sizes = sorted({size for curve in curves for size in curve.sizes})
    if key := key_to_draw_against(rates):
        return _along_grid(rates, key)
    series = _one_curve(rates[0]) if len(rates) == 1 else _several_curves(rates)
    return LinePanel(
        x_label=" or ".join(dict.fromkeys(rate.size_name for rate in rates)),
        y_label=" or ".join(dict.fromkeys(rate.risk_name for rate in rates)),
        log_x=sizes[0] > 0,
        log_y=all(y > 0 for each in series for y in each.y),
        x_ticks=sizes,
        series=series,
    )


def key_to_draw_against(rates: Sequence[Rate]) -> str | None:
    """For a grid whose points have one size each, its first key with numbers for values."""
    if len(set(map(sweep_id, rates))) > 1 or any(r.curve and r.curve.sizes[1:] for r in rates):
        return None
    numeric = (
        key
        for key in varying_keys(rates)
        if all(type(value) in (int, float) for value in values_of(key, rates))
    )
    return next(numeric, None)


def local_slopes_panel(rate: Rate) -> LinePanel | None:
    curve = rate.curve
    if curve is None or rate.slope is None or not curve.local_slopes:
        return None
    ends = [curve.sizes[0], curve.sizes[-1]]
    between = [math.sqrt(m) * math.sqrt(n) for m, n in pairwise(curve.sizes)]
    series = [
        Series(
            label="between neighbouring sizes",
            x=between,
            y=curve.local_slopes,
            ci=curve.local_slope_cis,
            style="bars",
        ),
        Series(label="over all sizes", x=ends, y=[rate.slope] * 2, style="line", colour=0),
    ]
    if rate.predicted is not None:
        band = (rate.predicted - rate.tolerance, rate.predicted + rate.tolerance)
        label, y = f"predicted ± {rate.tolerance:g}", [rate.predicted] * 2
        series.append(Series(label=label, x=ends, y=y, ci=[band] * 2, style="dashed", colour=GREY))
    return LinePanel(
        x_label=rate.size_name, y_label="slope", log_x=True, x_ticks=curve.sizes, series=series
    )


def hardest_panel(found: HardestFunction) -> LinePanel:
    series = Series(label=found.name, x=found.x, y=found.y, style="line")
    return LinePanel(x_label="x", y_label="hardest function found", series=[series])


def sparkline(found: HardestFunction) -> str:
    """The points of an SVG polyline within 400 by 60, for a rate without a figure of its own."""
    x = np.interp(found.x, [min(found.x), max(found.x)], [0, 400])
    y = np.interp(found.y, [min(0, *found.y), max(0, *found.y)], [58, 2])
    return " ".join(f"{across:.1f},{down:.0f}" for across, down in zip(x, y, strict=True))


def exponents_panel(rates: Sequence[Rate]) -> LinePanel:
    """Measured against predicted exponents: one series for each sweep, or else for each value of
    the grid's shortest key."""
    keys = varying_keys(rates)
    by_sweep = len(set(map(sweep_id, rates))) > 1 or len(keys) < 2
    shortest = sorted(keys, key=lambda key: len(values_of(key, rates)))[:1]
    groups: dict[str, list[Rate]] = {}
    for rate in rates:
        groups.setdefault(rate.sweep if by_sweep else point_name(rate, shortest), []).append(rate)
    series = [
        Series(
            label=name if len(groups) > 1 else "mean, 95% interval",
            x=[rate.predicted for rate in own if rate.predicted is not None],
            y=[rate.slope for rate in own if rate.slope is not None],
            ci=[rate.ci for rate in own],
            style="bars",
        )
        for name, own in groups.items()
    ]
    predicted = [x for each in series for x in each.x]
    margin = 0.05 * (max(predicted) - min(predicted))
    ends = [min(predicted) - margin, max(predicted) + margin]
    tolerance = min(rate.tolerance for rate in rates)
    diagonal = Series(
        label=f"predicted ± {tolerance:g}",
        x=ends,
        y=ends,
        ci=[(end - tolerance, end + tolerance) for end in ends],
        style="dashed",
        colour=GREY,
    )
    return LinePanel(
        x_label="predicted exponent", y_label="measured exponent", series=[*series, diagonal]
    )


def _one_curve(rate: Rate) -> list[Series]:
    assert rate.curve is not None
    label = f"mean, slope {number(rate.slope)}" if rate.curve.fitted else "mean, 95% interval"
    series = _means_and_fit(rate.curve, label, 0)
    series += _guide(rate, f"predicted slope {number(rate.predicted)}")
    if rate.noiseless:
        label = f"without noise, slope {number(rate.noiseless.slope.value)}"
        series += _means_and_fit(rate.noiseless.curve, label, 1)
    return series


def _several_curves(rates: Sequence[Rate]) -> list[Series]:
    series: list[Series] = []
    guides: list[Series] = []
    for index, (rate, name) in enumerate(zip(rates, rate_names(rates), strict=True)):
        assert rate.curve is not None
        slope = number(rate.slope, 2)
        suffix = f", slope {slope}" if len(rates) <= MOST_GUIDES else f" ({slope})"
        label = name if rate.slope is None else name + suffix
        series += _means_and_fit(rate.curve, label, index)
        guides += _guide(rate, None if guides else "predicted slope")
    return series + (guides if len(rates) <= MOST_GUIDES else [])


def _means_and_fit(curve: Curve, label: str, colour: int) -> list[Series]:
    means = Series(
        label=label, x=curve.sizes, y=curve.means, ci=curve.mean_cis, style="bars", colour=colour
    )
    if not curve.fitted:
        return [means.replace(style="marked") if curve.sizes[1:] else means]
    return [means, Series(x=curve.sizes, y=curve.fitted, style="line", colour=colour)]


def _guide(rate: Rate, label: str | None) -> list[Series]:
    """Only the slope is predicted, so the line starts where the fit does."""
    if rate.predicted is None or rate.curve is None or not rate.curve.fitted:
        return []
    first, last, start = rate.curve.sizes[0], rate.curve.sizes[-1], rate.curve.fitted[0]
    log_end = math.log(start) + rate.predicted * math.log(last / first)
    end = math.exp(max(-600, min(600, log_end)))
    return [Series(label=label, x=[first, last], y=[start, end], style="dashed", colour=GREY)]


def _along_grid(rates: Sequence[Rate], key: str) -> LinePanel:
    others = [other for other in varying_keys(rates) if other != key]
    groups: dict[tuple[str, ...], list[Rate]] = {}
    for rate in sorted(rates, key=lambda rate: rate.parameters[key]):
        groups.setdefault(tuple(value_text(rate.parameters[k]) for k in others), []).append(rate)
    series = [
        Series(
            label=point_name(own[0], others) or "mean, 95% interval",
            x=[float(rate.parameters[key]) for rate in own],
            y=[rate.curve.means[0] for rate in own if rate.curve],
            ci=[rate.curve.mean_cis[0] for rate in own if rate.curve],
            style="marked",
        )
        for own in groups.values()
    ]
    x = sorted({x for each in series for x in each.x})
    return LinePanel(
        x_label=key_name(key, grid_keys(rates)),
        y_label=rates[0].risk_name,
        log_x=_spans_decades(x),
        log_y=_spans_decades([y for each in series for y in each.y]),
        x_ticks=x,
        series=series,
    )


def _spans_decades(values: Sequence[float]) -> bool:
    return max(values) > 15 * min(values) > 0
