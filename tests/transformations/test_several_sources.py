import math

import numpy as np
import pytest
from hypothesis import given, settings

import htlcheck as h
from htlcheck import Transformation as T
from htlcheck import check_transformation, strategies
from htlcheck.transformations.checks import make_finding
from htlcheck.transformations.domain import Domain

TWO, THREE = [(0, 1), (-1, 1)], [(0, 1)] * 3
W = np.array([0.5, -2.0, 3.0])


def unpacking(a, b):
    first, second, third = a
    return first - second * third + b


def editing(a, b):
    a *= 2
    b += 1
    return a[..., 0] + b


#: A function of three sources, and what it means for arrays.
STYLES = {
    "columns": (lambda a, b: a[:, 0] - a[:, 2] + b, lambda a, b: a[:, 0] - a[:, 2] + b),
    "last axis": (lambda a, b: a[..., 1] + b, lambda a, b: a[:, 1] + b),
    "product on the right": (lambda a, b: a @ W + b, lambda a, b: a @ W + b),
    "sum over an axis": (lambda a, b: a.sum(axis=1) + b, lambda a, b: a.sum(axis=1) + b),
    "einsum": (lambda a, b: np.einsum("ij,j->i", a, W) + b, lambda a, b: a @ W + b),
    "kept axis": (lambda a, b: a[:, :1] + b[:, None], lambda a, b: a[:, 0] + b),
    "entries": (lambda a, b: a[0] - a[2] + b, lambda a, b: a[:, 0] - a[:, 2] + b),
    "product on the left": (lambda a, b: W @ a + b, lambda a, b: a @ W + b),
    "unpacking": (unpacking, lambda a, b: a[:, 0] - a[:, 1] * a[:, 2] + b),
    "mean": (lambda a, b: np.mean(a) + b, lambda a, b: a.mean(axis=1) + b),
    "sum by length": (lambda a, b: a.sum() / len(a) + b, lambda a, b: a.mean(axis=1) + b),
    "maximum": (lambda a, b: a.max() + b, lambda a, b: a.max(axis=1) + b),
    "math": (lambda a, b: math.sin(a[1]) + b, lambda a, b: np.sin(a[:, 1]) + b),
    "editing": (editing, lambda a, b: 2 * a[:, 0] + b + 1),
}


@pytest.mark.parametrize(("forward", "meaning"), STYLES.values(), ids=STYLES)
def test_code_for_arrays_and_for_points_is_never_confused(forward, meaning):
    G, rng = T(forward, a_range=THREE), np.random.default_rng(0)
    mostly_ones = np.ones((40, 3))
    mostly_ones[17] = 0
    equal_rows = np.tile([0.1, 0.5, 0.7], (3, 1))
    for a in [*(rng.random((n, 3)) for n in (1, 2, 3, 4, 9)), mostly_ones, equal_rows]:
        b = np.linspace(-1, 1, len(a))
        c = meaning(a, b)
        np.testing.assert_allclose(G(a, b), c, atol=1e-12)
        np.testing.assert_allclose(G.inverse(a, c), b, atol=1e-12)
        assert G(a[0], b[0]) == pytest.approx(c[0])


@pytest.mark.parametrize(
    "style", ["columns", "last axis", "product on the right", "entries", "unpacking"]
)
def test_code_that_suits_arrays_is_not_called_point_by_point(style):
    calls = []
    G = T(lambda a, b: calls.append(1) or STYLES[style][0](a, b), a_range=THREE)
    G(np.random.default_rng(0).random((1000, 3)), 0.0)
    assert len(calls) < 30


def test_the_numeric_inverse_keeps_each_row_with_its_sources():
    G = T(lambda a, b: a[..., 0] + (2 + a[..., 1]) * np.sinh(b), a_range=TWO, b_range=(-3, 3))
    rng = np.random.default_rng(0)
    a, b = rng.random((7, 1, 2)), rng.uniform(-3, 3, (7, 2))
    np.testing.assert_allclose(G.inverse(a, G(a, b)), b, atol=1e-12)
    with pytest.warns(h.BiasWarning, match="2 labels"):
        assert G.inverse([[0, 0], [1, 1], [0, 1]], [99, 1, -99]) == pytest.approx([3, 0, -3])


def test_offset_weighs_each_source():
    G = h.Offset([2, 0, -1], a_range=(0, 5))
    assert repr(G) == "Offset(alpha=[2, 0, -1])"
    assert (G.n_sources, G.a_ranges) == (3, [(0, 5)] * 3)
    assert G([[1, 2, 3], [4, 5, 6]], [10, 20]).tolist() == [9, 22]
    assert G.inverse([1, 2, 3], 9) == 10
    assert [G.depends_on_source(j) for j in range(3)] == [True, False, True]


