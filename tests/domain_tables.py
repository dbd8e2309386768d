"""Small source and target tables, for `compare` and `experiment subjects`."""

import numpy as np
import pandas as pd


def frame(n, seed, f):
    rng = np.random.default_rng(seed)
    u, v = rng.random((2, n))
    return pd.DataFrame({"u": u, "v": 1e6 * v, "y": f(u, v) + 0.1 * rng.normal(size=n)})


def wave(u, v):
    return np.sin(14 * u)


def tilted(u, v):
    return wave(u, v) + v


def saved(folder, source, target):
    paths = folder / "source.csv", folder / "target.csv"
    for table, path in zip((source, target), paths, strict=True):
        table.to_csv(path, index=False)
    return paths
