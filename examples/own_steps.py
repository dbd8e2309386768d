"""Your own step sizes and bound, against the exact worst case. It needs the certify extra.

htlcheck claims examples/own_steps.py:CLAIM
"""

from htlcheck import Claim, GapBound

check = GapBound(
    bound=lambda T: 1.2 / (T + 1),
    steps=lambda T: [(T + 1 - t) / (T * t) for t in range(1, T + 1)],
)
CLAIM = Claim("fading-steps", "This example", "The gap is at most 1.2G²/(T + 1).", "λ = 1.", check)
