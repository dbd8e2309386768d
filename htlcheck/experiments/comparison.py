"""Does transfer help on a user's data?"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from htlcheck.arrays import Array
from htlcheck.engine.seeding import stream
from htlcheck.engine.workload import Row, Workload, cells_of
from htlcheck.experiments import conditions, summary
from htlcheck.experiments.features import Features
from htlcheck.experiments.methods import (
    METHODS,
    SELECTOR,
    TARGET_ONLY,
    TRANSFER,
    Source,
    fit_methods,
    held_out_errors,
)
from htlcheck.results import BestTransformation, Coverage, Figure, Gain, ScaleMargin, Section

SPLITS, QUICK_SPLITS = 20, 10
TEST_SHARE = 0.2
MOST_TRAINING, QUICK_TRAINING, FEWEST_TRAINING = 400, 120, 8
OVERLAP = TEST_SHARE / (1 - TEST_SHARE)
WITH, WITHOUT = "Tuned transfer", "Tuned target-only"
ANSWERS = {
    "helps": "Transfer helps",
    "hurts": "Transfer hurts",
    "cannot tell": "The data cannot tell whether transfer helps",
}


@dataclass
class ComparisonTrial:
    source: Source
    X: Array
    y: Array
    seed: int

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        # One split for all sizes, so that a learning curve is that of one growing sample.
        order = stream(self.seed, 0, replicate, "split").permutation(len(self.y))
        test, train = order[-round(TEST_SHARE * len(order)) :], order[:size]
        fits = fit_methods(self.source, self.X[train], self.y[train], free_slope=True)
        errors = held_out_errors(fits, self.X[test], self.y[test])
        # Chosen on the training rows. Taking the best test error would favour the larger family.
        transfer, alone = (min(f, key=lambda m: fits[m].loo_error) for f in (TRANSFER, TARGET_ONLY))
        a = self.source.models["KRR"].predict(self.X)
        return {
            **errors,
            WITH: errors[transfer],
            WITHOUT: errors[alone],
            "chosen": transfer,
            "alpha": fits[transfer].model.transformation_.alpha,
            "source_low": float(a.min()),
            "source_high": float(a.max()),
        }


def comparison_experiment(
    features: Features, target: str, seed: int, quick: bool
) -> summary.Experiment:
    (X_source, y_source), (X, y) = features.data
    order = stream(seed, 0, 0, "source").permutation(len(y_source))
    available = len(y) - round(TEST_SHARE * len(y))
    largest = min(available, QUICK_TRAINING if quick else MOST_TRAINING)
    sizes = [n for k in (8, 4, 2, 1) if (n := largest // k) >= FEWEST_TRAINING][
        -2 if quick else 0 :
    ]
    trial = ComparisonTrial(Source(X_source[order], y_source[order]), X, y, seed)
    cells = cells_of(sizes, QUICK_SPLITS if quick else SPLITS)
    capped = (
        f"Training uses at most {largest} of the target's rows; with more, transfer matters less."
    )
    return summary.Experiment(
        f"Does transfer help to predict {target}?",
        [Workload("compare", trial, cells, lambda n: 1 + n / 80)],
        lambda rows: _summarise(rows[0], sizes, features),
        features.notes + [capped] * (largest < available),
    )


def _error_saved(size: int, without: Array, with_transfer: Array) -> Gain:
    """1 − with/without, averaged as a log ratio: errors on few rows are far too skewed for t."""
    floor = 1e-12 * max(without.mean(), with_transfer.mean()) or 1.0
    logs = summary.gain(
        WITH, WITHOUT, size, np.log(without + floor), np.log(with_transfer + floor), OVERLAP
    )
    saved, low, high = (-float(np.expm1(-value)) for value in (logs.gain, *logs.ci))
    return logs.replace(gain=saved, ci=(low, high))


def _summarise(rows: list[Row], sizes: list[int], features: Features) -> summary.Summary:
    errors = {method: summary.by_size(rows, method) for method in (WITH, WITHOUT, *METHODS)}
    scores = [
        summary.score(m, n, "mse", errors[m][i], OVERLAP)
        for m in errors
        for i, n in enumerate(sizes)
    ]
    gains = [_error_saved(n, errors[WITHOUT][i], errors[WITH][i]) for i, n in enumerate(sizes)]
    at_largest = [row.values for row in rows if row.cell.size == sizes[-1]]
    best, times = Counter(values["chosen"] for values in at_largest).most_common(1)[0]
    alphas = sorted(values["alpha"] for values in at_largest if values["chosen"] == best)
    alpha = alphas[len(alphas) // 2]
    diagnoses: list[Coverage | ScaleMargin] = [
        conditions.coverage(features.data[0][0], features.data[1][0], features.names),
        conditions.scale_margin(at_largest[0]["source_low"], at_largest[0]["source_high"]),
    ]
    final = gains[-1]
    answer = (
        f"{ANSWERS[final.finding]}: with {sizes[-1]} target rows the mean squared error is "
        f"{errors[WITH][-1].mean():.3g} with it and {errors[WITHOUT][-1].mean():.3g} without, "
        f"a typical saving of {final.gain:.0%} (paired 95% interval {final.ci[0]:.0%} to "
        f"{final.ci[1]:.0%}). The best transformation is {best} with α about {alpha:.3g}, "
        f"chosen in {times} of {len(at_largest)} splits."
    )
    curves = summary.learning_curves(
        scores, [WITH, WITHOUT, SELECTOR], "target rows", "mean squared error"
    )
    results = Section(
        title="Learning curves",
        paragraphs=[
            f"The inputs are {', '.join(features.names)}, with numeric columns standardised. Each "
            f"of {len(at_largest)} random splits holds out {TEST_SHARE:.0%} of the target. "
            f"'{WITH}' is the offset or scale, with KS or KRR, that has the least leave-one-out "
            f"error on the training rows; '{WITHOUT}' is chosen likewise. The answer rests on "
            "that one comparison at the largest size. The splits overlap, so intervals have "
            "Nadeau and Bengio's correction. Rows are taken to be independent."
        ],
        figures=[
            Figure(
                name="learning-curves",
                caption="Held-out error, with 95% intervals.",
                panels=[curves],
            )
        ],
        tables=[
            summary.scores_table(
                "compare",
                "Mean squared error, by target rows",
                scores,
                lambda s: f"{s.mean:.3g}",
            ),
            summary.gains_table(
                gains, "The share of the error that transfer saves, paired over the splits"
            ),
        ],
    )
    theory = Section(title="The theory's conditions", paragraphs=[each.text for each in diagnoses])
    return summary.Summary(
        answer=answer,
        finding=final.finding,
        best=BestTransformation(method=best, alpha=alpha),
        conditions=diagnoses,
        scores=scores,
        gains=gains,
        sections=[results, theory],
        notes=[each.text for each in diagnoses if not each.met],
    )
