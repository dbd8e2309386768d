"""The rate at which the last iterate's gap falls with T, on random nonsmooth problems."""

import numpy as np

from htlcheck.claims.claim import AS_CLAIM, Check, Evidence
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.objectives import Bowl
from htlcheck.engine.seeding import stream
from htlcheck.engine.workload import cells_of
from htlcheck.rates.inference import fit_rate
from htlcheck.rates.records import rate_record

DIMENSION = 5
KINKS = 8


class GapRate(Check):
    def run(self, implementation: Implementation, seed: int, quick: bool) -> Evidence:
        # A quick run does the same, since fewer rows would often leave the tail undecided.
        cells = cells_of([2**k for k in range(4, 12)], 24)
        gaps = []
        for steps, replicate in cells:
            rng = stream(seed, steps, replicate, "bowl")
            kinks = np.hstack(
                [rng.uniform(0.5, 1.5, (KINKS, 2)), rng.normal(size=(KINKS, DIMENSION))]
            )
            start = rng.normal(size=DIMENSION)
            trace = implementation.subgradient_method(Bowl(1.0, 0.0, kinks), start, 1.0, steps)
            gaps.append(float(trace.values[-1]))
        fit = fit_rate([cell.size for cell in cells], gaps, predicted=-1.0, log_power=1.0)
        rate = rate_record(
            "subgradient/last",
            fit,
            study="subgradient",
            expected="within_bound",
            formula=r"L(\beta_{T+1}) - L^\star = O(T^{-1}\,\log T)",
            setting=f"The last iterate, on random nonsmooth problems in {DIMENSION} dimensions. "
            "The gap is divided by log T before the slope is fitted.",
            size_name="T",
            risk_name="gap / log T",
        )
        verdict = AS_CLAIM.get(fit.verdict, "holds")
        summary = f"The gap over log T, against T: {fit.explanation}"
        witness = {"seed": seed, "quick": quick, "text": summary} if verdict == "refuted" else None
        rows = [(*cell, gap) for cell, gap in zip(cells, gaps, strict=True)]
        return Evidence("rate", verdict, summary, witness, rate=rate, rows=rows)
