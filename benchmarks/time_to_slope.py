"""The time to a slope with a half-width of 0.01, beside the loop that a user would write.

python benchmarks/time_to_slope.py

Both measure kernel smoothing with the box kernel, on the same function, sizes, bandwidths and
number of test points, in one process. Ours also fits without noise, stores its rows and writes its
report. The loop adds one replicate at every size until the interval is narrow enough.
"""

import tempfile
import time

import numpy as np
from sklearn.neighbors import RadiusNeighborsRegressor
from timing import print_machine

import htlcheck

HALF_WIDTH = 0.01
SIZES = [2**k for k in range(10, 19)]
CONSTANT, EXPONENT = 1.3, -1 / 2.6
FUNCTION = htlcheck.RoughFunction(0.8, pattern=1)
TEST_POINTS = 8192


def plain_loop():
    rng, risks = np.random.default_rng(0), []
    while True:
        for n in SIZES:
            X, test = rng.random((n, 1)), rng.random((TEST_POINTS, 1))
            model = RadiusNeighborsRegressor(CONSTANT * n**EXPONENT)
            model.fit(X, FUNCTION(X) + rng.uniform(-1, 1, n))
            risks.append(np.mean((model.predict(test) - FUNCTION(test)) ** 2))
        rounds = len(risks) // len(SIZES)
        fit = htlcheck.fit_rate(SIZES * rounds, risks)
        if rounds > 3 and np.ptp(fit.ci) / 2 <= HALF_WIDTH:
            return fit.slope, fit.ci


def ours(sizes=SIZES):
    precision = {"half_width": HALF_WIDTH, "budget": 1e9, "pilot": 4}
    study = htlcheck.Study(
        name="bench",
        estimator={"kernel": "box", "constant": CONSTANT},
        sweeps=[{"name": "n_ta", "sizes": sizes, "precision": precision}],
    )
    with tempfile.TemporaryDirectory() as folder:
        (rate,) = htlcheck.run(study, out=folder, jobs=1).results["rates"]
    return rate["slope"], rate["ci"]


if __name__ == "__main__":
    print_machine()
    ours(SIZES[::4])  # Loads the libraries and the compiled code.
    seconds = []
    for work in (ours, plain_loop):
        start = time.perf_counter()
        slope, ci = work()
        seconds.append(time.perf_counter() - start)
        print(
            f"{work.__name__}: {slope:.3f} ± {np.ptp(ci) / 2:.4f} in {seconds[-1]:.1f} s",
            flush=True,
        )
    print(f"{seconds[1] / seconds[0]:.0f} times as fast")
