"""The spread of every slope and verdict over seeds, as rows of a Markdown table.

python benchmarks/seeds.py [STUDY ...] [--seeds N]     (with no study, the main job)
"""

import argparse
import tempfile
from collections import Counter, defaultdict

import htlcheck


def spread(values, form):
    known = [value for value in values if value is not None]
    return f"{min(known):{form}} to {max(known):{form}}".replace("-", "−") if known else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--seeds", type=int, default=10, help="how many, from 0")
    arguments, found = parser.parse_args(), defaultdict(list)
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            results = htlcheck.run(arguments.studies, out=folder, seed=seed).results
        records = results["rates"] + results["comparisons"] + results["claims"]
        surprises = [(each["id"], each["verdict"]) for each in records if not each["as_expected"]]
        print(f"seed {seed}: not as expected: {surprises}", flush=True)
        for record in records:
            found[record["id"]].append(record)
    print("| Id | Slope minus predicted, or difference | Bias share | Verdicts |")
    for name, records in found.items():
        gaps = [
            r["slope"] - r["predicted"] if r.get("predicted") and r["ci"] else r.get("difference")
            for r in records
        ]
        shares = [record.get("bias_share") for record in records]
        verdicts = ", ".join(f"{n} {v}" for v, n in Counter(r["verdict"] for r in records).items())
        print(f"| `{name}` | {spread(gaps, '+.3f')} | {spread(shares, '.0%')} | {verdicts} |")
