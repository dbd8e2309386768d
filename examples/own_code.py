"""The code that own_study.toml names."""

import numpy as np


def chirp(X):
    return np.sin(50 * X[:, 0] ** 2)


def ramp(X):
    return 6 * np.abs(X[:, 0] - 0.5)


def denser_on_the_left(uniform):
    return (uniform + uniform**2) / 2


def coin(rng, n):
    return rng.choice([-0.5, 0.5], n)
