"""One stage of Algorithm 1: a regressor, and the parameters that follow the size of its sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from htlcheck.errors import InputError, describe, require_choice
from htlcheck.estimators.ridge import KernelRidge, KernelRidgeCV
from htlcheck.estimators.ridge_kernels import KERNELS as RIDGE_KERNELS
from htlcheck.estimators.smoother import KernelSmoother
from htlcheck.estimators.smoothing_kernels import KERNELS as SMOOTHING_KERNELS
from htlcheck.sweeps.specs import EstimatorSpec, Schedule

DEFAULT_CONSTANTS = {"ks": 0.25, "krr": 0.02}
# The Brownian and Laplace kernels on a line have eigenvalues of order i⁻², so p = ½.
EIGENVALUE_DECAY = 0.5


@dataclass(frozen=True)
class Stage:
    prototype: Any
    schedule: dict[str, Callable[[int], Any]]

    def at(self, n: int) -> Any:
        return clone(self.prototype).set_params(**{k: rule(n) for k, rule in self.schedule.items()})

    @property
    def is_ours(self) -> bool:
        """Our estimators ignore the order of the rows; a user's might not."""
        return type(self.prototype) in (KernelSmoother, KernelRidge)

    def memory(self, n: int, dimension: int) -> float:
        model = self.prototype
        linear = 8.0 * n * (4 * dimension + 8)
        linear_time = [name for name, kernel in RIDGE_KERNELS.items() if kernel.linear_time]
        if isinstance(model, KernelRidge) and dimension == 1 and model.kernel in linear_time:
            return linear
        dense = type(model).__name__ in ("KernelRidge", "GaussianProcessRegressor")
        matrices = 4 if isinstance(model, KernelRidgeCV) else 1 if dense else 0
        return linear + 8.0 * matrices * n * n


def build_stage(
    spec: EstimatorSpec, smoothness: float | None, dimension: int, derived: bool
) -> Stage:
    schedule: dict[str, Any] = dict(spec.schedule)
    if spec.model is not None:
        prototype = _users_model(spec.model)
    else:
        if spec.method == "ks":
            kernel = require_choice("kernel", spec.kernel or "epanechnikov", SMOOTHING_KERNELS)
            prototype, tuned = KernelSmoother(kernel=kernel), "bandwidth"
            covered = smoothness is None or smoothness <= 1
            theorems = smoothness and -1 / (2 * smoothness + dimension)
        else:
            kernel = require_choice("kernel", spec.kernel or "brownian", RIDGE_KERNELS)
            prototype, tuned = KernelRidge(kernel=kernel), "lam"
            covered = (
                RIDGE_KERNELS[kernel].decay == 0.5 and dimension == 1 and (smoothness or 1) <= 1
            )
            theorems = smoothness and -1 / (smoothness + EIGENVALUE_DECAY)
        if derived and not covered:
            raise InputError(
                "exponents are derived for smoothness up to 1 and, for krr, for the brownian and "
                "laplacian kernels in one dimension. Give `predicted` for this setting."
            )
        exponent = theorems if spec.exponent is None else spec.exponent
        if exponent is None:
            raise InputError("give the estimator's `exponent`, or the functions' smoothness")
        constant = spec.constant or DEFAULT_CONSTANTS[spec.method]
        schedule.setdefault(tuned, Schedule(constant=constant, exponent=exponent))
    for name in (*spec.params, *schedule):
        require_choice(f"parameter of {type(prototype).__name__}", name, prototype.get_params())
    return Stage(prototype.set_params(**spec.params), schedule)


def _users_model(model: Any) -> Any:
    try:
        return clone(model if hasattr(model, "fit") and not isinstance(model, type) else model())
    except TypeError as error:
        raise InputError(
            "`model` must be a scikit-learn regressor, or a class or function that gives one "
            f"when called without arguments ({describe(error)})"
        ) from None
