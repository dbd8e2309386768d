"""A new transformation in three lines.

htlcheck check examples/transformation.py:G
"""

import math

from htlcheck import Transformation

# Scalar-only code is fine, and the inverse is found numerically. This G falls in b.
G = Transformation(lambda a, b: math.sin(a) - b - b**3 / 10, a_range=(-2, 2), b_range=(-2, 2))
