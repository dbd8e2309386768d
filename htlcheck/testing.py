"""Helpers for users' own test suites."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from htlcheck.claims.fits import movement
from htlcheck.claims.implementation import Implementation
from htlcheck.claims.search import Inequality, Search
from htlcheck.errors import InputError, require_choice
from htlcheck.estimators.smoother import stability_constants
from htlcheck.jobs.outcome import Outcome
from htlcheck.jobs.studies import run
from htlcheck.results import Judged, Report, statistic_name
from htlcheck.strategies import label_changes
from htlcheck.sweeps.study import Study
from htlcheck.thresholds import TOLERANCE
from htlcheck.transformations.base import Transformation, require_transformation
from htlcheck.transformations.checks import CHECKS, make_finding
from htlcheck.transformations.domain import Domain
from htlcheck.verdicts.bound import Bound
from htlcheck.verdicts.fit import RateFit, fit_rate

__all__ = ["assert_rate", "assert_stable", "assert_study", "parametrize_with_checks"]


def parametrize_with_checks(transformations: Iterable[Transformation], *, seed: int = 0) -> Any:
    """Make one pytest case for each check of each transformation.

    Parameters
    ----------
    transformations : iterable of Transformation
        Those to check, on their declared ranges.
    seed : int, default 0
        Fixes the points that are tried.

    Returns
    -------
    pytest.MarkDecorator
        For a test that takes the arguments `transformation` and `check`.

    Examples
    --------
    >>> from htlcheck import Offset
    >>> @parametrize_with_checks([Offset()])
    ... def test_assumptions(transformation, check):
    ...     check(transformation)
    """
    import pytest

    cases = [
        pytest.param(G, partial(_assert_check, name, seed), id=f"{G.name}-{name}")
        for G in map(require_transformation, transformations)
        for name in CHECKS
    ]
    return pytest.mark.parametrize(("transformation", "check"), cases)


def _assert_check(name: str, seed: int, G: Transformation) -> None:
    __tracebackhide__ = True
    finding = make_finding(name, Domain(G, seed, noise_sd=None))
    if not finding.passed:
        raise AssertionError(f"{G.name}: {finding}")


def assert_rate(
    sizes: ArrayLike,
    risks: ArrayLike,
    predicted: float | None = None,
    *,
    expected: str = "within_bound",
    tolerance: float = TOLERANCE,
    log_power: float = 0.0,
    runs: ArrayLike | None = None,
    limit: str = "infinity",
    floor: float = 0.0,
    side: str = "upper",
    quantile: float | None = None,
    bound: Bound | None = None,
    se: ArrayLike | None = None,
    counts: ArrayLike | None = None,
) -> RateFit:
    """Fail unless `fit_rate` gives the expected verdict.

    The fit's warnings are part of the failure's message. On success they are issued as Python
    warnings, which pytest lists.

    Parameters
    ----------
    sizes, risks : array-like
        The measurements, as in `fit_rate`.
    predicted : float, optional
        The exponent p of the bound risk = O(size^p). This or `bound` is needed.
    expected : {"within_bound", "matches", "violated"}, default "within_bound"
        The verdict to demand. "matches" satisfies "within_bound" too.
    tolerance, log_power, runs, limit, floor, side, quantile, bound, se, counts : optional
        As in `fit_rate`.

    Returns
    -------
    RateFit
        The fit, for further assertions.
    """
    __tracebackhide__ = True
    require_choice("expected verdict", expected, ("matches", "within_bound", "violated"))
    if predicted is None and bound is None:
        raise InputError("there is nothing to assert: give predicted, bound or both")
    fit = fit_rate(
        sizes, risks, predicted=predicted, tolerance=tolerance, log_power=log_power, runs=runs,
        limit=limit, floor=floor, side=side, quantile=quantile, bound=bound, se=se, counts=counts,
    )  # fmt: skip
    if Judged(id="", verdict=fit.verdict, expected=expected).meets_expectation(quick=False):
        for warning in fit.warnings:
            warnings.warn(warning, stacklevel=2)
        return fit
    columns = {"size": fit.sizes, "replicates": fit.replicates}
    columns[statistic_name(fit.quantile)] = fit.means
    if fit.bounds is not None:
        columns["bound"] = fit.bounds
    cells = [[name, *(f"{x:.6g}" for x in values)] for name, values in columns.items()]
    if fit.local_slopes.size:
        cells.append(["local slope", "", *(f"{slope:.3f}" for slope in fit.local_slopes)])
    slopes = (
        f"slope {fit.slope:.3f}, 95% interval [{fit.ci[0]:.3f}, {fit.ci[1]:.3f}], "
        f"tail {fit.tail.value:.3f}, predicted {fit.predicted or 0:.3f} ± {tolerance:g}\n"
    )
    raise AssertionError(
        f"expected {expected}, but the verdict is {fit.verdict}. {fit.explanation}\n"
        + "".join(f"Warning: {warning}\n" for warning in fit.warnings)
        + ("" if predicted is None else slopes)
        + "\n".join("".join(f"{cell:>14}" for cell in row) for row in zip(*cells, strict=True))
    )


def assert_study(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    quick: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Outcome:
    """Run a study, and fail unless each of its verdicts is as expected.

    Parameters
    ----------
    study : Study, str or Path
        A study, the name of a built-in one, or a TOML file.
    out : str or Path, optional
        A folder that keeps the report, and the replicates for the next run. By default nothing
        is kept.
    quick : bool, default False
        A short run, which fails only on a verdict that contradicts the expected one.
    seed : int, default 0
        Fixes all randomness.
    jobs : int, optional
        The number of local workers, by default one for each core.

    Returns
    -------
    Outcome
        The results.

    Raises
    ------
    AssertionError
        With the reason for each unexpected verdict.
    """
    __tracebackhide__ = True
    outcome = run(study, out=out, quick=quick, seed=seed, jobs=jobs)
    if outcome.as_expected:
        return outcome
    report = Report(**outcome.results)
    reasons = [
        *((rate, " ".join([rate.conclusion, *rate.warnings])) for rate in report.rates),
        *((comparison, comparison.conclusion) for comparison in report.comparisons),
        *((claim, " ".join(each.summary for each in claim.evidence)) for claim in report.claims),
    ]
    raise AssertionError(
        "\n".join(
            f"{record.id}: expected {record.expected}, and the verdict is {record.verdict}. {why}"
            for record, why in reasons
            if not record.as_expected
        )
    )


def assert_stable(
    estimator: Any,
    constants: Callable[[Any], ArrayLike] | None = None,
    *,
    min_size: int = 5,
    max_size: int = 8,
    max_dimension: int = 2,
    examples: int = 200,
    tolerance: float = 1e-8,
    seed: int = 0,
) -> None:
    """Search for a breach of Du's Eq. 1 by a scikit-learn regressor, and fail with the smallest.

    Parameters
    ----------
    estimator : scikit-learn regressor
        It is cloned for each fit.
    constants : callable, optional
        Maps X of shape (n, d) to the n constants c_i that you claim. By default they are the sharp
        ones of `stability_constants`, which exist only for a fit that is affine in the labels.
    min_size, max_size : int, default 5 and 8
        The range of n.
    max_dimension : int, default 2
        The largest d.
    examples : int, default 200
        How many cases are tried.
    tolerance : float, default 1e-8
        The allowance for rounding, relative to 1 plus the bound.
    seed : int, default 0
        Fixes the search.

    Raises
    ------
    AssertionError
        With the smallest case that breaks the inequality.
    InputError
        If `constants` are not stated, and the fit is not affine.
    """
    __tracebackhide__ = True

    def equation_1(_: Implementation, X: Any, y: Any, queries: Any, change: Any) -> Inequality:
        inputs, points = np.array(X), np.array(X + queries)
        c = (
            stability_constants(estimator, inputs, points)
            if constants is None
            else constants(inputs)
        )
        moved = movement(clone(estimator), inputs, y, change, points)
        allowed = float(np.sum(np.multiply(c, np.abs(change))))
        return Inequality(moved, allowed, "sup|Δf| ≤ Σ c_i|ΔW_i|", tolerance * (1 + allowed))

    search = Search(label_changes(min_size, max_size, max_dimension), equation_1, examples)
    if witness := search.run(Implementation(), seed, quick=False).witness:
        raise AssertionError(f"{estimator!r} breaks Eq. 1. {witness['text']}\n{witness['case']}")
