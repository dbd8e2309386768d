"""The spread of every slope and verdict of the main job over ten seeds.

python benchmarks/seeds.py
"""

import tempfile
from collections import Counter, defaultdict

import htlcheck

if __name__ == "__main__":
    found = defaultdict(list)
    for seed in range(10):
        with tempfile.TemporaryDirectory() as folder:
            results = htlcheck.run(out=folder, seed=seed).results
        print(f"seed {seed}: as expected: {results['as_expected']}", flush=True)
        for record in results["rates"] + results["comparisons"] + results["claims"]:
            found[record["id"]].append(record)
    for name, records in found.items():
        slopes = [r.get("slope", r.get("difference")) for r in records if r.get("ci")]
        spread = f"{min(slopes):.3f} to {max(slopes):.3f}" if slopes else ""
        print(name, spread, dict(Counter(record["verdict"] for record in records)))
