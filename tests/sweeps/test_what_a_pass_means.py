"""Bias and variance apart, the default tuning, and the worst case over a class."""

import json

import numpy as np
import pytest
from in_process import PASSES, auxiliary, rate_of, simulation, study, warned
from sklearn.base import BaseEstimator

import htlcheck as h
from htlcheck import reference
from htlcheck.sweeps.plan import plan_study


@pytest.mark.parametrize("G", ["offset", "sqrt-offset"])
def test_both_fits_equal_the_literal_algorithm(G):
    problem = {"auxiliary": {"smoothness": 0.8, "shift": 9.0}}
    estimator = {"constant": 0.2, "exponent": 0}
    ours = simulation(
        name="joint", transformation=G, problem=problem, estimator=estimator, labels="inverse"
    )
    draw, G = ours.draw(ours.problem, 40, 3, points=64), ours.problem.transformation

    def learner(X, y):
        return reference.kernel_smoothing(X, y, 0.2)

    found = ours.measure(draw)
    for name, column in (("risk", "labels"), ("noiseless", "values")):
        samples = ((each.X, getattr(each, column)[:, 0]) for each in (draw.sources[0], draw.target))
        fit = reference.algorithm_1(*samples, G.forward, G.inverse, learner, learner)
        errors = [fit(x) for x in draw.points] - ours.problem.true_target(draw.points)
        assert found[name] == pytest.approx(np.mean(errors**2))


def test_a_correction_for_noise_is_left_out_of_the_fit_without_noise():
    problem = {"auxiliary": {"smoothness": 0.8, "amplitude": 0.0, "shift": 4.0}}
    keys = {"transformation": "sqrt-offset", "labels": "second-order", "noise_variance": 1 / 3}
    assert simulation(problem=problem, **keys)(256, 0)["noiseless"] < 1e-20


def test_a_zero_function_is_said_to_test_no_smoothness():
    rate = rate_of(problem=auxiliary(0.8, amplitude=0.0))
    assert rate.bias_share < 1e-9 and warned(rate, "smoothness was not tested")


@pytest.mark.parametrize(("constant", "verdict"), [(0.25, "inconclusive"), (None, "violated")])
@pytest.mark.slow
def test_a_rougher_function_than_declared_does_not_pass(constant, verdict):
    rougher = {"auxiliary": {"function": h.RoughFunction(0.6, pattern=1), "smoothness": 0.8}}
    rate = rate_of(problem=rougher, estimator={"constant": constant}, replicates=16)
    assert rate.verdict == verdict and warned(rate, "falls too slowly")


class NeedsNoise(h.KernelSmoother):
    def fit(self, X, y):
        if np.ptp(y) < 1e-9:
            raise RuntimeError("constant labels")
        return super().fit(X, y)


def test_a_regressor_that_fails_without_noise_has_no_bias_share():
    rate = rate_of(problem=auxiliary(0.8, 0.0), estimator={"model": NeedsNoise}, sizes=[8, 16, 32])
    assert (rate.failures, rate.bias_share) == (0, None) and warned(rate, "constant labels")


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"estimator": {"method": "krr"}},
        {"estimator": {"method": "krr", "kernel": "matern32"}, "problem": auxiliary(1.35, 5.0)},
        {"problem": auxiliary(0.8, 0.1, noise={"sd": 0.05})},
        {
            "problem": auxiliary(0.8, 0.3, source={"smoothness": 0.3, "shift": 5}),
            "transformation": "scale",
        },
        {"name": "target-only"},
    ],
)
def test_the_default_constant_makes_bias_a_fair_share(keys):
    ours = simulation(**keys)
    rows = [ours(16384, replicate) for replicate in range(4)]
    assert 0.2 < sum(row["noiseless"] for row in rows) / sum(row["risk"] for row in rows) < 0.9


def test_the_default_constant_follows_the_problem_alone():
    def constant(**keys):
        ours = simulation(**keys)
        return ours.method.constants(ours.problem)["auxiliary"]

    assert constant(seed=5, sizes=[8, 9, 10], predicted=-0.1) == constant()
    assert constant(problem=auxiliary(0.8, 3.0)) < constant(problem=auxiliary(0.8, 1.5))
    assert constant(problem=auxiliary(0.8, noise={"sd": 0.2})) < constant()
    assert constant(estimator={"constant": 0.123}) == 0.123


def test_windows_stay_full_without_noise():
    assert simulation(problem=auxiliary(0.5, noise={"sd": 0}))(128, 0)["empty_windows"] == 0


