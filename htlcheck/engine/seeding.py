"""Random streams that depend on a cell's identity alone, so order and workers do not matter."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_KEPT = ContextVar("kept", default=False)


def stream(seed: int, size: int, replicate: int, role: str) -> np.random.Generator:
    """Sweeps that share a size and a replicate draw the same sample, which pairs them."""
    identity = (size, abs(replicate), int(replicate < 0), zlib.crc32(role.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=identity))


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """The outermost use restores their state, which costs as much as a small replicate."""
    if _KEPT.get():
        yield
        return
    numpy_state, python_state, token = np.random.get_state(), random.getstate(), _KEPT.set(True)
    try:
        yield
    finally:
        _KEPT.reset(token)
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextmanager
def global_generators_seeded(rng: np.random.Generator) -> Iterator[None]:
    """For users' code that draws from the global generators."""
    with global_generators_kept():
        np.random.seed(seed := int(rng.integers(2**32)))
        random.seed(seed)
        yield
