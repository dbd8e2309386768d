"""Ao's claim that EMTLe beats Multi-KT and MKTL, with all three tuned alike."""

from itertools import product

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from htlcheck.arrays import Array
from htlcheck.estimators.emtle import EMTLeClassifier
from htlcheck.experiments import summary
from htlcheck.experiments.mktl import fit_mktl, sparse_norm
from htlcheck.experiments.multi_kt import fit_multi_kt
from htlcheck.results import Gain

TUNED = "EMTLe (linear SVM, tuned)"
RIVALS = ("Multi-KT", "MKTL")
COSTS = (0.1, 1.0, 10.0)
PROTOCOL = (
    "All three methods have the same linear SVM as their source. EMTLe takes its probabilities "
    "by Platt scaling on the source's data. One example per class allows no cross-validation, so "
    "each method gets, for each pair and size, the setting that does best on the six pairs that "
    f"do not involve the target's domain. Each has C = {', '.join(map('{:g}'.format, COSTS))} to "
    "choose from; MKTL also has p = 2 or p near 1, and raw or standardised source scores."
)

#: The names of the source's and the target's domain.
Pair = tuple[str, str]


class SvmSource:
    def __init__(self, X: Array, y: Array) -> None:
        self.svm = LinearSVC(random_state=0).fit(X, y)
        # A softmax of the margins is nearly uniform, which would handicap EMTLe.
        self.with_probabilities = CalibratedClassifierCV(self.svm, ensemble=False).fit(X, y)


def predictions(source: SvmSource, X: Array, y: Array, X_test: Array) -> dict[str, Array]:
    """The labels of X_test by each method at each of its settings, as "method: setting"."""
    classes = np.unique(y)
    Y = 1.0 * (y[:, None] == classes)
    raw = [source.svm.decision_function(rows) for rows in (X, X_test)]
    scaler = StandardScaler().fit(raw[0])
    inputs = {"raw": raw, "standardised": [scaler.transform(each) for each in raw]}
    norms = (sparse_norm(raw[0].shape[1] * len(classes) + 1), 2.0)
    scores = {}
    for C in COSTS:
        emtle = EMTLeClassifier([source.with_probabilities], C).fit(X, y)
        scores[f"{TUNED}: C = {C:g}"] = emtle.decision_function(X_test)
        scores[f"Multi-KT: C = {C:g}"] = fit_multi_kt(X, Y, source.svm.coef_, C).scores(X_test)
        for p, (form, (F, F_test)) in product(norms, inputs.items()):
            model = fit_mktl(X, Y, F, C, p)
            scores[f"MKTL: C = {C:g}, p = {p:.3g}, {form}"] = model.scores(X_test, F_test)
    return {name: classes[each.argmax(axis=1)] for name, each in scores.items()}


def tuned_elsewhere(accuracy: dict[str, Array], pairs: list[Pair]) -> dict[str, Array]:
    """Replace each method's settings by the best on the pairs without the target's domain.

    Each array has the axes pair, size and draw.
    """
    tuned = {name: values for name, values in accuracy.items() if ": " not in name}
    for method in (TUNED, *RIVALS):
        settings = np.array([v for name, v in accuracy.items() if name.startswith(f"{method}: ")])
        tuned[method] = np.empty_like(settings[0])
        for i, (_, target) in enumerate(pairs):
            elsewhere = settings[:, [target not in pair for pair in pairs]].mean(axis=(1, 3))
            for size, best in enumerate(elsewhere.argmax(axis=0)):
                tuned[method][i, size] = settings[best, i, size]
    return tuned


def verdict(gains: list[Gain]) -> str:
    """Ao claims a lead over both rivals with few examples, which may shrink with more."""
    if any(each.finding == "hurts" for each in gains):
        return "is not borne out"
    fewest = min(each.size for each in gains)
    leads = all(each.finding == "helps" for each in gains if each.size == fewest)
    return "is borne out" if leads else "is not settled"


def judgement(gains: list[Gain]) -> str:
    details = []
    for rival in RIVALS:
        own = [each for each in gains if each.baseline == rival]
        outcomes = summary.findings_by_size(
            own, {"helps": "wins", "hurts": "loses", "cannot tell": "is too close to call"}
        )
        details.append(f"Against {rival} it {outcomes} examples per class.")
    lead = f"Ao's claim that EMTLe beats Multi-KT and MKTL {verdict(gains)} here."
    return " ".join([lead, *details])
