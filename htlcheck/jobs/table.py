"""`htlcheck rate`: the verdict for anyone's simulation results."""

from pathlib import Path

from htlcheck.errors import InputError
from htlcheck.inputs.curves import read_results
from htlcheck.jobs.outcome import Outcome, build_report, command_line
from htlcheck.jobs.session import open_session, require_not_overwritten
from htlcheck.rates.inference import fit_rate
from htlcheck.rates.records import rate_record

UNREPLICATED = (
    "Some size has a single value, so the interval comes from the scatter about the line. "
    "Replicates at every size would give a more reliable one."
)


def run_rate(
    table: str | Path,
    size: str,
    risk: str,
    *,
    group: str | None = None,
    predicted: float | None = None,
    tolerance: float = 0.05,
    log_power: float = 0.0,
    decimal: str | None = None,
    out: str | Path = "reports",
) -> Outcome:
    """Fit a rate to the columns `size` and `risk` of a CSV or TSV file, for each `group`."""
    path = Path(table)
    require_not_overwritten(path, out)
    groups, notes = read_results(path, size, risk, group, decimal)
    rates, rows = [], []
    for name, (sizes, risks) in groups.items():
        try:
            fit = fit_rate(
                sizes, risks, predicted=predicted, tolerance=tolerance, log_power=log_power
            )
        except InputError as error:
            raise InputError(f"{path}{f', {name!r}' if group else ''}: {error}") from None
        factor = rf"\,(\log n)^{{{log_power:g}}}" if log_power else ""
        record = rate_record(
            name,
            fit,
            study=path.name,
            expected=None if predicted is None else "within_bound",
            formula=""
            if predicted is None
            else rf"\mathrm{{risk}} = O(n^{{{predicted:g}}}{factor})",
            setting=f"The mean of {risk} against {size}.",
            size_name=size,
            risk_name=f"{risk} / log factor" if log_power else risk,
        )
        if fit.replicates.min() == 1:
            record.warnings.append(UNREPLICATED)
        rates.append(record)
        rows += [
            {"id": name, "size": n, "risk": r}
            for n, r in zip(sizes.tolist(), risks.tolist(), strict=True)
        ]
    command = command_line(
        "rate", path, size=size, risk=risk, group=group, predicted=predicted, tolerance=tolerance,
        log_power=log_power or None, decimal=decimal,
    )  # fmt: skip
    study = {"name": path.name, "title": path.name, "description": "", "setting": ""}
    results = build_report(
        f"Rates in {path.name}", command, None, rates=rates, studies=[study], notes=notes
    )
    with open_session(out, jobs=1) as session:
        return session.finish(results, rows, {})
