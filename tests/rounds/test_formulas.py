"""A rate in several variables gets one verdict, from paths that are ordinary sweeps."""

import math

import numpy as np
import pytest

import htlcheck as h
from htlcheck.formulas.parsing import parse_conditions, parse_rate
from htlcheck.formulas.region import Region

pytestmark = pytest.mark.usefixtures("blank_figures")

PASSES = ("matches", "within_bound")
SPARSE = {"n": [64, 4096], "p": [128, 16384], "s": [2, 32]}
BOTH = {"n_so": [64, 2**22], "n_ta": [64, 2**20]}


def sparse(rng, n, p, s):
    return s * math.log(p) / n * rng.uniform(0.9, 1.1)


def two_terms(rng, n_so, n_ta, floor=0.0):
    return floor + (n_so**-0.5 + 8 * n_ta**-0.7) * rng.uniform(0.9, 1.1)


def judged(**keys):
    (rate,) = h.run_sweep(**{"simulate": sparse, "over": SPARSE, "jobs": 1, **keys}).results[
        "rates"
    ]
    return rate


def test_a_true_formula_passes_along_every_variable():
    rate = judged(rate="s * log(p) / n")
    (term,) = rate["terms"]
    assert rate["verdict"] == "matches" and {path["name"] for path in rate["paths"]} == set(SPARSE)
    assert [term["constant"], *rate["ratio_range"]] == pytest.approx([1, 1, 1], abs=0.06)
    for name, stated in term["stated"].items():
        assert term["measured"][name]["value"] == pytest.approx(stated, abs=0.02)


@pytest.mark.parametrize(
    ("formula", "failure"),
    [
        ("s / n", "Along p, the risk outgrows the formula as p^0.1"),
        ("log(p) / n", "Along s, the risk outgrows the formula as s^"),
        ("s * log(p) / n**1.15", "Along n, the risk outgrows the formula as n^0.1"),
    ],
)
def test_a_failure_names_its_path(formula, failure):
    rate = judged(rate=formula)
    assert rate["verdict"] == "violated" and rate["conclusion"].startswith(failure)


@pytest.mark.parametrize(
    ("formula", "keys", "verdicts"),
    [
        ("n_so**-0.5 + n_ta**-0.7", {"side": "both"}, ["matches"]),
        ("max(n_so**-0.5, n_ta**-0.7)", {"quantile": 0.8}, PASSES),
        ("n_so**-0.5 + n_ta**-0.7", {"floor": 1, "params": {"floor": 1}}, PASSES),
        ("n_so**-0.5 + n_ta**-0.4", {}, PASSES),
        ("n_so**-0.5 + n_ta**-0.4", {"side": "lower"}, ["violated"]),
        ("n_so**-0.5 + n_ta**-0.85", {}, ["violated"]),
        ("n_so**-0.5", {}, ["violated"]),
        ("n_so**-0.5", {"side": "lower"}, PASSES),
        ("n_so**-0.5", {"where": "n_so <= n_ta"}, PASSES),
    ],
)
def test_each_term_has_its_own_constant(formula, keys, verdicts):
    assert judged(simulate=two_terms, over=BOTH, rate=formula, **keys)["verdict"] in verdicts


def test_growth_that_cannot_go_on_for_ever_refutes_nothing():
    def mean(rng, n, d):
        return d / n * rng.uniform(0.9, 1.1)

    keys = {"simulate": mean, "rate": "sqrt(d / n)", "over": {"n": [16, 8192], "d": [2, 512]}}
    assert judged(**keys, where="d <= n")["verdict"] in PASSES
    assert judged(**keys)["verdict"] == "violated"


def test_a_ratio_that_climbs_to_its_bound_refutes_nothing():
    def smaller(rng, n, r):
        return min(1 / n, r**2) * rng.uniform(0.9, 1.1)

    over = {"n": [16, 2**14], "r": [0.003, 1.0]}
    assert judged(simulate=smaller, rate="r / sqrt(n)", over=over)["verdict"] in PASSES


def test_a_ratio_with_a_ridge_refutes_nothing():
    def queue(rng, t, mu, sigma):
        return rng.gamma(10) * min(sigma * math.sqrt(t), sigma**2 / mu)

    over = {"t": [0.001, 1e6], "mu": [0.01, 10.0], "sigma": [0.2, 5.0]}
    keys = {"simulate": queue, "over": over, "replicates": 64}
    assert judged(**keys, rate="sigma**1.5 * t**0.25 / sqrt(mu)")["verdict"] in PASSES
    assert judged(**keys, rate="sigma**1.25 * t**0.375 / mu**0.25")["verdict"] != "violated"


def test_a_lost_term_is_found_in_the_only_corner_where_it_leads():
    def risk(rng, n, a, b):
        return (a / (n * b) + 3e-11 * n * b / math.sqrt(a)) * rng.uniform(0.9, 1.1)

    over = {"n": [16, 2**14], "a": [16, 2**20], "b": [0.004, 250.0]}
    assert judged(simulate=risk, over=over, rate="a / (n * b)")["verdict"] == "violated"


