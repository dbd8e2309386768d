"""Testing Du's Assumptions 1-3 for a transformation, on its declared ranges."""

from collections.abc import Callable

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import require_count, require_positive
from htlcheck.inputs.code import describe_with_line
from htlcheck.transformations.base import Transformation, require_transformation, show
from htlcheck.transformations.bias import label_bias
from htlcheck.transformations.domain import Domain
from htlcheck.transformations.findings import Finding, TransformationReport
from htlcheck.transformations.lipschitz import lipschitz_of_g, lipschitz_of_h

#: The relative error allowed in an inverse, beyond what conditioning explains.
INVERSE_TOLERANCE = 1e-10
ROUNDING = 1e-13
DESCENT_ROUNDS = 12


def _finite(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "finite", "Assumption 1"
    if point := domain.smallest_failure(lambda a, b: ~np.isfinite(G.forward(a, b))):
        a, b = point
        detail = f"G({show(a, 12)}, {b:.12g}) is {G.forward(a, b)}."
        return Finding(name, assumption, False, detail, witness={"a": a.tolist(), "b": b})
    largest = float(np.abs(domain.values).max())
    detail = f"G is finite at all {len(domain.values):,} points tried, and at most {largest:.4g}."
    return Finding(name, assumption, True, detail, {"max_abs_G": largest})


def _invertible(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "invertible", "Assumption 1"
    if (a := _where_flat_in_b(domain)) is not None:
        low, high = G.b_range
        detail = (
            f"At a = {show(np.round(a, 9), 9)}, G takes the same value at b "
            f"= {low:g} and b = {high:g}."
        )
        witness = {"a": a.tolist(), "b": low, "next_b": high}
        return Finding(name, assumption, False, detail, witness=witness)
    for lines in domain.lines(G.n_sources):
        a, b = domain.arguments(lines.anchors.T)[0], lines.along
        values = G.forward(a[:, None], b)
        backwards = np.diff(values) * np.sign(values[:, -1:] - values[:, :1]) <= 0
        if backwards.any():
            line, i = np.argwhere(backwards)[0]
            witness = {"a": a[line].tolist(), "b": float(b[i]), "next_b": float(b[i + 1])}
            detail = (
                f"At a = {show(a[line])}, G is flat or turns back between b = {b[i]:.6g} "
                f"and {b[i + 1]:.6g}, so two values of b give one label."
            )
            return Finding(name, assumption, False, detail, witness=witness)
    return Finding(name, assumption, True, "G is strictly monotone in b on every line tried.")


def _where_flat_in_b(domain: Domain) -> Array | None:
    """An a at which G's rise over b_range crosses or touches zero, sought one source at a time."""
    G, scatter = domain.G, domain.points[0]

    def rise_at(a: Array) -> Array:
        return np.abs(G.forward(a, G.b_range[1]) - G.forward(a, G.b_range[0]))

    def lowest(rise: Array) -> int:
        return int(np.argmin(np.nan_to_num(rise, nan=np.inf)))

    best = list(np.ravel(scatter[lowest(rise_at(scatter))]))
    for j, bounds in list(enumerate(G.a_ranges)) * (DESCENT_ROUNDS if G.n_sources > 1 else 1):
        t, coarse = np.linspace(*bounds, 4097), None
        for _ in range(8):
            rise = rise_at(G.stack_sources([*best[:j], t, *best[j + 1 :]]))
            i = lowest(rise)
            best[j], near = t[i], slice(max(i - 1, 0), i + 2)
            coarse = rise[near].max() if coarse is None else coarse
            if rise[i] <= 1e-8 * coarse < np.inf:
                return G.stack_sources(best)
            t = np.linspace(t[near][0], t[near][-1], 129)
    return None


def _sensitivities(domain: Domain, a: Array, b: Array) -> tuple[Array, Array]:
    """Σ|a_j ∂G/∂a_j|, which scales the effect of rounding a, and |∂G/∂b|."""
    slopes = np.abs(domain.gradient(a, b))
    return np.sum(slopes[:-1] * np.abs(a.T), axis=0), slopes[-1]


def _undoes_forward(domain: Domain) -> Finding:
    G = domain.G

    def fails(a: Array, b: Array) -> Array:
        c, (from_a, slope_b) = G.forward(a, b), _sensitivities(domain, a, b)
        conditioning = (np.abs(c) + from_a + domain.typical_size) / slope_b
        allowed = INVERSE_TOLERANCE * np.abs(G.b_range).max() + ROUNDING * conditioning
        error = np.abs(G.inverse_or_nan(a, c) - b)
        return np.isfinite(c) & (~np.isfinite(error) | (error > allowed))

    name, assumption = "inverse-of-forward", "Assumption 1"
    if point := domain.smallest_failure(fails):
        a, b = point
        found = float(G.inverse_or_nan(a, G.forward(a, b)))
        detail = (
            f"At a = {show(a, 12)}, b = {b:.12g}, the inverse of G(a, b) is {found:.12g}, not b."
        )
        return Finding(name, assumption, False, detail, witness={"a": a.tolist(), "b": b})
    return Finding(name, assumption, True, "G⁻¹(G(a, b)) = b at every point tried.")


def _undoes_inverse(domain: Domain) -> Finding:
    G = domain.G

    def fails(a: Array, b: Array) -> Array:
        c, (from_a, slope_b) = G.forward(a, b), _sensitivities(domain, a, b)
        terms = np.abs(c) + from_a + slope_b * np.abs(G.b_range).max()
        error = np.abs(G.forward(a, np.clip(G.inverse_or_nan(a, c), *G.b_range)) - c)
        return np.isfinite(c) & (
            ~np.isfinite(error) | (error > INVERSE_TOLERANCE * (terms + domain.typical_size))
        )

    name, assumption = "forward-of-inverse", "Assumption 1"
    if point := domain.smallest_failure(fails):
        a, c = point[0], float(G.forward(*point))
        found = float(G.forward(a, G.inverse_or_nan(a, c)))
        detail = f"At a = {show(a, 12)}, c = {c:.12g}, G of the inverse is {found:.12g}, not c."
        return Finding(name, assumption, False, detail, witness={"a": a.tolist(), "c": c})
    return Finding(name, assumption, True, "G(a, G⁻¹(c)) = c at every point tried.")


def _linearity(domain: Domain) -> Finding:
    G, (a, b) = domain.G, domain.points
    low, high = G.b_range
    share = (b - low) / (high - low)
    chord = G.forward(a, low) * (1 - share) + G.forward(a, high) * share
    departure = float(np.nan_to_num(np.abs(domain.values - chord)).max())
    linear = bool(departure <= 10 * ROUNDING * np.nanmax(np.abs(domain.values), initial=0.0))
    detail = (
        "G is linear in b, so its inverse gives unbiased labels."
        if linear
        else f"G is not linear in b: it departs from its chord by up to {departure:.3g}. That "
        "is allowed, but its plain inverse is biased under noise."
    )
    return Finding(
        "linearity", "Remark 2", True, detail, {"linear": linear, "departure": departure}
    )


CHECKS: dict[str, Callable[[Domain], Finding]] = {
    "finite": _finite,
    "invertible": _invertible,
    "inverse-of-forward": _undoes_forward,
    "forward-of-inverse": _undoes_inverse,
    "lipschitz-G": lipschitz_of_g,
    "lipschitz-H": lipschitz_of_h,
    "linearity": _linearity,
    "bias": label_bias,
}


def make_finding(name: str, domain: Domain) -> Finding:
    try:
        with np.errstate(all="ignore"):
            return CHECKS[name](domain)
    except Exception as error:
        detail = (
            f"The transformation raised an error within its ranges: {describe_with_line(error)}"
        )
        return Finding(name, "Assumption 1", False, detail)


def check_transformation(
    G: Transformation, *, seed: int = 0, noise_sd: float | None = None
) -> TransformationReport:
    """Test Du's Assumptions 1-3 on the declared ranges, by a search that is no proof.

    Parameters
    ----------
    G : Transformation
        For one source or several.
    seed : int, default=0
        Fixes the points and lines that are tried.
    noise_sd : float, default=None
        The label noise under which the bias is measured. By default it is small enough to keep
        the labels in G's range, or else the one that suits G's `unbiased` function best.

    Returns
    -------
    TransformationReport
        True if all checks passed. Iterate over it for the findings, or index it by a check's
        name. A finding has `passed`, `detail`, `constants` and `witness`.

    Examples
    --------
    >>> check_transformation(Transformation(lambda a, b: a + b, lambda a, c: c - a)).passed
    True
    >>> print(check_transformation(Transformation(lambda a, b: a * b))["invertible"])
    FAILED: invertible (Assumption 1). At a = 0, G takes the same value at b = -1 and b = 1.
    """
    if noise_sd is not None:
        require_positive("noise_sd", noise_sd)
    domain = Domain(require_transformation(G), require_count("seed", seed, 0), noise_sd)
    return TransformationReport(G.name, [make_finding(name, domain) for name in CHECKS])