@pytest.mark.slow
def test_three_dimensions_pass_by_default_and_empty_windows_refute_nothing():
    keys = {
        "problem": auxiliary(0.5, dimension=3),
        "sizes": [256, 1024, 4096, 16384],
        "replicates": 6,
    }
    assert rate_of(**keys).verdict in PASSES
    starved = rate_of(**keys, estimator={"constant": 0.25})
    assert starved.verdict == "inconclusive" and warned(starved, "empty window")


def test_a_rate_beyond_the_minimax_one_is_flagged_and_never_passes_over_the_class():
    keys = {"problem": auxiliary(0.2), "predicted": -0.32, "sizes": [512, 2048, 8192]}
    assert warned(rate_of(**keys), "minimax exponent -0.286")
    assert rate_of(**keys, worst_case=True).verdict not in PASSES


@pytest.mark.slow
def test_a_slow_variance_does_not_hide_behind_a_fast_bias():
    estimator = {
        "model": h.KernelSmoother,
        "schedule": {"bandwidth": {"constant": 8, "exponent": -0.6}},
    }
    rate = rate_of(problem=auxiliary(0.8, 30.0), estimator=estimator, replicates=24)
    assert rate.slope < rate.predicted and rate.verdict == "inconclusive"
    assert warned(rate, "that noise adds falls too slowly")


def test_brownian_ridge_meets_the_whole_class_beyond_its_theorem():
    keys = {"problem": auxiliary(2.0, 100.0), "estimator": {"method": "krr"}, "worst_case": True}
    assert rate_of(**keys, replicates=4).verdict == "violated"


@pytest.mark.slow
def test_a_second_stage_that_repairs_the_source_refutes_nothing():
    problem = auxiliary(0.8, noise={"sd": 0.02}, source_noise={"sd": 1.5})
    rate = rate_of(name="joint", problem=problem)
    assert rate.slope > rate.predicted + 0.05
    assert rate.verdict == "inconclusive" and warned(rate, "repairs part of the source's error")


@pytest.mark.slow
def test_a_second_stage_that_stalls_is_not_excused_by_a_good_source():
    stages = {"estimator": {"constant": 0.3, "exponent": 0}, "source_estimator": {"method": "ks"}}
    assert rate_of(name="joint", problem=auxiliary(0.8, 3.0), **stages).verdict == "violated"


def test_a_risk_that_still_falls_is_not_said_to_have_stopped():
    rate = rate_of(n_so=1000)
    assert rate.tail.ci[1] < 0 and warned(rate, "still falls") and not warned(rate, "floor")


def test_a_risk_that_the_source_holds_up_is_said_to_have_stopped():
    rate = rate_of(n_so=4096, source_estimator={"constant": 0.002, "exponent": 0})
    assert rate.verdict == "inconclusive" and warned(rate, "has stopped falling")


class FourierThresholding(BaseEstimator):
    """Learns any single wave at nearly the parametric rate, and so hides from waves."""

    def fit(self, X, y):
        frequencies = np.geomspace(1, 400, 600)
        fits = (self._fit_one(X, y, frequency) for frequency in frequencies)
        _, self.frequency_, self.weights_ = min(fits, key=lambda fit: fit[0])
        return self

    def predict(self, X):
        return self._basis(X, self.frequency_) @ self.weights_

    def _fit_one(self, X, y, frequency):
        basis = self._basis(X, frequency)
        weights = np.linalg.solve(basis.T @ basis, basis.T @ y)
        return np.sum((basis @ weights - y) ** 2), frequency, weights

    def _basis(self, X, frequency):
        return np.hstack([np.cos(frequency * X), np.sin(frequency * X), X**0])


@pytest.mark.slow
def test_an_estimator_that_adapts_to_waves_meets_another_function():
    ours = simulation(
        problem=auxiliary(0.5, 20.0), estimator={"model": FourierThresholding}, worst_case=True
    )
    hardest = ours.search(64, 0)["hardest"]["auxiliary"]
    assert hardest["shape"] != "Wave"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("amplitude", "verdicts"), [(10.0, ["violated"]), (0.5, ["violated", "inconclusive"])]
)
def test_boundary_bias_is_found_even_where_noise_hides_it(amplitude, verdicts):
    rate = rate_of(
        problem=auxiliary(2.0, amplitude), worst_case=True, sizes={"start": 1024, "stop": 65536}
    )
    assert rate.verdict in verdicts and rate.hardest[-1].name == "a line"


