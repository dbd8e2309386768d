"""The implementation under test. Claims reach the methods only through this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from htlcheck.estimators.bilevel import BilevelProblem
from htlcheck.estimators.ridge import KernelRidge
from htlcheck.estimators.selection import TransferSelector
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.estimators.stability import stability_constants
from htlcheck.estimators.subgradient import subgradient_method
from htlcheck.estimators.transfer import TransferRegressor
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.builtin import NonTransfer, Offset, Scale, SqrtOffset, offset_cover

Factory = Callable[..., Any]


@dataclass(frozen=True)
class Implementation:
    """htlcheck's own by default. Replace a part with one of the same signature to test that."""

    transformation: Factory = Transformation
    offset: Factory = Offset
    scale: Factory = Scale
    non_transfer: Factory = NonTransfer
    sqrt_offset: Factory = SqrtOffset
    offset_cover: Factory = offset_cover
    smoother: Factory = KernelSmoother
    ridge: Factory = KernelRidge
    stability_constants: Factory = stability_constants
    transfer: Factory = TransferRegressor
    selector: Factory = TransferSelector
    bilevel: Factory = BilevelProblem
    subgradient_method: Factory = subgradient_method
