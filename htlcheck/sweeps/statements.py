"""Each sweep's statement, as LaTeX and in words."""

from htlcheck.sweeps.replicate import Simulation
from htlcheck.sweeps.study import Study, Sweep

EXCESS = r"\mathbb{E}\,\|\hat f_{\mathrm{ta}} - f_{\mathrm{ta}}\|^2"
ORACLE_EXCESS = r"\mathbb{E}\,\|\tilde f_{\mathrm{ta}} - f_{\mathrm{ta}}\|^2"
SOURCE_TERM = r"\mathbb{E}\,\|\hat f_{\mathrm{ta}} - \tilde f_{\mathrm{ta}}\|^2"


def size_name(sweep: Sweep) -> str:
    return {"n_so": "n_so", "joint": "n"}.get(sweep.kind, "n_ta")


def formula(study: Study, sweep: Sweep, predicted: float) -> str:
    n = {"n": "n", "n_so": r"n_{\mathrm{so}}", "n_ta": r"n_{\mathrm{ta}}"}[size_name(sweep)]
    left = EXCESS
    if sweep.kind == "n_so" and sweep.paired:
        left = SOURCE_TERM
    elif sweep.kind == "n_ta" and sweep.n_so is None:
        left = ORACLE_EXCESS
    factor = rf"\,(\log {n})^{{{sweep.log_power:g}}}" if sweep.log_power else ""
    numeric = rf"O({{{n}}}^{{{predicted:.3f}}}{factor})"
    if sweep.predicted is not None or sweep.growth is not None:
        return f"{left} = {numeric}"
    rough = r"\mathrm{so}" if sweep.kind == "n_so" else r"\mathrm{ta}"
    role = "w" if sweep.kind in ("n_ta", "coupled") else rough
    if (sweep.estimator or study.estimator).method == "krr":
        symbolic = rf"-\beta_{{{role}}}/(\beta_{{{role}}}+p)"
    else:
        symbolic = rf"-2\alpha_{{{role}}}/(2\alpha_{{{role}}}+d)"
    return rf"{left} = O({{{n}}}^{{{symbolic}}}{factor}) = {numeric}"


def setting(sweep: Sweep, simulation: Simulation) -> str:
    if sweep.kind == "target-only":
        return "No transfer: one fit to the target sample, tuned for the target's smoothness."
    if sweep.kind == "joint":
        return "The whole algorithm with n_so = n_ta = n, where the rougher function sets the rate."
    if sweep.kind == "coupled":
        factor = "" if simulation.n_so_factor == 1 else f"{simulation.n_so_factor:g}·"
        return (
            "The whole algorithm, with the source estimated from "
            f"n_so = {factor}n_ta^{simulation.growth:.2f} points."
        )
    if sweep.kind == "n_ta":
        if sweep.n_so is None:
            return "The auxiliary term alone: Algorithm 1 is given the true source."
        return f"The whole algorithm, with the source estimated from n_so = {sweep.n_so:,} points."
    if sweep.paired:
        return (
            "The source's term alone: the distance to the fit that has the true source, "
            f"on the same n_ta = {sweep.n_ta:,} target points."
        )
    return f"The whole algorithm's excess risk at n_ta = {sweep.n_ta:,}."


def study_setting(study: Study) -> str:
    problem = study.problem
    source, auxiliary = (
        f"smoothness {spec.smoothness:g}" if spec.smoothness else "no stated smoothness"
        for spec in (problem.source, problem.auxiliary)
    )
    noise = problem.noise
    return (
        f"Transformation {study.transformation.name}; d = {problem.dimension}; the source has "
        f"{source} and the auxiliary function {auxiliary}; "
        + ("the study's own noise." if noise.sampler else f"{noise.kind} noise, sd {noise.sd:.3g}.")
    )
