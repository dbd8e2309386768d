"""The `htlcheck` command. The library loads only once a command runs, so --help is quick."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

import htlcheck
from htlcheck.cli.display import progress_bar, say, show_outcome, show_table
from htlcheck.errors import InputError, describe, require_finite
from htlcheck.report.symbols import SPELL_OUT


class _StrictCommand(TyperCommand):
    """Refuses two values for an option that takes one. Click would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, TyperOption)]
        greedy = copy(self)
        greedy.params = [copy(option) for option in options]
        for option in greedy.params:
            option.multiple = True
        given = greedy.make_parser(ctx).parse_args(list(args))[0]
        for option in options:
            values = dict.fromkeys(given.get(option.name or "", []))
            if len(values) > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} takes one value, got {' and '.join(map(repr, values))}")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Referee the theory of hypothesis transfer learning. Exit status: 0 when all is as "
    "expected, 1 when a verdict is not, 2 for bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
command = partial(app.command, cls=_StrictCommand)

Out = Annotated[
    Path,
    Option(
        metavar="DIR", help="The folder for the report and store. A new one forces a fresh run."
    ),
]
Quick = Annotated[bool, Option("--quick", help="A short run with little evidence, for CI.")]
Verbose = Annotated[bool, Option("--verbose", help="Show every table, warning and round.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="Fixes all randomness.")]
Jobs = Annotated[
    int | None,
    Option(metavar="N", help="Local workers; by default one per core, as memory allows."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark, where unclear.")]
ExactLabels = Annotated[
    bool, Option("--exact-labels", help="Keep apart labels that differ only in letter case.")
]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Ignore a column. Repeatable.")]
REPORTS = Path("reports")


@contextmanager
def _explained(expected: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    try:
        yield
    except expected as error:
        if os.environ.get("HTLCHECK_TRACEBACK"):
            raise
        say(f"Error: {describe(error)}", error=True)
        raise typer.Exit(2) from None
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", ()):
            say(note, error=True)
        say("Interrupted. Finished replicates are kept, and the same command resumes.", error=True)
        raise typer.Exit(130) from None


def _conclude(job: Callable[[Any], Any], verbose: bool, logs_rounds: bool = True) -> None:
    """Run `job(progress)`, show its outcome, and set the exit status."""
    with _explained(), progress_bar(verbose, logs_rounds) as progress:
        outcome = job(progress)
    show_outcome(outcome, verbose)
    raise typer.Exit(0 if outcome.as_expected else 1)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"htlcheck {htlcheck.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@command()
def run(
    studies: Annotated[list[str] | None, Argument(metavar="[STUDY|FILE.toml]...")] = None,
    out: Out = REPORTS,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Run rate studies; with none named, all claims and the main built-in studies."""
    _conclude(
        lambda progress: htlcheck.run(
            studies or (), out=out, quick=quick, seed=seed, jobs=jobs, scheduler=scheduler,
            progress=progress,
        ),
        verbose,
        # The rounds of the main job alone would fill a screen.
        logs_rounds=bool(studies),
    )  # fmt: skip


@command()
def claims(
    ids: Annotated[list[str] | None, Argument(metavar="[ID|FILE.py:NAME]...")] = None,
    out: Out = REPORTS,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    verbose: Verbose = False,
) -> None:
    """Check the papers' claims, or your own."""
    _conclude(
        lambda progress: htlcheck.run_claims(
            ids or (), out=out, quick=quick, seed=seed, jobs=jobs, progress=progress
        ),
        verbose,
    )


@command()
def check(
    transformation: Annotated[str, Argument(metavar="FILE.py:NAME")],
    out: Out = REPORTS,
    noise_sd: Annotated[
        float | None, Option(help="The noise that the labels must cope with.")
    ] = None,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    verbose: Verbose = False,
) -> None:
    """Test a transformation's assumptions, then measure its rates."""
    _conclude(
        lambda progress: htlcheck.run_check(
            transformation, out=out, noise_sd=noise_sd, quick=quick, seed=seed, jobs=jobs,
            progress=progress,
        ),
        verbose,
    )  # fmt: skip


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _exponents(words: list[str]) -> dict[str | None, float]:
    """By name, with the plain number under None."""
    found: dict[str | None, float] = {}
    for word in words:
        name, equals, number = word.rpartition("=")
        try:
            exponent = require_finite("--predicted", float(number))
        except ValueError:
            raise InputError(f"--predicted takes a number or NAME=NUMBER, got {word!r}") from None
        if (first := found.setdefault(name if equals else None, exponent)) != exponent:
            raise InputError(
                f"--predicted gives both {first:g} and {exponent:g} to {name or 'every curve'}; "
                "name each one's group or risk column, as in NAME=NUMBER"
            )
    return found


@command()
def rate(
    table: Annotated[Path, Argument(metavar="TABLE")],
    risk: Annotated[list[str], _column("The errors; 'seed*' reads columns as runs. Repeatable.")],
    size: Annotated[str | None, _column("The sample sizes; optional with --rate.")] = None,
    rate: Annotated[
        str | None, Option(metavar="FORMULA", help="The rate in the columns, as 's*log(p)/n'.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="CONDITIONS", help="The formula's conditions, as 'n >= 8*d'.")
    ] = None,
    group: Annotated[list[str] | None, _column("Fit each group apart. Repeatable.")] = None,
    predicted: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]P",
            help="The exponent, such as -0.5; with NAME, for that group or risk. Repeatable.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="How far from P still matches; by default, at most 0.05.")
    ] = None,
    log_power: Annotated[float, Option(help="The power of a known factor log n.")] = 0.0,
    side: Annotated[
        str, Option(metavar="upper|lower|both", help="The statement: O, Omega or Theta.")
    ] = "upper",
    quantile: Annotated[
        float | None, Option(metavar="Q", help="Judge this quantile, in place of the mean.")
    ] = None,
    bound: Annotated[list[str] | None, _column("An explicit bound; one, or one per risk.")] = None,
    se: Annotated[list[str] | None, _column("Rows are means, with this standard error.")] = None,
    sd: Annotated[list[str] | None, _column("Or this standard deviation, with --count.")] = None,
    count: Annotated[list[str] | None, _column("The replicates behind each mean.")] = None,
    min_size: Annotated[float | None, Option(metavar="N", help="Leave out smaller sizes.")] = None,
    max_size: Annotated[float | None, Option(metavar="N", help="Leave out larger sizes.")] = None,
    run: Annotated[str | None, _column("Labels dependent rows; by default, inferred.")] = None,
    drop: Drop = None,
    limit: Annotated[
        str, Option(metavar="infinity|zero", help="Where the sizes go; zero for step sizes.")
    ] = "infinity",
    floor: Annotated[float, Option(help="A known irreducible error, subtracted first.")] = 0.0,
    decimal: Decimal = None,
    exact_labels: ExactLabels = False,
    out: Out = REPORTS,
    verbose: Verbose = False,
) -> None:
    """Give the verdict for a table of sizes and errors."""
    _conclude(
        lambda _: htlcheck.run_rate(
            table, size, risk, group=group, predicted=_exponents(predicted or []) or None,
            tolerance=tolerance, log_power=log_power, side=side, quantile=quantile, bound=bound,
            se=se, sd=sd, count=count, min_size=min_size, max_size=max_size, run=run, drop=drop,
            limit=limit, floor=floor, decimal=decimal, exact_labels=exact_labels, out=out,
            rate=rate, where=where,
        ),
        verbose,
    )  # fmt: skip


@command()
def experiment(
    name: Annotated[str, Argument(metavar="kin|subjects|office")],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The data sets; or set HTLCHECK_DATA.")
    ] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="subjects: your own table.")] = None,
    subject: Annotated[str | None, Option(metavar="COLUMN", help="Its subject column.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="Its column to predict.")] = None,
    drop: Drop = None,
    decimal: Decimal = None,
    exact_labels: ExactLabels = False,
    out: Out = REPORTS,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Reproduce one of the papers' experiments on real data."""
    _conclude(
        lambda progress: htlcheck.run_experiment(
            name, data=data, table=table, subject=subject, target=target, drop=drop or (),
            decimal=decimal, exact_labels=exact_labels, out=out, quick=quick, seed=seed, jobs=jobs,
            scheduler=scheduler, progress=progress,
        ),
        verbose,
    )  # fmt: skip


@command()
def compare(
    source: Annotated[Path, Argument(metavar="SOURCE")],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    target_table: Annotated[
        str | None,
        Argument(metavar="TARGET", help="The target's table or, with --group, its value there."),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="SOURCE holds both domains; this tells them apart."),
    ] = None,
    drop: Drop = None,
    decimal: Decimal = None,
    exact_labels: ExactLabels = False,
    out: Out = REPORTS,
    quick: Quick = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    verbose: Verbose = False,
) -> None:
    """Find out whether transfer helps on your own tables."""
    _conclude(
        lambda progress: htlcheck.run_compare(
            source, target_table, target=target, group=group, drop=drop or (), decimal=decimal,
            exact_labels=exact_labels, out=out, quick=quick, seed=seed, jobs=jobs,
            scheduler=scheduler, progress=progress,
        ),
        verbose,
    )  # fmt: skip


@command("list")
def list_built_ins() -> None:
    """List the built-in studies, claims, experiments and transformations."""
    for kind, entries in htlcheck.catalogue().items():
        show_table(
            kind.capitalize(), ["Name", "What it is"], [list(each) for each in entries.items()]
        )


@command()
def new(name: Annotated[str, Argument(metavar="[NAME]")] = "my_study") -> None:
    """Write a commented study and transformation to start from."""
    with _explained():
        study, code = htlcheck.new_study(name)
    say(f"Wrote {study} and {code}. Next:\n  htlcheck check {code}:G\n  htlcheck run {study}")


@command()
def report(out: Out = REPORTS, jobs: Jobs = None, verbose: Verbose = False) -> None:
    """Redraw a folder's report from its store."""
    _conclude(lambda _: htlcheck.redraw_report(out, jobs=jobs), verbose)


@command()
def replay(
    id: Annotated[str, Argument(metavar="STUDY/SWEEP|CLAIM")],
    size: Annotated[float | None, Option(metavar="N", help="The replicate's size.")] = None,
    replicate: Annotated[int, Option(metavar="R", help="Its number, from 0.")] = 0,
    out: Out = REPORTS,
) -> None:
    """Rerun one replicate or one witness in this process, for a debugger."""
    # An error in the replicate itself keeps its traceback: seeing it is the point.
    with _explained((InputError, OSError)):
        result = htlcheck.replay(id, size=size, replicate=replicate, out=out)
    if isinstance(result, dict):
        say(json.dumps(result, indent=1, ensure_ascii=False))
    else:
        say(str(result))
        raise typer.Exit(0 if result.verdict == "refuted" else 1)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=SPELL_OUT)
    app(prog_name="htlcheck")
