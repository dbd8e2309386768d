"""Calling a user's function of (a, b) on arrays, whether it was written for them or for one point.

Here b has shape (n,), and a has shape (n,) or, for several sources, (n, S). The function only ever
sees copies. What it gives for one point is the truth; whole arrays are a shortcut that must agree.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.inputs.code import describe_with_line

Binary = Callable[[Any, Any], Any]

B_IS_ONE_NUMBER = (
    "Algorithm 1 needs G to be invertible in one number b, so b cannot be a vector; a custom "
    "sweep can test such a method."
)


def call_elementwise(function: Binary, a: Array, b: Array, role: str) -> Array:
    """`function` at each row, with NaN where it is undefined or complex."""
    if len(b) > 1:
        # Any failure here comes again, with its cause, from the call at one point.
        # With the sources along its first axis, a suits much code for one point, such as a[0] + b.
        for arrange in (np.asarray, np.transpose)[: a.ndim]:
            with suppress(Exception):
                if _takes_arrays(function, arrange, a, b, role):
                    return _real(function(arrange(a).copy(), b.copy())).reshape(b.shape)
        with suppress(Exception):
            return _point_by_point(function, a, b, role)
    pairs = zip(_points(a), b.tolist(), strict=True)
    return np.array([_value_or_nan(function, *pair, role) for pair in pairs])


def call_at_point(function: Binary, a: Any, b: float, role: str) -> float:
    """`function` at one point, which code for arrays gets as a single row."""
    try:
        value = function(a.copy() if np.ndim(a) else a, b)
    except Exception as on_point:
        try:
            value = function(np.array([a]), np.array([b]))
        except Exception as on_row:
            # An IndexError at a point is what a[:, 0] gives, and says nothing of the fault.
            error = on_row if isinstance(on_point, IndexError) else on_point
            if isinstance(on_point, TypeError | IndexError) and isinstance(
                on_row, IndexError | ValueError
            ):
                raise _misfit(role, a, f"failed with {describe_with_line(on_row)}") from on_row
            raise error from None
    if value is None:
        raise InputError(f"{role} gave None at ({a}, {b:g}); is a `return` missing?")
    if np.size(value) != 1:
        raise _misfit(role, a, f"gave {np.size(value)} numbers for one point")
    return _real(value).item()


def _takes_arrays(
    function: Binary, arrange: Callable[[Array], Array], a: Array, b: Array, role: str
) -> bool:
    """Whether a few rows get together what they get alone.

    Code for one point often runs on arrays too. b + np.mean(a) then mixes the rows, which shows
    at the extreme ones, and a[0] is a row, which passes for a column if there are just S rows.
    """
    level = a if a.ndim == 1 else a @ np.arange(1.0, a.shape[1] + 1)
    rows = np.unique([0, len(b) - 1, level.argmin(), level.argmax(), b.argmin(), b.argmax()])
    together = _real(function(arrange(a[rows]), b[rows]))
    alone = _point_by_point(function, a[rows], b[rows], role)
    if together.shape not in ((len(rows),), (len(rows), 1)):
        return False
    together, finite = together.ravel(), np.isfinite(alone)
    size = np.abs(alone[finite])
    close = np.abs(together - alone)[finite] <= 1e-9 * size + 1e-14 * size.max(initial=0.0)
    return bool(close.all() and (np.isfinite(together) == finite).all())


def _point_by_point(function: Binary, a: Array, b: Array, role: str) -> Array:
    """A quick loop, which takes care only at the points that fail."""
    values: list[Any] = []
    remaining = map(function, _points(a), b.tolist())
    while True:
        with suppress(Exception):
            values.extend(remaining)
        if (i := len(values)) == len(b):
            return _real(values).reshape(b.shape)
        values.append(_value_or_nan(function, a[i] if a.ndim > 1 else a.item(i), b.item(i), role))


def _points(a: Array) -> list[Any]:
    return a.tolist() if a.ndim == 1 else list(a.copy())


def _value_or_nan(function: Binary, a: Any, b: float, role: str) -> float:
    try:
        return call_at_point(function, a, b, role)
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        return np.nan


def _real(values: Any) -> Array:
    values = np.asarray(values)
    if values.dtype == object:
        # astype would read None as NaN.
        values = np.reshape([complex(value) for value in values.flat], values.shape)
    if np.iscomplexobj(values):
        return np.where(values.imag == 0, values.real, np.nan).astype(float)
    return values.astype(float, copy=False)


def _misfit(role: str, a: Any, problem: str) -> InputError:
    entries = f"{len(a)} entries" if np.ndim(a) else "a single entry"
    return InputError(
        f"{role} {problem}. It must give one number for a point whose a has {entries}: one for "
        f"each (low, high) in a_range, which is a list for several sources. {B_IS_ONE_NUMBER}"
    )
