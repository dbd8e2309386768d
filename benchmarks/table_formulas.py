"""How often `htlcheck rate --rate` is right, on synthetic grids of known truth.

python benchmarks/table_formulas.py [TABLES [DESIGN ...]]

The designs are independent, shared, uneven, single and scattered.
`-v` prints each miss with its reason.
"""

import sys
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from htlcheck.formulas.parsing import parse_rate
from htlcheck.inputs.curves import Columns, read_results
from htlcheck.inputs.tables import frame_table
from htlcheck.jobs.table_formula import Theorem
from htlcheck.rates.splits import find_runs
from htlcheck.results import Rate
from htlcheck.verdicts.doors import FRAME

#: A masked formula has a wrong exponent, and is loose elsewhere.
KINDS = ["true", "loose", "exponent", "log", "term", "variable", "masked"]
#: The mean risk, the ranges, the conditions, and a formula of each kind that there is.
CASES = [
    ("sigma**2 * d / (n - d - 1)", {"n": (64, 16384), "d": (2, 128), "sigma": (0.1, 10.0)},
     "n >= 8*d",
     {"true": "sigma**2*d/n", "loose": "sigma**2*sqrt(d/n)", "exponent": "sigma**2*d**0.85/n",
      "variable": "d/n", "masked": "sigma**2*d**0.35/sqrt(n)"}),
    ("s * (1 + 2*log(p)) / n", {"n": (64, 4096), "p": (32, 8192), "s": (2, 32)}, None,
     {"true": "s*log(p)/n", "loose": "s*log(p)**2/n", "exponent": "s*log(p)/n**1.15",
      "log": "s/n", "variable": "log(p)/n", "masked": "s**0.85*log(p)**2/n"}),
    ("0.5 * m**-0.5 + 2 * n**(-2/3)", {"m": (64, 2**20), "n": (64, 2**18)}, None,
     {"true": "m**-0.5 + n**(-2/3)", "loose": "m**-0.5 + n**-0.5",
      "exponent": "m**-0.65 + n**(-2/3)", "variable": "m**-0.5",
      "masked": "m**-0.65 + n**-0.5"}),
    ("h**2/3 + 1/(n*h)", {"n": (256, 2**24), "h": (0.002, 0.5)}, "h <= 1",
     {"true": "h**2 + 1/(n*h)", "loose": "h + 1/(n*h)", "exponent": "h**2 + 1/(n*h**0.85)",
      "term": "1/(n*h)", "masked": "h + 1/(n*h**0.85)"}),
    ("d/n + 8 * (d/(n*eps))**2", {"n": (64, 2**18), "d": (2, 256), "eps": (0.02, 2.0)}, None,
     {"true": "d/n + (d/(n*eps))**2", "exponent": "d/n**1.15 + (d/(n*eps))**2",
      "term": "(d/(n*eps))**2", "variable": "d/n + (d/n)**2"}),
    ("1 / (n/d + 1/r**2)", {"n": (16, 2**14), "d": (4, 512), "r": (0.01, 10.0)}, None,
     {"true": "min(d/n, r**2)", "loose": "r*sqrt(d/n)", "exponent": "min(d**0.85/n, r**2)",
      "variable": "min(1/n, r**2)"}),
    ("d*k/(n*T) + 2*k*log(n)/n", {"n": (16, 4096), "T": (2, 512), "d": (8, 2048), "k": (2, 32)},
     None,
     {"true": "d*k/(n*T) + k*log(n)/n", "loose": "d*k**2/(n*T) + k*log(n)/n",
      "exponent": "d*k/(n*T**1.15) + k*log(n)/n", "log": "d*k/(n*T) + k/n", "term": "d*k/(n*T)",
      "variable": "d/(n*T) + log(n)/n"}),
    ("d/n + 3/sqrt(m) + 10*b**2",
     {"n": (64, 2**18), "m": (256, 2**24), "d": (2, 512), "b": (0.001, 0.3)}, "b <= 1",
     {"true": "d/n + 1/sqrt(m) + b**2", "loose": "d/n + 1/sqrt(m) + b",
      "exponent": "d/n + m**-0.65 + b**2", "term": "d/n + 1/sqrt(m)",
      "variable": "1/n + 1/sqrt(m) + b**2", "masked": "d**0.85/n + 1/sqrt(m) + b"}),
]  # fmt: skip
DESIGNS = ["independent", "shared", "uneven", "single", "scattered"]


def table(rng, risk, ranges, design):
    """4 to 6 values of each variable and 10 to 30 seeds, with χ² noise of 10 degrees of freedom."""
    axes = []
    for low, high in ranges.values():
        logs = np.linspace(np.log(low), np.log(high), rng.integers(4, 7))
        if design == "uneven":
            logs[1:-1] += rng.uniform(-0.3, 0.3, len(logs) - 2) * (logs[1] - logs[0])
        axes.append(np.exp(logs).round(0 if isinstance(low, int) else 5))
    seeds = 1 if design in ("single", "scattered") else rng.integers(10, 31)
    frame = pd.DataFrame(product(*axes, range(1, seeds + 1)), columns=[*ranges, "seed"])
    if design == "scattered":
        for name, (low, high) in ranges.items():
            drawn = np.exp(rng.uniform(np.log(low), np.log(high), len(frame)))
            frame[name] = drawn.round(0 if isinstance(low, int) else 5)
    # A single row is a mean of 20 seeds, whose error is not given.
    freedom = 200 if seeds == 1 else 10
    noise = rng.chisquare(freedom, [len(each) for each in axes] + [seeds]) / freedom
    if design == "shared":
        # The last variable reuses the draws, and each seed has a level of its own.
        noise = np.broadcast_to(noise[..., :1, :], noise.shape) * rng.lognormal(0, 0.3, seeds)
    frame["error"] = parse_rate(risk, None, {})(frame) * noise.ravel()
    return frame[(frame.error > 0) & np.isfinite(frame.error)]


def verdicts(frame, formulas, where):
    """As `run_rate` does, without the report."""
    source = frame_table(frame)
    for kind, text in formulas.items():
        theorem, columns = Theorem.of(text, where).on(source, Columns("", ["error"]))
        (data,), _ = read_results(source, columns, decimal=".", allows=theorem.allows)
        grid = theorem.among(data, columns)
        run = find_runs(grid.points + 1.0, data.values["risk"], grid.data.unused)
        stated = Rate(id=text, study="", verdict=None, conclusion="")
        yield kind, grid.judged(stated, data.unused.get(run), None, FRAME)[0]


def main(tables="5", *designs, verbose=False):
    for design in designs or DESIGNS:
        counts = {kind: Counter() for kind in KINDS}
        for (k, (risk, ranges, where, formulas)), seed in product(
            enumerate(CASES), range(int(tables))
        ):
            rng = np.random.default_rng([seed, k, DESIGNS.index(design), 1])
            for kind, rate in verdicts(table(rng, risk, ranges, design), formulas, where):
                answer = "pass" if rate.verdict in ("matches", "within_bound") else rate.verdict
                counts[kind][answer] += 1
                if verbose and answer != ("pass" if kind in KINDS[:2] else "violated"):
                    print(k, seed, kind, answer, rate.ci and np.round(rate.ci, 2), rate.conclusion)
        for kind, own in counts.items():
            shown = ", ".join(f"{own[a]} {a}" for a in ("pass", "inconclusive", "violated"))
            print(f"{design}, {kind}: {shown}", flush=True)


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "-v"), verbose="-v" in sys.argv)
