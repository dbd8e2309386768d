"""Regression functions whose smoothness is known exactly, and the paper's two smooth examples."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import dst

from htlcheck.arrays import Array
from htlcheck.compiled import compiled
from htlcheck.errors import InputError

# Some hundred times finer than the smallest bandwidth of a study with 2²⁰ points.
TABLE_SIZE = 2**22


@dataclass(frozen=True)
class RoughFunction:
    """shift + amplitude·Σ_j g_j(x_j)/√d on [0, 1]^d, where each g_j has unit norm and is

        g(x) ∝ Σ_k ±(k − ½)^−(s+½)·√2·sin((k − ½)πx).

    g is Hölder of every order below s = `smoothness` and of none above. The sines are the
    eigenfunctions of the Brownian kernel, for which Du's Theorem 3 has p = ½ and β = s.
    `pattern` fixes the random signs.
    """

    smoothness: float
    amplitude: float = 1.0
    shift: float = 0.0
    pattern: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.smoothness <= 1:
            raise InputError(f"smoothness must lie in (0, 1], got {self.smoothness!r}")

    def __call__(self, X: Array) -> Array:
        dimension = X.shape[1]
        values = np.full(len(X), float(self.shift))
        for axis in range(dimension):
            x = np.ascontiguousarray(X[:, axis], dtype=float)
            if not _add_interpolated(values, self.table(axis), x, self.amplitude / dimension**0.5):
                raise InputError("a RoughFunction is defined for inputs in [0, 1] only")
        return values

    def table(self, axis: int = 0) -> Array:
        """g at 0, 1/N, …, 1. Between these points it is linear."""
        return _table(self.smoothness, self.pattern, axis)


def sine_coefficients(smoothness: float, pattern: int, axis: int) -> Array:
    signs = 2.0 * np.random.default_rng([pattern, axis]).integers(2, size=TABLE_SIZE) - 1
    coefficients = signs * (np.arange(TABLE_SIZE) + 0.5) ** -(smoothness + 0.5)
    return coefficients / np.sqrt(np.sum(coefficients**2))


@lru_cache(maxsize=32)
def _table(smoothness: float, pattern: int, axis: int) -> Array:
    # Single precision halves the memory traffic, and lies far below any error that is measured.
    table = np.zeros(TABLE_SIZE + 1, dtype=np.float32)
    table[1:] = dst(sine_coefficients(smoothness, pattern, axis), type=2, overwrite_x=True)
    table /= np.sqrt(2)
    table.flags.writeable = False
    return table


@compiled()
def _add_interpolated(values: Array, table: Array, x: Array, factor: float) -> bool:
    cells = len(table) - 1
    for i in range(len(x)):
        if not 0.0 <= x[i] <= 1.0:
            return False
        position = x[i] * cells
        cell = min(int(position), cells - 1)
        values[i] += factor * (table[cell] + (position - cell) * (table[cell + 1] - table[cell]))
    return True


def sine(X: Array) -> Array:
    return np.sin(4 * np.pi * X[:, 0])


def doppler(X: Array) -> Array:
    x = X[:, 0]
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))
