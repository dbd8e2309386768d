"""From a sweep's rows to its verdict, and from two sweeps' rows to their comparison."""

from typing import Any

from htlcheck.engine.workload import Row, first_failure
from htlcheck.rates.inference import fit_rate, slope_difference
from htlcheck.rates.records import rate_record
from htlcheck.results import ClaimVerdict, Comparison, Precision, Rate
from htlcheck.sweeps.running import ReadySweep, risks_of
from htlcheck.sweeps.study import ComparisonSpec
from htlcheck.sweeps.sweep import Caveat, Statement

SIZE_SYMBOLS = {"n_so": r"n_{\mathrm{so}}", "n_ta": r"n_{\mathrm{ta}}"}


def judge_sweep(ready: ReadySweep, rows: list[Row]) -> Rate:
    plan, sweep = ready.plan, ready.plan.sweep
    statement = sweep.statement(plan.study)
    context: dict[str, Any] = {
        "study": plan.study.name,
        "sweep": sweep.name,
        "expected": sweep.expected,
        "formula": _formula(statement, plan.predicted, sweep.log_power),
        "setting": f"{statement.setting} {sweep.description}".strip(),
        "size_name": statement.size_name,
        "risk_name": statement.risk_name,
        "failures": sum(row.error is not None for row in rows),
    }
    if failure := first_failure(rows):
        return Rate(
            id=plan.id,
            predicted=plan.predicted,
            verdict="inconclusive",
            conclusion=failure,
            **context,
        )
    fit = fit_rate(
        [row.cell.size for row in rows],
        risks_of(rows),
        predicted=plan.predicted,
        tolerance=sweep.tolerance,
        log_power=sweep.log_power,
    )
    rate = sweep.with_details(rate_record(plan.id, fit, **context), plan.study, rows)
    rate = _qualified(rate, _warnings(rows) + sweep.caveats(plan.study, rows, fit))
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


def _formula(statement: Statement, predicted: float, log_power: float) -> str:
    n = SIZE_SYMBOLS.get(statement.size_name, "n")
    factor = rf"\,(\log {n})^{{{log_power:g}}}" if log_power else ""
    exponents = filter(None, (statement.exponent_symbol, f"{predicted:.3f}"))
    return " = ".join([statement.risk_symbol, *(rf"O({{{n}}}^{{{e}}}{factor})" for e in exponents)])


def _warnings(rows: list[Row]) -> list[Caveat]:
    warned = [row.warning for row in rows if row.warning]
    return [Caveat(f"{len(warned)} replicates warned, the first so: {warned[0]}")] if warned else []


def _qualified(rate: Rate, caveats: list[Caveat]) -> Rate:
    rate = rate.replace(warnings=rate.warnings + [caveat.text for caveat in caveats])
    if rate.verdict == "violated" and any(caveat.excuses for caveat in caveats):
        return rate.replace(
            verdict="inconclusive",
            conclusion=f"The slope is {rate.slope:.3f}, but this design cannot test the predicted "
            f"{rate.predicted:.3f}; the warning says how to mend it.",
        )
    return rate


def judge_comparison(study: str, spec: ComparisonSpec, rows: dict[str, list[Row]]) -> Comparison:
    steeper, than = f"{study}/{spec.steeper}", f"{study}/{spec.than}"
    both = rows[steeper] + rows[than]
    undecided = Comparison(
        id=f"{study}/{spec.name}",
        study=study,
        steeper=steeper,
        than=than,
        expected=spec.expected,
        failures=sum(row.error is not None for row in both),
        verdict="inconclusive",
        conclusion=first_failure(both) or "",
    )
    if undecided.failures:
        return undecided
    sizes = [row.cell.size for row in rows[steeper]]
    difference = slope_difference(sizes, risks_of(rows[steeper]), risks_of(rows[than]))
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
        conclusion=f"On the same target samples, the risk of {spec.steeper} {finding} that of "
        f"{spec.than}: the slopes differ by {difference.value:.3f}.",
    )
