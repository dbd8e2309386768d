"""From the survey of a formula to an ordinary sweep along each of its suspect paths."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from htlcheck.formulas.fitting import FittedFormula
from htlcheck.formulas.paths import Path, suspect_paths
from htlcheck.rates.trend import SIDES
from htlcheck.sweeps.grid import GridPoint
from htlcheck.sweeps.run import SweepRun
from htlcheck.sweeps.variables import Survey, SurveyOfVariants
from htlcheck.sweeps.variants import Variants
from htlcheck.thresholds import CONFIRMING_SHARE, MIN_SIZES


@dataclass(frozen=True)
class PathPlan:
    path: Path
    plan: SweepRun
    #: By size, the factor that turns the sweep's curve into risk / formula.
    to_ratio: dict[Any, float]
    #: The path's last stretch, unless it has too few sizes.
    end: "PathPlan | None" = None


@dataclass(frozen=True)
class Surveyed:
    fitted: FittedFormula
    paths: list[PathPlan]

    @classmethod
    def of(cls, survey: SweepRun, risks: list[float]) -> Self:
        assert isinstance(survey.simulation, Survey)
        sweep = survey.sweep
        values = np.array([list(each.values()) for each in survey.simulation.locations], float)
        fitted = FittedFormula.of(
            sweep.formula, sweep.region, values, np.subtract(risks, sweep.floor)
        )
        paths = []
        for k, path in enumerate(suspect_paths(fitted, [s.sign for s in SIDES[sweep.side]]), 1):
            own = _with_tolerance_for(path, survey)
            last = path.last(CONFIRMING_SHARE)
            has_end = len(last.sizes) >= MIN_SIZES
            # The noise that made the whole look bad must not confirm it.
            again = replace(own, simulation=survey.simulation.redrawn())
            end = _planned(again, fitted, last, f"{k}-end") if has_end else None
            paths.append(replace(_planned(own, fitted, path, str(k)), end=end))
        return cls(fitted, paths)


def _with_tolerance_for(path: Path, survey: SweepRun) -> SweepRun:
    if "tolerance" in survey.sweep.model_fields_set:
        return survey
    sweep = survey.sweep.model_copy(update={"tolerance": path.default_tolerance})
    return replace(survey, sweep=sweep)


def _planned(survey: SweepRun, fitted: FittedFormula, path: Path, label: str) -> PathPlan:
    """The risks are rescaled so that the formula is exactly one power of the path's size."""
    with survey.importing():
        sweep = survey.sweep.along(path, fitted.growth_along(path.powers, path.limit))
        if isinstance(surveys := survey.simulation, SurveyOfVariants):
            assert survey.variants
            items = {
                place: each.simulation_along(path, surveys.variants.items[place])
                for place, each in survey.variants.items.items()
            }
            simulation: Any = sweep.chosen_among(
                Variants(items, survey.variants.labels), survey.is_quick
            )
        else:
            simulation = sweep.simulation_along(path, surveys)
    shapes = {n: float(fitted(path.at(n))) / n**sweep.predicted for n in path.sizes}
    # At the last size the risk stays as it is, so that a part's share of it can be read there.
    level = shapes[path.sizes[-1]]
    plan = replace(
        survey,
        sweep=sweep,
        point=GridPoint(survey.point.values, survey.point.parameters | {"path": label}),
        simulation=simulation,
        predicted=sweep.predicted,
        divisors={n: shape / level for n, shape in shapes.items()},
        idle_settings=[],
    )
    return PathPlan(path, plan, {n: 1 / (level * n**sweep.predicted) for n in path.sizes})
