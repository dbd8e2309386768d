"""Sizes, risks and runs as users give them, checked and put in one form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from htlcheck.arrays import Array
from htlcheck.errors import InputError

MAX_SIZES = 2000


@dataclass(frozen=True)
class Replicates:
    #: The distinct sizes, in ascending order.
    sizes: Array
    #: For each entry: its size's place in `sizes`, its risk, and the number of its run.
    places: Array
    risks: Array
    runs: Array | None = None

    @classmethod
    def of(
        cls, sizes: ArrayLike, risks: ArrayLike, runs: ArrayLike | None = None, fewest: int = 1
    ) -> "Replicates":
        """`risks` is flat like `sizes`, or has a row for each size and a column for each run."""
        n, risk = _numbers("sizes", sizes), _numbers("risks", risks)
        if n.ndim == 1 and risk.ndim == 2 and len(risk) == len(n):
            labels = np.arange(risk.shape[1]) if runs is None else np.asarray(runs, dtype=object)
            runs = np.tile(labels, len(n)) if labels.shape == risk.shape[1:] else labels.ravel()
            n, risk = np.repeat(n, risk.shape[1]), risk.ravel()
        if n.ndim != 1 or n.shape != risk.shape:
            raise InputError(
                "sizes must be flat, and risks either flat and equally long, or a table with one "
                f"row for each size and one column for each run; got shapes {n.shape} and "
                f"{risk.shape}"
            )
        if not (usable := np.isfinite(n) & (n > 0)).all():
            raise InputError(f"sizes must be positive and finite, got size {n[~usable][0]:g}")
        if not (usable := np.isfinite(risk)).all():
            raise InputError(
                f"a risk at size {n[~usable][0]:.12g} is {risk[~usable][0]:g}, and risks must be "
                "finite. Dropping the replicate would bias the mean: find why it arose, or leave "
                "out that size as a whole."
            )
        distinct, places = np.unique(n, return_inverse=True)
        if not fewest <= len(distinct) <= MAX_SIZES:
            raise InputError(
                f"a rate needs {fewest} to {MAX_SIZES} different sizes, got {len(distinct)}"
            )
        return cls(distinct, places, risk, None if runs is None else run_numbers(runs, len(n)))

    @property
    def counts(self) -> Array:
        return np.bincount(self.places)

    @property
    def means(self) -> Array:
        # Dividing first keeps the sum of huge risks finite.
        return np.bincount(self.places, self.risks / self.counts[self.places])


def run_numbers(runs: ArrayLike, entries: int) -> Array:
    """Labels of any kind as 0, 1, 2, ..."""
    labels = np.asarray(runs, dtype=object)
    if labels.shape != (entries,):
        raise InputError(
            f"runs must hold one label for each of the {entries} risks, got shape {labels.shape}"
        )
    names, numbers = np.unique(labels.astype(str), return_inverse=True)
    if {"None", "nan", "<NA>", "NaT"} & set(names):
        raise InputError("a label in runs is missing; every risk needs one")
    return numbers


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
