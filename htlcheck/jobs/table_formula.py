"""`htlcheck rate --rate`: from a formula's names to a table's columns, and on to its record."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from htlcheck import limits
from htlcheck.arrays import Array
from htlcheck.errors import InputError, listed
from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.formula import Condition, Formula
from htlcheck.formulas.lines import Grid
from htlcheck.formulas.parsing import parse_conditions, parse_rate
from htlcheck.inputs.curves import Columns, Measurements
from htlcheck.inputs.tables import TextTable, normalised
from htlcheck.rates.factors import combined, find_variables
from htlcheck.rates.replicates import Replicates, run_numbers
from htlcheck.rates.slopes import replicates_needed
from htlcheck.rates.statistics import measured
from htlcheck.rates.trend import LIMITS
from htlcheck.results import Rate, Section, statistic_name
from htlcheck.verdicts import findings as f
from htlcheck.verdicts.doors import Door
from htlcheck.verdicts.formula import typeset
from htlcheck.verdicts.formula_section import formula_section
from htlcheck.verdicts.table_formula import TableOfRisks

#: The constants are fitted on a survey of about this many points, whatever the table's size.
SURVEYED_POINTS = 2048


@dataclass(frozen=True)
class Theorem:
    formula: Formula
    conditions: list[Condition]
    #: The formula in the user's own names.
    written: Formula

    @classmethod
    def of(cls, rate: str, where: str | None) -> "Theorem":
        for name, text in ("rate", rate), ("where", where or ""):
            if not isinstance(text, str):
                raise InputError(f"`{name}` must be text, got {text!r:.60}")
        formula = parse_rate(rate, None, {})
        return cls(formula, parse_conditions(where, None, {}), formula)

    @property
    def names(self) -> list[str]:
        sides = (side for each in self.conditions for side in (each.larger, each.smaller))
        return list(dict.fromkeys(k for each in (self.formula, *sides) for k in each.variables))

    def required(self, size: str | None) -> list[str]:
        """The columns that it needs. The only variable of a formula may stand for the size."""
        own = self.formula.variables
        return [name for name in self.names if size is None or [name] != own]

    def on(self, table: TextTable, columns: Columns) -> tuple["Theorem", Columns]:
        """With every name spelled as in the header. An empty size becomes the first variable."""
        required = self.required(columns.size or None)
        names = {
            name: _spelled(table, name if name in required or table.matches(name) else columns.size)
            for name in self.names
        }
        own = [names[name] for name in self.formula.variables]
        if twice := [name for name in self.formula.variables if own.count(names[name]) > 1]:
            raise InputError(f"{listed(twice)} in `rate` are all the column {names[twice[0]]!r}")
        outcomes = [*columns.risk, *(k for each in columns.beside.values() for k in each)]
        for name, column in names.items():
            barred = [*outcomes, *([*columns.drop, columns.run or ""] if column in own else [])]
            if any(table.matches(k) and _spelled(table, k) == column for k in filter(None, barred)):
                raise InputError(f"{name!r} has another role, so it cannot be a variable too")
        groups = [_spelled(table, name) for name in columns.group]
        sizes = [columns.size] if columns.size else [name for name in own if name not in groups]
        if not sizes:
            raise InputError("`rate` names no column that varies within a group, so name the size")
        size = _spelled(table, sizes[0])
        variables = list(dict.fromkeys([size, *names.values()]))
        return self.replacing(names), replace(columns, size=size, variables=variables)

    def replacing(self, names: dict[str, Any]) -> "Theorem":
        """Variables become other variables, or numbers."""

        def new(old: Formula) -> Formula:
            if old.kind != "variable":
                return replace(old, operands=tuple(map(new, old.operands)))
            if isinstance(value := names.get(old.text, old.text), str):
                return Formula("variable", value)
            return Formula("number", old.text, number=value)

        sides = [replace(c, larger=new(c.larger), smaller=new(c.smaller)) for c in self.conditions]
        return Theorem(new(self.formula), sides, self.written)

    def allows(self, numbers: dict[str, Array]) -> Array:
        held = np.ones(len(next(iter(numbers.values()))), dtype=bool)
        for each in self.conditions:
            held &= each.holds(numbers)
        return held

    def among(self, data: Measurements, columns: Columns) -> "GridRows":
        return GridRows.of(data, self, columns)


@dataclass(frozen=True)
class GridRows:
    """The rows of one risk and group, with the theorem in the variables that vary among them."""

    data: Measurements
    theorem: Theorem
    variables: list[str]
    #: Of those, the ones that the user did not name.
    found: list[str]
    #: The columns that only number the replicates.
    seeds: list[str]
    cautions: list[f.Finding]

    @classmethod
    def of(cls, data: Measurements, theorem: Theorem, columns: Columns) -> "GridRows":
        numbers, risks = data.numbers, data.values["risk"]
        if not risks.size:
            raise InputError("none of its rows is left")
        fixed = {k: float(numbers[k][0]) for k in columns.variables if not np.ptp(numbers[k])}
        stated = list(dict.fromkeys([*theorem.formula.variables, columns.size]))
        if not (named := [name for name in stated if name not in fixed]):
            raise InputError(f"{listed(stated)} must vary, and all rows have the same value")
        others = {
            name: combined(numbers.get(name, own))
            for name, own in data.unused.items()
            if name not in stated
        }
        runs = data.values.get("run")
        # Rows that are means have no replicates to number.
        draws = np.zeros(len(risks)) if "se" in data.values else None
        found, seeds = find_variables(
            combined(*(numbers[name] for name in named)), risks, others, numbers,
            draws if runs is None else run_numbers(runs, len(runs)), columns.variables,
        )  # fmt: skip
        if len(variables := named + found) > limits.MAX_VARIABLES:
            raise InputError(
                f"{listed(variables, most=20)} are more variables than the limit of "
                f"{limits.MAX_VARIABLES}. Group by some, or drop them"
            )
        own = theorem.replacing(fixed)
        # A condition on anything else, such as the seed, only chooses rows.
        conditions = [
            each
            for each in own.conditions
            if {*each.larger.variables, *each.smaller.variables} <= set(variables)
        ]
        groups = set(map(normalised, columns.group))
        untested = [k for k in stated if k in fixed and normalised(k) not in groups]
        return cls(
            replace(data, unused={k: v for k, v in others.items() if k not in found}),
            replace(own, conditions=conditions),
            variables,
            [name for name in found if name not in columns.variables],
            seeds,
            [f.OneValue(name, fixed[name]) for name in untested],
        )

    @property
    def points(self) -> Array:
        """The number of each row's point."""
        return combined(*(self.data.numbers[name] for name in self.variables))

    def order(self, limit: str) -> tuple[float, float] | None:
        """The exponent and the power of the logarithm, if these say it all."""
        size, *others = self.variables
        return None if others else self.theorem.formula.order(size, LIMITS[limit].sign)

    def judged(
        self, stated: Rate, runs: Array | None, tolerance: float | None, door: Door
    ) -> tuple[Rate, Section]:
        own, formula = self.data.values, self.theorem.formula
        rows = np.column_stack([self.data.numbers[name] for name in self.variables])
        values = rows[np.unique(self.points, return_index=True)[1]]
        grid = Grid.of(self.variables, values, self.theorem.conditions)
        for name, column in grid.point(values).items():
            _require_positive(grid, repr(name), column, door)
        _require_positive(grid, "the formula", formula(grid.point(values)) + 0 * values[:, 0], door)
        data = self._measured(grid, stated, runs)
        statistic = statistic_name(stated.quantile)
        net = f"the {statistic} risk{' less the floor' * bool(stated.floor)}"
        _require_positive(grid, net, data.estimates, door)
        fitted = _fitted(formula, grid, data.estimates)
        stated = stated.replace(
            rate=self.theorem.written.text,
            formula=typeset(stated, self.theorem.written),
            setting=f"The {statistic} of {self.data.risk} against {', '.join(self.variables)}.",
        )
        unused = {k: v for k, v in self.data.unused.items() if k not in self.seeds}
        table = TableOfRisks(stated, fitted, grid, data, unused, own.get("se"), tolerance, door)
        rate = table.judged()
        return rate, formula_section(rate, fitted)

    def _measured(self, grid: Grid, stated: Rate, runs: Array | None) -> Replicates:
        own, sizes = self.data.values, self.points + 1
        if stated.quantile is not None and "se" not in own:
            counts = Replicates.of(sizes, own["risk"], runs).independent
            if counts.min() < (needed := replicates_needed(stated.quantile)):
                raise InputError(
                    f"the {statistic_name(stated.quantile)} needs at least {needed} replicates at "
                    f"each point, and {_place(grid, int(counts.argmin()))} has {counts.min()}"
                )
        net = own["risk"] - stated.floor
        return measured(sizes, net, runs, stated.quantile, own.get("se"), own.get("count"))


def _fitted(formula: Formula, grid: Grid, risks: Array) -> FittedFormula:
    chosen = np.sort(np.random.default_rng(0).permutation(len(risks))[:SURVEYED_POINTS])
    # A few precise points must outweigh the pull towards equal constants, as a survey's many do.
    repeated = np.tile(chosen, SURVEYED_POINTS // len(chosen))
    fitted = FittedFormula.of(formula, grid, grid.values[repeated], risks[repeated])
    return replace(fitted, values=grid.values[chosen], risks=risks[chosen])


def _spelled(table: TextTable, name: str) -> str:
    return table.header[table.position(name)]


def _place(grid: Grid, point: int) -> str:
    return ", ".join(f"{k} = {v:.12g}" for k, v in grid.arguments(grid.values[point]).items())


def _require_positive(grid: Grid, what: str, values: Array, door: Door) -> None:
    if not (usable := np.isfinite(values) & (values > 0)).all():
        k = int(np.argmin(usable))
        raise InputError(
            f"{what} is {values[k]:.3g} at {_place(grid, k)}, and must be positive. To leave out "
            f"such points, state a condition in {door.key('where')}"
        )
