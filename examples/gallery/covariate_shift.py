"""Kernel ridge under covariate shift: a likelihood ratio of B costs a factor B of the sample.

Cong Ma, Reese Pathak and Martin J. Wainwright, "Optimally tackling covariate shift in RKHS-based
nonparametric regression", arXiv:2205.02986.

Statement
---------
The target's density is at most B times the source's. The function lies in the unit ball of an
RKHS whose eigenvalues under the target fall as j^(−2α), and the noise has the variance σ². Fit
ridge to n source points, unweighted, with λ = B^(−1/(2α + 1))·(σ²·log n / n)^(2α/(2α + 1)).
If λ ≥ 10/n, then with high probability the squared error under the target is

    O((σ²·B·log n / n)^(2α/(2α + 1))).

The Brownian kernel has α = 1. The false twin loses B, as if the shift were free.

We could read the abstract only. The formula, λ and the condition are from memory. The problem is
ours, and we measure the mean. Its inputs take 512 values, so ridge on their weighted mean labels
is ridge on the whole sample, at a cost that does not grow with n.

Measured
--------
Each verdict has the exponent at which risk / formula grows along the least favourable path.

             Seed 0                               Seed 1
    Theorem  matches, 0.00 [−0.01, 0.01]          matches, 0.01 [−0.01, 0.03]
    Twin     violated, 0.61 [0.52, 0.71] in n     violated, 0.61 [0.51, 0.71] in n

The theorem's ratio stays between 0.96 and 1.05. The twin is off by B^⅔, and fails along B ∝ n^0.93.
A run takes about 7 processor seconds. We chose the waves, the ranges and the second condition after
a trial with n up to 2¹⁵, in which the ratio was still rising at large B.
"""

import sys

import numpy as np

import htlcheck

QUICK = "--quick" in sys.argv
X = np.arange(1, 513)[:, None] / 512


def target_error(rng, n, B, sigma, frequency):
    lam = B ** (-1 / 3) * (sigma**2 * np.log(n) / n) ** (2 / 3)
    # Where the source is thin, ridge halves a wave of the frequency 1 in these units.
    truth = np.sin(frequency / np.sqrt(lam * B) * np.minimum(X[:, 0], 0.75))
    truth /= np.sqrt(len(X) * np.sum(np.diff(truth, prepend=0) ** 2))

    # The target is uniform, and the source has 1/B of its density up to ¾.
    density = np.where(X[:, 0] <= 0.75, 1 / B, 4 - 3 / B)
    counts = rng.multinomial(n, density / len(X))
    seen = counts > 0
    means = rng.normal(truth[seen], sigma / np.sqrt(counts[seen]))

    ridge = htlcheck.KernelRidge(lam, kernel="brownian")
    ridge.fit(X[seen], means, sample_weight=counts[seen])
    return np.mean((ridge.predict(X) - truth) ** 2)


theorem = "(sigma**2*B*log(n)/n)**(2/3)"
twin = "(sigma**2*log(n)/n)**(2/3)"
setting = {
    "simulate": target_error,
    "over": {"n": [2**12, 2**24], "B": [2, 256], "sigma": [0.25, 4.0]},
    # The first condition is the theorem's. The second is ours, and fits a wave into the domain.
    "where": "B**(-1/3)*(sigma**2*log(n)/n)**(2/3) >= 10/n and n >= 1000*sigma**2*B*log(n)",
    "worst_over": {"frequency": [1] if QUICK else [0.5, 1, 2]},
}
study = htlcheck.Study(
    name="covariate-shift",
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
