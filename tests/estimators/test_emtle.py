import numpy as np
import pytest
from awkward import assert_close
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from htlcheck import (
    EMTLeClassifier,
    InputError,
    KernelRidge,
    KernelSmoother,
    reference,
    stability_constants,
    subgradient_method,
)
from htlcheck.estimators.emtle import BilevelProblem

X_ALL, CODES = make_blobs(600, 6, centers=4, cluster_std=5.0, random_state=0)
LABELS = np.array(["ant", "bee", "cat", "dog"])[CODES]
SOURCE = LogisticRegression(max_iter=1000).fit(X_ALL[:300], LABELS[:300])


def few(per_class, classes=4):
    rows = np.concatenate(
        [300 + np.flatnonzero(CODES[300:] == c)[:per_class] for c in range(classes)]
    )
    return X_ALL[rows], LABELS[rows]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_equals_the_reference_with_a_finite_difference_subgradient(kernel):
    X, y = few(2)
    X = X / 10
    source = LogisticRegression().fit(X_ALL[:300] / 10, LABELS[:300])
    model = EMTLeClassifier([source], 3.0, 2.0, kernel, gamma=0.5, steps=6).fit(X, y)
    function = reference.ridge_kernel(kernel, 0.5)
    K, F = reference.gram(function, X, X), source.predict_proba(X)
    Y = (y[:, None] == model.classes_).astype(float)

    def slope(beta):
        values = [
            [reference.emtle_objective(beta + s * step, K, Y, F, 3.0, 2.0) for s in (1e-6, -1e-6)]
            for step in np.eye(4)
        ]
        return np.array(values) @ [1, -1] / 2e-6

    assert_close(model.beta_, reference.subgradient_method(slope, np.ones(4), 2.0, 6), 1.0, 1e-6)
    assert_close(model.loo_scores_, reference.emtle_leave_one_out(K, Y, model.beta_ * F, 3.0), 1.0)
    dual, intercept = reference.ls_svm(K, Y - model.beta_ * F, 3.0)
    assert_close(model.intercept_, intercept, 1.0)
    queries = X_ALL[-5:] / 10
    own = reference.gram(function, queries, X) @ dual + intercept
    assert_close(
        model.decision_function(queries), own + model.beta_ * source.predict_proba(queries), 1.0
    )


def test_several_partial_sources_have_an_exact_leave_one_out_and_slope():
    rng = np.random.default_rng(0)
    X, Y, F = rng.random((9, 2)), np.eye(3)[np.arange(9) % 3], rng.random((9, 4))
    owner, beta = np.array([0, 2, 2, 0]), rng.normal(size=4)
    problem = BilevelProblem(X @ X.T, Y, F, owner, 5.0)
    refits = reference.emtle_leave_one_out(X @ X.T, Y, (F * beta) @ np.eye(3)[owner], 5.0)
    assert_close(problem.leave_one_out(beta), refits, 1.0)
    value, slope = problem.objective(beta, 2.0, 1.0)
    moved = [problem.objective(beta + 1e-7 * step, 2.0, 1.0)[0] for step in np.eye(4)]
    assert_close(slope, (np.array(moved) - value) / 1e-7, 1.0, 1e-5)


def test_columns_are_matched_by_label():
    known = np.isin(LABELS[:300], ["bee", "dog"])
    partial = LinearSVC().fit(X_ALL[:300][known], LABELS[:300][known])
    wider = GaussianNB().fit(X_ALL[:300], np.where(CODES[:300] == 1, "aardvark", LABELS[:300]))
    model = clone(EMTLeClassifier([partial, wider], beta=50.0, C=1e-6)).fit(*few(3))
    assert model.beta_labels_ == [(0, "bee"), (0, "dog"), (1, "ant"), (1, "cat"), (1, "dog")]
    cats = X_ALL[wider.predict_proba(X_ALL)[:, 2] > 0.95]
    assert (model.decision_function(cats)[:, 2] > 30).all()


@pytest.mark.parametrize(("per_class", "classes"), [(1, 2), (1, 4), (3, 2)])
def test_two_classes_and_single_examples(per_class, classes):
    model = EMTLeClassifier([SOURCE]).fit(*few(per_class, classes))
    rows = classes > CODES
    assert model.beta_.shape == (classes,)
    assert model.score(X_ALL[rows], LABELS[rows]) > 1 / classes


