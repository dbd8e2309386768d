"""What the transfer estimators share: their inputs, their stages and their tags."""

import copy
import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.estimators.smoother import KernelSmootherCV
from htlcheck.estimators.sources import KeepsSources, each_source, is_frame
from htlcheck.estimators.validation import checked_weights

# Each stage decides for itself whether it takes sparse or missing inputs.
INPUTS = {"dtype": np.float64, "accept_sparse": "csr", "ensure_all_finite": False}
LABELS = {"dtype": np.float64, "ensure_2d": False}


class TwoStageRegressor(RegressorMixin, KeepsSources):
    """Frames reach the stages as frames, and the tags are those that all stages have."""

    source: Any
    auxiliary: Any
    labels: str
    noise_variance: Any
    # A default for models that were pickled without one.
    calibrator: Any = None

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Array | None]:
        if is_frame(X):
            validate_data(self, X, y, skip_check_array=True)
            y = check_array(y, input_name="y", **LABELS)
        else:
            X, y = validate_data(self, X, y, validate_separately=(INPUTS, LABELS))
        check_consistent_length(X, y)
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        if sample_weight is not None:
            sample_weight = checked_weights(sample_weight, len(y), rows=1)
        return X, y, sample_weight

    def _query_data(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, skip_check_array=is_frame(X), **INPUTS)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The score depends on whether the source suits the data.
        tags.regressor_tags.poor_score = True
        learners = [self.auxiliary, *[self.calibrator] * (self.labels == "calibration")]
        of_learners = _tags_of([_or_default(learner) for learner in learners])
        of_all = of_learners + _tags_of(each_source(self.source))
        needs_neighbours = self.labels == "second-order" and self.noise_variance is None
        tags.input_tags.sparse = not needs_neighbours and all(t.input_tags.sparse for t in of_all)
        tags.input_tags.allow_nan = not needs_neighbours and all(
            t.input_tags.allow_nan for t in of_all
        )
        tags.target_tags.multi_output = all(t.target_tags.multi_output for t in of_learners)
        return tags


def fitted_stage(regressor: Any, X: Any, y: Array, weights: Array | None) -> Any:
    """A clone of `regressor`, fitted to a copy of X. It may edit y, which must be its own."""
    stage = clone(_or_default(regressor))
    options = {} if weights is None else {_weight_keyword(stage): weights.copy()}
    return stage.fit(copy.deepcopy(X), y, **options)


def _weight_keyword(stage: Any) -> str:
    if isinstance(stage, Pipeline):
        name, last = stage.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    try:
        inspect.signature(stage.fit).bind_partial(sample_weight=None)
    except TypeError:
        raise InputError(f"sample_weight was given, but {stage!r} does not take it") from None
    return "sample_weight"


def _or_default(regressor: Any) -> Any:
    return KernelSmootherCV() if regressor is None else regressor


def _tags_of(stages: list[Any]) -> list[Any]:
    """A plain function has no tags, and is given whatever comes."""
    return [get_tags(stage) for stage in stages if isinstance(stage, BaseEstimator)]
