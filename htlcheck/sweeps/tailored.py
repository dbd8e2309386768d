"""A rate study built for one transformation, on a problem that stays within its ranges."""

from typing import Any

import numpy as np

from htlcheck.problems.functions import RoughFunction
from htlcheck.sweeps.building import default_pattern
from htlcheck.sweeps.study import Study
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.ranges import Range

# Under faint noise the default second stage would resolve more than the first and repair its error,
# which hides the source's rate.
SMOOTH_SECOND_STAGE = {"estimator": {"constant": 1.5}, "source_estimator": {"method": "ks"}}


def study_for(G: Transformation, noise_sd: float) -> Study:
    """The source fills the middle 60% of a_range, and w the middle half of b_range."""
    corrected = G.unbiased is None and not G.linear_in_b
    # The second-order correction leaves a floor, which a well-tuned fit soon reaches.
    labels = {"labels": "calibration"} if corrected else {}
    # With noise of at most 20% of a_range, an estimate of the source stays inside it.
    source_sd = 0.19 * min(high - low for low, high in G.a_ranges) / 3**0.5
    large = {"sizes": {"start": 2**10, "stop": 2**16}, "replicates": 8}
    study = Study.model_validate(
        {
            "name": G.name,
            "title": f"Rates of kernel smoothing with {G.name}",
            "description": "The labels are calibrated." if corrected else "",
            "transformation": G,
            "problem": {
                "source": [
                    _fitted_into(span, 0.6, smoothness=0.3, pattern=default_pattern(j))
                    for j, span in enumerate(G.a_ranges)
                ],
                "auxiliary": _fitted_into(G.b_range, 0.5, smoothness=0.8, pattern=1),
                "noise": {"sd": noise_sd},
                "source_noise": {"sd": source_sd},
            },
            "sweeps": [
                {
                    "name": "n_ta",
                    "sizes": {"start": 2**9, "stop": 2**15},
                    "replicates": 24,
                    **labels,
                },
                {"name": "joint", **large, **labels, **SMOOTH_SECOND_STAGE},
                {"name": "target-only", **large},
            ],
        }
    )
    uses_source = any(map(G.depends_on_source, range(G.n_sources)))
    return study if uses_source else study.model_copy(update={"sweeps": study.sweeps[:1]})


def _fitted_into(bounds: Range, share: float, smoothness: float, pattern: int) -> dict[str, Any]:
    table = RoughFunction(smoothness, pattern=pattern).table().astype(float)
    amplitude = share * np.ptp(bounds) / np.ptp(table)
    shift = np.mean(bounds) - amplitude * (table.min() + table.max()) / 2
    return {
        "smoothness": smoothness,
        "pattern": pattern,
        "amplitude": float(amplitude),
        "shift": float(shift),
    }
