"""Du, Theorem 4: choosing a transformation from a cover, by validation."""

import pytest

pytestmark = pytest.mark.slow


def test_no_fixed_validation_sample_suffices(confirm):
    result = confirm("selection-printed", "refuted")
    assert [each["ci"][0] > 0.05 for each in result.evidence[1].details["intervals"]] == [True] * 3
    assert "No fixed n_val" in result.witness["text"]


def test_validation_costs_a_term_in_one_over_its_size(confirm):
    confirm("selection", "holds")


def test_a_cover_as_fine_as_the_risk_is_too_coarse(confirm):
    confirm("selection-cover-printed", "refuted")


def test_a_cover_as_fine_as_the_root_of_the_excess_risk_suffices(confirm):
    confirm("selection-cover", "holds", proved=True)