def test_constants_may_be_far_apart():
    def seconds(rng, n, k):
        return (1e-12 * n**2 + k / n) * rng.uniform(0.9, 1.1)

    rate = judged(simulate=seconds, over={"n": [256, 2**20], "k": [1, 64]}, rate="n**2 + k / n")
    assert rate["verdict"] in PASSES
    assert [term["constant"] for term in rate["terms"]] == pytest.approx([1e-12, 1], 0.05, 0)


def test_a_logarithm_in_a_condition_limits_the_directions():
    def risk(rng, n, d):
        return math.log(d) / n * rng.uniform(0.98, 1.02)

    keys = {"simulate": risk, "over": {"n": [16, 4096], "d": [4, 2**20]}}
    assert judged(**keys, rate="sqrt(log(d) / n)")["verdict"] == "violated"
    keys["where"] = "n >= log(d)"
    assert judged(**keys, rate="sqrt(log(d) / n)")["verdict"] in PASSES
    assert judged(**keys, rate="1 / n")["verdict"] == "violated"


def test_the_end_of_a_path_is_measured_on_draws_of_its_own():
    outcome = h.run_sweep(simulate=sparse, over=SPARSE, rate="log(p) / n", jobs=1)
    whole, end = (
        {(row["size"], row["replicate"]): row["risk"] for row in outcome.rows if label in row["id"]}
        for label in ("path=1]", "path=1-end]")
    )
    shared = set(whole) & set(end)
    assert shared and all(whole[cell] != end[cell] for cell in shared)


def test_each_real_variable_is_moved_both_ways():
    def risk(rng, a, b, c):
        return a * b * c * rng.uniform(0.9, 1.1)

    paths = judged(simulate=risk, over={k: [0.1, 10.0] for k in "abc"}, rate="a * b * c")["paths"]
    assert len({(path["size_name"], path["limit"]) for path in paths}) == 6


def test_a_real_variable_also_tends_to_zero():
    over = {"h": [0.001, 0.5], "n": [16, 1024]}
    rate = judged(simulate=lambda rng, h, n: h * rng.uniform(0.9, 1.1), rate="h**1.2", over=over)
    assert rate["conclusion"].startswith(
        "Along h, as h → 0, the risk outgrows the formula as (1/h)"
    )


def test_a_slight_change_is_no_refutation():
    rate = judged(simulate=lambda rng, n: n**0.08, rate="1", over={"n": [4, 64]})
    assert rate["verdict"] == "inconclusive" and "as a bounded factor may" in rate["conclusion"]


@pytest.mark.parametrize("noise", [0.05, 0.1, 0.15])
def test_a_ratio_that_levels_off_refutes_nothing(noise):
    def randomised_response(rng, n, eps):
        return rng.uniform(1 - noise, 1 + noise) / (n * math.expm1(eps) ** 2)

    keys = {"simulate": randomised_response, "over": {"n": [16, 1024], "eps": [0.05, 0.8]}}
    assert judged(**keys, rate="1 / (n * eps**2)", replicates=16)["verdict"] != "violated"
    assert judged(**keys, rate="1 / (n * eps**1.8)", replicates=64)["verdict"] not in PASSES


def test_a_term_that_never_leads_is_named():
    over = {"n_so": [4, 256], "n_ta": [2**14, 2**22]}
    rate = judged(simulate=two_terms, over=over, rate="n_so**-0.5 + n_ta**-0.7")
    assert any("n_ta**-0.7 is untested" in w and "n_so upwards" in w for w in rate["warnings"])


@pytest.mark.parametrize(
    ("formula", "side"),
    [("1 / (m + n)", "upper"), ("min(1/m, 1/n)", "upper"), ("1/m + 1/n", "both")],
)
def test_a_constant_cannot_hide_a_term_that_makes_the_formula_false(formula, side):
    def target_only(rng, m, n):
        return rng.uniform(0.9, 1.1) / m

    over = {"m": [16, 4096], "n": [16, 4096]}
    rate = judged(simulate=target_only, over=over, rate=formula, side=side)
    assert rate["verdict"] == "inconclusive" and "from leading" in rate["conclusion"]


def test_a_lost_logarithm_does_not_pass_on_a_wide_range():
    def largest(rng, n, p):
        return math.sqrt(math.log(p) / n) * rng.uniform(0.98, 1.02)

    keys = {"simulate": largest, "over": {"n": [16, 4096], "p": [8, 2**24]}}
    assert judged(**keys, rate="1 / sqrt(n)")["verdict"] not in PASSES
    assert judged(**keys, rate="sqrt(log(p) / n)")["verdict"] in PASSES


def test_in_one_variable_a_formula_stands_for_an_exponent_and_a_log():
    def risk(n, rng, s):
        return (math.log(n) / n) ** s * rng.uniform(0.99, 1.01)

    rate = judged(simulate=risk, over={}, rate="(log(n) / n)**s", params={"s": 0.8})
    assert (rate["predicted"], rate["log_power"], rate["verdict"]) == (-0.8, 0.8, "matches")


