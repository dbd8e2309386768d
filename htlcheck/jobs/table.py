"""`htlcheck rate`: the verdict for anyone's simulation results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from htlcheck.arrays import Array
from htlcheck.errors import InputError, listed, require_choice, require_finite, require_positive
from htlcheck.inputs.curves import Columns, Measurements, predictions, read_results
from htlcheck.inputs.tables import frame_table, joined, open_table
from htlcheck.jobs.outcome import RATE_COLUMNS, Outcome, build_report, command_line
from htlcheck.jobs.session import open_session, require_not_overwritten
from htlcheck.rates.serial import FEWEST_SIZES
from htlcheck.rates.slopes import replicates_needed
from htlcheck.rates.splits import Split, find_runs, find_splits
from htlcheck.rates.trend import LIMITS, SIDES
from htlcheck.results import Curve, Rate, Section, StudyRecord, statistic_name
from htlcheck.thresholds import TOLERANCE
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.doors import FRAME, TABLE, Door
from htlcheck.verdicts.fit import RateFit, fit_rate, rate_record
from htlcheck.verdicts.records import described_curve, formula
from htlcheck.verdicts.rules import PASSES
from htlcheck.verdicts.wording import sentences

if TYPE_CHECKING:
    import pandas as pd

    from htlcheck.jobs.table_formula import GridRows

RUN_FOUND = "Each value of {!r} was taken as one run. If they are settings, pass {}."
VARIABLE_FOUND = (
    "The column {!r} was taken as a variable that the formula lacks. Pass {} if the constant may "
    "depend on it, {} if it is a seed, or {} if it is an outcome."
)
IN_PLACE_OF = {
    "bound": "Group by all but one of them",
    "limit": "Real variables are tested both ways, unless a condition such as h <= 1 bars one",
}
#: The columns of an `Outcome`'s data frames, which a grouping column must not displace.
TAKEN = {"id", "study", "sweep", "output", "size", "risk", "run", "se", "count", "bound"}


def run_rate(
    table: "str | Path | pd.DataFrame",
    size: str | None = None,
    risk: str | Sequence[str] = (),
    *,
    rate: str | None = None,
    where: str | None = None,
    group: str | Sequence[str] | None = None,
    predicted: float | Mapping[Any, float] | None = None,
    tolerance: float | None = None,
    log_power: float = 0.0,
    side: str = "upper",
    quantile: float | None = None,
    bound: str | Sequence[str] | None = None,
    se: str | Sequence[str] | None = None,
    sd: str | Sequence[str] | None = None,
    count: str | Sequence[str] | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    run: str | None = None,
    drop: str | Sequence[str] | None = None,
    limit: str = "infinity",
    floor: float = 0.0,
    decimal: str | None = None,
    exact_labels: bool = False,
    out: str | Path = "reports",
) -> Outcome:
    """Fit and judge a rate for each group and risk of a table, and write the report.

    Parameters
    ----------
    table : str, pathlib.Path or pandas.DataFrame
        A data frame or a file (text, .jsonl, .xlsx or .parquet), with one row for each replicate,
        or for each mean.
    size : str, optional
        The column of the sizes. Only `rate` can do without it.
    risk : str or list of str
        The columns of the errors. A pattern, such as "seed*", reads its columns as runs.
    rate : str, optional
        A formula in the columns, such as "s * log(p) / n", in place of `predicted` and
        `log_power`. Any other positive column that is a setting of the grid is a variable too.
    where : str, optional
        The formula's conditions, such as "n >= 8*d". Other rows are left out, and so are the
        directions that would break them.
    group : str or list of str, optional
        Columns, such as the method, whose combinations of values are fitted apart.
    predicted : float or dict, optional
        The exponent to judge against; or one for each group's value, risk column or curve's id,
        with the default under the key None.
    tolerance, log_power : float, optional
        The exponent's tolerance and a known log factor, as for `fit_rate`. By default the
        tolerance is 0.05, and less on a long path of a formula.
    side : {"upper", "lower", "both"}, default "upper"
        Whether the statement is O, Ω or Θ.
    quantile : float, optional
        Judge this quantile of the replicates, in place of their mean.
    bound : str or list of str, optional
        The column of an explicit bound; one for all risks, or one for each.
    se, sd, count : str or list of str, optional
        For rows that are means: the column of their standard errors, or those of the replicates'
        standard deviations and number. One for each risk, though a count may serve all.
    min_size, max_size : float, optional
        Fit only the sizes in this range, ends included.
    run : str, optional
        A column, such as the seed, whose rows with one value may depend on each other. By default,
        one that gives each value a whole curve, unless those curves look independent.
    drop : str or list of str, optional
        Columns that are ignored: they are taken neither for the run nor for a setting.
    limit : {"infinity", "zero"}, default "infinity"
        Where the sizes go in the bound: "zero" for step sizes, bandwidths and penalties.
    floor : float, default 0
        A known irreducible error, which is subtracted first.
    decimal : {".", ","}, optional
        A file's decimal mark, where its numbers leave that unclear.
    exact_labels : bool, default False
        Whether labels that differ only in letter case or look-alike characters are kept apart.
    out : str or pathlib.Path, default "reports"
        The folder for the report.

    Returns
    -------
    Outcome
        With one record in `results["rates"]` for each risk and group.

    Notes
    -----
    Each column that has no role is tested, one at a time, for splitting a curve by level or slope.
    A pass becomes "inconclusive" if the slopes differ by more than the tolerance, or if there is a
    bound. An outcome, whose values share out a fixed number of replicates differently at each
    size, is not tested. The test can miss a small difference: with 7 doublings, 4 replicates and
    20% noise, it finds slopes that are 0.35 apart, but seldom 0.1.
    """
    require_choice("limit", limit, LIMITS)

    def names(given: Any) -> list[str]:
        # Under a header of several rows, pandas names one column by a tuple.
        is_one = isinstance(given, tuple) and given in list(getattr(table, "columns", []))
        several = np.iterable(given) and not isinstance(given, str) and not is_one
        return [] if given is None else list(map(joined, given if several else [given]))

    beside = {"bound": names(bound), "se": names(se), "sd": names(sd), "count": names(count)}
    columns = Columns(
        "" if size is None else joined(size), list(dict.fromkeys(names(risk))),
        list(dict.fromkeys(names(group))), None if run is None else joined(run),
        {k: v for k, v in beside.items() if v}, names(drop),
    )  # fmt: skip
    size_range = (
        -np.inf if min_size is None else require_finite("min_size", min_size),
        np.inf if max_size is None else require_finite("max_size", max_size),
    )
    options: dict[str, Any] = {
        "size": size, "risk": risk, "rate": rate, "where": where, "group": group, "run": run,
        "drop": drop, "predicted": predicted, "tolerance": tolerance,
        "log_power": log_power or None,
        "side": None if side == "upper" else side, "quantile": quantile, "bound": bound, "se": se,
        "sd": sd, "count": count, "min_size": min_size, "max_size": max_size,
        "floor": floor or None, "limit": None if limit == "infinity" else limit,
        "decimal": decimal, "exact_labels": exact_labels or None,
    }  # fmt: skip
    door = TABLE if isinstance(table, str | os.PathLike) else FRAME
    _require_one_statement(options, door)
    theorem = None
    if rate is not None:
        # Its imports take seconds, which only a formula should pay.
        from htlcheck.jobs.table_formula import Theorem

        theorem = Theorem.of(rate, where)
    if isinstance(table, str | os.PathLike):
        require_not_overwritten(Path(table), out)
        required = theorem.required(size) if theorem else []
        source = open_table(Path(table), columns.named[size is None :] + required)
        options |= {key: names(options[key]) for key in ("risk", "group", "drop", *beside)}
        if isinstance(predicted, Mapping):
            options["predicted"] = [p if k is None else f"{k}={p}" for k, p in predicted.items()]
        command = command_line("rate", source.path, **options)
    else:
        source = frame_table(table)
        decimal = require_choice("decimal mark of a data frame", decimal or ".", ["."])
        given = ", ".join(f"{key}={value!r}" for key, value in options.items() if value is not None)
        command = f"htlcheck.run_rate(frame, {given})"
    if theorem:
        if size is None and theorem.formula.variables[1:] and (min_size, max_size) != (None, None):
            raise InputError(
                f"{door.key('min_size')} and {door.key('max_size')} need {door.key('size')} to say "
                "which variable they limit"
            )
        theorem, columns = theorem.on(source, columns)
    allows = theorem.allows if theorem else None
    curves, notes = read_results(source, columns, size_range, decimal, exact_labels, allows)
    if tolerance is not None:
        tolerance = require_positive("tolerance", tolerance, or_zero=True)
    statement: dict[str, Any] = {
        "tolerance": TOLERANCE if tolerance is None else tolerance,
        "side": require_choice("side", side, SIDES),
        "floor": require_finite("floor", floor),
        "quantile": quantile,
    }
    # Once anything is predicted, a curve that lacks a prediction is no pass.
    is_stated = predicted is not None or rate is not None or "bound" in columns.beside
    title, rates, rows = source.path.name, [], []
    judge = _Judge(title, columns, len(curves), statement, tolerance, limit, is_stated, door, notes)
    for data, exponent in zip(curves, predictions(curves, predicted, exact_labels), strict=True):
        try:
            found, values = (
                judge.of_formula(theorem.among(data, columns))
                if theorem
                else judge.of_curve(data, columns.size, exponent, log_power)
            )
        except InputError as error:
            which = f", {data.id!r}" if data.id != source.path.stem else ""
            raise InputError(f"{source.path}{which}: {error}") from None
        rates.append(found)
        cells = zip(*(column.tolist() for column in values.values()), strict=True)
        rows += [{"id": data.id, **dict(zip(values, row, strict=True))} for row in cells]
    outside = [n for data in curves for n in data.left_out[0].tolist()]
    if outside and where:
        notes.append(f"Left out, as outside the conditions: {len(outside):,} values.")
    elif outside:
        shown = listed([f"{n:.12g}" for n in sorted(set(outside))], most=8)
        notes.append(f"Left out, as outside the chosen range: {columns.size} = {shown}.")
    studies = [StudyRecord(name=title, title=title, sections=judge.sections)]
    notes = list(dict.fromkeys(notes))
    results = build_report(
        f"Rates in {title}", command, None, rates=rates, studies=studies, notes=notes
    )
    with open_session(out, jobs=1) as session:
        return session.finish(results, rows, {})


def _require_one_statement(options: dict[str, Any], door: Door) -> None:
    rate = door.key("rate")
    if options["rate"] is not None:
        for name in ("predicted", "log_power"):
            if options[name] is not None:
                raise InputError(f"{door.key(name)} does not go with {rate}, which states it")
    elif options["where"] is not None:
        raise InputError(f"{door.key('where')} holds the conditions of a formula, so give {rate}")
    elif options["size"] is None:
        raise InputError(f"name the column of sizes with {door.key('size')}, or give {rate}")


@dataclass(frozen=True)
class _Judge:
    """Gives each risk and group its record and its rows, and collects the notes and sections."""

    title: str
    columns: Columns
    curves: int
    #: The keywords that `fit_rate` and a record share.
    statement: dict[str, Any]
    #: The user's own, if there is one.
    tolerance: float | None
    limit: str
    is_stated: bool
    door: Door
    notes: list[str]
    sections: list[Section] = field(default_factory=list)

    def of_curve(
        self, data: Measurements, size: str, exponent: float | None, log_power: float
    ) -> tuple[Rate, dict[str, Array]]:
        own = self._with_runs(data, data.values["size"])
        fit = fit_rate(
            own["size"], own["risk"], predicted=exponent, log_power=log_power, runs=own.get("run"),
            limit=self.limit, bound=own.get("bound"), se=own.get("se"), counts=own.get("count"),
            **self.statement,
        )  # fmt: skip
        fit = replace(fit, door=replace(self.door, size_name=size))
        # Runs that were only inferred may differ by a setting, so they must not blunt its test.
        splits = find_splits(
            own["size"], own["risk"] - fit.floor, data.unused, data.values.get("run"),
            own.get("se"), self.curves,
        )  # fmt: skip
        return _record(replace(data, values=own), fit, splits, **self._context(data)), data.values

    def of_formula(self, grid: "GridRows") -> tuple[Rate, dict[str, Array]]:
        data, size, door = grid.data, grid.variables[0], self.door
        warnings = sentences(grid.cautions, door)
        for name in grid.found:
            keys = (door.key(key, name) for key in ("group", "run", "drop"))
            self.notes.append(VARIABLE_FOUND.format(name, *keys))
        if order := grid.order(self.limit):
            if size != self.columns.size:
                values, nothing = data.values | {"size": data.numbers[size]}, np.empty(0)
                data = replace(data, values=values, left_out=(nothing, nothing))
            rate, values = self.of_curve(data, size, *order)
            return rate.replace(warnings=warnings + rate.warnings), values
        if name := "bound" if "bound" in data.values else "limit" if self.limit == "zero" else "":
            raise InputError(
                f"{door.key(name)} goes only with a power of one variable, and the variables are "
                f"{listed(grid.variables, most=8)}. {IN_PLACE_OF[name]}"
            )
        stated = Rate(
            id=data.id, verdict="inconclusive", conclusion="", risk_name=data.risk,
            warnings=warnings, **self.statement, **self._context(data),
        )  # fmt: skip
        runs = self._with_runs(data, grid.points + 1).get("run")
        rate, section = grid.judged(stated, runs, self.tolerance, door)
        self.sections.append(section)
        return rate, data.values | {f"over.{name}": data.numbers[name] for name in grid.variables}

    def _with_runs(self, data: Measurements, sizes: Array) -> dict[str, Array]:
        """The curve's values, with the runs that an unused column reveals."""
        own, floor = data.values, self.statement["floor"]
        is_open = sizes.size and not {"run", "se"} & set(own)
        name = find_runs(sizes, own["risk"] - floor, data.unused) if is_open else None
        if name is None:
            return own
        self.notes.append(RUN_FOUND.format(name, self.door.key("group", name)))
        return own | {"run": data.unused[name]}

    def _context(self, data: Measurements) -> dict[str, Any]:
        expected, has_outputs = "within_bound" if self.is_stated else None, self.columns.risk[1:]
        context: dict[str, Any] = {"study": self.title, "expected": expected}
        if len(self.columns.group) + bool(has_outputs) > 1:
            context["sweep"] = data.risk
            context["parameters"] = {
                f"column.{name}" if name in (*TAKEN, *RATE_COLUMNS) else name: value
                for name, value in data.labels.items()
            } | ({"output": data.risk} if has_outputs else {})
        return context


