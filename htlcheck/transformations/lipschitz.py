"""Estimating the Lipschitz constants of G (Assumption 1) and of H (Assumption 3)."""

import math

import numpy as np

from htlcheck.arrays import Array
from htlcheck.transformations.domain import Domain
from htlcheck.transformations.findings import Finding
from htlcheck.transformations.zoom import Break, steepest_slope


def lipschitz_of_g(domain: Domain) -> Finding:
    G, name, assumption = domain.G, "lipschitz-G", "Assumption 1"
    directions = (
        ("b", "a", G.forward, domain.lines(G.a_range, G.b_range)),
        ("a", "b", lambda b, a: G.forward(a, b), domain.lines(G.b_range, G.a_range)),
    )
    constant = float(np.nanmax(np.hypot(*domain.gradient(*domain.points)), initial=0.0))
    for moving, fixed, function, bundles in directions:
        for bundle in bundles:
            slope = steepest_slope(function, *bundle)
            if isinstance(slope, Break):
                return _broken(name, assumption, "G", moving, fixed, slope)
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

    def H(y: Array, a: Array) -> Array:
        if not everywhere:
            ends = G.forward(a, G.b_range[0]), G.forward(a, G.b_range[1])
            y = np.clip(y, np.minimum(*ends), np.maximum(*ends))
        return G.inverse_or_nan(a, y) if G.unbiased is None else G.labels(a, y)

    constant = bound = 0.0
    for labels, along in domain.lines((values.min(), values.max()), G.a_range, points=2**14):
        slope = steepest_slope(H, labels, along)
        if isinstance(slope, Break):
            return _broken(name, assumption, "H", "a", "y", slope)
        constant = max(constant, slope)
        bound = max(bound, float(np.abs(H(labels[:, None], along[::8])).max()))
    detail = (
        f"H is bounded by {bound:.4g}, and Lipschitz in a with an estimated "
        f"constant of {constant:.4g}."
    )
    return Finding(name, assumption, True, detail, {"L_H": constant, "B": bound})


def _broken(name: str, assumption: str, what: str, moving: str, fixed: str, at: Break) -> Finding:
    witness = {fixed: at.position, moving: at.start}
    place = f"at {fixed} = {at.position:.6g}"
    if not math.isfinite(at.before):
        detail = f"{what} is {at.before} {place}, {moving} = {at.start:.12g}."
    else:
        witness[f"next_{moving}"] = at.stop
        detail = (
            f"{what} has a jump, a pole or a cusp {place}, near {moving} = "
            f"{round(at.start, 9) + 0.0:.9g}: "
            f"it changes by {at.after - at.before:.3g} over a step of {at.stop - at.start:.1g}, "
            "and the quotient keeps growing as the step shrinks."
        )
    return Finding(name, assumption, False, detail, witness=witness)
