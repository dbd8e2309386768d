"""Results for a notebook: data frames and plots."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from htlcheck.errors import InputError, require_choice
from htlcheck.report.charts import risk_panel
from htlcheck.report.drawing import draw_on
from htlcheck.report.labels import grid_keys, sweep_id
from htlcheck.results import Rate

if TYPE_CHECKING:
    import pandas as pd

RATE_COLUMNS = (
    "predicted",
    "slope",
    "ci_low",
    "ci_high",
    "verdict",
    "expected",
    "as_expected",
    "bias_share",
    "failures",
    "conclusion",
    "warnings",
)
NUMBER_COLUMNS = ("predicted", "slope", "ci_low", "ci_high", "bias_share")


def plot_rates(rates: list[Rate], ax: Axes | None = None) -> Axes:
    """The rates' curves on one Axes, which is a new one of pyplot's by default."""
    drawable = [rate for rate in rates if rate.curve]
    if not drawable:
        reasons = "".join(f" {rate.id}: {rate.conclusion}" for rate in rates[:1])
        raise InputError(f"there is no curve to plot.{reasons}")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    handles, labels = ax.get_legend_handles_labels()
    legend = draw_on(ax, risk_panel(drawable))
    ax.legend([*handles, *legend.values()], [*labels, *legend], fontsize="small")
    return ax


def select_rates(rates: list[Rate], ids: str | Iterable[str] | None) -> list[Rate]:
    """By a rate's id, a grid's, or a study's name, in the order asked for."""
    if ids is None:
        return rates
    groups: dict[str, list[Rate]] = {}
    for rate in rates:
        for name in {rate.study, sweep_id(rate)}:
            groups.setdefault(name, []).append(rate)
    groups.update({rate.id: [rate] for rate in rates})
    names = [ids] if isinstance(ids, str) else ids
    chosen = [rate for name in names for rate in groups[require_choice("rate", name, groups)]]
    return list({rate.id: rate for rate in chosen}.values())


def rates_frame(rates: list[Rate]) -> "pd.DataFrame":
    import pandas as pd

    rows = []
    for rate in rates:
        low, high = rate.ci or (None, None)
        rows.append({**dict(rate), "ci_low": low, "ci_high": high, **rate.parameters})
    columns = dict.fromkeys(("id", "study", "sweep", *grid_keys(rates), *RATE_COLUMNS))
    return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(NUMBER_COLUMNS, float))


def replicates_frame(rates: list[Rate], rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    points = {rate.id: rate.parameters for rate in rates}
    columns = dict.fromkeys(("id", *grid_keys(rates), *(key for row in rows for key in row)))
    return pd.DataFrame([points.get(row["id"], {}) | row for row in rows], columns=list(columns))
