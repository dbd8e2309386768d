from fractions import Fraction

from htlcheck.claims import exact
from htlcheck.claims.certificates import CERTIFICATES


def test_the_certificates_prove_the_values_in_the_written_proof():
    gaps = [
        exact.certified_gap(
            exact.points_of([Fraction(1, t) for t in range(1, T + 1)]), CERTIFICATES[T]
        )
        for T in range(1, 6)
    ]
    assert gaps == [sum(CERTIFICATES[T].norms.values()) for T in range(1, 6)]
    assert [round(float(gap), 3) for gap in gaps] == [0.5, 0.416, 0.344, 0.292, 0.257]
