"""Random streams that depend on a cell's identity alone, so order and workers do not matter."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def stream(seed: int, size: int, replicate: int, role: str) -> np.random.Generator:
    """Sweeps that share a size and a replicate draw the same sample, which pairs them."""
    identity = (size, abs(replicate), int(replicate < 0), zlib.crc32(role.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=identity))


@contextmanager
def global_generators_seeded(rng: np.random.Generator) -> Iterator[None]:
    """For users' code that draws from the global generators. Their state is restored after."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed := int(rng.integers(2**32)))
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
