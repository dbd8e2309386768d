"""The paper's transformations, three that are not linear in b, and a cover of the offsets."""

import copy
import inspect
import math
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import (
    InputError,
    UndefinedTransformationError,
    require_choice,
    require_finite,
    require_positive,
)
from htlcheck.transformations.base import Transformation
from htlcheck.transformations.inversion import Range

MAX_COVER = 100_001
#: By their names in study files.
BUILT_IN: dict[str, type[Transformation]] = {}

Family = TypeVar("Family", bound=type[Transformation])


def _built_in(name: str) -> Callable[[Family], Family]:
    def register(family: Family) -> Family:
        BUILT_IN[name] = family
        return family

    return register


class _ClosedForm(Transformation):
    _takes_arrays = True

    def __init__(self, name: str, a_range: Range | None, b_range: Range | None) -> None:
        super().__init__(self._g, self._g_inverse, a_range=a_range, b_range=b_range, name=name)

    def _g(self, a: Array, b: Array) -> Array:
        raise NotImplementedError

    def _g_inverse(self, a: Array, c: Array) -> Array:
        raise NotImplementedError

    def require_defined(self, a: Array) -> None:
        """Additive forms are invertible at every a."""


class _WithAlpha(_ClosedForm):
    """scikit-learn's parameter protocol, so that a search can tune `transformation__alpha`."""

    def __init__(self, alpha: float, a_range: Range | None, b_range: Range | None) -> None:
        self._declared = a_range, b_range
        self.set_params(alpha=alpha)

    def get_params(self, deep: bool = True) -> dict[str, float]:
        return {"alpha": self.alpha}

    def set_params(self, **params: float) -> Self:
        for name, value in params.items():
            self.alpha = require_finite(require_choice("parameter", name, ["alpha"]), value)
        a_range, b_range = self._declared
        name = f"{type(self).__name__}(alpha={self.alpha:g})"
        super().__init__(name, self._usual_a_range() if a_range is None else a_range, b_range)
        return self

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def _usual_a_range(self) -> Range | None:
        return None


@_built_in("offset")
class Offset(_WithAlpha):
    """G(a, b) = αa + b."""

    linear_in_b = True

    def __init__(
        self, alpha: float = 1.0, *, a_range: Range | None = None, b_range: Range | None = None
    ) -> None:
        super().__init__(alpha, a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return self.alpha * a + b

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return c - self.alpha * a


@_built_in("non-transfer")
class NonTransfer(_ClosedForm):
    """G(a, b) = b: the source is ignored."""

    linear_in_b = True

    def __init__(self, *, a_range: Range | None = None, b_range: Range | None = None) -> None:
        super().__init__("NonTransfer()", a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return b.copy()

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return c.copy()


class _Multiplicative(_WithAlpha):
    def _usual_a_range(self) -> Range:
        """One that keeps a + α clear of zero."""
        return 0.5 - self.alpha, 2 - self.alpha + 1e-12 * abs(self.alpha)

    def require_defined(self, a: Array) -> None:
        low, high = a.min() + self.alpha, a.max() + self.alpha
        nearest, farthest = sorted((abs(low), abs(high)))
        if low <= 0 <= high or nearest < 1e-12 * farthest:
            raise UndefinedTransformationError(
                f"{self.name} divides by the source's prediction plus alpha, which spans "
                f"[{low:.4g}, {high:.4g}] on these inputs and so reaches or crosses zero. Choose "
                f"alpha well above {0.0 - a.min():.4g} or well below {0.0 - a.max():.4g}, "
                "or use Offset."
            )

    def _nearer_end(self, a: Array, c: Array) -> Array:
        if (at_zero := a + self.alpha == 0).any():
            self.require_defined(a[at_zero])
        return super()._nearer_end(a, c)


@_built_in("scale")
class Scale(_Multiplicative):
    """G(a, b) = (a + α)b. It needs a + α to stay away from zero."""

    linear_in_b = True

    def __init__(
        self, alpha: float = 0.0, *, a_range: Range | None = None, b_range: Range | None = None
    ) -> None:
        super().__init__(alpha, a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return (a + self.alpha) * b

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return c / (a + self.alpha)


@_built_in("exp-scale")
class ExpScale(_Multiplicative):
    """G(a, b) = (a + α)·exp(b): a scale factor that is known to be positive."""

    def __init__(
        self, alpha: float = 0.0, *, a_range: Range | None = None, b_range: Range = (-2.0, 2.0)
    ) -> None:
        super().__init__(alpha, a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return (a + self.alpha) * np.exp(b)

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return np.log(c / (a + self.alpha))


@_built_in("sqrt-offset")
class SqrtOffset(_ClosedForm):
    """G(a, b) = a + √b. Its plain inverse (c − a)² is biased by exactly the noise variance."""

    def __init__(self, *, a_range: Range | None = None, b_range: Range = (0.25, 9.0)) -> None:
        super().__init__("SqrtOffset()", a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return a + np.sqrt(b)

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return (c - a) ** 2


@_built_in("log-offset")
class LogOffset(_ClosedForm):
    """G(a, b) = a + log b: a scale factor, for labels that are logarithms."""

    def __init__(self, *, a_range: Range | None = None, b_range: Range = (0.25, 4.0)) -> None:
        super().__init__("LogOffset()", a_range, b_range)

    def _g(self, a: Array, b: Array) -> Array:
        return a + np.log(b)

    def _g_inverse(self, a: Array, c: Array) -> Array:
        return np.exp(c - a)


def make_built_in(kind: Any, **options: Any) -> Transformation:
    """The transformation that a study file calls `kind`, with its constructor's options."""
    family = BUILT_IN[require_choice("transformation", kind, BUILT_IN)]
    for key in options:
        require_choice("key", key, inspect.signature(family).parameters)
    return family(**options)


def offset_cover(max_alpha: float, epsilon: float, max_source: float = 1.0) -> list[Offset]:
    """An ε-cover, in the sup norm over |a| ≤ max_source, of the offsets with |α| ≤ max_alpha.

    The grid includes α = 0 and both ends. Neighbours are at most ε apart, as in Du, section 5.

    >>> [G.alpha for G in offset_cover(1.0, 0.5)]
    [-1.0, -0.5, 0.0, 0.5, 1.0]
    """
    reach = require_positive("max_alpha", max_alpha) * require_positive("max_source", max_source)
    steps = reach / require_positive("epsilon", epsilon)
    if 2 * steps + 1 > MAX_COVER:
        raise InputError(f"epsilon = {epsilon:g} needs more offsets than the limit of {MAX_COVER}")
    count = max(1, math.ceil(steps - 1e-9))
    return [Offset(max_alpha * k / count) for k in range(-count, count + 1)]
