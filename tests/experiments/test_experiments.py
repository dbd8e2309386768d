from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import htlcheck as h
from htlcheck.experiments import cdm, kin, summary
from htlcheck.experiments.domains import read_domains
from htlcheck.experiments.methods import METHODS
from htlcheck.experiments.office import SHRUNK, office_experiment
from htlcheck.experiments.subjects import parkinsons_experiment


def frame(n, seed, f):
    rng = np.random.default_rng(seed)
    u, v = rng.random((2, n))
    return pd.DataFrame({"u": u, "v": 1e6 * v, "y": f(u, v) + 0.1 * rng.normal(size=n)})


def wave(u, v):
    return np.sin(14 * u)


def tilted(u, v):
    return wave(u, v) + v


def saved(folder, source, target):
    paths = folder / "source.csv", folder / "target.csv"
    for table, path in zip((source, target), paths, strict=True):
        table.to_csv(path, index=False)
    return paths


def domains(folder, source, target):
    return read_domains(*saved(folder, source, target), "y", None, (), None, 0)


def test_the_test_set_has_no_say_in_any_fit(monkeypatch):
    rng = np.random.default_rng(0)
    trial = kin.KinTrial(rng.random((60, 3)), rng.random((50, 3)), seed=0)
    probes = rng.random((9, 2))
    monkeypatch.setattr(
        kin,
        "held_out_errors",
        lambda fits, X, y: {m: f.model.predict(probes).tolist() for m, f in fits.items()},
    )
    _, training, test = trial.split(12, 0)

    def with_scrambled(rows):
        target = trial.target.copy()
        target[rows] = rng.normal(size=(len(rows), 3))
        return list(map(replace(trial, target=target)(12, 0).get, METHODS))

    assert not set(training) & set(test)
    assert with_scrambled(test) == with_scrambled([]) != with_scrambled(training)


def test_cdm_objective_is_the_distance_between_embeddings():
    rng = np.random.default_rng(0)
    X_source, X, free = rng.random((7, 2)), rng.random((5, 2)), rng.normal(size=14)
    matching = cdm.Matching(X_source, rng.random(7), gamma=2.0)
    matching.set_target(X, rng.random(5))

    def features(points, gamma):
        """Explicit rows whose inner products are the kernel's values."""
        values, vectors = np.linalg.eigh(np.exp(-gamma * ((points[:, None] - points) ** 2).sum(-1)))
        return vectors * np.sqrt(np.maximum(values, 0))

    def embedding(psi, phi):
        return psi.T @ np.linalg.solve(
            phi @ phi.T + len(phi) * cdm.EMBEDDING_RIDGE * np.eye(len(phi)), phi
        )

    phi = features(np.vstack([X_source, X]), 2.0)
    psi = features(
        np.append(matching.moved(free)[0], matching.y_target)[:, None], matching.label_gamma
    )
    moved, target = embedding(psi[:7], phi[:7]), embedding(psi[7:], phi[7:])
    assert matching.objective(free, 0.0)[0] == pytest.approx(
        np.sum((moved - target) ** 2) - np.sum(target**2)
    )
    slope = approx_fprime(free, lambda v: matching.objective(v, 0.3)[0], 1e-7)
    np.testing.assert_allclose(matching.objective(free, 0.3)[1], slope, atol=1e-4)


def test_cdm_recovers_a_planted_location_and_scale():
    rng = np.random.default_rng(0)
    X_source, X = rng.random((120, 1)), rng.random((30, 1))
    grid = np.linspace(0.05, 0.95, 50)[:, None]
    model = cdm.fit_cdm(X_source, np.sin(6 * X_source[:, 0]), X, 2 * np.sin(6 * X[:, 0]) + 1)
    matching = cdm.Matching(X_source, np.sin(6 * X_source[:, 0]), gamma=10.0)
    matching.set_target(X, 2 * np.sin(6 * X[:, 0]) + 1)
    # Unmoved source labels are off by 1.5 in mean square.
    assert np.mean((matching.matched_labels(0.01) - 2 * np.sin(6 * X_source[:, 0]) - 1) ** 2) < 0.05
    assert np.mean((model.predict(grid) - 2 * np.sin(6 * grid[:, 0]) - 1) ** 2) < 0.05


def test_compare_finds_real_transfer(tmp_path):
    paths = saved(tmp_path, frame(300, 0, wave), frame(50, 1, tilted))
    results = h.run_compare(*paths, target="y", out=tmp_path, quick=True, jobs=1).results
    assert results["finding"] == "helps"
    assert [each["met"] for each in results["conditions"]] == [True, False]
    assert h.replay("compare", size=40, out=tmp_path)["chosen"].startswith("Offset")


@pytest.mark.parametrize("unrelated", [lambda u, v: np.cos(23 * v), lambda u, v: 0 * u])
def test_compare_claims_no_transfer_from_an_unrelated_source(tmp_path, unrelated):
    source = frame(200, 0, unrelated).assign(u=lambda table: table["u"] / 2)
    paths = saved(tmp_path, source, frame(50, 1, tilted))
    results = h.run_compare(*paths, target="y", out=tmp_path, quick=True, jobs=1).results
    assert results["finding"] != "helps"
    assert results["conditions"][0]["columns"] == ["u"]


