"""Hypothesis strategies for users' own tests and claims."""

from htlcheck.claims.strategies import (
    designs,
    fractions,
    label_changes,
    magnitudes,
    samples,
    transformation_inputs,
    transformations,
)

__all__ = [
    "designs",
    "fractions",
    "label_changes",
    "magnitudes",
    "samples",
    "transformation_inputs",
    "transformations",
]
