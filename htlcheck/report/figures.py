"""Which figures a study gets: few, and shared wherever rates belong together."""

from collections.abc import Sequence

from htlcheck.report.charts import (
    exponents_panel,
    hardest_panel,
    key_to_draw_against,
    local_slopes_panel,
    risk_panel,
)
from htlcheck.report.labels import grids, point_name, rate_names, values_of, varying_keys
from htlcheck.report.text import interval, listed, number, percent
from htlcheck.results import Comparison, Figure, LinePanel, Rate, StudyRecord

MOST_CURVES = 8
#: A grid is split by its other keys only if that gives at most this many panels.
MOST_PANELS = 6
#: The fewest distinct predictions that make a figure of exponents worth drawing.
FEWEST_EXPONENTS = 3
_CURVES = "Means with 95% intervals"
_FITS = ", and fitted lines, whose slopes are in the legend"


def joint_figures(
    study: StudyRecord, rates: Sequence[Rate], comparisons: Sequence[Comparison]
) -> list[Figure]:
    by_id = {rate.id: rate for rate in rates if rate.curve}
    figures = [
        _comparison(each, by_id[each.steeper], by_id[each.than])
        for each in comparisons
        if each.steeper in by_id and each.than in by_id
    ]
    fitted = [r for r in rates if r.parameters and None not in (r.predicted, r.slope)]
    if len({rate.predicted for rate in fitted}) >= FEWEST_EXPONENTS:
        figures.append(_exponents(study, fitted))
    figures += [_grid(sweep, points) for sweep, points in grids(by_id.values()).items()]
    plain = [rate for rate in by_id.values() if not rate.parameters]
    share_axes = len({(rate.size_name, rate.risk_name) for rate in plain}) == 1
    if share_axes and 1 < len(plain) <= MOST_CURVES and not comparisons:
        name = f"{study.name}-curves"
        figures.append(Figure(name=name, caption=_caption(plain), panels=[risk_panel(plain)]))
    return figures


def with_own_figure(rates: Sequence[Rate]) -> list[Rate]:
    """Grids and long lists of worst cases have their table. Of those, a few surprises get one."""
    drawable = [rate for rate in rates if rate.curve]
    is_long_list = sum(bool(r.hardest) for r in drawable if not r.parameters) > MOST_CURVES
    tabled = {r.id: r for r in drawable if r.parameters or (r.hardest and is_long_list)}
    surprises = [rate for rate in tabled.values() if not rate.as_expected]
    return [rate for rate in drawable if rate.id not in tabled] + surprises[:MOST_PANELS]


def rate_figure(rate: Rate) -> Figure:
    panels, caption = [risk_panel([rate])], f"{_CURVES}."
    if rate.curve and rate.curve.fitted and rate.predicted is not None:
        caption += " Only the slope is predicted, so the dashed line starts where the fit does."
    if rate.bias_share is not None:
        caption += f" At the largest size, bias is {percent(rate.bias_share)} of the risk."
    if rate.hardest and rate.hardest[-1].x:
        panels.append(hardest_panel(rate.hardest[-1]))
        caption += " The second panel is the hardest function that was found at that size."
    return Figure(name=rate.id, caption=caption, panels=list(panels))


def diagnostic_figure(rate: Rate) -> Figure | None:
    """Local slopes, which show why a curve does not simply match."""
    panel = None if rate.verdict == "matches" else local_slopes_panel(rate)
    caption = "Local slopes, with 95% intervals."
    return Figure(name=f"{rate.id}-slopes", caption=caption, panels=[panel]) if panel else None


def _caption(rates: Sequence[Rate]) -> str:
    return _CURVES + _FITS * any(rate.slope is not None for rate in rates) + "."


def _comparison(comparison: Comparison, steeper: Rate, than: Rate) -> Figure:
    names = listed(f"“{name}”" for name in rate_names([steeper, than]))
    caption = (
        f"The risks of {names}, on the same samples. The slopes "
        f"differ by {number(comparison.difference)}, with the paired 95% interval "
        f"{interval(comparison.ci)}."
    )
    return Figure(name=comparison.id, caption=caption, panels=[risk_panel([steeper, than])])


def _exponents(study: StudyRecord, rates: Sequence[Rate]) -> Figure:
    caption = f"Measured against predicted exponent at {len(rates)} settings, with 95% intervals."
    if all(rate.limit == "infinity" for rate in rates):
        caption += " A point above the diagonal converges more slowly than predicted."
    return Figure(name=f"{study.name}-exponents", caption=caption, panels=[exponents_panel(rates)])


def _grid(sweep: str, points: list[Rate]) -> Figure:
    if key_to_draw_against(points):
        sizes = {size for rate in points if rate.curve for size in rate.curve.sizes}
        at = f", at {points[0].size_name} = {sizes.pop():,.10g}" if len(sizes) == 1 else ""
        return Figure(name=sweep, caption=f"{_CURVES}{at}.", panels=[risk_panel(points)])
    panels = [_titled(group, points) for group in _panel_groups(points)]
    return Figure(name=sweep, caption=_caption(points), panels=list(panels))


def _panel_groups(points: list[Rate]) -> list[list[Rate]]:
    """The key with the most values varies within a panel, and the others between panels."""
    if len(points) <= MOST_CURVES:
        return [points]
    others = sorted(varying_keys(points), key=lambda key: -len(values_of(key, points)))[1:]
    by_others: dict[str, list[Rate]] = {}
    for rate in points:
        by_others.setdefault(point_name(rate, others), []).append(rate)
    groups = list(by_others.values()) if len(by_others) <= MOST_PANELS else [points]
    return [part for group in groups for part in _even_parts(group)]


def _even_parts(rates: list[Rate]) -> list[list[Rate]]:
    count = 1 + (len(rates) - 1) // MOST_CURVES
    return [rates[k * len(rates) // count : (k + 1) * len(rates) // count] for k in range(count)]


def _titled(group: list[Rate], points: list[Rate]) -> LinePanel:
    fixed = [key for key in varying_keys(points) if key not in varying_keys(group)]
    return risk_panel(group).replace(title=point_name(group[0], fixed))
