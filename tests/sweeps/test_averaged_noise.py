"""With `precision`, a linear method's replicate is also averaged over draws of the noise."""

import tracemalloc

import numpy as np
import pytest
from in_process import rate_of, runs_of, simulation, study, warned

from htlcheck.engine.seeding import stream

PRECISE = {"precision": {"half_width": 0.05, "budget": 1e9, "pilot": 3}, "sizes": [64, 256, 1024]}


@pytest.mark.parametrize("keys", [{}, {"kind": "joint"}, {"kind": "n_so", "n_ta": 32}])
def test_the_risk_stays_and_its_average_has_the_same_mean_and_less_variance(keys):
    keys = keys | {"estimator": {"constant": 0.5}}
    plain, precise = simulation(**keys), simulation(**keys, **PRECISE)
    rows = [precise(256, replicate) for replicate in range(40)]
    assert rows[0]["risk"] == plain(256, 0)["risk"]
    risks, means = np.transpose([(row["risk"], row["mean_risk"]) for row in rows])
    assert abs(np.mean(risks - means)) < 3 * np.std(risks - means) / np.sqrt(len(rows))
    assert means.var() < risks.var()


@pytest.mark.parametrize("noise", [{}, {"sampler": lambda rng, n: rng.random(n)}])
def test_the_average_is_that_of_literal_fits_and_drops_only_a_centred_cross_term(noise):
    estimator = {"constant": 0.2, "exponent": 0, "kernel": "box"}
    trial = simulation(kind="target-only", estimator=estimator, problem={"noise": noise}, **PRECISE)
    X, points = trial.draw(trial.problem, 64, 0).target.X, trial.query_points(64, 0, 1024)
    rng, truth = stream(0, 64, 0, "more noise"), trial.problem.true_target
    weights = np.abs(points - X.T) <= 0.2
    weights = weights / weights.sum(axis=1, keepdims=True)
    bias = weights @ truth(X) - truth(points)
    added = np.array([weights @ trial.problem.noise.draw(rng, 64) for _ in range(32)])
    squares = (bias + added) ** 2 if noise else bias**2 + added**2
    assert trial(64, 0)["mean_risk"] == pytest.approx(squares.mean(), rel=1e-9)


def test_the_slope_is_fitted_to_the_averages_also_in_the_worst_case():
    (run,) = runs_of(study(worst_case=True, **PRECISE))
    assert run.risks == [row.values["mean_risk"] for row in run.rows]


@pytest.mark.parametrize("keys", [{"loss": "sup"}, {"labels": "calibration"}])
def test_other_losses_and_methods_are_not_averaged(keys):
    assert "mean_risk" not in simulation(**keys, **PRECISE)(64, 0)


@pytest.mark.parametrize("keys", [{}, PRECISE, {"kind": "joint", **PRECISE}])
def test_a_replicate_takes_no_more_memory_than_was_planned(keys):
    trial = simulation(**keys)
    trial(64, 0)
    tracemalloc.start()
    trial(2**18, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert trial.memory(2**18) / 3 < peak < trial.memory(2**18)


@pytest.mark.parametrize(("half_width", "missed"), [(0.001, True), (1, False)])
def test_a_missed_aim_is_a_warning(half_width, missed):
    precision = {"half_width": half_width, "budget": 2e6, "pilot": 3}
    assert warned(rate_of(**PRECISE | {"precision": precision}), "Raise the `budget`") == missed
