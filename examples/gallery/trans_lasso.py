"""Trans-Lasso: a sparse vector that lies near the source's, in five variables.

Sai Li, T. Tony Cai and Hongzhe Li, "Transfer learning for high-dimensional linear regression:
prediction, estimation and minimax optimality", arXiv:2006.10593.

Statement
---------
The target's β has s nonzero entries among p, and is within h of the source's in the ℓ₁ norm.
Oracle Trans-Lasso fits a lasso to both samples, and corrects it by a lasso on the target's
residuals. With high probability,

    ‖β̂ − β‖² = O(s·log p / (n_so + n_ta) + min(h·√(log p / n_ta), h²)),

if n_ta ≤ n_so, h ≤ s·√(log p / n_ta), and the bound is small. The false twin loses the first log.

We could read the abstract and the paper's first lines. The formula, its conditions and the
penalties are from memory. The simulation is ours: one source and an orthogonal design, so that
each lasso is a soft threshold. "With high probability" is the 0.9 quantile.

Measured
--------
Each verdict has the exponent at which risk / formula grows along the least favourable path.

             Seed 0                               Seed 1
    Theorem  within_bound, 0.01 [−0.03, 0.05]     within_bound, 0.01 [−0.01, 0.02]
    Twin     violated, 0.08 [0.05, 0.11] in p     violated, 0.09 [0.07, 0.11] in p

The theorem's ratio stays between 0.89 and 2.04 along 6 paths. A run takes about 15 processor
seconds. After trials, we put the contrast on β's support, where it is harder, and wrote n_so + n_ta
for n_so. We also let p go past 4096, up to which the twin was inconclusive on seed 0.
"""

import sys

import numpy as np

import htlcheck

QUICK = "--quick" in sys.argv


def lasso(means, n):
    penalty = 2 * np.sqrt(np.log(len(means)) / n)
    return np.sign(means) * np.maximum(np.abs(means) - penalty, 0)


def squared_error(rng, n_so, n_ta, p, s, h):
    beta, contrast = np.zeros(p), np.zeros(p)
    beta[:s] = 1
    # A hard contrast spends h on entries that are just too small for the target to detect.
    entry = np.sqrt(np.log(p) / n_ta)
    contrast[:s] = np.clip(h - entry * np.arange(s), 0, entry)
    source = rng.normal(beta - contrast, n_so**-0.5)
    target = rng.normal(beta, n_ta**-0.5)

    pooled = lasso((n_so * source + n_ta * target) / (n_so + n_ta), n_so + n_ta)
    estimate = pooled + lasso(target - pooled, n_ta)
    return np.sum((estimate - beta) ** 2)


theorem = "s*log(p)/(n_so + n_ta) + min(h*sqrt(log(p)/n_ta), h**2)"
twin = "s/(n_so + n_ta) + min(h*sqrt(log(p)/n_ta), h**2)"
setting = {
    "simulate": squared_error,
    "over": {
        "n_so": [256, 2**24],
        "n_ta": [64, 2**16],
        "p": [32, 2**14],
        "s": [2, 64],
        "h": [0.001, 10.0],
    },
    "where": "n_ta <= n_so and 2*s <= p and h <= s*sqrt(log(p)/n_ta)"
    " and s*log(p) <= n_so and h*sqrt(log(p)/n_ta) <= 1",
    "quantile": 0.5 if QUICK else 0.9,
}
study = htlcheck.Study(
    name="trans-lasso",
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