@pytest.mark.slow
def test_a_worst_case_is_stored_resumed_and_replayed(cli, tmp_path, blank_figures):
    text = '[[sweeps]]\nname = "n_ta"\nworst_case = true\nreplicates = 2\nsizes = [64, 128, 256{}]'

    def run(more):
        (tmp_path / "s.toml").write_text(text.format(more))
        return h.run("s.toml", jobs=1)

    # A size costs its search and its replicates.
    assert [run(more).computed for more in ("", "", ", 512")] == [9, 0, 3]
    outcome = run(", 512")
    replayed = json.loads(cli("replay", "s/n_ta", "--size", 512, "--replicate", 1).output)
    assert replayed["risk"] == outcome.replicates()["risk"].iloc[-1]
    assert outcome.results["rates"][0]["hardest"][-1]["name"] == replayed["function"]


def test_a_function_that_edits_its_input_gives_the_result_of_one_that_does_not():
    def edits(X):
        X -= 0.5
        return X[:, 0] ** 2

    first, second = (
        simulation(problem={"auxiliary": {"function": f, "smoothness": 1}})(256, 0)
        for f in (edits, lambda X: (X[:, 0] - 0.5) ** 2)
    )
    assert first == second


@pytest.mark.parametrize("bad", [np.nan, 1j])
def test_a_function_that_gives_no_real_number_is_named(bad):
    def spoilt(X):
        return X[:, 0] * bad

    rate = rate_of(problem={"auxiliary": {"function": spoilt, "smoothness": 1}}, replicates=2)
    assert (
        rate.failures == 8
        and "auxiliary function" in rate.conclusion
        and "spoilt" in rate.conclusion
    )


@pytest.mark.parametrize(
    ("estimator", "smoothness", "exponent"),
    [
        ({"kernel": "laplacian"}, 0.8, -1 / (0.8 + 1 / 2)),
        ({"kernel": "matern32", "gamma": 3.0}, 1.5, -1 / (0.75 + 1 / 4)),
        ({"kernel": "matern52"}, 2.4, -1 / (0.8 + 1 / 6)),
        ({"kernel": lambda A, B: np.exp(-np.abs(A - B.T)), "p": 0.5}, 0.8, -1 / (0.8 + 1 / 2)),
    ],
)
def test_the_tuning_and_the_exponent_follow_from_kernel_and_smoothness(
    estimator, smoothness, exponent
):
    keys = {"estimator": {"method": "krr", **estimator}, "problem": auxiliary(smoothness)}
    (plan,) = plan_study(study(**keys, sizes=[16, 32, 64]), seed=0)
    stage = plan.simulation.prepared().method.stages[None]
    assert np.log2(stage.at(64).lam / stage.at(32).lam) == pytest.approx(exponent)
    assert stage.at(64).gamma == estimator.get("gamma")
    assert plan.predicted == pytest.approx(-2 * smoothness / (2 * smoothness + 1))


def test_gaussian_noise_is_labelled_as_outside_the_theorems():
    assert warned(rate_of(problem={"noise": {"kind": "gaussian"}}, sizes=[16, 32, 64]), "outside")


@pytest.mark.parametrize(
    ("keys", "smoothness"),
    [({}, 0.9), ({"sources": [1]}, 0.3), ({"sources": [2]}, 0.5), ({"name": "joint"}, 0.3)],
)
def test_with_several_sources_the_roughest_function_to_learn_sets_the_exponent(keys, smoothness):
    problem = auxiliary(0.9, source=[{"smoothness": s} for s in (0.5, 0.3, 0.1)])
    (plan,) = plan_study(study(transformation=h.Offset([1, 1, 0]), problem=problem, **keys), seed=0)
    assert plan.predicted == pytest.approx(-2 * smoothness / (2 * smoothness + 1))
    assert plan.simulation(128, 0)["risk"] > 0


def test_a_grid_reaches_any_setting_of_the_study():
    grid = {
        "problem.dimension": [1, 2],
        "transformation.alpha": [0.5],
        "problem.auxiliary.smoothness": [0.5],
    }
    plans = plan_study(
        h.Study(name="s", problem=auxiliary(0.8, 3.0), sweeps=study(grid=grid).sweeps), 0
    )
    assert [plan.predicted for plan in plans] == pytest.approx([-1 / 2, -1 / 3])
    problem = plans[1].simulation.problem
    assert (problem.transformation.alpha, problem.auxiliary.amplitude) == (0.5, 3.0)
