"""`worst_case_gap` beside the same program stated through PEPit (`pip install PEPit`).

python benchmarks/worst_case.py
"""

from PEPit import PEP
from PEPit.functions import StronglyConvexFunction

from htlcheck import worst_case_gap

SCHEDULES = {
    "1/t": lambda t: 1 / t,
    "2/(t + 1)": lambda t: 2 / (t + 1),
    "0.1": lambda t: 0.1,
    "1/√t": lambda t: t**-0.5,
}


def by_pepit(steps):
    problem = PEP()
    function = problem.declare_function(StronglyConvexFunction, mu=1)
    least, beta = function(function.stationary_point()), problem.set_initial_point()
    for step in [*steps, 0]:
        slope, value = function.oracle(beta)
        problem.add_constraint(slope**2 <= 1)
        beta = beta - step * slope
    problem.set_performance_metric(value - least)
    return problem.solve(verbose=0, solver="CLARABEL")


if __name__ == "__main__":
    for name, step in SCHEDULES.items():
        for T in (1, 2, 5, 8, 15):
            steps = [step(t) for t in range(1, T + 1)]
            ours, theirs = worst_case_gap(steps).value, by_pepit(steps)
            print(f"{name:10} T = {T:2}  {ours:.6f}  PEPit {theirs:.6f}  {ours - theirs:+.0e}")
