"""What Du's Theorems 2 and 3 prescribe and predict, as functions of smoothness and dimension."""

from htlcheck.sweeps.study import Study, Sweep

# The Brownian and Laplace kernels on a line have eigenvalues of order i⁻², so p = ½.
EIGENVALUE_DECAY = 0.5


def tuning_exponent(method: str, smoothness: float, dimension: int) -> float:
    """The power of n in the bandwidth of KS, or in the λ of KRR."""
    if method == "krr":
        return -1 / (smoothness + EIGENVALUE_DECAY)
    return -1 / (2 * smoothness + dimension)


def risk_exponent(smoothness: float, dimension: int) -> float:
    """−2s/(2s + d). On a line this is also Theorem 3's −β/(β + p), with β = s."""
    return -2 * smoothness / (2 * smoothness + dimension)


def target_smoothness(study: Study) -> float | None:
    """f_ta is as rough as the rougher of the functions that enter it."""
    source, auxiliary = study.problem.source.smoothness, study.problem.auxiliary.smoothness
    if not uses_source(study):
        return auxiliary
    return min(source, auxiliary) if source and auxiliary else None


def uses_source(study: Study) -> bool:
    G = study.transformation
    low, high = G.a_range
    b = G.b_range[0] + 0.7 * (G.b_range[1] - G.b_range[0])
    return len(set(G.forward([low, low + 0.4 * (high - low), high], b).tolist())) > 1


def balanced_growth(study: Study) -> float | None:
    """The power of n_ta at which n_so makes the source's term fall as fast as the auxiliary's."""
    source, auxiliary = _term_exponents(study)
    return max(1.0, auxiliary / source) if source and auxiliary else None


def predicted_exponent(study: Study, sweep: Sweep, growth: float) -> float | None:
    source, auxiliary = _term_exponents(study)
    if sweep.kind == "target-only":
        smoothness = target_smoothness(study)
        return risk_exponent(smoothness, study.problem.dimension) if smoothness else None
    if sweep.kind == "n_so":
        return source
    if sweep.kind == "n_ta" or not uses_source(study):
        return auxiliary
    return max(growth * source, auxiliary) if source and auxiliary else None


def _term_exponents(study: Study) -> tuple[float | None, float | None]:
    problem = study.problem
    source, auxiliary = (
        risk_exponent(spec.smoothness, problem.dimension) if spec.smoothness else None
        for spec in (problem.source, problem.auxiliary)
    )
    return source, auxiliary


def design_warning(study: Study, sweep: Sweep) -> str | None:
    """For a sweep that estimates the source: how its designs break the theorem's conditions."""
    source, target = study.problem.source_design, study.problem.target_design
    if source.quantile or target.quantile:
        return None
    if target.low < source.low or target.high > source.high:
        return (
            "The target's design reaches beyond the source's, where the source cannot be learned, "
            "so Theorems 2 and 3 do not apply. Widen source_design."
        )
    if (sweep.estimator or study.estimator).method == "krr" and source != target:
        return "Theorem 3 assumes one design for both domains. Make them equal to test it."
    return None