def test_one_source_has_the_same_interface():
    assert (h.Scale().n_sources, h.Offset().a_ranges) == (1, [(-1, 1)])
    assert h.Offset().depends_on_source(0) and not h.NonTransfer().depends_on_source(0)
    listed = T(lambda a, b: a[:, 0] + b, a_range=[(0, 1)])
    assert listed(listed.stack_sources([np.array([1.0, 2.0])]), 1).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: h.Offset([1, 1])(np.ones((4, 3)), 0), "takes 2 sources"),
        (lambda: h.Offset([1, 1])(1.0, 0), "takes 2 sources"),
        (lambda: h.Offset([1, 1], a_range=THREE), "one .low, high. for each source"),
        (lambda: h.Offset(1, a_range=TWO), "one .low, high. for each source"),
        (lambda: h.Scale(a_range=TWO), "one .low, high. for each source"),
        (lambda: h.Scale([1, 2]), "alpha must be a finite number"),
        (lambda: h.Offset([]), "alpha must be a finite number"),
        (lambda: h.Offset([1, np.nan]), "each alpha"),
        (lambda: T(np.add, a_range=[(0, 1), (1, 0)]), r"a_range\[1\] must have low < high"),
        (lambda: T(np.add, a_range=TWO)(np.ones((2, 2)), [1, 2]), "gave 2 numbers for one point"),
        (lambda: T(lambda a, b: a[2] + b, a_range=TWO)(np.ones((3, 2)), 0), "has 2 entries"),
        (lambda: T(lambda a, b: a[:, 2] + b, a_range=TWO)(np.ones((3, 2)), 0), "has 2 entries"),
        (lambda: T(lambda a, b: a[:, 1] + b)(np.ones((3, 2)), 0), "list for several sources"),
        (lambda: T(unpacking, a_range=TWO).require_defined(np.ones((3, 2))), "unpack"),
    ],
)
def test_a_mismatch_is_named(attempt, cause):
    with pytest.raises(h.InputError, match=cause):
        attempt()


def with_two(forward, inverse=None, **options):
    return T(lambda a, b: forward(a[:, 0], a[:, 1], b), inverse, a_range=TWO, **options)


@pytest.mark.slow
def test_constants_take_all_sources_into_account():
    report = check_transformation(h.Offset([3, -4]))
    assert report.passed, str(report)
    assert report["lipschitz-G"].constants["L_G"] == pytest.approx(26**0.5, rel=1e-4)
    assert report["lipschitz-H"].constants["L_H"] == pytest.approx(5, rel=1e-4)
    assert check_transformation(h.Offset([0.25] * 4))


@h.parametrize_with_checks(
    [with_two(lambda u, v, b: u * v + (2 + v) * np.sinh(b), b_range=(-1, 1))]
)
@pytest.mark.slow
def test_a_sound_transformation_passes(transformation, check):
    check(transformation)


#: The check that must fail, G, and where the second source is at the fault.
FAULTY = {
    "jump": ("lipschitz-G", with_two(lambda u, v, b: u + b + 1e-5 * (v > 0.4142)), 0.4142),
    "pole of H": ("lipschitz-H", with_two(lambda u, v, b: u + (v - 0.3137) * b), 0.3137),
    "turns": ("invertible", with_two(lambda u, v, b: u + (v - 0.3137) * b), 0.3137),
    "flat at one point": (
        "invertible",
        with_two(lambda u, v, b: ((u - 0.7123) ** 2 + (v - 0.3137 + (u - 0.7123) / 2) ** 2) * b),
        0.3137,
    ),
    "undefined": ("finite", with_two(lambda u, v, b: u + b + 1 / (v - 0.5)), 0.5),
    "wrong in a band": (
        "inverse-of-forward",
        with_two(lambda u, v, b: u + b, lambda a, c: c - a[:, 0] + (abs(a[:, 1] - 0.61) < 1e-4)),
        0.61,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("check", "G", "place"), FAULTY.values(), ids=FAULTY)
def test_a_fault_in_the_second_source_is_located(check, G, place):
    finding = make_finding(check, Domain(G, 0, None))
    assert not finding.passed
    assert finding.witness["a"][1] == pytest.approx(place, abs=2e-4), finding


def test_a_biased_label_function_has_a_witness():
    G = with_two(lambda u, v, b: u + b, unbiased=lambda a, y: y - a[:, 0] + 0.1 * (a[:, 1] > 0.9))
    finding = make_finding("bias", Domain(G, 0, 0.1))
    assert not finding.passed and finding.witness["a"][1] > 0.9


@settings(max_examples=10)
@given(strategies.transformation_inputs(h.Offset([1, 1], a_range=[(0, 1), (4, 5)])))
def test_drawn_inputs_have_one_entry_for_each_source(pair):
    assert 0 <= pair[0][0] <= 1 and 4 <= pair[0][1] <= 5


@pytest.mark.slow
def test_the_command_names_the_source_at_fault(cli, tmp_path):
    (tmp_path / "g.py").write_text(
        "import htlcheck\nG = htlcheck.Transformation(lambda a, b: a[:, 0] + b + (a[:, 1] > 0.25),"
        " a_range=[(0, 1), (0, 1)])"
    )
    result = cli("check", "g.py:G")
    assert result.exit_code == 1 and "cusp in a[1]" in " ".join(result.output.split())
