"""Du, Theorem 3, without its amplification factor: Theorems B and C of docs/proofs.md."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from htlcheck.arrays import Array
from htlcheck.claims.claim import Claim
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.lemmas import lemma_0, r1_to_r4, r5_to_r8
from htlcheck.claims.measured import VARIANCE, RiskBound, RiskRate, offset_risk
from htlcheck.claims.proof import ALGORITHM_1, OFFSET, RIDGE, Proof

#: The Brownian kernel on a uniform line has the eigenfunctions √2·sin(ωx), with the eigenvalues
#: ω⁻², for ω = (j − ½)π. So k = 1 and p = ½. These are the ω of j = 1, 2, 4, ….
OCTAVES = np.arange(16)
FREQUENCIES = (2.0**OCTAVES - 0.5) * np.pi


@dataclass(frozen=True)
class Waves:
    """One eigenfunction in each octave, so weighted that A(λ) is of order λ^β."""

    beta: float

    @property
    def coefficients(self) -> Array:
        return 2.0 ** (-self.beta * OCTAVES)

    def __call__(self, X: Array) -> Array:
        return math.sqrt(2) * np.sin(X * FREQUENCIES) @ self.coefficients

    def lam(self, n: int) -> float:
        """Theorem 3's tuning."""
        return n ** (-1 / (self.beta + 0.5))

    def approximation_error(self, lam: float) -> float:
        return float(self.coefficients**2 @ (lam / (FREQUENCIES**-2 + lam)))


def effective_dimension(lam: float) -> float:
    """N(λ) = Σ 1/(1 + λω²), over all ω."""
    return math.tanh(lam**-0.5) / (2 * math.sqrt(lam))


def _risk(
    source: Waves, w: Waves, impl: Implementation, rng: np.random.Generator, n_so: int, n_ta: int
) -> float:
    stages = impl.ridge(source.lam(n_so), "brownian", 1.0), impl.ridge(w.lam(n_ta), "brownian", 1.0)
    return offset_risk(impl, rng, stages, (source, w), (n_so, n_ta))


def _bound(source: Waves, w: Waves, n_so: int, n_ta: int) -> float:
    def stage(g: Waves, n: int, inherited: float) -> float:
        lam = g.lam(n)
        rho = 1 + 1 / (n * lam)
        bias = math.sqrt(inherited) + math.sqrt(g.approximation_error(lam))
        return (rho * bias) ** 2 + rho * VARIANCE * effective_dimension(lam) / n

    return stage(w, n_ta, inherited=stage(source, n_so, inherited=0.0))


SMOOTH = Waves(0.6), Waves(0.9)
# With β + p < 1 in both stages ρ grows, and Theorem B gives no rate.
ROUGH = Waves(0.3), Waves(0.45)

TOPIC = "Du, Theorem 3"
CLAIMS = [
    Claim(
        "krr-risk-bound",
        "Sharpening of Du, Theorem 3",
        "With kernel ridge in both stages, the expected excess risk has an explicit bound, at "
        "every pair of sizes and penalties.",
        "One design for both samples, K(x, x) ≤ k and ρ = 1 + k/(nλ). A is Du's approximation "
        "error and N the effective dimension. The formula is for the offset αa + b.",
        [
            RiskBound(
                "krr-risk-bound",
                "Theorem B's bound, with no fitted constant, and the measured risk: offset "
                "transfer with the Brownian kernel on a uniform line, for one pair of functions "
                "with β_so = 0.6 and β_w = 0.9.",
                partial(_risk, *SMOOTH),
                partial(_bound, *SMOOTH),
            ),
            Proof("theorem-b", (RIDGE, OFFSET, ALGORITHM_1), (lemma_0, r1_to_r4)),
        ],
        r"\mathcal{E} \le \rho_w^2 (|\alpha| \sqrt{S} + \sqrt{A_w})^2 + "
        r"\frac{\rho_w \sigma^2 N_w}{n_{\mathrm{ta}}}, \quad S = \rho_{\mathrm{so}}^2 "
        r"A_{\mathrm{so}} + \frac{\rho_{\mathrm{so}} \sigma_{\mathrm{so}}^2 N_{\mathrm{so}}}"
        r"{n_{\mathrm{so}}}",
        remark="Under Theorem 3's tuning ρ stays bounded exactly when β + p ≥ 1.",
    ),
    Claim(
        "krr-rate",
        "Du, Theorem 3, in expectation and sharpened",
        "The expected excess risk has both terms of Theorem 3's rate, and the source's term needs "
        "no amplification factor.",
        "Theorem 3's, with both β above 0, and G and H Lipschitz everywhere, as the offset is.",
        [
            RiskRate(
                "krr-rate",
                "Offset transfer with the Brownian kernel on a uniform line, for one pair of "
                "functions with β_so = 0.3 and β_w = 0.45. With n_so = n_ta, Theorem 3's printed "
                "bound grows without limit.",
                lambda impl, rng, n: _risk(*ROUGH, impl, rng, n, n),
                predicted=-ROUGH[0].beta / (ROUGH[0].beta + 0.5),
                replicates=18,
            ),
            Proof("theorem-c", (RIDGE, ALGORITHM_1), (lemma_0, r5_to_r8)),
        ],
        r"\mathcal{E} = O\left(n_{\mathrm{so}}^{-\beta_{\mathrm{so}}/(\beta_{\mathrm{so}}+p)}"
        r" + n_{\mathrm{ta}}^{-\beta_w/(\beta_w+p)}\right)",
    ),
]
