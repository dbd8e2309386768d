"""Du, section 3: G(a, G⁻¹_a(c)) = c, and the labels that Algorithm 1 makes with the inverse."""

import pytest

pytestmark = pytest.mark.slow


def test_a_transformation_and_its_inverse_undo_each_other(confirm):
    confirm("inverse-identity", "holds")


def test_the_inverse_gives_unbiased_labels_when_g_is_linear_in_b(confirm):
    confirm("unbiased-labels", "holds")


def test_the_inverse_of_a_square_root_is_biased_by_the_noise_variance(confirm):
    confirm("inverse-bias", "holds")


def test_ignoring_the_source_is_learning_from_the_target_alone(confirm):
    confirm("non-transfer-equivalence", "holds")
