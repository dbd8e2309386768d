"""The time and memory of a bare `htlcheck run`, beside another commit's.

git worktree add ../before COMMIT
python benchmarks/main_job.py ../before
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from timing import print_machine

HERE = Path(__file__).resolve().parents[1]


def measure(checkout, *options):
    """Seconds, and the most memory that all its processes held at once."""
    with tempfile.TemporaryDirectory() as folder:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "htlcheck", "run", *options],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(checkout)},
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        seconds = time.perf_counter() - start
    print(
        f"{checkout} {options}: {seconds:.0f} s, {peak / 1e9:.2f} GB, exit {process.returncode}",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    print_machine()
    checkouts = HERE, Path(sys.argv[1]).resolve()
    # The quick runs also fill Numba's cache.
    for checkout in checkouts:
        measure(checkout, "--quick")
    ours, theirs = map(measure, checkouts)
    print(f"{ours / theirs:.2f} times the time")
