"""Estimating the Lipschitz constants of G (Assumption 1) and of H (Assumption 3)."""

import math

import numpy as np

from htlcheck.arrays import Array
from htlcheck.transformations.base import show
from htlcheck.transformations.domain import Domain, Lines
from htlcheck.transformations.elementwise import Binary
from htlcheck.transformations.findings import Finding, Witness
from htlcheck.transformations.zoom import Break, steepest_slope


def lipschitz_of_g(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "lipschitz-G", "Assumption 1"
    constant = float(np.nanmax(np.hypot.reduce(domain.gradient(*domain.points)), initial=0.0))
    for axis in reversed(range(G.n_sources + 1)):
        for lines in domain.lines(axis):
            slope = _steepest_slope(domain, G.forward, lines)
            if isinstance(slope, Break):
                detail, witness = _describe(domain, "G", "b", lines, slope)
                return Finding(name, assumption, False, detail, witness=witness)
            constant = max(constant, slope)
    detail = f"G is Lipschitz in the Euclidean norm, with an estimated constant of {constant:.4g}."
    return Finding(name, assumption, True, detail, {"L_G": constant})


def lipschitz_of_h(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "lipschitz-H", "Assumptions 2 and 3"
    values = domain.values[np.isfinite(domain.values)]
    if values.size == 0 or np.ptp(values) == 0:
        return Finding(name, assumption, False, "G takes no range of finite values to invert.")
    # A linear G has an inverse at every label; another only at those that its b_range reaches.
    everywhere = G.linear_in_b

    def H(a: Array, y: Array) -> Array:
        if not everywhere:
            ends = G.forward(a, G.b_range[0]), G.forward(a, G.b_range[1])
            y = np.clip(y, np.minimum(*ends), np.maximum(*ends))
        return G.inverse_or_nan(a, y) if G.unbiased is None else G.labels(a, y)

    slopes, bound = np.zeros(G.n_sources), 0.0
    for axis in range(G.n_sources):
        for lines in domain.lines(axis, (values.min(), values.max()), points=2**14):
            slope = _steepest_slope(domain, H, lines)
            if isinstance(slope, Break):
                detail, witness = _describe(domain, "H", "y", lines, slope)
                return Finding(name, assumption, False, detail, witness=witness)
            slopes[axis] = max(slopes[axis], slope)
            grid = lines.coordinates(np.arange(len(lines.anchors))[:, None], lines.along[::8])
            bound = max(bound, float(np.abs(H(*domain.arguments(grid))).max()))
    constant = math.hypot(*slopes)
    detail = (
        f"H is bounded by {bound:.4g}, and Lipschitz in a with an estimated "
        f"constant of {constant:.4g}."
    )
    return Finding(name, assumption, True, detail, {"L_H": constant, "B": bound})


def _steepest_slope(domain: Domain, function: Binary, lines: Lines) -> float | Break:
    def on_lines(numbers: Array, t: Array) -> Array:
        return function(*domain.arguments(lines.coordinates(numbers, t)))

    return steepest_slope(on_lines, len(lines.anchors), lines.along)


def _describe(domain: Domain, what: str, last: str, lines: Lines, at: Break) -> tuple[str, Witness]:
    """`last` names the function's second argument."""
    (a, b), (next_a, next_b) = (
        domain.arguments(lines.coordinates(np.array(at.line), np.array(t)))
        for t in (at.start, at.stop)
    )
    witness = {"a": a.tolist(), last: float(b)}
    if not math.isfinite(at.before):
        return f"{what} is {at.before} at a = {show(a, 12)}, {last} = {b:.12g}.", witness
    if lines.axis == domain.G.n_sources:
        moving, witness[f"next_{last}"] = last, float(next_b)
    else:
        moving, witness["next_a"] = f"a[{lines.axis}]" if a.ndim else "a", next_a.tolist()
    detail = (
        f"{what} has a jump, a pole or a cusp in {moving} near a = {show(np.round(a, 9), 9)}, "
        f"{last} = {show(np.round(b, 9), 9)}: it changes by {at.after - at.before:.3g} over a step "
        f"of {at.stop - at.start:.1g}, and the quotient keeps growing as the step shrinks."
    )
    return detail, witness
