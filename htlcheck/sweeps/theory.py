"""What Du's Theorems 2 and 3 predict, as functions of smoothness and dimension."""

from htlcheck.transformations.base import Transformation


def risk_exponent(smoothness: float | None, dimension: int) -> float | None:
    """−2s/(2s + d), the minimax exponent. It is also Theorem 3's −β/(β + p), for β = 2sp/d."""
    return None if smoothness is None else -2 * smoothness / (2 * smoothness + dimension)


def roughest(*smoothnesses: float | None) -> float | None:
    """A function is as rough as the roughest that enters it; unknown if one of them is."""
    known = [each for each in smoothnesses if each is not None]
    return min(known) if len(known) == len(smoothnesses) else None


def uses_source(G: Transformation) -> bool:
    low, high = G.a_range
    b = G.b_range[0] + 0.7 * (G.b_range[1] - G.b_range[0])
    return len(set(G.forward([low, low + 0.4 * (high - low), high], b).tolist())) > 1
