"""Whether a user's data meet the conditions of Du's theorems."""

import numpy as np
from scipy.spatial import KDTree

from htlcheck.arrays import Array
from htlcheck.results import Coverage, ScaleMargin

#: With equal designs about 1% of the target counts as far, by construction.
UNCOVERED_SHARE = 0.1
NEAR_ZERO = 0.1


def coverage(X_source: Array, X: Array, names: list[str]) -> Coverage:
    """Theorem 2 needs the target's inputs to lie within the source's support."""
    distinct = np.unique(X_source, axis=0)
    tree = KDTree(distinct)
    usual = np.quantile(tree.query(distinct, k=2)[0][:, 1], 0.99) if len(distinct) > 1 else 0.0
    outside = (X_source.min(axis=0) > X) | (X_source.max(axis=0) < X)
    # Even with equal designs, each column puts a share of about 2/n outside the source's range.
    shifted = outside.mean(axis=0) > UNCOVERED_SHARE + 2 / len(X_source)
    far = float(np.mean((tree.query(X)[0] > usual) | outside[:, shifted].any(axis=1)))
    met = far <= UNCOVERED_SHARE and not shifted.any()
    columns = [name for name, beyond in zip(names, shifted, strict=True) if beyond]
    text = (
        f"The source {'covers' if met else 'does not cover'} the target's inputs: {far:.0%} of "
        "the target's rows lie farther from it than 99% of its own rows lie from each other, or "
        "beyond its range."
    )
    if columns:
        text += f" The target goes beyond the source's range in {', '.join(map(repr, columns))}."
    if not met:
        text += " Theorems 2 and 3 do not apply, though transfer may still help."
    return Coverage(met=met, share=far, columns=columns, text=text)


def scale_margin(low: float, high: float) -> ScaleMargin:
    """G = a·b needs the source's predictions on the target, [low, high], to keep clear of zero."""
    met = low * high > 0 and min(abs(low), abs(high)) > NEAR_ZERO * max(abs(low), abs(high))
    text = (
        f"The source's predictions on the target span [{low:.3g}, {high:.3g}], "
        "so the scale transformation a·b "
    )
    text += (
        "stays clear of zero."
        if met
        else "comes near zero. The scales tried here add an α that moves it away."
    )
    return ScaleMargin(met=met, range=(low, high), text=text)
