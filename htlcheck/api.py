"""The public names. Each is importable from `htlcheck`, and stays so in later releases."""

from htlcheck.errors import BiasWarning, InputError, UndefinedTransformationError
from htlcheck.estimators.emtle import EMTLeClassifier
from htlcheck.estimators.ridge import KernelRidge, KernelRidgeCV
from htlcheck.estimators.selection import TransferSelector
from htlcheck.estimators.smoother import KernelSmoother, KernelSmootherCV
from htlcheck.estimators.stability import stability_constants
from htlcheck.estimators.subgradient import subgradient_method
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.problems.functions import RoughFunction
from htlcheck.rates.inference import RateFit, fit_rate, slope_difference
from htlcheck.rates.loading import load_study
from htlcheck.rates.study import Study
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import (
    ExpScale,
    LogOffset,
    NonTransfer,
    Offset,
    Scale,
    SqrtOffset,
    offset_cover,
)

__all__ = [
    "BiasWarning",
    "EMTLeClassifier",
    "ExpScale",
    "InputError",
    "KernelRidge",
    "KernelRidgeCV",
    "KernelSmoother",
    "KernelSmootherCV",
    "LogOffset",
    "NonTransfer",
    "Offset",
    "RateFit",
    "RoughFunction",
    "Scale",
    "SqrtOffset",
    "Study",
    "TransferRegressor",
    "TransferSelector",
    "Transformation",
    "UndefinedTransformationError",
    "fit_rate",
    "load_study",
    "offset_cover",
    "slope_difference",
    "stability_constants",
    "subgradient_method",
]
