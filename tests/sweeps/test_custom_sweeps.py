import json

import numpy as np
import pydantic
import pytest

import htlcheck as h


def power_law(n, rng, exponent=-1.0, scale=1.0):
    return scale * n**exponent * rng.uniform(0.98, 1.02)


def custom(**keys):
    sweep = {"name": "law", "kind": "custom", "simulate": power_law, "sizes": [10, 100, 1000]}
    return h.Study(name="mine", sweeps=[{**sweep, "replicates": 3, "predicted": -1, **keys}])


def run(study, folder):
    return h.run(study, out=folder, jobs=1)


def test_a_grid_gives_one_verdict_for_each_point(tmp_path):
    grid = {"params.exponent": [-1, -0.5], "params.scale": np.array([1.0, 2.5])}
    rates = run(custom(grid=grid), tmp_path).results["rates"]
    assert [(r["id"], r["verdict"]) for r in rates] == [
        ("mine/law[exponent=-1,scale=1]", "matches"),
        ("mine/law[exponent=-1,scale=2.5]", "matches"),
        ("mine/law[exponent=-0.5,scale=1]", "violated"),
        ("mine/law[exponent=-0.5,scale=2.5]", "violated"),
    ]
    assert rates[1]["parameters"] == {"params.exponent": -1, "params.scale": 2.5}
    # The points share their random numbers.
    assert rates[1]["curve"]["means"] == pytest.approx(2.5 * np.array(rates[0]["curve"]["means"]))


def test_a_new_grid_value_computes_only_its_point(tmp_path):
    def computed(values):
        study = custom(grid={"params.exponent": values}, predicted=lambda p: p["params.exponent"])
        outcome = run(study, tmp_path)
        assert outcome.as_expected
        return outcome.computed

    assert [computed([-1, -2]), computed([-3, -2, -1])] == [18, 9]


def test_a_file_names_its_code_and_a_point_replays(cli, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/mine.py").write_text(
        "def fast(n, rng, c): return c * rng.uniform(1, 1.01) / n\n"
        "def slow(n, rng, c): return c * rng.uniform(1, 1.01) / n**0.5\n"
        "def exponent(point): return -1 if 'fast' in point['simulate'] else -0.5\n"
    )
    (tmp_path / "lab/s.toml").write_text(
        '[[sweeps]]\nname = "a"\nkind = "custom"\nsizes = [1, 10, 100]\nreplicates = 2\n'
        'predicted = "mine.py:exponent"\n'
        'grid = { simulate = ["mine.py:fast", "mine.py:slow"], params.c = [3] }'
    )
    assert cli("run", "lab/s.toml", "--jobs", 1).exit_code == 0
    replayed = cli("replay", "s/a[simulate=mine.py:slow,c=3]", "--size", 100, "--replicate", 1)
    last = (tmp_path / "reports/replicates.csv").read_text().splitlines()[-1]
    assert repr(json.loads(replayed.output)["risk"]) in last


@pytest.mark.parametrize("bad", [None, "0.1", np.nan, np.inf, 1j, [0.1], np.ones(2), True])
def test_what_is_no_finite_number_is_counted_and_named(tmp_path, bad):
    def sometimes(n, rng):
        return bad if n == 100 else 1 / n

    outcome = run(custom(simulate=sometimes), tmp_path)
    (rate,) = outcome.results["rates"]
    assert (rate["verdict"], rate["failures"], outcome.as_expected) == ("inconclusive", 3, False)
    assert "size 100" in rate["conclusion"] and "sometimes returned" in rate["conclusion"]


def test_a_mean_of_zero_has_a_curve_but_no_slope(tmp_path):
    (rate,) = run(custom(simulate=lambda n, rng: float(n < 1000)), tmp_path).results["rates"]
    assert (rate["verdict"], rate["curve"]["means"]) == ("inconclusive", [1, 1, 0])
    assert "size 1000" in rate["conclusion"]


