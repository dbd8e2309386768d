"""A sweep of anyone's simulation."""

import copy
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from htlcheck.engine.seeding import global_generators_seeded, stream
from htlcheck.errors import InputError
from htlcheck.sweeps.settings import Function
from htlcheck.sweeps.sweep import Simulation, Statement, Sweep


@dataclass(frozen=True)
class CustomSimulation(Simulation):
    simulate: Callable[..., Any]
    params: dict[str, Any]
    seed: int

    def __call__(self, size: int, replicate: int) -> dict[str, Any]:
        rng = stream(self.seed, size, replicate, "custom")
        with global_generators_seeded(stream(self.seed, size, replicate, "global")):
            # A copy, so that a simulation which edits a parameter cannot change the next one.
            value = self.simulate(size, rng, **copy.deepcopy(self.params))
        number = value.item() if getattr(value, "shape", None) == () else value
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            with np.printoptions(threshold=6):
                raise InputError(
                    f"{_name(self.simulate)} returned {number!r:.80}, which is not a finite number"
                )
        return {"risk": float(number)}

    def points(self, size: int) -> int:
        return size

    def seconds(self, size: int) -> float:
        return 0.02


class CustomSweep(Sweep):
    """`simulate(n, rng, **params)` gives one replicate's error."""

    kind: str = "custom"
    simulate: Function
    params: dict[str, Any] = {}
    size_name: str = "n"
    risk_name: str = "risk"

    def simulation(self, seed: int) -> CustomSimulation:
        try:
            inspect.signature(self.simulate).bind("n", "rng", **self.params)
        except TypeError as error:
            raise InputError(
                f"{_name(self.simulate)} cannot be called as simulate(n, rng, **params): {error}"
            ) from None
        except ValueError:
            pass  # Compiled functions have no signature to check.
        return CustomSimulation(self.simulate, self.params, seed)

    def statement(self) -> Statement:
        setting = f"The mean of {_name(self.simulate)}({self.size_name})."
        return Statement(setting, self.size_name, self.risk_name)


def _name(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "simulate"