def test_a_formula_resumes_replays_and_is_drawn(tmp_path):
    sweep = {"name": "s", "simulate": two_terms, "over": BOTH, "rate": "n_so**-0.5 + n_ta**-0.7"}
    study = h.Study(name="s", sweeps=[sweep])
    first, again = (h.run(study, out=tmp_path, jobs=1) for _ in range(2))
    assert (again.computed, again.results["rates"]) == (0, first.results["rates"])
    for row in (first.rows[5], first.rows[-1]):
        cell = {key: row[key] for key in ("size", "replicate")}
        assert h.replay(row["id"], **cell, out=tmp_path, defined=study)["risk"] == row["risk"]
    assert {each.name for each in tmp_path.glob("figures/*")} == {"s-s-ratios.pdf", "s-s-map.pdf"}
    assert first.plot("s/s").get_ylabel() == "risk / formula"
    assert "<msup>" in first.report.read_text("utf-8")


def test_a_survey_that_does_not_fit_in_the_budget_is_not_finished():
    outcome = h.run_sweep(simulate=sparse, over=SPARSE, rate="s / n", budget=1e-9, jobs=1)
    (rate,) = outcome.results["rates"]
    assert rate["verdict"] == "inconclusive" and "`budget`" in rate["conclusion"]
    assert len(outcome.rows) == 16


def test_a_replicate_that_fails_fails_the_formula():
    rate = judged(simulate=lambda rng, n, p, s: 1 / (p < 9000), rate="1 / n")
    assert (rate["rule"], rate["as_expected"]) == ("failed", False)
    assert "ZeroDivisionError" in rate["conclusion"]


@pytest.mark.slow
@pytest.mark.no_cover
def test_a_repair_does_not_refute_dus_formula_which_is_a_methods_default():
    problem = {"source": {"smoothness": 0.5}, "auxiliary": {"smoothness": 1, "amplitude": 4}}
    over = {"n_so": [256, 16384], "n_ta": [128, 4096]}
    (rate,) = h.run_sweep(problem=problem, over=over, replicates=12, jobs=1).results["rates"]
    assert rate["rate"] == "n_so**-0.5 + n_ta**-0.6667" and rate["verdict"] != "violated"
    assert max(path["growth"] for path in rate["paths"]) > 0.08


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"rate": "s * log(q) / n"}, "character 9: 'q' is no variable"),
        ({"rate": "n^-1"}, "character 2: write a power as"),
        ({"rate": "s log(p)"}, "a \\* missing"),
        ({"rate": "ln(p)"}, "'ln' is no function"),
        ({"rate": "__import__('os').getcwd()"}, "a formula has numbers"),
        ({"rate": "9**9**9 / n"}, "must be positive"),
        ({"rate": "s - n"}, "must be positive"),
        ({"rate": "1/n", "where": "n > 8*s or p > n"}, "joined by `and`"),
        ({"rate": "1/n", "where": "s > p"}, "next to none"),
        ({"rate": "1/n", "over": {"n": [64, 8]}}, "low < high"),
        ({"rate": "1/n", "over": {"m": [8, 64]}}, "'n' is no variable"),
        ({"rate": "1/n", "over": {"n": [8, 64]}}, "cannot be called as"),
        ({"rate": "1/n", "sizes": [8, 16, 32]}, "only one of them"),
        ({"rate": "1/n", "predicted": -1}, "does not go with"),
        ({"rate": "s/n", "over": {}}, "give their ranges"),
        ({}, "needs the theorem's formula"),
    ],
)
def test_a_bad_formula_is_refused_at_its_place(keys, cause):
    with pytest.raises(h.InputError, match=cause):
        judged(**keys)


@pytest.mark.parametrize(
    "text", ["-a**2 + 3/b/a", "min(a, b, 1) * max(a, 2)**-0.5", "sqrt(a - log(b)) * exp(-a/b)"]
)
def test_a_formula_has_the_value_that_python_gives_it(text):
    point = {"a": 2.5, "b": 1.5}
    assert parse_rate(text, point, {})(point) == pytest.approx(eval(text, vars(math) | point))


def test_a_term_is_named_with_its_factors():
    formula = parse_rate("d / (m + n) + 1 / min(d * n, k)", None, {})
    names = [formula.term_name(k) for k in range(4)]
    assert names == ["d / m", "d / n", "1 / (d * n)", "1 / k"]


def test_the_rays_are_the_edges_of_the_terms_cones():
    over = {"m": (2, 1000), "n": (2, 1000)}
    region = Region(over, parse_conditions("m >= n", over, {}))
    rays = region.rays(parse_rate("m**-0.5 + 1 / n", over, {}))
    assert sorted(np.round(rays, 3).tolist()) == [[1, 0], [1, 0.5], [1, 1]]
