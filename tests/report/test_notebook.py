import re
from pathlib import Path

import pytest
from made_up import descriptive, rate, report
from matplotlib.figure import Figure

import htlcheck as h
from htlcheck.jobs.outcome import Outcome

RATES = [
    rate("g", {"params.step": 0.5}, -1.0),
    rate("g", {"params.step": 1.0}, -0.5),
    descriptive([3.0, 2.0], sweep="<b>"),
    rate("failed", verdict="inconclusive", curve=None, failures=1),
]
ROWS = [{"id": each.id, "size": 100, "replicate": 0, "risk": k} for k, each in enumerate(RATES)]


@pytest.fixture
def outcome():
    return Outcome(report(rates=RATES).to_json(), Path("out"), rows=ROWS)


def test_the_frames_have_a_column_for_each_grid_key(outcome):
    rates, replicates = outcome.to_frame(), outcome.replicates()
    assert list(rates["id"]) == list(replicates["id"]) == [each.id for each in RATES]
    assert rates.set_index("params.step").loc[0.5, ["slope", "ci_high"]].tolist() == [-1, -0.99]
    assert rates["slope"].isna().tolist() == [False, False, True, False]
    assert replicates.groupby("params.step")["risk"].mean().to_dict() == {0.5: 0, 1.0: 1}


def test_a_report_without_rates_gives_empty_frames():
    outcome = Outcome(report().to_json(), Path("out"))
    assert outcome.to_frame()["slope"].empty and outcome.replicates()["id"].empty


@pytest.mark.parametrize(
    ("ids", "shown"),
    [(None, [0, 1, 2]), ("s/g", [0, 1]), (RATES[1].id, [1]), (["s/<b>", "s/g", "s"], [2, 0, 1])],
)
def test_plot_draws_the_chosen_curves_on_the_users_axes(outcome, ids, shown):
    axes = Figure().subplots()
    axes.plot([1], [1], label="mine")
    assert outcome.plot(ids, ax=axes) is axes
    means = [list(line.get_ydata()) for line in axes.lines if line.get_marker() != "None"]
    assert means == [RATES[k].curve.means for k in shown]
    assert axes.get_legend().get_texts()[0].get_text() == "mine"


@pytest.mark.parametrize(("ids", "cause"), [("s/gg", "did you mean"), ("s/failed", "no curve")])
def test_plot_names_what_it_cannot_draw(outcome, ids, cause):
    with pytest.raises(h.InputError, match=cause):
        outcome.plot(ids)


def test_the_display_shows_the_verdicts_with_text_as_text(outcome):
    html = outcome._repr_html_()
    assert "s/&lt;b&gt;" in html and "−1.000" in html and "inconclusive (1 failed)" in html


@pytest.mark.slow
def test_replicates_outlive_a_later_run_in_the_same_folder(tmp_path):
    outcomes = []
    for power in (1, 2):
        (tmp_path / "t.csv").write_text("n,e\n" + "".join(f"{n},{n**-power}\n" for n in (2, 4, 8)))
        outcomes.append(h.run_rate(tmp_path / "t.csv", "n", "e", out=tmp_path / "out"))
    assert [each.replicates()["risk"][0] for each in outcomes] == [0.5, 0.25]


@pytest.mark.slow
def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/running.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert (len(names["rates"]), len(names["replicates"])) == (2, 240)
    assert len(names["ax"].get_legend().get_texts()) == 3
