"""What experiments share: their shape, means with intervals, and tables and figures of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import t as student

from htlcheck.arrays import Array
from htlcheck.engine.workload import Row, Workload
from htlcheck.rates.records import Record


@dataclass(frozen=True)
class Experiment:
    title: str
    workloads: list[Workload]
    #: From each workload's rows, the parts of a results document. No row has failed.
    summarise: Callable[[list[list[Row]]], dict[str, Any]]
    notes: list[str]


def by_size(rows: list[Row], key: str) -> Array:
    """One row for each size and one column for each replicate."""
    sizes = len({row.cell.size for row in rows})
    return np.reshape([row.values[key] for row in rows], (sizes, -1))


def mean_interval(values: Array, overlap: float = 0.0) -> list[float]:
    """Student's 95% interval for the mean.

    Splits of one small table share rows. Nadeau and Bengio's correction for that adds `overlap`,
    the ratio of test rows to the others, to the 1/J of independent draws.
    """
    error = values.std(ddof=1) * np.sqrt(1 / len(values) + overlap)
    half_width = student.ppf(0.975, len(values) - 1) * error
    return [float(values.mean() - half_width), float(values.mean() + half_width)]


def score(method: str, size: int, metric: str, values: Array, overlap: float = 0.0) -> Record:
    low, high = mean_interval(values, overlap)
    return {
        "method": method,
        "size": size,
        "metric": metric,
        "mean": float(values.mean()),
        "sd": float(values.std(ddof=1)),
        "median": float(np.median(values)),
        "ci": [max(low, 0.0) if metric == "mse" else low, high],
    }


def gain(
    method: str, baseline: str, size: int, larger: Array, smaller: Array, overlap: float = 0.0
) -> Record:
    """From paired scores, ordered so that `larger` − `smaller` > 0 where the method is better."""
    # Two methods that are the same but for rounding must not be told apart.
    gains = np.where(np.isclose(larger, smaller, rtol=1e-9, atol=0), 0.0, larger - smaller)
    low, high = mean_interval(gains, overlap)
    return {
        "method": method,
        "baseline": baseline,
        "size": size,
        "gain": float(gains.mean()),
        "ci": [low, high],
        "finding": "helps" if low > 0 else "hurts" if high < 0 else "cannot tell",
    }


def gains_table(gains: list[Record], caption: str, unit: str = "n_ta") -> Record:
    return {
        "name": "paired",
        "caption": caption,
        "header": ["Method", "Against", unit, "Gain", "95% interval", "Finding"],
        "rows": [
            [
                g["method"],
                g["baseline"],
                str(g["size"]),
                f"{g['gain']:.3g}",
                "[{:.3g}, {:.3g}]".format(*g["ci"]),
                g["finding"],
            ]
            for g in gains
        ],
    }


def scores_table(
    name: str, caption: str, scores: list[Record], cell: Callable[[Record], str]
) -> Record:
    sizes = sorted({each["size"] for each in scores})
    methods = dict.fromkeys(each["method"] for each in scores)
    return {
        "name": name,
        "caption": caption,
        "header": ["Method", *map(str, sizes)],
        "rows": [[m, *(cell(each) for each in scores if each["method"] == m)] for m in methods],
    }


def learning_curves(scores: list[Record], methods: list[str], x_label: str, y_label: str) -> Record:
    sizes = sorted({each["size"] for each in scores})
    series = []
    for method in methods:
        own = [each for each in scores if each["method"] == method]
        means, cis = [each["mean"] for each in own], [each["ci"] for each in own]
        series.append({"label": method, "x": sizes, "y": means, "ci": cis, "style": "marked"})
    return {
        "x_label": x_label,
        "y_label": y_label,
        "log_x": True,
        "x_ticks": sizes,
        "series": series,
    }
