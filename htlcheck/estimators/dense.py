"""Kernel expansions, and the dense solve that finds their coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from htlcheck.arrays import Array, require_memory
from htlcheck.errors import InputError
from htlcheck.estimators.ridge_kernels import KERNELS, RidgeKernel, kernel_matrix
from htlcheck.estimators.validation import Sample

# Below this reciprocal condition number a solve keeps fewer than two digits.
SINGULAR = 1e-14


@dataclass
class KernelExpansion:
    """x ↦ K(x, X) @ coefficients."""

    X: Array
    coefficients: Array
    kernel: RidgeKernel
    gamma: float

    @property
    def entries_per_query(self) -> int:
        return len(self.X) + self.coefficients.shape[1]

    def __call__(self, queries: Array) -> Array:
        return kernel_matrix(self.kernel, self.gamma, queries, self.X) @ self.coefficients


def require_dense_memory(n: int, matrices: int) -> None:
    require_memory(
        8.0 * matrices * n * n,
        f"a dense solve with n = {n:,}",
        "Use fewer rows, KernelSmoother, or KernelRidge with a kernel that needs no matrix in one "
        f"dimension: {', '.join(name for name in KERNELS if KERNELS[name].linear_time)}.",
    )


def solve_dense(sample: Sample, ridge: float, kernel: RidgeKernel, gamma: float) -> KernelExpansion:
    """Solve (K + ridge·W⁻¹)c = Y, in the symmetric form that small weights cannot overflow."""
    X, n = sample.X, len(sample.X)
    require_dense_memory(n, 2 if callable(kernel) else 1)
    # The transpose is the same matrix in Fortran order, which LAPACK factorises in place.
    system = kernel_matrix(kernel, gamma, X, X).T
    roots = np.ones((n, 1)) if sample.weights is None else np.sqrt(sample.weights)[:, None]
    if sample.weights is not None:
        system *= roots
        system *= roots.T
    system[np.diag_indices(n)] += ridge
    trace = np.trace(system)
    factor, failed = lapack.dpotrf(system, lower=True, overwrite_a=True, clean=False)
    if failed or (ridge < 1e-12 * trace and not lapack.dpocon(factor, trace, "L")[0] > SINGULAR):
        raise InputError(
            f"K + n·lam·I is singular or not positive definite at n·lam = {ridge:g}. Repeated "
            "inputs and wide kernels need a larger lam; a custom kernel must be positive "
            "semidefinite."
        )
    coefficients = roots * lapack.dpotrs(factor, roots * sample.Y, lower=True)[0]
    return KernelExpansion(X.copy(), coefficients, kernel, gamma)
