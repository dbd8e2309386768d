"""Samples with ties, extreme scales and offsets, and queries outside the data."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def samples(draw, dimensions=(1, 1, 2, 3, 5), most=300, offsets=(0.0, 1.0, -1e6, 1e9)):
    """(X, y, queries, scale). Lattices put points exactly on the edges of windows."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(1, most)), draw(st.sampled_from(dimensions))
    scale = draw(st.sampled_from([1.0, 0.1, 1e-100, 3e-9, 1e12, 1e100]))
    offset = draw(st.sampled_from(offsets))
    layout = draw(st.sampled_from(["uniform", "lattice", "clusters", "outlier"]))
    points = rng.random((n + 12, d))
    if layout == "lattice":
        points = np.round(points * 8) / 8
    if layout == "clusters":
        points = np.round(points * 2) / 2 + 1e-7 * rng.random(points.shape)
    if layout == "outlier":
        points[0] *= 1e7
    points[-3:] += np.array([[-1.25], [1.125], [50.0]])
    points[-4] = points[0]
    points = (points + offset) * scale
    y = rng.normal(size=n) * draw(st.sampled_from([1.0, 1e-80, 1e80]))
    return points[:n], y + draw(st.sampled_from([0.0, 1e9])), points[n:], scale


def assert_close(actual, expected, scale, tolerance=1e-9):
    assert np.all(np.abs(np.asarray(actual) - expected) <= tolerance * scale), (actual, expected)
