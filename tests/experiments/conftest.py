import pytest

from htlcheck.experiments import methods


@pytest.fixture
def unmatched_labels(monkeypatch):
    """CDM takes most of a trial's time, and no other method depends on it."""
    monkeypatch.setattr(methods, "moved_labels", lambda X_source, y_source, X, y: y_source)


@pytest.fixture
def small_baselines(monkeypatch, unmatched_labels):
    """For a test that reads no score of Combined or CDM."""
    monkeypatch.setattr(methods, "POOLED_ROWS", 10)
