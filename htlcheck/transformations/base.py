"""The transformation function G(a, b) of Du, section 3."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from htlcheck.arrays import Array
from htlcheck.errors import (
    BiasWarning,
    InputError,
    UndefinedTransformationError,
    require_choice,
    require_finite,
)
from htlcheck.inputs.code import describe_with_line
from htlcheck.transformations.elementwise import Binary, call_elementwise
from htlcheck.transformations.inversion import Range, solve_for_b

DEFAULT_RANGE = (-1.0, 1.0)


class Transformation:
    """G(a, b), which turns the source's value a and the auxiliary value b into the target's.

    Parameters
    ----------
    forward : G(a, b), for arrays or for single numbers.
    inverse : the b with G(a, b) = c, as a function of (a, c). Found numerically when omitted.
    a_range, b_range : (low, high), where G is meant to be used. Checks take (-1, 1) for a range
        that is omitted; without `b_range` the numeric inverse searches the whole line.
    unbiased : H(a, y), an unbiased estimate of b from a noisy target label y.
    name : shown in reports.
    outside : what becomes of a label that no b reaches. "clip" takes the nearer end of `b_range`
        and warns; "raise" refuses it.

    Examples
    --------
    >>> G = Transformation(lambda a, b: a + b**3 + b, a_range=(0, 1), b_range=(-2, 2))
    >>> round(float(G.inverse(0.5, 2.5)), 12)
    1.0
    """

    # Built-ins are known to work on arrays, and skip the probing that users' functions get.
    _takes_arrays = False

    def __init__(
        self,
        forward: Binary,
        inverse: Binary | None = None,
        *,
        a_range: Range | None = None,
        b_range: Range | None = None,
        unbiased: Binary | None = None,
        name: str | None = None,
        outside: str = "clip",
    ) -> None:
        for role, function in (("forward", forward), ("inverse", inverse), ("unbiased", unbiased)):
            if not callable(function) and (function is not None or role == "forward"):
                raise InputError(f"{role} must be a function of two numbers, got {function!r}")
        self._forward = forward
        self._inverse = inverse
        self._b_is_bounded = b_range is not None
        self.unbiased = unbiased
        self.a_range = _checked_range("a_range", a_range)
        self.b_range = _checked_range("b_range", b_range)
        self.outside = require_choice("outside", outside, ("clip", "raise"))
        own_name = getattr(forward, "__name__", "G")
        self.name = name or (own_name if own_name.isidentifier() else "G")

    def __repr__(self) -> str:
        return self.name

    def __call__(self, a: ArrayLike, b: ArrayLike) -> Array:
        return self.forward(a, b)

    def forward(self, a: ArrayLike, b: ArrayLike) -> Array:
        """G(a, b), elementwise."""
        return self._call(self._forward, a, b)

    def inverse(self, a: ArrayLike, c: ArrayLike) -> Array:
        """The b with G(a, b) = c, elementwise; see `outside` for a c that no b reaches."""
        a, c = _as_pair(a, c)
        b = self.inverse_or_nan(a, c)
        missed = ~np.isfinite(b)
        if missed.any():
            b = np.array(b)
            b[missed] = self._nearer_end(a[missed], c[missed])
        return b

    def labels(self, a: ArrayLike, y: ArrayLike) -> Array:
        """H(a, y): the `unbiased` function if there is one, and otherwise the inverse."""
        return self.inverse(a, y) if self.unbiased is None else self._call(self.unbiased, a, y)

    @property
    def b_is_bounded(self) -> bool:
        """Whether `b_range` was declared, so that the numeric inverse stays within it."""
        return self._b_is_bounded

    @property
    def inverse_is_numeric(self) -> bool:
        """Whether the inverse is found by a root search, for want of a formula."""
        return self._inverse is None

    @property
    def linear_in_b(self) -> bool:
        """Whether G is linear in b on a grid over its ranges, which makes its inverse unbiased."""
        share = np.linspace(0, 1, 14)
        a = np.linspace(*self.a_range, 8)[:, None]
        values = self.forward(a, np.interp(share, (0, 1), self.b_range))
        values = values[np.isfinite(values).all(axis=1)]
        if values.size == 0:
            return False
        chord = values[:, :1] * (1 - share) + values[:, -1:] * share
        return bool(np.abs(values - chord).max() <= 1e-12 * np.abs(values).max())

    def require_defined(self, a: Array) -> None:
        """Refuse source values among which G stops being invertible in b."""
        low, high = self.b_range
        rise = self.forward(a, high) - self.forward(a, low)
        if self._b_is_bounded and ((rise == 0).any() or ((rise > 0).any() and (rise < 0).any())):
            raise UndefinedTransformationError(
                f"{self.name} is not invertible in b somewhere among the source's predictions, "
                f"which span [{a.min():.4g}, {a.max():.4g}]: there it is flat in b or changes "
                "direction. Shift a inside G so that it stays clear of that point."
            )

    def require_callable(self) -> None:
        """Refuse code that fails all over the declared ranges: it has a slip in it."""
        errors = []
        for a, b in product(np.linspace(*self.a_range, 4), np.linspace(*self.b_range, 4)):
            try:
                label = self.forward(a, b)
                for function in filter(None, (self._inverse, self.unbiased)):
                    self._call(function, a, label)
            except Exception as error:
                errors.append(error)
            else:
                return
        raise InputError(
            f"calling {self.name} failed: {describe_with_line(errors[0])}"
        ) from errors[0]

    def inverse_or_nan(self, a: ArrayLike, c: ArrayLike) -> Array:
        """The inverse with no treatment of unreachable labels: they come back as NaN."""
        if self._inverse is not None:
            return self._call(self._inverse, a, c)
        a, c = _as_pair(a, c)
        b_range = self.b_range if self._b_is_bounded else None
        with np.errstate(all="ignore"):
            return solve_for_b(self.forward, a.ravel(), c.ravel(), b_range).reshape(a.shape)

    def _call(self, function: Binary, first: ArrayLike, second: ArrayLike) -> Array:
        pair = _as_pair(first, second)
        with np.errstate(all="ignore"):
            return function(*pair) if self._takes_arrays else call_elementwise(function, *pair)

    def _nearer_end(self, a: Array, c: Array) -> Array:
        low, high = self.b_range
        at_low, at_high = self.forward(a, low), self.forward(a, high)
        beyond = (c <= np.minimum(at_low, at_high)) | (c >= np.maximum(at_low, at_high))
        can_clip = beyond & (at_low != at_high) & self._b_is_bounded & (self.outside == "clip")
        if not can_clip.all():
            i = int(np.argmin(can_clip))
            raise UndefinedTransformationError(
                f"{self.name} has no finite inverse at a = {a[i]:.6g}, c = {c[i]:.6g}: the label "
                "is outside G's range there, or G is not invertible in b. Declare a b_range on "
                "which G is finite and monotone, with outside='clip'."
            )
        warnings.warn(
            f"{len(c)} labels lie outside the range of {self.name} and were moved to the nearer "
            f"end of b_range = {self.b_range}, which biases them. Widen b_range if G allows it.",
            BiasWarning,
            stacklevel=3,
        )
        return np.where((c <= np.minimum(at_low, at_high)) == (at_low < at_high), low, high)


def _as_pair(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    a, b = np.broadcast_arrays(np.asarray(first, dtype=float), np.asarray(second, dtype=float))
    return a, b


def _checked_range(name: str, bounds: Any) -> Range:
    if bounds is None:
        return DEFAULT_RANGE
    if np.shape(bounds) != (2,):
        raise InputError(f"{name} must be a pair (low, high), got {bounds!r}")
    low, high = (require_finite(f"each end of {name}", end) for end in bounds)
    if low >= high:
        raise InputError(f"{name} must have low < high, got {bounds!r}")
    return low, high


def require_transformation(candidate: Any) -> Transformation:
    if not isinstance(candidate, Transformation):
        raise InputError(
            "expected a transformation such as Offset() or "
            f"Transformation(forward, a_range=..., b_range=...), got {candidate!r}"
        )
    return candidate
