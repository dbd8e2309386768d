"""`htlcheck rate --rate`: a formula in several variables, on a grid that was run before."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from htlcheck import InputError, run_rate

pytestmark = pytest.mark.usefixtures("cli", "blank_figures")
RATE = "s * log(p) / n"
SIZES = [64, 256, 1024, 4096]


def grid(risk, seeds=8, freedom=100, **axes):
    frame = pd.DataFrame(product(*axes.values(), range(seeds)), columns=[*axes, "seed"])
    noise = np.random.default_rng(0).chisquare(freedom, len(frame)) / freedom
    return frame.assign(error=frame.eval(risk, engine="python") * noise)


SPARSE = grid(RATE, n=SIZES, p=[32, 256, 2048, 16384], s=[2, 8, 32])


def judged(frame, rate=RATE, risk="error", **options):
    (record,) = run_rate(frame, risk=risk, rate=rate, **options).results["rates"]
    return record


def test_the_command_gives_a_sweeps_record_and_names_a_lost_variable(cli, tmp_path):
    SPARSE.rename(columns={"n": "N train"}).to_csv("t.csv", sep=";", decimal=",", index=False)
    command = ("rate", "t.csv", "--risk", "error", "--rate")
    assert cli(*command, "s*log(P)/n_train", "--where", "N_TRAIN >= 4*s").exit_code == 0
    results = json.loads((tmp_path / "reports/results.json").read_text("utf-8"))
    (rate,) = results["rates"]
    assert "--where" in results["command"] and "conditions: 32 values" in results["notes"][-1]
    assert {path["name"] for path in rate["paths"]} == {"p", "N train", "N train ∝ s"}
    assert rate["terms"][0]["measured"]["s"]["value"] == pytest.approx(1, abs=0.03)
    assert rate["ratio_range"] == pytest.approx([1, 1], abs=0.1)
    assert results["studies"][0]["sections"][0]["figures"]
    lost = cli(*command, "s / n_train")
    said = " ".join(lost.output.split())
    assert lost.exit_code == 1 and "Along p, the risk outgrows the formula as p^0.1" in said
    assert "--group p" in said


@pytest.mark.parametrize(
    ("rate", "options", "verdict"),
    [
        ("s * log(p)**2 / n", {}, "within_bound"),
        ("s * log(p)**2 / n", {"side": "both"}, "violated"),
        ("s / n", {"side": "lower"}, "within_bound"),
        ("s**0.85 * log(p) / n", {"quantile": 0.5}, "violated"),
        ("s**0.85 * log(p) / n", {"tolerance": 0.2}, "matches"),
        ("1 / n", {"size": "n"}, "violated"),
        ("s * log(p) / sqrt(n * s)", {}, "violated"),
        ("s * log(p) / sqrt(n * s)", {"where": "n >= s"}, "within_bound"),
    ],
)
def test_statements(rate, options, verdict):
    assert judged(SPARSE, rate, **options)["verdict"] == verdict


def test_the_bend_of_a_logarithm_is_no_levelling_off():
    axes = {"n": SIZES, "p": [10, 100, 1000]}
    assert judged(grid("log(p) / n", freedom=1e4, **axes), "1 / n")["verdict"] == "violated"
    bounded = grid("p / (p + 20) / n", freedom=1e4, **axes)
    assert judged(bounded, "1 / n")["verdict"] == "inconclusive"


def test_a_lost_logarithm_does_not_pass_on_a_wide_range():
    frame = grid("sqrt(log(p) / n)", freedom=1e4, n=SIZES, p=2 ** np.arange(3, 25, 3))
    lost = judged(frame, "1 / sqrt(n)")
    assert lost["verdict"] == "violated" and lost["conclusion"].startswith("Along p,")
    assert judged(frame, "sqrt(log(p) / n)")["verdict"] == "matches"
    # A tolerance that the user states is used as it is, even if it is the usual one.
    assert judged(frame, "1 / sqrt(n)", tolerance=0.05)["verdict"] == "matches"


def test_the_recorded_command_leaves_the_tolerance_to_the_paths():
    SPARSE.to_csv("t.csv", index=False)
    assert "--tolerance" not in run_rate("t.csv", risk="error", rate=RATE).results["command"]


def test_a_floor_is_suggested_and_subtracted():
    raised = SPARSE.assign(error=SPARSE.error + 1)
    assert "`floor`" in judged(raised)["warnings"][0]
    assert judged(raised, floor=1)["verdict"] == "matches"


def test_each_term_is_tested_along_diagonals_that_no_points_lie_on():
    m, n = [50, 400, 2e3, 3e4, 2e5, 1e6], [60, 300, 1e3, 1e4, 5e4, 3e5]
    frame = grid("m**-0.5 + 4 * n**(-2/3)", freedom=1000, m=m, n=n)
    true = judged(frame, "m**-0.5 + n**(-2/3)")
    assert true["verdict"] == "matches" and "m ∝ n^(4/3)" in [p["name"] for p in true["paths"]]
    assert [term["constant"] for term in true["terms"]] == pytest.approx([1, 4], rel=0.03)
    for false in ("m**-0.65 + n**(-2/3)", "m**-0.5 + n**-0.82", "m**-0.5"):
        assert judged(frame, false)["verdict"] == "violated"


def test_growth_in_a_corner_is_not_averaged_away():
    frame = grid("d/n + 2e-4", n=[16, 64, 256, 1024, 4096], d=[1, 4, 16, 64, 256, 1024, 4096])
    assert judged(frame, "d / n")["verdict"] not in ("matches", "within_bound")


def test_a_loose_ratio_may_climb_to_its_bound():
    frame = grid("1 / (n/d + 1/r**2)", n=SIZES, d=[4, 16, 64, 256], r=[0.01, 0.05, 0.25, 1.25])
    assert judged(frame, "r * sqrt(d/n)")["verdict"] != "violated"


def test_a_ridge_of_the_ratio_is_no_growth():
    axes = {"t": np.geomspace(1e-3, 1e6, 5), "mu": np.geomspace(0.01, 10, 5)}
    frame = grid("1 / (1/(s*sqrt(t)) + mu/s**2)", s=np.geomspace(0.2, 5, 4), **axes)
    assert judged(frame, "s**1.5 * t**0.25 / sqrt(mu)")["verdict"] == "within_bound"


def test_a_lost_term_is_found_where_the_ratio_spans_thousands():
    axes = {"n": 64 ** np.arange(1, 6), "d": [4, 22, 128, 724, 4096], "e": [0.01, 0.1, 1]}
    frame = grid("d*log(d)/(n*e) + 0.3*sqrt(log(d)/n)", **axes)
    found = judged(frame, "d * log(d) / (n * e)", where="n >= d and e <= 1")
    assert found["verdict"] == "violated"


def test_a_peak_that_moves_and_grows_gives_no_pass():
    axes = {"k": 2 ** np.arange(3, 8), "d": 32 ** np.arange(1, 6), "g": np.geomspace(0.005, 0.5, 9)}
    # The power method's error is largest at k·g ≈ log d, where it is log(d) / k.
    frame = grid("g / (1 + exp(2*k*g) / d)", seeds=4, **axes)
    lost = judged(frame, "1 / k", where="g <= 0.5")
    assert lost["verdict"] == "inconclusive" and "clearly less favourable" in lost["conclusion"]
    assert "clearly less" not in judged(frame, "log(d) / k", where="g <= 0.5")["conclusion"]


def test_rows_may_be_means_with_or_without_their_errors_or_exact():
    means = SPARSE.groupby(["n", "p", "s"]).error.agg(["mean", "std", "count", "sem"])
    means["exact"] = means.eval(RATE, engine="python")
    for options in {"se": "sem"}, {"sd": "std", "count": "count"}, {}, {"risk": "exact"}:
        verdicts = [judged(means, k, **{"risk": "mean", **options}) for k in (RATE, "s / n")]
        assert [each["verdict"] for each in verdicts] == ["matches", "violated"]


def test_lines_that_share_their_draws_count_once():
    one = grid("1 / n", freedom=10, n=SIZES)
    frame = pd.concat([one.assign(c=c, error=c * one.error) for c in 2 ** np.arange(8)])
    (path,) = [each for each in judged(frame, "c / n")["paths"] if each["name"] == "n"]
    alone = judged(one, "1 / n", run="seed")
    assert np.ptp(path["ci"]) == pytest.approx(np.ptp(alone["ci"]))


@pytest.mark.parametrize("seeds", [{"seed": 42 + 111 * SPARSE.seed}, {"r": 1 + SPARSE.seed}, {}])
def test_seeds_outcomes_and_derived_columns_are_no_variables(seeds):
    rng = np.random.default_rng(1)
    frame = SPARSE.drop(columns="seed").assign(
        seconds=rng.integers(1, 99, len(SPARSE)) / 10,
        steps=rng.integers(1, 5, len(SPARSE)),
        aspect=SPARSE.p / SPARSE.n,
        **seeds,
    )
    assert set(judged(frame, "s / n")["terms"][0]["stated"]) == {"s", "n", "p"}


def test_a_setting_that_counts_is_a_variable():
    frame = grid("k / n", n=SIZES, k=[1, 2, 3]).drop(columns="seed")
    assert judged(frame, "1 / n")["conclusion"].startswith("Along k, the risk outgrows")


def test_a_text_setting_gives_no_pass_until_it_is_grouped():
    slow = SPARSE.assign(method="slow", error=SPARSE.error * SPARSE.n**0.15 / 100)
    frame = pd.concat([SPARSE.assign(method="fast"), slow])
    assert "split by 'method'" in judged(frame)["conclusion"]
    rates = run_rate(frame, risk="error", rate=RATE, group="method").results["rates"]
    assert [rate["verdict"] for rate in rates] == ["matches", "violated"]


def test_a_formula_in_one_variable_stands_for_an_exponent():
    frame = SPARSE.query("s == 2 and p == 32")
    plain = judged(frame, None, size="n", predicted=-1, log_power=1)
    assert judged(frame, "log(n) / n") == judged(frame, "log(m) / m", size="n") == plain
    assert "'s' is 2 in every row" in judged(frame, "s / n")["warnings"][0]


def test_rows_that_cannot_show_a_rate_say_what_is_needed():
    assert "'s' has two values" in judged(SPARSE.query("s < 32"))["conclusion"]
    assert "no variable can go on" in judged(SPARSE, where="n*p*s < 1e12")["conclusion"]
    rng = np.random.default_rng(0)
    n, d = np.exp(rng.uniform(5, 12, (2, 100))).round()
    frame = pd.DataFrame({"n": n, "d": d, "error": d / n * rng.gamma(5, size=100)})
    scattered = judged(frame, "sqrt(d) / n")
    assert scattered["verdict"] == "inconclusive" and "Add 3 or more" in scattered["conclusion"]
    assert scattered["terms"][0]["measured"]["d"]["value"] == pytest.approx(1, abs=0.1)
    assert "gives d the exponent" in scattered["warnings"][0]


def test_variables_that_move_together_can_refute_but_not_pass():
    frame = grid("n**-0.5", n=SIZES).eval("d = n**0.5", engine="python")
    assert judged(frame, "d / n")["verdict"] == "inconclusive"
    assert judged(frame, "sqrt(d) / n")["conclusion"].startswith("Along d ∝ n^(1/2), the risk out")


def test_values_at_a_cap_give_no_pass():
    frame = grid("d * n**2", n=[*SIZES, 16384], d=[1, 2, 4]).clip(upper=1e6)
    assert "sit at a cap" in judged(frame, "d * n**2")["conclusion"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": None}, "column of sizes"),
        ({"rate": None, "size": "n", "where": "n > 1"}, "give `rate`"),
        ({"rate": "C / n"}, "no column 'C'"),
        ({"rate": "n / N"}, "are all the column 'n'"),
        ({"rate": "error / n"}, "another role"),
        ({"rate": "1"}, "name the size"),
        ({"rate": "__import__('os')"}, "no function"),
        ({"rate": "log(p / 100) / n"}, "the formula is -0.0178 at p = 32, n = 64"),
        ({"rate": "1 / n", "where": "n < 1"}, "no row"),
        ({"risk": "lost"}, "row 7: 'lost' is empty.*--where"),
        ({"rate": "lost / n"}, "row 7: 'lost' is empty, and a variable"),
        ({"predicted": -1}, "does not go with `rate`"),
        ({"limit": "zero"}, "only with a power of one variable"),
        ({"min_size": 100}, "need `size`"),
        ({"quantile": 0.9}, "36 replicates at each point"),
        ({"floor": 1}, "less the floor is -0.89"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        judged(SPARSE.assign(lost=SPARSE.error.where(SPARSE.index != 7)), **options)
