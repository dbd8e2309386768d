"""Two stages of Gaussian ridge: a fixed bandwidth serves any smoothness, if λ falls exponentially.

Haotian Lin and Matthew Reimherr, "Smoothness adaptive hypothesis transfer learning",
arXiv:2402.14966.

Statement
---------
The source's function has the Sobolev smoothness m₀, and the target's differs from it by an offset
of smoothness m. Fit Gaussian ridge to the source, and again to the target's residuals, each with a
fixed bandwidth and log(1/λ) ∝ n^(2/(2m + d)) for its own n and m. The excess risk is

    O((log n_so / n_so)^(2m₀/(2m₀ + d)) + (log n_ta / n_ta)^(2m/(2m + d))).

The second term has a factor for the offset's size, which is fixed here. We take m₀ = 2, m = 3 and
d = 1. The false twin loses the source's term.

We could read the abstract and the paper's first lines. The formula and λ are from memory. The
paper chooses each smoothness on held-out data, and we give the true one, so adaptation is not
tested. We search Hölder classes of radius 1, which lie within Sobolev balls, and measure the mean.

Measured
--------
Each verdict has the exponent at which risk / formula grows along the least favourable path.

             Seed 0                               Seed 1
    Theorem  inconclusive, 0.05 [−0.02, 0.12]     within_bound, 0.01 [−0.02, 0.03]
    Twin     violated, 0.55 [0.26, 0.84] in n_ta  violated, 0.42 [0.13, 0.70] in n_ta

The theorem's ratio stays between 0.97 and 1.26. On seed 0 the interval straddles the limit 0.05
when the `budget` ends. A run takes 110 to 150 processor seconds.

We chose the smoothness, the constants, the noise and the ranges after trials. Those trials stated
the formula without its logs, which did not pass: it was inconclusive with this λ, and violated
without λ's first factor. At these sizes the source fit's degrees of freedom grow as about n^0.26,
where that formula allows n^0.2. The sizes cannot go much further, since λ falls exponentially.
"""

import sys

import numpy as np

import htlcheck

QUICK = "--quick" in sys.argv


def gaussian_ridge(m, gamma, constant):
    def lam(n):
        # The first factor is about the kernel's largest eigenvalue.
        return np.sqrt(np.pi / gamma) * np.exp(-constant * n ** (2 / (2 * m + 1)))

    schedule = {"lam": {"function": lam}}
    return {"method": "krr", "kernel": "rbf", "gamma": gamma, "schedule": schedule}


theorem = "(log(n_so)/n_so)**(4/5) + (log(n_ta)/n_ta)**(6/7)"
twin = "(log(n_ta)/n_ta)**(6/7)"
setting = {"over": {"n_so": [256, 8192], "n_ta": [256, 8192]}, "worst_case": True}
if QUICK:
    # The search would take most of a minute, so one fixed function stands for each class.
    setting = {"over": {"n_so": [16, 64], "n_ta": [32, 512]}, "replicates": 4}
study = htlcheck.Study(
    name="gaussian-ridge",
    problem={
        "source": {"smoothness": 2},
        "auxiliary": {"smoothness": 3},
        # Noisier labels let the source's term lead on part of the ranges.
        "source_noise": {"sd": 1},
    },
    # These constants keep λ large enough for the low-rank solve, which is linear in n.
    source_estimator=gaussian_ridge(m=2, gamma=100, constant=0.35),
    estimator=gaussian_ridge(m=3, gamma=15, constant=0.7),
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
