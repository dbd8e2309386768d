"""EMTLe on the 12 domain pairs of Office-Caltech10."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from htlcheck.arrays import Array
from htlcheck.engine.seeding import stream
from htlcheck.engine.workload import Row, Workload, cells_of
from htlcheck.estimators.emtle import EMTLeClassifier
from htlcheck.experiments import summary
from htlcheck.experiments.datasets import load_dataset
from htlcheck.results import Figure, Section, Table

SIZES, QUICK_SIZES = [1, 2, 3, 4, 5], [1, 3, 5]
REPEATS, QUICK_REPEATS = 10, 2
SHRUNK = "EMTLe shrunk to 1"
VARIANTS: dict[str, dict[str, Any]] = {
    "EMTLe": {},
    SHRUNK: {"shrink_to": 1.0},
    "β = 1": {"beta": 1.0},
}
MAIN_SOURCE, HALVES = "logistic", "two half sources"
OTHER_SOURCES = ("linear SVM", "nearest neighbours", HALVES)
BASELINES = ("No transfer", "Source only", "Pooled", "β = 1")
MAIN_METHODS = ["EMTLe", SHRUNK, *BASELINES]
FEATURES = (
    "The features are SURF histograms of 10 classes, not the paper's AlexNet features of 13, so "
    "compare the ordering of the methods and not their accuracies."
)


def _named(method: str, source: str) -> str:
    return method if source == MAIN_SOURCE else f"{method} ({source})"


def _logistic(X: Array, y: Array) -> LogisticRegression:
    # The same fit as C = 10, a parameter that scikit-learn 1.10 deprecates.
    return LogisticRegression().fit(X, y, sample_weight=np.full(len(y), 10.0))


@dataclass
class OfficeTrial:
    """Each domain is (counts of visual words, labels). A cell's size is examples per class."""

    pair: str
    source: tuple[Array, Array]
    target: tuple[Array, Array]
    seed: int

    @cached_property
    def _features(self) -> list[Array]:
        """Square-root histograms, centred within the domain, of unit length."""
        roots = [np.sqrt(normalize(d[0].astype(float), "l1")) for d in (self.source, self.target)]
        return [normalize(each - each.mean(axis=0)) for each in roots]

    @cached_property
    def _sources(self) -> dict[str, list[Any]]:
        X, y = self._features[0], self.source[1]
        halves = (y <= np.median(np.unique(y)), y > np.median(np.unique(y)))
        return {
            MAIN_SOURCE: [_logistic(X, y)],
            "linear SVM": [LinearSVC(random_state=0).fit(X, y)],
            "nearest neighbours": [KNeighborsClassifier(15).fit(X, y)],
            HALVES: [_logistic(X[rows], y[rows]) for rows in halves],
        }

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        (X_source, X), y = self._features, self.target[1]
        rng = stream(self.seed, size, replicate, self.pair)
        train = np.concatenate(
            [rng.permutation(np.flatnonzero(y == c))[:size] for c in np.unique(y)]
        )
        X_test, y_test = np.delete(X, train, axis=0), np.delete(y, train)
        pooled = np.vstack([X_source, X[train]]), np.append(self.source[1], y[train])
        models = {
            "No transfer": EMTLeClassifier().fit(X[train], y[train]),
            "Pooled": EMTLeClassifier().fit(*pooled),
        }
        for kind, sources in self._sources.items():
            if len(sources) == 1:
                models[_named("Source only", kind)] = sources[0]
            for method, options in VARIANTS.items():
                models[_named(method, kind)] = EMTLeClassifier(sources, **options).fit(
                    X[train], y[train]
                )
        return {name: float(np.mean(m.predict(X_test) == y_test)) for name, m in models.items()}


def office_experiment(data: str | Path | None, seed: int, quick: bool) -> summary.Experiment:
    files, credit = load_dataset("office", data)
    domains = {}
    for stem, path in files.items():
        content = loadmat(path)
        domains[stem.split("_")[0].lower()] = (
            content["fts"].astype(np.uint16),
            content["labels"].ravel().astype(int),
        )
    cells = cells_of(QUICK_SIZES, QUICK_REPEATS) if quick else cells_of(SIZES, REPEATS)
    workloads = [
        Workload(f"office/{a}-{b}", OfficeTrial(f"{a}-{b}", domains[a], domains[b], seed), cells)
        for a, b in permutations(domains, 2)
    ]
    pairs = [workload.id.removeprefix("office/") for workload in workloads]
    return summary.Experiment(
        "EMTLe on Office-Caltech10",
        workloads,
        lambda rows: _summarise(pairs, rows),
        [FEATURES, credit],
    )


def _summarise(pairs: list[str], rows: list[list[Row]]) -> summary.Summary:
    sizes = sorted({row.cell.size for row in rows[0]})
    methods = [*MAIN_METHODS, *(m for m in rows[0][0].values if m not in MAIN_METHODS)]
    by_pair = {m: np.array([summary.by_size(own, m) for own in rows]) for m in methods}
    accuracy = {method: values.mean(axis=0) for method, values in by_pair.items()}
    scores = [
        summary.score(m, n, "accuracy", accuracy[m][i])
        for m in methods
        for i, n in enumerate(sizes)
    ]
    contrasts = [
        *(("EMTLe", baseline) for baseline in BASELINES),
        (SHRUNK, "EMTLe"),
        (SHRUNK, "β = 1"),
    ]
    gains = [
        summary.gain(method, baseline, size, accuracy[method][i], accuracy[baseline][i])
        for method, baseline in contrasts
        for i, size in enumerate(sizes)
    ]
    axes = ("examples per class", "accuracy")
    by_source = ["EMTLe", *(_named("EMTLe", kind) for kind in OTHER_SOURCES), "No transfer"]
    section = Section(
        title="Accuracy",
        paragraphs=[
            f"Means over {len(pairs)} domain pairs, with intervals over "
            f"{accuracy['EMTLe'].shape[1]} draws of the target's examples; the rest of the target "
            "is the test set. The kernel is linear and C = 10. The source is a logistic regression "
            "unless one is named, and the two half sources know five classes each. The shrunk "
            "variant has shrink_to=1."
        ],
        figures=[
            Figure(
                name="office-methods",
                caption="Learning curves, with 95% intervals.",
                panels=[summary.learning_curves(scores, MAIN_METHODS, *axes)],
            ),
            Figure(
                name="office-sources",
                caption="EMTLe with each type of source.",
                panels=[summary.learning_curves(scores, by_source, *axes)],
            ),
        ],
        tables=[
            summary.scores_table(
                "office",
                "Mean accuracy, by examples per class",
                scores,
                lambda s: f"{s.mean:.3f}",
            ),
            summary.gains_table(gains, "Paired differences in accuracy", "Per class"),
            Table(
                name="office-pairs",
                caption=f"Each pair, with {sizes[-1]} examples per class",
                header=["Pair", *MAIN_METHODS],
                rows=[
                    [pair, *(f"{by_pair[m][p, -1].mean():.3f}" for m in MAIN_METHODS)]
                    for p, pair in enumerate(pairs)
                ],
            ),
        ],
    )

    def ordering(i: int) -> str:
        ranked = sorted(MAIN_METHODS, key=lambda method: -accuracy[method][i].mean())
        return ", ".join(f"{method} ({accuracy[method][i].mean():.3f})" for method in ranked)

    answer = (
        f"From the best down, with one example per class: {ordering(0)}. With "
        f"{sizes[-1]}: {ordering(-1)}."
    )
    return summary.Summary(scores=scores, gains=gains, sections=[section], answer=answer)
