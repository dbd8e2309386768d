"""Certificates of Ao's bound for T = 1 to 5. `exact` verifies them, so their origin is no matter.

They are sparse dual solutions of the worst-case program, rounded to thousandths.
"""

from fractions import Fraction

from htlcheck.claims.exact import Certificate


def _thousandths(pairs: dict[tuple[int, int], int], norms: dict[int, int]) -> Certificate:
    return Certificate(
        {pair: Fraction(count, 1000) for pair, count in pairs.items()},
        {t: Fraction(count, 1000) for t, count in norms.items()},
    )


# fmt: off
CERTIFICATES = {
    1: _thousandths({(0, 2): 1000}, {2: 500}),
    2: _thousandths({(0, 2): 179, (0, 3): 821, (2, 3): 179}, {1: 7, 2: 58, 3: 351}),
    3: _thousandths({(0, 3): 458, (0, 4): 542, (3, 4): 458}, {1: 12, 2: 8, 3: 163, 4: 161}),
    4: _thousandths(
        {(0, 1): 4, (0, 2): 18, (0, 3): 60, (0, 4): 492, (0, 5): 427, (1, 4): 2, (1, 5): 2,
         (2, 4): 11, (2, 5): 7, (3, 5): 60, (4, 5): 505, (5, 0): 1},
        {1: 7, 2: 8, 3: 21, 4: 158, 5: 98},
    ),
    5: _thousandths(
        {(0, 1): 5, (0, 2): 19, (0, 3): 64, (0, 4): 98, (0, 5): 378, (0, 6): 437, (1, 0): 1,
         (1, 3): 1, (1, 5): 2, (1, 6): 1, (2, 5): 9, (2, 6): 10, (3, 5): 43, (3, 6): 22,
         (4, 6): 98, (5, 6): 432},
        {1: 7, 2: 9, 3: 18, 4: 22, 5: 95, 6: 106},
    ),
}
# fmt: on
