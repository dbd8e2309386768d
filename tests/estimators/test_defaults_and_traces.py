"""Default grids, objective values and iterates, on cases small enough to do by hand."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from htlcheck import EMTLeClassifier, KernelRidgeCV, reference, subgradient_method


@pytest.mark.parametrize(("dimension", "count"), [(1, 8), (2, 8), (3, 6)])
def test_the_default_gammas_are_powers_of_four_over_the_median_distance(dimension, count):
    X = np.outer([0.0, 0.0, 0.1, 0.5], np.eye(dimension)[0])
    model = KernelRidgeCV(kernel="laplacian").fit(X, [0, 1, 2, 3])
    assert model.gammas_ == pytest.approx(4.0 ** np.arange(-2, count - 2) / 0.4)


def test_the_default_lams_are_scaled_to_the_kernels_diagonal():
    model = KernelRidgeCV(kernel="linear").fit([[1.0], [2.0], [5.0]], [0, 1, 2])
    assert model.lams_ == pytest.approx(10 * np.geomspace(1e-8, 10, 28))


def test_the_trace_has_every_iterate_and_averages_all_but_the_last():
    trace = subgradient_method(lambda b: (float(b @ b) / 2, b), [8.0], lam=2.0, steps=3)
    assert trace.iterates[:, 0] == pytest.approx([8, 4, 3, 2.5])
    assert trace.values == pytest.approx([32, 8, 4.5, 3.125])
    assert [trace.last[0], trace.average[0], trace.gradient_bound] == pytest.approx([2.5, 5, 8])


def test_emtle_records_the_literal_objective():
    X, y = np.random.default_rng(0).normal(size=(6, 2)), np.arange(6) % 3
    source = LogisticRegression().fit(X, y)
    trace = EMTLeClassifier([source], C=3.0, lam=5.0, steps=2).fit(X, y).trace_
    data = X @ X.T, np.eye(3)[y], source.predict_proba(X)
    literal = [reference.emtle_objective(beta, *data, 3.0, 5.0) for beta in trace.iterates]
    assert trace.values == pytest.approx(literal)


@pytest.mark.parametrize("scores", [[0.5, np.nan], [0.2, 0.3, 0.5]])
def test_a_source_must_give_one_finite_score_for_each_class(scores):
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    source = LogisticRegression().fit(X, y)
    source.predict_proba = lambda X: np.tile(scores, (len(X), 1))
    with pytest.raises(ValueError, match="one finite score for each class"):
        EMTLeClassifier([source], beta=1.0).fit(X, y)


def test_a_one_against_one_svm_of_two_classes_is_an_ordinary_source():
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    ovo, ovr = (
        EMTLeClassifier([SVC(decision_function_shape=shape).fit(X, y)], beta=1.0).fit(X, y)
        for shape in ("ovo", "ovr")
    )
    assert ovo.decision_function(X) == pytest.approx(ovr.decision_function(X))
