import numpy as np
import pytest
from scipy.optimize import approx_fprime

from htlcheck.experiments import matching as cdm


def test_cdm_objective_is_the_distance_between_embeddings():
    rng = np.random.default_rng(0)
    X_source, X, free = rng.random((7, 2)), rng.random((5, 2)), rng.normal(size=14)
    matching = cdm.Matching(X_source, rng.random(7), gamma=2.0)
    matching.set_target(X, rng.random(5))

    def features(points, gamma):
        """Explicit rows whose inner products are the kernel's values."""
        values, vectors = np.linalg.eigh(np.exp(-gamma * ((points[:, None] - points) ** 2).sum(-1)))
        return vectors * np.sqrt(np.maximum(values, 0))

    def embedding(psi, phi):
        return psi.T @ np.linalg.solve(
            phi @ phi.T + len(phi) * cdm.EMBEDDING_RIDGE * np.eye(len(phi)), phi
        )

    phi = features(np.vstack([X_source, X]), 2.0)
    psi = features(
        np.append(matching.moved(free)[0], matching.y_target)[:, None], matching.label_gamma
    )
    moved, target = embedding(psi[:7], phi[:7]), embedding(psi[7:], phi[7:])
    assert matching.objective(free, 0.0)[0] == pytest.approx(
        np.sum((moved - target) ** 2) - np.sum(target**2)
    )
    slope = approx_fprime(free, lambda v: matching.objective(v, 0.3)[0], 1e-7)
    np.testing.assert_allclose(matching.objective(free, 0.3)[1], slope, atol=1e-4)


def test_cdm_recovers_a_planted_location_and_scale():
    rng = np.random.default_rng(0)
    X_source, X = rng.random((120, 1)), rng.random((30, 1))
    y_source = np.sin(6 * X_source[:, 0])
    moved = cdm.moved_labels(X_source, y_source, X, 2 * np.sin(6 * X[:, 0]) + 1)
    # Unmoved source labels are off by 1.5 in mean square.
    assert np.mean((moved - 2 * y_source - 1) ** 2) < 0.05
