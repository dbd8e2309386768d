"""Replicates beside a sort, growth with n, two workers, and start-up.

python benchmarks/scale.py
"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_seconds, print_machine

from htlcheck import Study
from htlcheck.sweeps.plan import plan_study

N = 2**20
STUDY = 'sweeps = [{ name = "joint", sizes = { start = 65536, stop = 1048576 }, replicates = 200 }]'


def replicate(method, kind):
    study = Study(
        name="bench", estimator={"method": method}, sweeps=[{"name": kind, "sizes": [4, 8, 16]}]
    )
    return plan_study(study, seed=0)[0].simulation.prepared()


def command(*words):
    subprocess.run([sys.executable, "-m", "htlcheck", *words], check=True, capture_output=True)


def whole_run(jobs):
    with tempfile.TemporaryDirectory() as folder:
        (study := Path(folder) / "bench.toml").write_text(STUDY)
        command("run", study, "--out", folder, "--jobs", str(jobs))


def main():
    print_machine()
    numbers = np.random.default_rng(0).random(N)
    for method in ("ks", "krr"):
        for kind in ("target-only", "n_ta", "joint"):
            simulation = replicate(method, kind)
            own, sort = best_seconds(
                partial(simulation, N, 0), partial(np.sort, numbers), rounds=12
            )
            print(
                f"{method}/{kind} at 2^20: {own * 1e3:.0f} ms, {own / sort:.1f} "
                f"sorts of {sort * 1e3:.1f} ms"
            )
        simulation, peaks = replicate(method, "n_ta"), []
        small, large = best_seconds(*(partial(simulation, n, 0) for n in (N, 10 * N)), rounds=3)
        for n in (N, 10 * N):
            tracemalloc.start()
            simulation(n, 0)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        print(
            f"{method}/n_ta at ten times that: {large / small:.1f}x the time; "
            f"{peaks[0]:.0f} to {peaks[1]:.0f} MB"
        )
    print(f"--help: {best_seconds(partial(command, '--help'))[0]:.2f} s", flush=True)
    one, two = best_seconds(partial(whole_run, 1), partial(whole_run, 2), rounds=1)
    print(f"A whole command: {one:.0f} s on one worker, {two:.0f} s on two, {one / two:.2f}x")


if __name__ == "__main__":
    main()
