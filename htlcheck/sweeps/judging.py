"""From a sweep's rows to its verdict, and from two sweeps' rows to their comparison."""

from typing import Any

import numpy as np

from htlcheck.engine.workload import Row, first_failure
from htlcheck.errors import InputError
from htlcheck.rates.inference import fit_rate, slope_difference
from htlcheck.rates.records import described_curve, rate_record
from htlcheck.results import ClaimVerdict, Comparison, Precision, Rate
from htlcheck.sweeps.plan import SweepPlan
from htlcheck.sweeps.running import ReadySweep, risks_of
from htlcheck.sweeps.study import ComparisonSpec
from htlcheck.sweeps.sweep import Caveat, JudgedPoint, Measured, Statement

SIZE_SYMBOLS = {"n_so": r"n_{\mathrm{so}}", "n_ta": r"n_{\mathrm{ta}}"}
PASSES = ("matches", "within_bound")
DESCRIPTIVE = "This sweep is descriptive, and has no verdict."


def judge_sweep(ready: ReadySweep, rows: list[Row], states_problem: bool) -> JudgedPoint:
    """`states_problem` is for a sweep whose problem is not that of its whole study."""
    measured = Measured(ready.plan.simulation, rows, ready.searches)
    return JudgedPoint(ready.plan.sweep, measured, _rate(ready, measured, states_problem))


def _rate(ready: ReadySweep, measured: Measured, states_problem: bool) -> Rate:
    plan, sweep, rows = ready.plan, ready.plan.sweep, measured.rows
    statement = sweep.statement()
    context: dict[str, Any] = {
        "study": plan.study,
        "sweep": sweep.name,
        "parameters": plan.point.parameters,
        "expected": sweep.expected if sweep.judged else None,
        "formula": _formula(statement, plan.predicted, sweep.log_power),
        "setting": " ".join(
            filter(
                None,
                [statement.setting, sweep.description, sweep.describe_problem() * states_problem],
            )
        ),
        "size_name": statement.size_name,
        "risk_name": statement.risk_name,
        "failures": sum(row.error is not None for row in rows),
    }
    unfitted = Rate(
        id=plan.id,
        predicted=plan.predicted,
        verdict="inconclusive" if sweep.judged else None,
        conclusion=first_failure(rows) or "",
        **context,
    )
    if unfitted.failures:
        return unfitted
    sizes, risks = [row.cell.size for row in rows], risks_of(rows)
    try:
        fit = fit_rate(
            sizes,
            risks,
            predicted=plan.predicted,
            tolerance=sweep.tolerance,
            log_power=sweep.log_power,
            floor=sweep.floor,
        )
    except InputError as error:
        described = unfitted.replace(
            curve=described_curve(sizes, risks),
            conclusion=f"There is no slope: {error}" if sweep.judged else DESCRIPTIVE,
        )
        return _qualified(sweep.with_details(described, measured), _warnings(rows))
    rate = sweep.with_details(rate_record(plan.id, fit, **context), measured)
    if sweep.judged:
        rate = _qualified(rate, _warnings(rows) + sweep.caveats(measured, fit))
    else:
        conclusion = f"The slope is {fit.slope:.3f}. {DESCRIPTIVE}"
        rate = _qualified(
            rate.replace(verdict=None, conclusion=conclusion, warnings=[]), _warnings(rows)
        )
    if ready.allocation and sweep.precision:
        precision = Precision(
            requested_half_width=sweep.precision.half_width,
            half_width=(fit.ci[1] - fit.ci[0]) / 2,
            points=ready.allocation.cost,
            points_if_equal=ready.allocation.equal_cost,
            budget_reached=ready.allocation.capped,
        )
        return rate.replace(precision=precision)
    return rate


def _formula(statement: Statement, predicted: float | None, log_power: float) -> str:
    if predicted is None:
        return ""
    n = SIZE_SYMBOLS.get(statement.size_name, "n")
    factor = rf"\,(\log {n})^{{{log_power:g}}}" if log_power else ""
    exponents = filter(None, (statement.exponent_symbol, f"{predicted:.3f}"))
    return " = ".join([statement.risk_symbol, *(rf"O({{{n}}}^{{{e}}}{factor})" for e in exponents)])


def _warnings(rows: list[Row]) -> list[Caveat]:
    warned = [row.warning for row in rows if row.warning]
    return [Caveat(f"{len(warned)} replicates warned, the first so: {warned[0]}")] if warned else []


def _qualified(rate: Rate, caveats: list[Caveat]) -> Rate:
    rate = rate.replace(warnings=rate.warnings + [caveat.text for caveat in caveats])
    verdict, reason = rate.verdict, None
    if verdict in PASSES and (blocking := [caveat for caveat in caveats if caveat.blocks]):
        verdict, reason = "inconclusive", f"that is no pass. {blocking[0].text}"
    if verdict == "inconclusive" and (against := [caveat for caveat in caveats if caveat.violates]):
        verdict, reason = "violated", f"that will not last. {against[0].text}"
    if verdict == "violated" and (excuses := [caveat for caveat in caveats if caveat.excuses]):
        verdict = "inconclusive"
        reason = f"this design cannot test the predicted {rate.predicted:.3f}. {excuses[0].text}"
    if reason is None:
        return rate
    return rate.replace(verdict=verdict, conclusion=f"The slope is {rate.slope:.3f}, but {reason}")


def judge_comparison(
    spec: ComparisonSpec, steeper: SweepPlan, than: SweepPlan, rows: dict[str, list[Row]]
) -> Comparison:
    both = rows[steeper.id] + rows[than.id]
    undecided = Comparison(
        id=f"{steeper.study}/{spec.name}{steeper.point.suffix or than.point.suffix}",
        study=steeper.study,
        steeper=steeper.id,
        than=than.id,
        expected=spec.expected,
        failures=sum(row.error is not None for row in both),
        verdict="inconclusive",
        conclusion=first_failure(both) or "",
    )
    if undecided.failures:
        return undecided
    sizes = [row.cell.size for row in rows[steeper.id]]
    net = (np.subtract(risks_of(rows[plan.id]), plan.sweep.floor) for plan in (steeper, than))
    try:
        difference = slope_difference(sizes, *net)
    except InputError as error:
        return undecided.replace(conclusion=f"There is no slope: {error}")
    assert difference.ci is not None
    verdict: ClaimVerdict
    if difference.ci[1] < 0:
        verdict, finding = "holds", "falls faster than"
    elif difference.ci[0] > 0:
        verdict, finding = "refuted", "falls more slowly than"
    else:
        verdict, finding = "inconclusive", "cannot, without more replicates, be told from"
    return undecided.replace(
        difference=difference.value,
        ci=difference.ci,
        verdict=verdict,
        conclusion=f"On the same random draws, the risk of {spec.steeper} {finding} that of "
        f"{spec.than}: the slopes differ by {difference.value:.3f}.",
    )
