"""Drawing a chart with Matplotlib, as SVG for the page and PDF for a paper."""

import io
import math
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from htlcheck.report.charts import Chart

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and then some.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#555555",
    "#882255",
    "#999933",
    "#332288",
)
#: For an axis whose ends have at least this ratio, where the ticks go within a decade.
LOG_TICKS = ((100, (1,)), (12, (1, 2, 5)), (3, (1, 2, 3, 5, 7)), (0, tuple(range(1, 10))))
MARKERS = "osD^vP*X<>"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "htlcheck",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "legend.fontsize": 8,
}


def draw(position: int, chart: Chart) -> tuple[int, bytes, bytes]:
    """The position again, the SVG and the PDF."""
    panels = chart["panels"]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The browser draws the SVG's text with its own fonts.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        wide = len(panels) > 1 or "boxes" in panels[0] or len(panels[0]["series"]) > 2
        figure = Figure(figsize=(8.6 if wide else 5.2, 3.2 if len(panels) > 1 else 3.8))
        handles = {}
        for axes, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            drawn = _boxes(axes, panel) if "boxes" in panel else _lines(axes, panel)
            handles.update({handle.get_label(): handle for handle in drawn})
            axes.set(
                title=panel.get("title", "")[:60], xlabel=panel["x_label"], ylabel=panel["y_label"]
            )
        # One legend below the panels, where it can cover no data.
        columns = min(len(handles), 5 if max(map(len, handles)) < 20 else 3)
        figure.legend(handles=list(handles.values()), loc="lower center", ncols=columns)
        below = 0.2 * math.ceil(len(handles) / columns) / figure.get_figheight() + 0.01
        figure.tight_layout(w_pad=2, rect=(0, below, 1, 1))
        # Laid out once; otherwise each save would draw the figure twice.
        figure.set_layout_engine(None)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return position, svg.getvalue(), pdf.getvalue()


def _lines(axes: Axes, panel: dict[str, Any]) -> list[Any]:
    handles, coloured = [], 0
    for series in panel["series"]:
        x, y, style = series["x"], np.array(series["y"]), series["style"]
        index = (coloured if series.get("colour") is None else series["colour"]) % len(COLOURS)
        coloured += style not in ("points", "truth") and series.get("colour") is None
        looks: dict[str, Any] = {
            "line": {"linewidth": 1.2},
            "dashed": {"linewidth": 1.2, "linestyle": "--"},
            "marked": {"linewidth": 1.2, "marker": MARKERS[index], "markersize": 3.5},
            "bars": {"linestyle": "", "marker": "o", "markersize": 3.5, "zorder": 3},
            "points": {"linestyle": "", "marker": ".", "markersize": 3, "color": "#888888"},
            "truth": {"linewidth": 2.4, "color": "#cccccc"},
        }
        (line,) = axes.plot(
            x, y, label=series.get("label"), **{"color": COLOURS[index], **looks[style]}
        )
        if series.get("label"):
            handles.append(line)
        if series.get("ci"):
            low, high = np.array([ci or (v, v) for ci, v in zip(series["ci"], y, strict=True)]).T
            if style == "bars":
                axes.vlines(x, low, high, color=COLOURS[index], linewidth=1)
            else:
                axes.fill_between(x, low, high, color=COLOURS[index], alpha=0.13, linewidth=0)
    if panel.get("log_x"):
        axes.set_xscale("log")
        _size_ticks(axes, panel["x_ticks"])
    if panel.get("log_y"):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        subs = next(ticks for span, ticks in LOG_TICKS if high / low >= span)
        axes.yaxis.set_major_locator(LogLocator(subs=subs))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
        axes.yaxis.set_minor_locator(NullLocator())
    return handles


def _size_ticks(axes: Axes, sizes: list[float]) -> None:
    axes.xaxis.set_minor_locator(NullLocator())
    if len(sizes) > 12:
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    elif sizes[-1] > 1000 and all(math.log2(n).is_integer() for n in sizes):
        axes.set_xticks(sizes, ["2" + f"{math.log2(n):.0f}".translate(SUPERSCRIPTS) for n in sizes])
    else:
        ticks = sizes[:: 1 + len(sizes) // 7]
        axes.set_xticks(ticks, list(map(_short, ticks)))


def _short(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return f"{value:g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}·"
    return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def _boxes(axes: Axes, panel: dict[str, Any]) -> list[Any]:
    boxes, handles = panel["boxes"], []
    width = 0.8 / len(boxes)
    for k, box in enumerate(boxes):
        colour = COLOURS[k % len(COLOURS)]
        axes.boxplot(
            box["values"],
            positions=np.arange(len(box["values"])) - 0.4 + width * (k + 0.5),
            widths=0.8 * width,
            patch_artist=True,
            manage_ticks=False,
            showfliers=False,
            boxprops={"facecolor": colour, "linewidth": 0.5},
            medianprops={"color": "white"},
            whiskerprops={"linewidth": 0.7},
            capprops={"linewidth": 0.7},
        )
        handles.append(Patch(facecolor=colour, label=box["label"]))
    axes.set_xticks(range(len(panel["groups"])), panel["groups"])
    return handles
