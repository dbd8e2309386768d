"""Du, Theorem 3: how much kernel ridge amplifies the source's error."""

import pytest

pytestmark = pytest.mark.slow


def test_the_conjectured_factor_is_far_from_tight_inside_the_theorems_conditions(confirm):
    result = confirm("krr-amplification-printed", "refuted")
    assert [each.verdict for each in result.evidence] == ["refuted", "refuted"]
    assert "Inside Theorem 3's conditions" in result.witness["text"]


def test_the_factor_in_the_sup_norm_is_one_over_four_lambda(confirm):
    confirm("krr-amplification", "holds", proved=True)


def test_the_factor_in_l2_is_a_constant(confirm):
    confirm("krr-amplification-l2", "holds")
