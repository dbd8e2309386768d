"""The bias of the labels H(a, G(a, b) + noise), by quadrature over the noise."""

from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from htlcheck.arrays import Array
from htlcheck.transformations.base import Transformation, a_grid, show
from htlcheck.transformations.domain import Domain
from htlcheck.transformations.elementwise import Binary
from htlcheck.transformations.findings import Finding

_UNIFORM, _GAUSSIAN = np.polynomial.legendre.leggauss(9), np.polynomial.hermite_e.hermegauss(5)
#: Nodes and weights for noise of unit variance.
NOISES = {
    "uniform": (_UNIFORM[0] * 3**0.5, _UNIFORM[1] / _UNIFORM[1].sum()),
    "Gaussian": (_GAUSSIAN[0], _GAUSSIAN[1] / _GAUSSIAN[1].sum()),
}
#: An `unbiased` function must remove all but this share of the plain inverse's bias.
RESIDUAL_SHARE = 0.1
ROUNDING = 1e-9


def inner_grid(G: Transformation) -> tuple[Array, Array]:
    """All of a's range and the middle half of b's, which leaves room for noise."""
    a, b = a_grid(G, 9), np.interp(np.linspace(1, 3, 9), (0, 4), G.b_range)
    return np.concatenate([a] * len(b)), np.repeat(b, len(a))


def safe_noise_sd(G: Transformation) -> float:
    """Uniform noise of this size keeps the labels of the inner grid well inside G's range."""
    a, b = inner_grid(G)
    room = min(np.abs(G.forward(a, end) - G.forward(a, b)).min() for end in G.b_range)
    return float(room / 2 / 3**0.5)


def label_bias(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "bias", "§3.1 and Remark 2"
    sd = domain.noise_sd or safe_noise_sd(G)
    if not 0 < sd < np.inf:
        return Finding(name, assumption, False, "G is flat or not finite, so labels mean nothing.")
    if G.unbiased is None:
        bias = _bias(G, G.inverse_or_nan, "uniform", sd)
        largest = float(np.nanmax(np.abs(bias), initial=0.0))
        advice = (
            "" if G.linear_in_b else " Give G an `unbiased` function, or use labels='second-order'."
        )
        detail = (
            f"Under uniform noise of sd {sd:.3g}, the inverse's bias is at "
            f"most {largest:.2g}.{advice}"
        )
        return Finding(name, assumption, True, detail, {"noise_sd": sd, "bias": largest})

    # H is right for one noise only. Unless told which, give it the one that suits it best.
    levels = {noise: domain.noise_sd or _best_fitting_noise_sd(G, noise, sd) for noise in NOISES}
    noise = min(levels, key=lambda noise: _share_of_bias_left(G, noise, levels[noise]))
    passed = _share_of_bias_left(G, noise, levels[noise]) <= RESIDUAL_SHARE
    sd = levels[noise] if passed else sd
    bias = np.nan_to_num(_bias(G, G.labels, noise, sd))
    i = int(np.argmax(np.abs(bias)))
    constants = {"noise_sd": sd, "bias": float(abs(bias[i]))}
    detail = f"Under {noise} noise of sd {sd:.3g}, the bias of H is at most {abs(bias[i]):.2g}."
    if passed:
        return Finding(name, assumption, True, detail, constants)
    a, b = (values[i].tolist() for values in inner_grid(G))
    tried = "" if domain.noise_sd else " No other noise level makes it unbiased."
    detail = (
        f"H is biased by {bias[i]:.3g} at a = {show(a)}, b = {b:g}, under noise of sd {sd:.3g}."
        + tried
    )
    return Finding(name, assumption, False, detail, constants, {"a": a, "b": b, "noise_sd": sd})


def _bias(G: Transformation, H: Binary, noise: str, sd: float) -> Array:
    a, b = inner_grid(G)
    nodes, weights = NOISES[noise]
    return H(a[:, None], G.forward(a, b)[:, None] + sd * nodes) @ weights - b


def _share_of_bias_left(G: Transformation, noise: str, sd: float) -> float:
    own, plain = (
        np.abs(_bias(G, G.labels, noise, sd)),
        np.abs(_bias(G, G.inverse_or_nan, noise, sd)),
    )
    comparable = np.isfinite(plain)
    if not np.isfinite(own[comparable]).all() or not np.isfinite(own).any():
        return 1e300
    rounding = ROUNDING * np.abs(G.b_range).max()
    return float(np.nanmax(own) / (plain[comparable].max(initial=0.0) + rounding))


def _best_fitting_noise_sd(G: Transformation, noise: str, start: float) -> float:
    share = partial(_share_of_bias_left, G, noise)
    if share(start) <= 1e-3:
        return start
    # Under faint enough noise any H looks unbiased, so such levels prove nothing.
    visible = 100 * ROUNDING * np.abs(G.b_range).max()
    levels = start * 2.0 ** np.arange(-10, 6, 0.5)
    telling = [
        sd for sd in levels if (np.abs(_bias(G, G.inverse_or_nan, noise, sd)) > visible).any()
    ]
    best = min(telling or [start], key=share)
    found = minimize_scalar(share, bounds=(best / 1.5, best * 1.5), options={"xatol": 1e-6 * best})
    return float(found.x)
