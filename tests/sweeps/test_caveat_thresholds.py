"""Each rule that can change a sweep's verdict, on both sides of its threshold."""

import pytest

import htlcheck as h
from htlcheck.engine.workload import Cell, Row
from htlcheck.problems.problem import INTEGRATION_POINTS, Problem
from htlcheck.problems.sampling import Design
from htlcheck.sweeps import caveats, conditions
from htlcheck.sweeps.replicate import SampleSize
from htlcheck.sweeps.specs import EstimatorSpec, Setup
from htlcheck.sweeps.stages import StageSpec
from htlcheck.sweeps.theory import Theory

SIZES = [256, 1024, 4096, 16384]


def power(last, slope):
    return lambda n: last * (n / SIZES[-1]) ** slope


def rows_of(**curves):
    return [
        Row(Cell(n, r), {name: curve(n) * scatter for name, curve in curves.items()})
        for n in SIZES
        for r, scatter in enumerate([0.99, 1.0, 1.01])
    ]


def fit_with(slope, predicted):
    rows = rows_of(risk=power(1, slope))
    sizes, risks = zip(*((row.cell.size, row.values["risk"]) for row in rows), strict=True)
    return h.fit_rate(sizes, risks, predicted=predicted, tolerance=0.05)


def effects(found):
    flags = ("excuses", "blocks", "violates")
    return [" ".join(flag for flag in flags if getattr(each, flag)) or "warns" for each in found]


@pytest.mark.parametrize("part", ["noiseless", "noise_part"])
@pytest.mark.parametrize(
    ("share", "slope", "expected"),
    [
        (0.21, -0.40, ["blocks violates"]),
        (0.19, -0.40, ["blocks"]),
        (0.50, -0.44, []),
        (0.11, -0.50, []),
    ],
)
def test_a_slow_part_blocks_a_pass_and_from_a_fifth_of_the_risk_violates(
    part, share, slope, expected
):
    parts = {"noiseless": power(0.5, -0.5), "noise_part": power(0.5, -0.5)}
    rows = rows_of(risk=power(1, -0.5), **{**parts, part: power(share, slope)})
    assert effects(caveats.bias_caveats(rows, fit_with(-0.5, -0.5), False, True)) == expected


@pytest.mark.parametrize(
    ("bias", "expected"),
    [
        (power(0.09, -0.5), ["warns"]),
        (power(1e-5, 0.0), ["blocks"]),
        (power(1e-7, 0.0), ["warns"]),
        (lambda n: 0.5 * (n > 256), []),
    ],
)
def test_a_small_bias_tests_nothing_and_rounding_blocks_nothing(bias, expected):
    rows = rows_of(risk=power(1, -0.5), noiseless=bias)
    assert effects(caveats.bias_caveats(rows, fit_with(-0.5, -0.5), False, True)) == expected


@pytest.mark.parametrize(
    ("last", "slope", "expected"),
    [
        (0.019, -0.3, []),
        (0.021, -0.3, ["blocks"]),
        (0.19, -0.3, ["blocks"]),
        (0.21, -0.3, ["blocks violates"]),
        (0.9, -0.5, []),
    ],
)
def test_a_member_is_watched_by_its_share_at_the_largest_size(last, slope, expected):
    searches = [Row(Cell(n, 0), {"biases": {"a line": power(3 * last, slope)(n)}}) for n in SIZES]
    found = caveats.member_caveats(searches, rows_of(risk=power(3, -0.5)), fit_with(-0.5, -0.5))
    assert effects(found) == expected


@pytest.mark.parametrize(
    ("share", "expected"),
    [(0.009, []), (0.011, ["excuses"]), (0.09, ["excuses"]), (0.11, ["excuses blocks"])],
)
def test_empty_windows_at_any_one_size_excuse_and_then_void(share, expected):
    rows = rows_of(empty_windows=lambda n: share * INTEGRATION_POINTS * (n == 1024))
    assert effects(caveats.empty_window_caveats(rows)) == expected


