"""Noticing that a sweep measures something other than the term it is meant to measure."""

import numpy as np

from htlcheck.engine.workload import Row
from htlcheck.rates.inference import RateFit, slope_difference
from htlcheck.sweeps.study import Sweep

# A constant floor that is this share of the risk flattens the local slope by the same share.
FLOOR_SHARE = 0.25


def floor_warning(sweep: Sweep, rows: list[Row], fit: RateFit) -> str | None:
    """Why a shallow slope here says nothing against the theorem, and how to mend the study."""
    if "source_term" not in rows[0].values:
        return None
    if "source_risk" in rows[0].values:
        return _repair_warning(sweep, rows, fit)
    largest = [row.values for row in rows if row.cell.size == sweep.sizes[-1]]
    share = min(1.0, sum(v["source_term"] for v in largest) / sum(v["risk"] for v in largest))
    if sweep.kind == "n_so" and 1 - share > FLOOR_SHARE:
        return (
            f"This sweep has hit the auxiliary term's floor: at the largest n_so that term is "
            f"{1 - share:.0%} of the risk, and more source data cannot lower it. Set "
            "paired = true to measure the source's term alone, or use a 'joint' sweep."
        )
    if sweep.kind == "n_ta" and share > FLOOR_SHARE:
        return (
            f"This sweep has hit the source term's floor: at the largest n_ta the source's error "
            f"is {share:.0%} of the risk, and more target data cannot lower it. Remove n_so to "
            "use the true source, raise it, or use a 'coupled' sweep."
        )
    return None


def _repair_warning(sweep: Sweep, rows: list[Row], fit: RateFit) -> str | None:
    sizes, term, own = np.array(
        [(row.cell.size, row.values["risk"], row.values["source_risk"]) for row in rows]
    ).T
    if own.min() <= 0:
        return None
    drift = slope_difference(sizes, term, own)
    if drift.ci is None or drift.ci[0] <= fit.tolerance / 2:
        return None
    return (
        "The second stage repairs coarse source error, which acts like a floor on this sweep: it "
        f"makes the slope shallower than the source's own by {drift.value:.2f}. Lower n_ta from "
        f"{sweep.n_ta}, or start at a larger n_so, so that the source is resolved far more finely "
        "than the auxiliary function."
    )
