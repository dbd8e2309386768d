"""A claim of your own.

htlcheck claims examples/own_claim.py:CLAIM
"""

from htlcheck import Claim, Inequality, Search
from htlcheck.strategies import samples


def stays_within_the_labels(implementation, X, y, queries):
    fitted = implementation.smoother(bandwidth=0.5).fit(X, y).predict(queries)
    return Inequality(abs(fitted).max(), max(map(abs, y)), slack=1e-12)


CLAIM = Claim(
    id="ks-maximum-principle",
    source="This example",
    statement="Kernel smoothing never predicts beyond its largest label.",
    assumptions="The kernel is not negative.",
    check=Search(samples(), stays_within_the_labels),
    formula=r"|\hat f(x)| \le \max_i |Y_i|",
)
