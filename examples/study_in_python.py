"""A study from Python, with a lambda, run to a precision.

python examples/study_in_python.py
"""

import htlcheck

study = htlcheck.Study(
    name="halved",
    transformation=htlcheck.Transformation(lambda a, b: a / 2 + b),
    sweeps=[
        {
            "name": "n_ta",
            "sizes": {"start": 1024, "stop": 262144},
            "precision": {"half_width": 0.015, "budget": 1e8},
        }
    ],
)

if __name__ == "__main__":
    outcome = htlcheck.run(study, out="reports/halved")
    rate = outcome.results["rates"][0]
    print(rate["conclusion"], "Replicates:", rate["curve"]["replicates"])
    raise SystemExit(0 if outcome.as_expected else 1)
