"""Matérn kernels with ν = m − ½, and exact kernel ridge with them in O(n) on a line.

The fit is the posterior mean of a Gaussian process with noise variance nλ. In the time
t = √(2ν)·γ·x, the process solves (D + 1)^m f = white noise, so the state z_i = (D + 1)^i f,
i < m, is Markov. A Kalman smoother gives the state at the inputs, and two states fix f between.

Over a gap of 10⁻⁶ the noise of a step spans 24 orders of magnitude, which a covariance matrix
cannot hold. So each is kept as L·diag(D)·Lᵀ with a unit lower triangle L, and none is subtracted.

Digits are still lost when λ is tiny and nearly repeated inputs have different labels: at λ = 10⁻³⁰,
inputs 10⁻¹⁵ apart leave about five.
"""

import math

import numpy as np

from htlcheck.arrays import BLOCK_ENTRIES, Array, require_memory, sorted_with_order
from htlcheck.compiled import compiled
from htlcheck.errors import InputError
from htlcheck.estimators.validation import Sample

#: Past this time exp(−t) is zero, and below the next a step's noise is about to underflow.
FAR, NEAR = 800.0, 1e-40

#: 1/0!, …, 1/(m − 1)!. Numba knows a tuple's length, so the loops over the state are unrolled.
Taylor = tuple[float, ...]


