"""Nearest neighbours under posterior drift: a source point can be worth more than a target's.

T. Tony Cai and Hongji Wei, "Transfer learning for nonparametric classification: minimax rate and
adaptive classifier", arXiv:1906.02903.

Statement
---------
The target's η = P(Y = 1 | x) is β-Hölder in d dimensions, with the margin exponent α. The source's
η is on the same side of ½, and at least C·|η − ½|^γ from it. With

    N = n_so^((2β + d) / (2γβ + d)) + n_ta   and   r = N^(−1 / (2β + d)),

let about n·r^d neighbours from each sample vote, with the weight r^β for the target's and r^(γβ)
for the source's. The excess 0-1 risk is then O(N^(−β(1 + α) / (2β + d))).

Here α = β = d = 1 and γ = ½, so the rate is (n_so^(3/2) + n_ta)^(−2/3). The false twin drops d
from the source's exponent, which leaves n_so^(1/γ).

We could read the abstract only. The formula and the classifier are from memory. The problem is
ours. It is one fixed η and not the class's worst, so it tests the variance and hardly the bias.

Measured
--------
Each verdict has the exponent at which risk / formula grows along the least favourable path.

             Seed 0                               Seed 1
    Theorem  within_bound, −0.04 [−0.10, 0.02]    within_bound, −0.01 [−0.05, 0.03]
    Twin     violated, 0.30 [0.05, 0.54] in n_so  violated, 0.41 [0.22, 0.60] in n_so

The twin is off by ⅓. The bias is under 10% of the risk. A run takes 12 processor seconds. We chose
γ, the ranges, the number of crossings and the constant in k after trials that were inconclusive.
With two crossings the risk was too noisy, and with even k it zigzagged.
"""

import sys

import numpy as np

import htlcheck

QUICK = "--quick" in sys.argv
GAMMA = 0.5


def target_eta(X):
    # Each crossing of ½ adds an independent error, so sixteen of them steady the risk.
    return 0.5 + 0.5 * np.cos(16 * np.pi * X[:, 0])


def source_eta(X):
    signal = 2 * target_eta(X) - 1
    return 0.5 + 0.5 * np.sign(signal) * np.abs(signal) ** GAMMA


def votes(sample, k, queries):
    """Sum y − ½ over each query's k nearest neighbours, which on a line are consecutive."""
    X, y = sample
    order = np.argsort(X[:, 0])
    x, totals = X[order, 0], np.append(0, np.cumsum(y[order] - 0.5))
    first = np.searchsorted((x[: len(x) - k] + x[k:]) / 2, queries[:, 0])
    return totals[first + k] - totals[first]


def weighted_neighbours(source, target):
    n_so, n_ta = len(source[1]), len(target[1])
    r = (n_so ** (3 / (2 * GAMMA + 1)) + n_ta) ** (-1 / 3)
    # About n·r/2 neighbours fit between two crossings, and an odd number of votes cannot tie.
    k_so, k_ta = (2 * int(n * r / 4) + 1 for n in (n_so, n_ta))

    def eta(X):
        total = r**GAMMA * votes(source, k_so, X) + r * votes(target, k_ta, X)
        return 0.5 + total / (r**GAMMA * k_so + r * k_ta)

    return eta


theorem = "(n_so**(3/2) + n_ta)**(-2/3)"
twin = "(n_so**2 + n_ta)**(-2/3)"
setting = {
    "method": weighted_neighbours,
    "loss": "zero-one",
    "over": {"n_so": [128, 2**13], "n_ta": [64, 2**10 if QUICK else 2**15]},
}
study = htlcheck.Study(
    name="posterior-drift",
    # Under this transformation the target's function is the auxiliary one.
    transformation="non-transfer",
    problem={
        "source": {"function": source_eta},
        "auxiliary": {"function": target_eta},
        "noise": {"kind": "bernoulli"},
    },
    sweeps=[
        {"name": "theorem", "rate": theorem, **setting},
        {"name": "twin", "rate": twin, "expected": "violated", **setting},
    ],
)

if __name__ == "__main__":
    outcome = htlcheck.run(study, out=f"reports/{study.name}", quick=QUICK)
    for rate in outcome.results["rates"]:
        print(f"{rate['id']}: O({rate['rate']}) is {rate['verdict']}. {rate['conclusion']}\n")
    print(outcome.report)
