"""How often `fit_rate` is right on synthetic power laws, with and without a pilot's allocation.

python benchmarks/calibration.py
"""

import numpy as np

from htlcheck import fit_rate
from htlcheck.rates.allocation import allocate

TRIALS = 4000
SIZES = 64 * 2.0 ** np.arange(10)
NOISES = {
    "chi-square 3": lambda rng, n: rng.chisquare(3, n.size),
    "chi-square 1": lambda rng, n: rng.chisquare(1, n.size),
    "lognormal, sigma 1": lambda rng, n: rng.lognormal(0, 1, n.size),
    "spread falling with n": lambda rng, n: rng.gamma(n**0.4 / 4) / n**0.4,
}


def fits(noise, replicates, exponent):
    rng, n = np.random.default_rng(0), np.repeat(SIZES, replicates)
    return [fit_rate(n, n**exponent * NOISES[noise](rng, n), predicted=-0.5) for _ in range(TRIALS)]


def coverage(found):
    return np.mean([fit.ci[0] <= -0.5 <= fit.ci[1] for fit in found])


def violated(found):
    return np.mean([fit.verdict == "violated" for fit in found])


def allocated():
    rng, noise = np.random.default_rng(0), NOISES["spread falling with n"]
    found, costs = [], []
    for _ in range(TRIALS):
        pilot = noise(rng, np.repeat(SIZES, 8)).reshape(-1, 8)
        plan = allocate(SIZES, pilot, SIZES, half_width=0.01, budget=1e12)
        n = np.repeat(SIZES, plan.replicates)
        found.append(fit_rate(n, n**-0.5 * noise(rng, n), predicted=-0.5))
        costs.append(plan.cost + 8 * SIZES.sum())
    widths = np.array([np.ptp(fit.ci) / 2 for fit in found])
    replicates = round(np.mean(costs) / SIZES.sum())
    equal = np.mean([np.ptp(fit.ci) / 2 for fit in fits("spread falling with n", replicates, -0.5)])
    print(
        f"Allocated: coverage {coverage(found):.1%}; half-width "
        f"{widths.mean():.4f}, within 0.01 in "
        f"{np.mean(widths <= 0.01):.0%}. {replicates} equal replicates, at the same cost with the "
        f"pilot, give {equal:.4f}, so they would cost "
        f"{(equal / widths.mean()) ** 2:.1f}x to match it."
    )


if __name__ == "__main__":
    for noise in NOISES:
        for replicates in (30, 5, 3, 1) if noise == "chi-square 3" else (30, 5):
            true, shallow = fits(noise, replicates, -0.5), fits(noise, replicates, -0.3)
            print(
                f"{noise}, {replicates} replicates: coverage {coverage(true):.1%}, "
                f"falsely violated {violated(true):.2%}, detected {violated(shallow):.1%}",
                flush=True,
            )
    allocated()