def test_a_known_floor_is_subtracted(tmp_path):
    study = custom(simulate=lambda n, rng: 0.25 + power_law(n, rng), floor=0.25)
    assert run(study, tmp_path).results["rates"][0]["verdict"] == "matches"


def test_a_parameter_that_is_edited_does_not_reach_the_next_replicate(tmp_path):
    def edits(n, rng, weights):
        weights.append(1)
        return len(weights) / n

    (rate,) = run(custom(simulate=edits, params={"weights": []}), tmp_path).results["rates"]
    assert rate["curve"]["means"] == pytest.approx([0.1, 0.01, 0.001])


@pytest.mark.parametrize("sizes", [[10], [10, 20], [10, 100, 1000]])
@pytest.mark.parametrize("scale", [1, -1])
@pytest.mark.slow
def test_a_descriptive_sweep_has_no_verdict(tmp_path, sizes, scale):
    params = {"exponent": 1, "scale": scale}
    outcome = run(custom(judged=False, sizes=sizes, replicates=1, params=params), tmp_path)
    (rate,) = outcome.results["rates"]
    assert (rate["verdict"], outcome.as_expected) == (None, True)
    assert rate["curve"]["means"] == pytest.approx(np.multiply(sizes, scale), rel=0.02)


def test_a_custom_sweep_runs_to_a_precision(tmp_path):
    goal = {"half_width": 0.02, "budget": 1e7, "pilot": 40}
    study = custom(simulate=lambda n, rng: rng.chisquare(20) / n, precision=goal)
    (rate,) = run(study, tmp_path).results["rates"]
    assert rate["precision"]["half_width"] < 0.03 and rate["verdict"] == "matches"


@pytest.mark.slow
def test_a_comparison_pairs_each_point_with_a_sweep_that_has_no_grid(tmp_path):
    gridded, plain = (custom(grid={"params.exponent": [-2, -0.5]}), custom(name="base"))
    study = h.Study(
        name="mine",
        sweeps=gridded.sweeps + plain.sweeps,
        comparisons=[{"name": "faster", "steeper": "law", "than": "base"}],
    )
    assert [(c["id"], c["verdict"]) for c in run(study, tmp_path).results["comparisons"]] == [
        ("mine/faster[exponent=-2]", "holds"),
        ("mine/faster[exponent=-0.5]", "refuted"),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": {"params.a": range(10**9)}}, "past the limit of 1,000"),
        ({"grid": {"params.scale": range(1, 999)}, "replicates": 9999}, "limit of 1,000,000"),
        ({"grid": {"params.scale": []}}, "one or more values"),
        ({"grid": {"params.scale": [1, 1.0]}}, "lists 1 twice"),
        ({"grid": {"param.scale": [1]}}, "did you mean 'params'"),
        ({"grid": {"params.skale": [1]}}, "unexpected keyword argument 'skale'"),
        ({"grid": {"replicates": [3, -1]}}, r"law\[replicates=-1\].*replicates"),
        ({"grid": {"tolerance.x": [1]}}, "leads nowhere"),
        ({"predicted": None}, "judged = false"),
        ({"predicted": lambda point: point["absent"]}, "`predicted` failed.*absent"),
        ({"sizes": [10, 20]}, "at least 3 sizes"),
        ({"judged": False, "expected": "matches"}, "no verdict to expect"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, keys, message):
    with pytest.raises(h.InputError, match=message):
        run(custom(**keys), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_wrong_key_gives_a_plain_message_that_old_handlers_catch():
    with pytest.raises(pydantic.ValidationError) as caught:
        custom(replicats=3)
    assert str(caught.value) == "sweeps[1]: unknown key 'replicats'; did you mean 'replicates'?"


def test_assert_study_names_the_point_that_fails():
    assert h.assert_study(custom(), jobs=1).to_frame()["verdict"].tolist() == ["matches"]
    with pytest.raises(AssertionError, match=r"law\[exponent=-0.5\].*violated") as caught:
        h.assert_study(custom(grid={"params.exponent": [-1, -0.5]}), jobs=1)
    assert "exponent=-1]" not in str(caught.value)