def matern_from_distances(distances: Array, gamma: float, order: int) -> Array:
    """Overwrite a matrix of distances with the kernel's values."""
    p = order - 1
    highest_first = [math.comb(p, k) * 2**k / math.perm(2 * p, k) for k in range(p, -1, -1)]
    for block in np.array_split(distances, 1 + 16 * distances.size // BLOCK_ENTRIES):
        t = np.minimum(block * (math.sqrt(2 * order - 1) * gamma), FAR)
        block[:] = np.polyval(highest_first, t) * np.exp(-t)
    return distances


class MaternSolution:
    def __init__(self, sample: Sample, ridge: float, gamma: float, *, order: int) -> None:
        n, columns = sample.Y.shape
        require_memory(
            8.0 * n * order * (columns + order),
            f"a Matérn fit with n = {n:,} and {columns} label columns",
            "Fit fewer columns at a time.",
        )
        self.rate = math.sqrt(2 * order - 1) * gamma
        self.taylor = tuple(1 / math.factorial(k) for k in range(order))
        self.x, rows = sorted_with_order(sample.X[:, 0])
        if ridge == 0 and np.any(self.rate * np.diff(self.x) < NEAR):
            raise InputError(
                "with lam = 0 the kernel matrix is singular: inputs are repeated. Use lam > 0."
            )
        self.states, back_gains = np.empty((n, columns, order)), np.empty((n, order, order))
        weights = sample.row_weights[rows]
        _smooth(
            self.x, sample.Y, rows, weights, ridge, self.rate, self.taylor, self.states, back_gains
        )

    def __call__(self, queries: Array) -> Array:
        q = queries[:, 0].copy()
        right = np.searchsorted(self.x, q, side="right")
        return _interpolate(self.x, self.states, q, right, self.rate, self.taylor)


@compiled(forceinline=True)
def _step(t: float, taylor: Taylor, A: Array, Q: Array) -> None:
    """Over a time t the state is multiplied by A, an upper triangle, and gains the covariance Q.

    Q holds the integrals I_p = ∫₀ᵗ sᵖe^(−2s) ds, scaled so that f has the variance one.
    """
    m, top = len(taylor), 2 * len(taylor) - 2
    t = min(t, FAR)
    decay = math.exp(-t)
    entry = decay
    for k in range(m):
        for i in range(m - k):
            A[i, i + k] = entry * taylor[k]
        entry *= t
    # I_top(t) / I_top(∞) is a Poisson tail. Summed from its small end, it loses no digits.
    term, head, limit = decay * decay, 0.0, 0.5
    for k in range(1, top + 1):
        head += term
        term *= t * (2 / k)
        limit *= k / 2
    integral = 1.0 - head - term
    if t < m:
        integral, k = 0.0, top
        while term > 1e-17 * integral:
            k += 1
            term *= 2 * t / k
            integral += term
    integral *= limit
    unit = 1 / (limit * taylor[m - 1] ** 2)
    for p in range(top, -1, -1):
        for i in range(max(0, m - 1 - p), min(m, top - p + 1)):
            j = top - p - i
            Q[i, j] = unit * integral * taylor[m - 1 - i] * taylor[m - 1 - j]
        boundary = decay * decay
        for _ in range(p):
            boundary *= t
        integral = (2 * integral + boundary) * (1 / max(p, 1))


@compiled(forceinline=True)
def _factorise(Q: Array, taylor: Taylor) -> None:
    """Overwrite Q with D on its diagonal and L below it."""
    m = len(taylor)
    for i in range(m):
        inverse = 1 / Q[i, i] if Q[i, i] > 1e-300 else 0.0
        for j in range(i + 1, m):
            Q[j, i] *= inverse
            for k in range(i + 1, m):
                Q[j, k] -= Q[j, i] * Q[i, k]


@compiled(fastmath={"contract"})
def _smooth(
    x: Array,
    Y: Array,
    rows: Array,
    weights: Array,
    ridge: float,
    rate: float,
    taylor: Taylor,
    states: Array,
    back_gains: Array,
) -> None:
    """Fill `states`: a Kalman filter in Thornton's form, then a Rauch-Tung-Striebel pass."""
    m, columns = len(taylor), Y.shape[1]
    A, Q = np.zeros((m, m)), np.zeros((m, m))
    L, D = np.zeros((2 * m, m)), np.zeros(m)
    # The new state, then the old one, as sums of 2m independent terms with these variances.
    terms, variances = np.empty((2 * m, 2 * m)), np.empty(2 * m)
    mean, predicted = np.zeros((columns, m)), np.empty(m)
    for point in range(len(x)):
        _step(rate * (x[point] - x[point - 1]) if point else FAR, taylor, A, Q)
        _factorise(Q, taylor)
        for i in range(m):
            variances[i], variances[m + i] = D[i], max(Q[i, i], 0.0)
            for j in range(m):
                moved = 0.0
                for k in range(max(i, j), m):
                    moved += A[i, k] * L[k, j]
                terms[i, j], terms[i, m + j] = moved, Q[i, j] if j < i else 1.0 * (i == j)
                terms[m + i, j], terms[m + i, m + j] = L[i, j], 0.0
        # Gram-Schmidt gives the new L and D, and below them the old state's regression on the new.
        for i in range(m):
            square = 0.0
            for k in range(2 * m):
                square += terms[i, k] * variances[k] * terms[i, k]
            D[i], L[i, i], inverse = square, 1.0, 1 / square if square > 1e-300 else 0.0
            for j in range(i + 1, 2 * m):
                product = 0.0
                for k in range(2 * m):
                    product += terms[i, k] * variances[k] * terms[j, k]
                L[j, i] = product * inverse
                for k in range(2 * m):
                    terms[j, k] -= L[j, i] * terms[i, k]
        for i in range(m):
            for j in range(m - 1, -1, -1):
                for k in range(j + 1, m):
                    L[m + i, j] -= L[m + i, k] * L[k, j]
                back_gains[point, i, j] = L[m + i, j]
        # Observing f, the first entry, changes only the first variance.
        whole = weights[point] * D[0] + ridge
        gain, D[0] = weights[point] * D[0] / whole, D[0] * (ridge / whole)
        for column in range(columns):
            for i in range(m):
                predicted[i] = 0.0
                for k in range(i, m):
                    predicted[i] += A[i, k] * mean[column, k]
            surprise = gain * (Y[rows[point], column] - predicted[0])
            for i in range(m):
                kept = mean[column, i]
                for k in range(m):
                    kept -= L[m + i, k] * predicted[k]
                states[point, column, i] = kept
                mean[column, i] = predicted[i] + L[i, 0] * surprise
    for point in range(len(x) - 1, -1, -1):
        for column in range(columns):
            for i in range(m):
                predicted[i] = states[point, column, i]
                for k in range(m):
                    predicted[i] += back_gains[point, i, k] * mean[column, k]
            for i in range(m):
                states[point, column, i], mean[column, i] = mean[column, i], predicted[i]


@compiled()
def _interpolate(
    x: Array, states: Array, queries: Array, right: Array, rate: float, taylor: Taylor
) -> Array:
    """The mean of f at each query, given the states at the inputs on either side."""
    m = len(taylor)
    values = np.empty((len(queries), states.shape[1]))
    A_before, A_after, A_gap = np.zeros((m, m)), np.zeros((m, m)), np.zeros((m, m))
    Q_before, Q_gap = np.empty((m, m)), np.empty((m, m))
    from_left, from_right = np.empty(m), np.empty(m)
    for j in range(len(queries)):
        r = right[j]
        # A missing neighbour is one so far away that it counts for nothing.
        before = rate * (queries[j] - x[r - 1]) if r > 0 else FAR
        after = rate * (x[r] - queries[j]) if r < len(x) else FAR
        _step(before, taylor, A_before, Q_before)
        _step(after, taylor, A_after, Q_gap)
        _step(before + after, taylor, A_gap, Q_gap)
        _factorise(Q_gap, taylor)
        # Regress f on the noise of the whole gap: Q_gap·from_right = A_after·Q_before[0].
        for i in range(m):
            from_right[i] = 0.0
            for k in range(i, m):
                from_right[i] += A_after[i, k] * Q_before[0, k]
            for k in range(i):
                from_right[i] -= Q_gap[i, k] * from_right[k]
        for i in range(m - 1, -1, -1):
            from_right[i] = from_right[i] / Q_gap[i, i] if before + after >= NEAR else 0.0
            for k in range(i + 1, m):
                from_right[i] -= Q_gap[k, i] * from_right[k]
        for i in range(m):
            from_left[i] = A_before[0, i]
            for k in range(i + 1):
                from_left[i] -= from_right[k] * A_gap[k, i]
        for column in range(states.shape[1]):
            value = 0.0
            for i in range(m):
                value += from_left[i] * states[max(r - 1, 0), column, i]
                value += from_right[i] * states[min(r, len(x) - 1), column, i]
            values[j, column] = value
    return values
