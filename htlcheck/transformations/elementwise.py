"""Calling a user's function of two numbers on arrays, whether or not it was written for them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import InputError

Binary = Callable[[Any, Any], Any]


def call_elementwise(function: Binary, first: Array, second: Array) -> Array:
    """`function` at each pair of two equally shaped arrays; NaN where it is undefined."""
    a, b = first.ravel(), second.ravel()
    values = _call_vectorised(function, a, b)
    if values is None:
        values = _call_each(function, a.tolist(), b.tolist())
    return values.reshape(first.shape)


def _call_vectorised(function: Binary, a: Array, b: Array) -> Array | None:
    try:
        values = np.asarray(function(a.copy(), b.copy()))
        if values.shape != a.shape or np.iscomplexobj(values):
            return None
        # Scalar code such as b + np.mean([a, b]) takes arrays too, and mixes their entries.
        for i in (0, a.size - 1) if a.size > 1 else ():
            alone = np.ravel(function(a[i : i + 1].copy(), b[i : i + 1].copy()))[0]
            if abs(alone - values[i]) > 1e-9 * abs(alone):
                return None
    except (TypeError, ValueError, AttributeError, ArithmeticError):
        return None
    return values.astype(float, copy=False)


def _call_each(function: Binary, a: list[float], b: list[float]) -> Array:
    # NumPy would read None as NaN.
    with suppress(TypeError, ValueError, ArithmeticError):
        return np.fromiter(map(float, map(function, a, b)), float, len(a))
    return np.array([_call_scalar(function, *pair) for pair in zip(a, b, strict=True)])


def _call_scalar(function: Binary, a: float, b: float) -> float:
    try:
        value = function(a, b)
    except (ValueError, ArithmeticError):
        return np.nan
    if value is None:
        raise InputError(f"the function gave None at ({a:g}, {b:g}); is a `return` missing?")
    return np.nan if isinstance(value, complex) else float(value)
