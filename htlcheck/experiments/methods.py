"""The methods of Du, section 6, under the paper's names. Nothing here sees a test set."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from htlcheck.arrays import Array
from htlcheck.estimators.ridge import KernelRidgeCV
from htlcheck.estimators.selection import TransferSelector
from htlcheck.estimators.smoother import KernelSmootherCV
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.experiments.cdm import fit_cdm
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import NonTransfer, Offset, Scale

STAGES = ("KS", "KRR")
SELECTOR = "TransferSelector"
TARGET_ONLY = [f"Only Target {stage}" for stage in STAGES]
TRANSFER = [f"{family} {stage}" for family in ("Offset", "Scale") for stage in STAGES]
BASELINES = [f"{family} {stage}" for family in ("Only Source", "Combined") for stage in STAGES]
METHODS = [*TARGET_ONLY, *BASELINES, "CDM", *TRANSFER, SELECTOR]
#: Each transfer method, and the target-only method that has the same estimator.
COUNTERPARTS = {**{m: f"Only Target {m.split()[1]}" for m in TRANSFER}, SELECTOR: TARGET_ONLY[1]}

OFFSET_ALPHAS = (0.25, 0.5, 1.0, 2.0)
#: How far from zero a + α is kept, in units of the range of the source's predictions.
SCALE_CLEARANCES = (0.25, 1.0, 4.0)
#: Combined and CDM solve on the source's rows at every fit, so they get this many at most.
POOLED_ROWS = 320


def _stage(name: str) -> Any:
    return KernelSmootherCV() if name == "KS" else KernelRidgeCV(center=True)


@dataclass
class Source:
    """The source's sample, in random order."""

    X: Array
    y: Array

    @cached_property
    def models(self) -> dict[str, Any]:
        return {name: _stage(name).fit(self.X, self.y) for name in STAGES}


@dataclass(frozen=True)
class Fitted:
    model: Any
    #: The leave-one-out error on the target's training rows, where the method has one.
    loo_error: float = np.inf


def fit_methods(source: Source, X: Array, y: Array, free_slope: bool = False) -> dict[str, Fitted]:
    """With `free_slope` the offsets include least squares' α, for labels in unlike units."""
    X_pooled, y_pooled = source.X[:POOLED_ROWS], source.y[:POOLED_ROWS]
    fits = {"CDM": Fitted(fit_cdm(X_pooled, y_pooled, X, y))}
    for name, hypothesis in source.models.items():
        alone = _stage(name).fit(X, y)
        both = _stage(name).fit(
            np.vstack([X, X_pooled]), np.append(y, y_pooled), scored=slice(len(y))
        )
        offsets, scales = _candidates(hypothesis.predict(X), y, source.y, free_slope)
        fits[f"Only Target {name}"] = Fitted(alone, float(alone.loo_errors_.min()))
        fits[f"Only Source {name}"] = Fitted(hypothesis)
        fits[f"Combined {name}"] = Fitted(both)
        fits[f"Offset {name}"] = _tuned(hypothesis, name, offsets, X, y)
        fits[f"Scale {name}"] = _tuned(hypothesis, name, scales, X, y)
        if name == "KRR":
            selector = TransferSelector(
                hypothesis, _stage(name), [NonTransfer(), *offsets, *scales]
            )
            fits[SELECTOR] = Fitted(selector.fit(X, y))
    return {name: fits[name] for name in METHODS}


def _candidates(
    a: Array, y: Array, y_source: Array, free_slope: bool
) -> tuple[list[Offset], list[Scale]]:
    low, high = min(a.min(), y_source.min()), max(a.max(), y_source.max())
    spread = float(high - low) or 1.0
    offsets = [Offset(alpha) for alpha in OFFSET_ALPHAS]
    if free_slope and a.std() > 1e-6 * spread:
        offsets.append(Offset(float(np.cov(a, y)[0, 1] / a.var(ddof=1))))
    scales = [Scale(clearance * spread - low) for clearance in SCALE_CLEARANCES]
    if min(abs(low), abs(high)) > 0.01 * spread and low * high > 0:
        scales.append(Scale(0.0))
    return offsets, scales


def _tuned(hypothesis: Any, stage: str, candidates: list[Any], X: Array, y: Array) -> Fitted:
    a = hypothesis.predict(X)

    def fitted(G: Transformation) -> Fitted:
        model = TransferRegressor(hypothesis, _stage(stage), G).fit(X, y)
        # Scored on y, since the auxiliary labels of different G are in different units.
        return Fitted(model, float(np.mean((G(a, model.auxiliary_.loo_predictions_) - y) ** 2)))

    return min(map(fitted, candidates), key=lambda each: each.loo_error)


def held_out_errors(fits: dict[str, Fitted], X: Array, y: Array) -> dict[str, float]:
    return {name: float(np.mean((fit.model.predict(X) - y) ** 2)) for name, fit in fits.items()}
