"""The experiments fit all candidates at once. Each must equal the public estimator's own fit."""

import numpy as np
import pytest
from awkward import assert_close

from htlcheck import KernelRidgeCV, KernelSmootherCV, TransferRegressor, TransferSelector
from htlcheck.experiments import methods
from htlcheck.transformations.builtin import NonTransfer

STAGES = {"KS": KernelSmootherCV(), "KRR": KernelRidgeCV(center=True)}


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize(
    ("tuned", "stage", "scored"),
    [
        (methods.tuned_smoothers, "KS", ()),
        (methods.tuned_ridges, "KRR", ()),
        (methods.tuned_ridges, "KRR", (slice(10),)),
    ],
)
def test_each_column_is_tuned_as_if_alone(tuned, stage, dimension, scored):
    rng = np.random.default_rng(0)
    X, queries = rng.random((2, 40, dimension))
    Y = np.sin(X[:, :1] * [1, 8, 25]) + rng.normal(size=(40, 3)) * [1, 0.2, 0.01] + [0, 5, -100]
    for ours, y in zip(tuned(X, Y, *scored), Y.T, strict=True):
        alone = STAGES[stage].fit(X, y, *scored)
        assert_close(ours.loo_predictions, alone.loo_predictions_, 1.0, 1e-6)
        assert_close(ours.predict(queries), alone.predict(queries), 1.0, 1e-6)


@pytest.mark.slow
@pytest.mark.usefixtures("unmatched_labels")
@pytest.mark.parametrize("link", [lambda a, u: a / 2 + u, lambda a, u: (a + 3) * u, lambda a, u: u])
def test_the_methods_are_algorithm_1_and_its_selector(link):
    rng = np.random.default_rng(1)
    X_source, X, queries = rng.random((80, 2)), rng.random((25, 2)), rng.random((9, 2))
    source = methods.Source(X_source, np.sin(9 * X_source[:, 0]))
    y = link(np.sin(9 * X[:, 0]), X[:, 1]) + rng.normal(size=25) / 20
    fits = methods.fit_methods(source, X, y)
    for name, hypothesis in source.models.items():
        a = hypothesis.predict(X)
        offsets, scales = methods._candidates(a, y, source.y, free_slope=False)

        def loo_error(model, a=a):
            return np.mean((model.transformation_(a, model.auxiliary_.loo_predictions_) - y) ** 2)

        families = {"Only Target": [NonTransfer()], "Offset": offsets, "Scale": scales}
        for family, candidates in families.items():
            models = [TransferRegressor(hypothesis, STAGES[name], G).fit(X, y) for G in candidates]
            best, ours = min(models, key=loo_error), fits[f"{family} {name}"]
            assert_close(ours.predict(queries), best.predict(queries), 1.0, 1e-6)
            assert ours.loo_error == pytest.approx(loo_error(best))
        combined = STAGES[name].fit(np.vstack([X, X_source]), np.append(y, source.y), slice(25))
        assert_close(fits[f"Combined {name}"].predict(queries), combined.predict(queries), 1, 1e-6)
    selector = TransferSelector(hypothesis, STAGES["KRR"], [NonTransfer(), *offsets, *scales])
    expected = selector.fit(X, y).predict(queries)
    assert_close(fits[methods.SELECTOR].predict(queries), expected, 1.0, 1e-6)


@pytest.mark.slow
def test_a_large_source_is_fitted_on_all_its_rows_as_well_as_by_the_whole_grid(monkeypatch):
    monkeypatch.setattr(methods, "SCREENING_ROWS", 60)
    rng = np.random.default_rng(0)
    X = rng.random((240, 2))
    y = np.sin(14 * X[:, 0]) * X[:, 1] + rng.normal(size=240) / 10
    screened, whole = methods.Source(X, y).models["KRR"], KernelRidgeCV(center=True).fit(X, y)
    assert len(screened.loo_predictions_) == 240
    assert screened.loo_errors_.min() < 1.05 * whole.loo_errors_.min()
