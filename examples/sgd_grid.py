"""SGD with steps t^-decay, for three decays. Kill it at any time: the same command resumes."""

import htlcheck


def gap(n, rng, decay):
    theta = rng.normal(size=20)
    for t, z in enumerate(rng.normal(size=(n, 20)), start=1):
        theta -= (theta - z) / t**decay
    return theta @ theta / 2


sweep = {"name": "last", "kind": "custom", "simulate": gap, "sizes": {"start": 64, "stop": 4096}}
sweep |= {"grid": {"params.decay": [0.5, 0.75, 1]}, "predicted": lambda p: -p["params.decay"]}
print(htlcheck.assert_study(htlcheck.Study(name="sgd", sweeps=[sweep]), out="reports/sgd").report)
