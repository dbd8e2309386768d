"""One stage of Algorithm 1: a regressor, and the parameters that follow the size of its sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from htlcheck.errors import InputError, describe, require_choice
from htlcheck.estimators import ridge_kernels, smoothing_kernels
from htlcheck.estimators.ridge import KernelRidge, KernelRidgeCV
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.sweeps.specs import EstimatorSpec, Schedule

#: For a ridge whose p is unknown no rule applies, so it is tuned as the Brownian kernel might be.
UNKNOWN_DECAY_CONSTANT = 0.02


@dataclass(frozen=True)
class Method:
    """What Theorem 2 or 3 knows of a built-in estimator."""

    prototype: Any
    #: The parameter that the theorem tunes.
    parameter: str
    #: The degrees of freedom grow as parameter^−power: d for a bandwidth, and p for λ.
    power: float | None
    #: The theorem covers smoothness up to this.
    smoothest: float
    #: Above this value of the parameter, a fit on the unit cube resolves next to nothing.
    coarsest: float
    #: Whether all its fits are 0 at x = 0.
    zero_at_origin: bool = False

    def tuning_exponent(self, smoothness: float, dimension: int) -> float:
        """−1/(2s + d) for a bandwidth, and −1/(β + p) for λ, where β = 2sp/d."""
        if self.power is None:
            return -1 / (smoothness + 0.5)
        return -dimension / self.power / (2 * smoothness + dimension)


@dataclass(frozen=True)
class OpenConstant:
    """The parameter is constant·n^exponent, and `tuning` has yet to choose the constant."""

    parameter: str
    exponent: float
    power: float


@dataclass(frozen=True)
class Stage:
    prototype: Any
    schedule: dict[str, Callable[[int], Any]]
    open_constant: OpenConstant | None = None
    #: That of a built-in estimator's tuning, once it is given or chosen.
    constant: float | None = None

    def at(self, n: int) -> Any:
        return clone(self.prototype).set_params(**{k: rule(n) for k, rule in self.schedule.items()})

    def with_constant(self, constant: float) -> "Stage":
        pending = self.open_constant
        assert pending is not None
        rule = Schedule(constant=constant, exponent=pending.exponent)
        return Stage(self.prototype, {**self.schedule, pending.parameter: rule}, constant=constant)

    @property
    def is_ours(self) -> bool:
        """Ours are linear in the labels, fit many columns at once, and ignore the rows' order."""
        return type(self.prototype) in (KernelSmoother, KernelRidge)

    def matrices(self, dimension: int) -> int:
        """How many n × n matrices a fit is known to need."""
        model = self.prototype
        if isinstance(model, KernelRidge):
            record = ridge_kernels.KERNELS.get(str(model.kernel))
            return 0 if record and record.linear_time and dimension == 1 else 1
        dense = type(model).__name__ in ("KernelRidge", "GaussianProcessRegressor")
        return 4 if isinstance(model, KernelRidgeCV) else int(dense)

    def memory(self, n: int, dimension: int) -> float:
        return 8.0 * n * (4 * dimension + 16 + self.matrices(dimension) * n)


@dataclass(frozen=True)
class StageSpec:
    """An estimator, and the smoothness of the function that it has to learn."""

    estimator: EstimatorSpec
    smoothness: float | None
    dimension: int

    @property
    def method(self) -> Method | None:
        return _method_of(self.estimator, self.dimension)

    @property
    def zero_at_origin(self) -> bool:
        return self.method is not None and self.method.zero_at_origin

    @property
    def is_covered(self) -> bool:
        """Whether Theorem 2 or 3 speaks of it. A user's model is taken on trust."""
        method = self.method
        # The slack is for a p that was typed to four digits.
        return not method or bool(
            method.power and (self.smoothness or 0) <= 1.001 * method.smoothest
        )

    def build(self) -> Stage:
        spec, method = self.estimator, self.method
        prototype = method.prototype if method else _users_model(spec.model)
        for name in (*spec.params, *spec.schedule):
            require_choice(f"parameter of {type(prototype).__name__}", name, prototype.get_params())
        stage = Stage(prototype.set_params(**spec.params), dict(spec.schedule))
        if method is None or method.parameter in spec.schedule:
            return stage
        exponent = spec.exponent
        if exponent is None:
            if self.smoothness is None:
                raise InputError("give the estimator's `exponent`, or the functions' smoothness")
            exponent = method.tuning_exponent(self.smoothness, self.dimension)
        pending = OpenConstant(method.parameter, exponent, method.power or 1)
        stage = replace(stage, open_constant=pending)
        if spec.constant is None and method.power is not None:
            return stage
        return stage.with_constant(spec.constant or UNKNOWN_DECAY_CONSTANT)


def _method_of(spec: EstimatorSpec, dimension: int) -> Method | None:
    """None for a user's `model`."""
    if spec.model is not None:
        return None
    kernel = spec.params.get("kernel", spec.kernel)
    if spec.method == "ks":
        name = require_choice(
            "kernel for method 'ks'", kernel or "epanechnikov", smoothing_kernels.KERNELS
        )
        return Method(KernelSmoother(kernel=name), "bandwidth", dimension, 1, dimension**0.5 / 2)
    p, zero_at_origin = spec.p, False
    if not callable(kernel):
        kernel = require_choice("kernel", kernel or "brownian", ridge_kernels.KERNELS)
        record = ridge_kernels.KERNELS[kernel]
        p, zero_at_origin = p or (record.decay if dimension == 1 else None), record.zero_at_origin
    # Theorem 3 needs β = 2sp/d ≤ 1.
    smoothest = dimension / (2 * p) if p else 0.0
    return Method(
        KernelRidge(kernel=kernel, gamma=spec.gamma), "lam", p, smoothest, 0.1, zero_at_origin
    )


def _users_model(model: Any) -> Any:
    try:
        return clone(model if hasattr(model, "fit") and not isinstance(model, type) else model())
    except Exception as error:
        raise InputError(
            "`model` must be a scikit-learn regressor, or a class or function that gives one "
            f"when called without arguments ({describe(error)})"
        ) from None