def test_columns_match_by_name_and_one_table_equals_two(tmp_path):
    source, target = frame(60, 0, wave), frame(30, 1, tilted)
    clean = domains(tmp_path, source, target)
    shuffled = domains(tmp_path, source, target[["y", "v", "u"]].rename(columns=str.upper))
    pd.concat([source.assign(site="old"), target.assign(site="new")]).to_csv(
        tmp_path / "one.csv", sep=";", decimal=","
    )
    grouped = read_domains(tmp_path / "one.csv", None, "y", "site", (), None, 0)
    for other in (shuffled, grouped):
        np.testing.assert_equal(other.data, clean.data)
    assert clean.data[1][0].std(axis=0) == pytest.approx([1, 1], abs=0.2)


def test_awkward_columns_get_their_documented_treatment(tmp_path):
    extra = {"same": 7, "kind": ["a", "b"] * 15, "name": [f"row {i}" for i in range(30)]}
    source, target = (
        frame(30, 0, wave).assign(only=1, **extra),
        frame(30, 1, tilted).assign(**extra),
    )
    target.loc[0, "u"] = target.loc[1, "y"] = np.nan
    features = domains(tmp_path, source, target)
    assert features.names == ["u", "v", "kind = a", "kind = b"]
    assert features.data[1][0].shape == (29, 4) and np.isfinite(features.data[1][0]).all()
    assert all(f"'{name}'" in " ".join(features.notes) for name in ("u", "y", "only", *extra))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:5], "too few rows"),
        (lambda t: t.assign(y=1), "'y' is constant"),
        (lambda t: t.assign(y="high"), "column 'y': 'high'"),
        (lambda t: t.assign(u=["oops", *t["u"][1:]]), "line 2, column 'u'"),
        (lambda t: t.rename(columns={"u": "a", "v": "b"}), "no usable input column"),
    ],
)
def test_unusable_tables_name_the_column(tmp_path, spoil, message):
    with pytest.raises(h.InputError, match=message):
        domains(tmp_path, frame(30, 0, wave), spoil(frame(30, 1, tilted)))


def test_a_large_source_is_subsampled_evenly_and_says_so(tmp_path):
    source = frame(100_000, 0, wave).sort_values("y")
    features = domains(tmp_path, source, frame(30, 1, tilted))
    assert len(features.data[0][1]) == 2000
    assert features.data[0][1].mean() == pytest.approx(source["y"].mean(), abs=0.06)
    assert "from 100,000 rows to 2,000" in features.notes[0]


def test_the_subject_protocol_runs_on_any_table(cli, tmp_path):
    people = [frame(40, seed, tilted).assign(who=f"person {seed}") for seed in range(3)]
    pd.concat(people).to_csv(tmp_path / "t.csv", index=False)
    result = cli(
        "experiment",
        "subjects",
        "--table",
        "t.csv",
        "--subject",
        "who",
        "--target",
        "y",
        "--quick",
        "--jobs",
        1,
    )
    assert result.exit_code == 0
    assert all(method in result.output for method in METHODS)


def test_kin_reports_every_entry_of_the_paper(data, tmp_path, monkeypatch):
    monkeypatch.setattr(kin, "QUICK_REPEATS", 2)
    monkeypatch.setattr(kin.published, "KIN_SIZES", [10, 80])
    outcome = h.run_experiment("kin", data=data, out=tmp_path, quick=True, jobs=1)
    scores = {(each["method"], each["size"]): each for each in outcome.results["scores"]}
    assert sum("paper" in each for each in scores.values()) == 20
    assert scores["Offset KRR", 80]["mean"] < 0.06 < scores["Only Source KRR", 80]["mean"]
    assert "outside the support conditions" in outcome.report.read_text("utf-8")


def test_parkinsons_is_labelled_a_stand_in_and_drops_the_leaking_columns(data):
    experiment = parkinsons_experiment(data, 0, quick=False)
    assert "stand in" in experiment.notes[0]
    assert (experiment.workloads[0].measure.X.shape, len(experiment.workloads[0].cells)) == (
        (5875, 18),
        210,
    )


def test_office_transfer_beats_none(data):
    workloads = {each.id: each for each in office_experiment(data, 0, quick=True).workloads}
    accuracy = workloads["office/dslr-webcam"].measure(2, 0)
    assert len(workloads) == 12
    assert min(accuracy["EMTLe"], accuracy[SHRUNK]) > accuracy["No transfer"]


def test_only_a_squared_errors_interval_stops_at_zero():
    skewed = np.array([0.1, 0.1, 0.1, 9.0])
    mse, r2 = (summary.score("method", 10, metric, skewed).ci for metric in ("mse", "r2"))
    assert r2[0] < 0
    assert mse == (0, r2[1])