@pytest.mark.parametrize("good_source", [True, False])
def test_the_default_lam_compares_errors_on_the_training_set(good_source):
    X, y = few(6)
    source = SOURCE if good_source else GaussianNB().fit(X_ALL[:300], np.roll(LABELS[:300], 1))
    # With a free intercept, the linear LS-SVM is scikit-learn's ridge classifier.
    without_transfer = 1 - RidgeClassifier(alpha=1 / 1e-3).fit(X, y).score(X, y)
    of_source = 1 - source.score(X, y)
    assert 0 < without_transfer != of_source
    model = EMTLeClassifier([source], C=1e-3, steps=1).fit(X, y)
    assert model.lam_ == pytest.approx(2 * np.exp(without_transfer - of_source))


def test_one_example_per_class_has_no_training_error():
    X, y = few(1)
    lam = EMTLeClassifier([SOURCE], steps=1).fit(X, y).lam_
    assert lam == pytest.approx(2 * np.exp(SOURCE.score(X, y) - 1))


@pytest.mark.parametrize("anchor", [0.0, 1.0, -2.5])
def test_a_heavy_penalty_holds_beta_at_shrink_to(anchor):
    model = EMTLeClassifier([SOURCE], lam=1e6, steps=20, shrink_to=anchor).fit(*few(3))
    assert_close(model.beta_, anchor, 1.0, 1e-3)


def test_each_choice_of_iterate_keeps_its_own_beta():
    models = {
        name: EMTLeClassifier([SOURCE], lam=0.05, steps=6, iterate=name).fit(*few(3))
        for name in ("last", "best", "average")
    }
    iterates, values = models["last"].trace_.iterates, models["last"].trace_.values
    assert_close(models["last"].beta_, iterates[6], 1.0)
    assert_close(models["best"].beta_, iterates[values.argmin()], 1.0)
    assert_close(models["average"].beta_, iterates[:6].sum(axis=0) / 6, 1.0)
    assert len({tuple(model.beta_) for model in models.values()}) == 3


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("shift", [1e6 * np.eye(6)[2], -1e9 * np.eye(6)[0], np.full(6, 1e9)])
def test_the_origin_of_the_inputs_does_not_matter(kernel, shift):
    def fitted(by):
        source = make_pipeline(FunctionTransformer(lambda X: X - by), SOURCE)
        X, y = few(5)
        return EMTLeClassifier([source], kernel=kernel, gamma=0.01, steps=50).fit(X + by, y)

    plain, shifted = fitted(0), fitted(shift)
    assert_close(shifted.beta_, plain.beta_, 1.0, 1e-5)
    assert_close(shifted.decision_function(X_ALL + shift), plain.decision_function(X_ALL), 1, 1e-5)


def test_a_column_whose_spread_swamps_the_others_is_refused():
    X, y = few(5)
    with pytest.raises(InputError, match="Standardise"):
        EMTLeClassifier().fit(X * [1e7, 1, 1, 1, 1, 1], y)


def test_a_huge_c_interpolates():
    X, y = few(1)
    assert_close(EMTLeClassifier(C=1e15).fit(X, y).decision_function(X), np.eye(4), 1.0)


def test_a_good_source_helps():
    scores = [EMTLeClassifier(s).fit(*few(2)).score(X_ALL, LABELS) for s in ([SOURCE], [])]
    assert scores[0] > scores[1] + 0.05


def test_a_source_with_other_labels_is_refused():
    with pytest.raises(InputError, match="none is among"):
        EMTLeClassifier([LogisticRegression().fit(X_ALL, CODES)]).fit(*few(2))


def test_the_trace_holds_every_iterate():
    trace = subgradient_method(lambda b: (b[0] ** 2 / 2 + abs(b[0]), b + np.sign(b)), [1.0], 1.0, 3)
    assert trace.iterates.ravel().tolist() == [1, -1, 0, 0]
    assert trace.values.tolist() == [1.5, 1.5, 0, 0]
    assert (trace.last, trace.best, trace.average, trace.gradient_bound) == (0, 0, 0, 2)


@pytest.mark.parametrize(
    "model", [KernelSmoother(0.2, "box"), KernelSmoother(0.2), KernelRidge(0.01, "laplacian")]
)
def test_default_stability_constants_reach_the_supremum(model):
    X = np.random.default_rng(0).random((8, 1))
    on_fine_grid = stability_constants(model, X, np.linspace(-1, 2, 200_001)[:, None])
    assert_close(stability_constants(model, X), on_fine_grid, 1.0, 2e-3)


def test_a_single_class_is_refused():
    with pytest.raises(ValueError, match="at least 2 classes"):
        EMTLeClassifier().fit([[0], [1]], ["cat", "cat"])
