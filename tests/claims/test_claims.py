import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st
from mutants import MUTANTS, ROOT_STEP, RidgeThatAmplifies, changed

import htlcheck as h
from htlcheck.claims import certificate
from htlcheck.claims.gap_rate import GapRate
from htlcheck.claims.ledger import LEDGER, replay_witness
from htlcheck.claims.objectives import EmtleSample

needs_solver = pytest.mark.skipif(not certificate.can_certify(), reason="needs the certify extra")


@pytest.mark.parametrize("claim", LEDGER.values(), ids=LEDGER)
def test_each_claim_has_its_expected_verdict(claim):
    result = h.check_claim(claim)
    assert result.verdict == claim.expected, str(result)
    if result.verdict == "refuted":
        stored = json.loads(json.dumps(result.witness))
        assert replay_witness(claim, stored).witness["text"] == stored["text"]
        assert LEDGER[claim.correction].expected == "holds"


@pytest.mark.parametrize(("claim_id", "part", "wrong"), MUTANTS.values(), ids=MUTANTS)
def test_each_wrong_implementation_is_caught(claim_id, part, wrong):
    claim = LEDGER[claim_id]
    first_check = replace(claim, check=claim.checks[0])
    assert h.check_claim(first_check, h.Implementation(**{part: wrong})).verdict == "refuted"


def test_every_claim_that_holds_has_a_mutant():
    holding = {claim.id for claim in LEDGER.values() if claim.expected == "holds"}
    assert {claim_id for claim_id, _, _ in MUTANTS.values()} == holding


@pytest.mark.parametrize(
    ("claim_id", "part", "stand_in"),
    [
        ("offset-lipschitz-printed", "offset", changed(h.Offset, _g=lambda G, a, b: (a + b) / 2)),
        (
            "offset-bound-printed",
            "offset",
            changed(h.Offset, _g_inverse=lambda G, a, c: (c - a) / 2),
        ),
        ("krr-amplification-printed", "ridge", RidgeThatAmplifies),
    ],
)
def test_a_printed_claim_holds_for_a_method_that_obeys_it(claim_id, part, stand_in):
    assert h.check_claim(claim_id, h.Implementation(**{part: stand_in})).verdict == "holds"


def test_the_expectation_never_feeds_the_verdict():
    assert (
        h.check_claim(replace(LEDGER["grid-cover-printed"], expected="holds")).verdict == "refuted"
    )


def test_the_rate_check_catches_a_slow_step():
    assert (
        GapRate().run(h.Implementation(subgradient_method=ROOT_STEP), 0, True).verdict == "refuted"
    )


@needs_solver
def test_the_worst_case_catches_a_long_step():
    wrong = h.Implementation(subgradient_method=ROOT_STEP)
    assert certificate.WorstCase().run(wrong, 0, quick=True).verdict == "refuted"


@needs_solver
@pytest.mark.parametrize(
    ("steps", "known"),
    [(1, 0.5), (2, 0.375), (3, 0.286457), (5, 0.214363), (10, 0.135535), (20, 0.080862)],
)
def test_the_worst_case_agrees_with_an_independent_solution(steps, known):
    assert certificate.worst_case(h.Implementation(), steps) == pytest.approx(known, abs=5e-6)


def test_without_the_extra_the_report_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(certificate, "find_spec", lambda name: None)
    outcome = h.run_claims("subgradient-last", out=tmp_path, quick=True, jobs=1)
    assert outcome.results["claims"][0]["verdict"] == "holds"
    assert "needs the certify extra" in outcome.report.read_text("utf-8")


def test_the_independent_optimum_is_sharp():
    rng = np.random.default_rng(0)
    sample = EmtleSample.of(rng.random((5, 2)), [0, 1, 2, 0, 1], rng.random((5, 3)), "rbf", 4.0)
    low, high = sample.least_value(0.5)
    assert -1e-12 <= high - low < 1e-5


def test_thin_evidence_is_inconclusive():
    thin = replace(LEDGER["inverse-bias"], check=replace(LEDGER["inverse-bias"].check, draws=100))
    assert h.check_claim(thin).verdict == "inconclusive"


def test_a_slack_bound_shows_and_an_empty_search_does_not_hold():
    def claim(evaluate):
        return h.Claim(
            "mine", "here", "x ≤ 1000", "none", h.Search({"x": st.integers(0, 9)}, evaluate)
        )

    slack = h.check_claim(claim(lambda _, x: h.Inequality(x, 1000)))
    assert slack.evidence[0].details == {"cases": 10, "tightest": {"the bound": 0.009}}
    assert h.check_claim(claim(lambda _, x: [])).verdict == "inconclusive"
    assert h.check_claim(claim(lambda _, x: h.Inequality(np.nan, 1))).verdict == "refuted"


def test_a_witness_replays_from_results_json_alone(cli, tmp_path):
    assert cli("claims", "subgradient-monotone", "offset-bound", "--jobs", 1).exit_code == 0
    (tmp_path / "reports/store.sqlite").unlink()
    replayed = cli("replay", "subgradient-monotone")
    assert (replayed.exit_code, "is higher" in replayed.output) == (0, True)
    assert "no witness" in cli("replay", "offset-bound").output
    assert "did you mean 'stability-ks'" in cli("claims", "stability-kss").output


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (h.Search({"x": st.integers()}, lambda _, x: x == x), "must return an Inequality"),
        (h.Search({"x": st.integers()}, lambda _, x: None), "got None"),
        (h.Search(st.integers(), lambda _, x: []), "must be a dictionary"),
        (h.Search({"x": st.integers()}, lambda _, x: h.Inequality(np.ones(2), 1)), "one number"),
        (h.MonteCarlo(lambda *_: 0.5), "must return an Interval"),
    ],
)
def test_a_mistake_in_a_claim_is_named(check, cause):
    with pytest.raises(h.InputError, match=cause):
        h.check_claim(h.Claim("mine", "here", "A statement.", "None.", check))