@pytest.mark.parametrize(
    ("target", "method", "expected"),
    [
        ({"low": 0.1, "high": 0.8}, "ks", ["excuses"]),
        ({"low": 0.2, "high": 0.9}, "ks", ["excuses"]),
        ({"low": 0.3, "high": 0.7}, "ks", []),
        ({"low": 0.3, "high": 0.7}, "krr", ["excuses"]),
        ({"low": 0.2, "high": 0.8}, "krr", []),
    ],
)
def test_designs_that_the_theorems_exclude_excuse(target, method, expected):
    problem = {"source_design": {"low": 0.2, "high": 0.8}, "target_design": target}
    setup = Setup(problem=problem, estimator={"method": method})
    assert effects(conditions.design_caveats(setup)) == expected


@pytest.mark.parametrize(
    ("predicted", "over_class", "expected"),
    [(-0.51, True, ["blocks"]), (-0.51, False, ["warns"]), (-0.504, True, []), (-0.3, True, [])],
)
def test_only_a_claim_beyond_the_minimax_rate_is_flagged(predicted, over_class, expected):
    assert effects(conditions.minimax_caveats(predicted, -0.5, over_class)) == expected


@pytest.mark.parametrize(
    ("keys", "d", "growth", "noisy", "limit"),
    [
        ({"exponent": -0.1}, 2, 1.0, True, -2 * 0.8 * 0.1),
        ({"exponent": -0.1}, 2, 1.5, True, -2 * 0.8 * 0.1 * 1.5),
        ({"exponent": -0.4}, 2, 1.0, True, 2 * 0.4 - 1),
        ({"exponent": -0.4}, 2, 1.0, False, -2 * 0.8 * 0.4),
        ({"exponent": -0.5, "method": "krr"}, 1, 1.0, True, -0.8 * 0.5),
    ],
)
def test_a_tuning_allows_the_slower_of_its_bias_and_its_variance(keys, d, growth, noisy, limit):
    stage, sample = StageSpec(EstimatorSpec(**keys), 0.8, d), SampleSize(1.0, growth)
    for predicted, expected in [(limit - 0.06, ["blocks"]), (limit - 0.04, [])]:
        fit = fit_with(predicted, predicted)
        assert effects(conditions.tuning_caveats(stage, sample, noisy, fit)) == expected


@pytest.mark.parametrize(
    ("d", "width", "beyond", "expected"),
    [
        (1, 0.51, 0.0, ["excuses"]),
        (1, 0.49, 0.0, []),
        (4, 1.01, 0.0, ["excuses"]),
        (4, 0.99, 0.0, []),
        (1, 0.51, 0.02, []),
    ],
)
def test_a_window_over_half_the_domain_excuses_only_a_lawful_claim(d, width, beyond, expected):
    stage = StageSpec(EstimatorSpec(constant=width * SIZES[0] ** (1 / (2 + d))), 1.0, d)
    fit = fit_with(-0.1, -2 / (2 + d) - beyond)
    assert effects(conditions.tuning_caveats(stage, SampleSize(), True, fit)) == expected


def test_the_brownian_kernel_is_refused_only_where_the_origin_costs_the_rate():
    def check(smoothness, kernel="brownian", **designs):
        stage = StageSpec(EstimatorSpec(method="krr", kernel=kernel), smoothness, 1)
        problem = Problem(lambda X: X[:, 0], lambda X: X[:, 0] + 1, **designs)
        conditions.require_zero_at_origin(problem, {0: stage, None: stage}, transfers=True)

    away = Design("uniform", 0.2, 1)
    check(0.5)
    check(0.8, "laplacian")
    check(0.8, target_design=away)
    for smoothness in (0.51, 1.0):
        with pytest.raises(ValueError, match="0 at x = 0"):
            check(smoothness, source_design=away)


def test_the_exponent_of_the_sum_is_that_of_its_slower_term():
    theory = Theory({0: 1.0, 1: 0.25, None: 1.5}, 2, used=[0, 1], given=[0, 1])
    assert (theory.source_exponent, theory.auxiliary_exponent) == pytest.approx((-0.2, -0.6))
    assert [theory.sum_exponent(g) for g in (0.5, 2, 4)] == pytest.approx([-0.1, -0.4, -0.6])
    assert Theory({0: None, None: 1.5}, 2, [0], [0]).sum_exponent(1.0) is None