def _record(data: Measurements, fit: RateFit, splits: list[Split], **context: Any) -> Rate:
    cautions = [*fit.cautions, *(f.SplitByColumn(s.column, s.slope_gap) for s in splits)]
    # With runs, the fit has its own word on this.
    is_short = len(fit.sizes) < FEWEST_SIZES
    if is_short and fit.replicates.min() == 1 and not {"run", "se"} & set(data.values):
        cautions.append(f.SingleValues())
    # Parallel curves share the pooled slope, but not its distance from an explicit bound.
    grave = [
        each.column for each in splits if each.slope_gap > fit.tolerance or "bound" in data.values
    ]
    pooled = [f.PooledCurves(grave)] if grave and fit.verdict in PASSES else []
    fit = replace(fit, reasons=[*pooled, *fit.reasons], cautions=cautions)
    rate = rate_record(
        data.id,
        fit,
        setting=f"The {statistic_name(fit.quantile)} of {data.risk} against {fit.door.size_name}.",
        size_name=fit.door.size_name,
        risk_name=data.risk,
        **context,
    )
    curve = rate.curve and rate.curve.replace(left_out=_left_out(data, fit))
    return rate.replace(formula=formula(rate), curve=curve)


def _left_out(data: Measurements, fit: RateFit) -> Curve | None:
    """On the fit's scale, at the sizes where it can be drawn."""
    sizes, risks = data.left_out
    with np.errstate(all="ignore"):
        logs = LIMITS[fit.limit].sign * np.log(sizes)
        net = (risks - fit.floor) / np.maximum(logs, 0) ** fit.log_power
    _, places, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    fewest = 1 if fit.quantile is None else replicates_needed(fit.quantile)
    shown = (sizes > 0) & ~np.isin(sizes, sizes[~np.isfinite(net)]) & (counts[places] >= fewest)
    return described_curve(sizes[shown], net[shown], fit.quantile) if shown.any() else None
