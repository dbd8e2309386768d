"""The kinds of sweep. A new one is a subclass of `Sweep`, listed in `ALL`."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from htlcheck.engine.workload import Row
from htlcheck.errors import InputError
from htlcheck.problems.problem import Place
from htlcheck.rates.inference import RateFit, slope_difference
from htlcheck.sweeps.algorithm import AlgorithmSweep
from htlcheck.sweeps.caveats import mean_at_largest, repair_warning
from htlcheck.sweeps.custom import CustomSweep
from htlcheck.sweeps.plane import Plane
from htlcheck.sweeps.replicate import Procedure, SampleSize, fixed
from htlcheck.sweeps.sweep import GridFindings, JudgedPoint, Statement, Sweep

ORACLE_EXCESS = r"\mathbb{E}\,\|\tilde f_{\mathrm{ta}} - f_{\mathrm{ta}}\|^2"
SOURCE_TERM = r"\mathbb{E}\,\|\hat f_{\mathrm{ta}} - \tilde f_{\mathrm{ta}}\|^2"
# A constant floor that is this share of the risk flattens the local slope by the same share.
FLOOR_SHARE = 0.25


def _source_share(rows: list[Row]) -> float:
    """The source's term over the risk, at the largest size."""
    risk = mean_at_largest(rows, "risk")
    return min(1.0, mean_at_largest(rows, "source_term") / risk)


def _still_falls(fit: RateFit) -> bool:
    return fit.tail.value < -fit.tolerance


class TargetSizeSweep(AlgorithmSweep):
    """n_ta grows, and the source is the true one or has a fixed sample."""

    kind: str = "n_ta"
    size_keys = ("n_so",)

    def procedure(self) -> Procedure:
        return Procedure(n_so=fixed(self.n_so or 0), splits=self.n_so is not None)

    def derived_exponent(self) -> float | None:
        return self.theory.auxiliary_exponent

    def statement(self) -> Statement:
        if self.n_so is None:
            setting = "The auxiliary term alone: Algorithm 1 is given the true source."
            return self.excess_statement(setting, "w", symbol=ORACLE_EXCESS)
        setting = (
            f"The whole algorithm, with the source estimated from n_so = {self.n_so:,} points."
        )
        return self.excess_statement(setting, "w")

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        if self.n_so is None or (share := _source_share(rows)) <= FLOOR_SHARE:
            return None
        remedy = "Remove n_so to use the true source, raise it, or use a 'coupled' sweep."
        if _still_falls(fit):
            return (
                f"At the largest n_ta the source's error is {share:.0%} of the risk, so the slope "
                f"is not the auxiliary term's. The risk still falls there, with a slope of "
                f"{fit.tail.value:.2f}, as the second stage can repair some of that error. {remedy}"
            )
        return (
            f"This sweep has hit the source term's floor: at the largest n_ta the source's error "
            f"is {share:.0%} of the risk, which has stopped falling. {remedy}"
        )

    def across_grid(self, points: list[JudgedPoint]) -> GridFindings:
        curves = {each.rate.parameters.get("n_so"): each for each in points}
        by_n_so = {n: point for n, point in curves.items() if isinstance(n, int)}
        positive = all(min(each.curve.means) > 0 for each in points)
        if set(points[0].rate.parameters) != {"n_so"} or len(by_n_so) < 2 or not positive:
            return GridFindings()
        stage, theory, amplification = self.stage_specs()[None], self.theory, None
        if self.estimator.method == "krr" and stage.method and stage.smoothness:
            amplification = -2 * stage.method.tuning_exponent(stage.smoothness, stage.dimension)
        predicted = theory.source_exponent, theory.auxiliary_exponent
        return Plane(dict(sorted(by_n_so.items())), predicted, amplification).findings()


class SourceSizeSweep(AlgorithmSweep):
    """n_so grows, and the target's sample is fixed."""

    kind: str = "n_so"
    size_keys = ("n_ta", "paired")

    @model_validator(mode="after")
    def _has_target_size(self) -> Self:
        if self.n_ta is None:
            raise ValueError("a sweep of kind 'n_so' needs the fixed target size `n_ta`")
        return self

    def procedure(self) -> Procedure:
        if self.theory.roughest_source is None:
            raise InputError(
                f"{self.transformation.name} ignores the source, so n_so has no effect"
            )
        return Procedure(SampleSize(), fixed(self.n_ta or 0), splits=True, paired=self.paired)

    def derived_exponent(self) -> float | None:
        return self.theory.source_exponent

    def rate_setter(self) -> Place:
        return self.theory.roughest_source

    def statement(self) -> Statement:
        setting = f"The whole algorithm's excess risk at n_ta = {self.n_ta:,}."
        whole = self.excess_statement(setting, r"\mathrm{so}", "n_so")
        if not self.paired:
            return whole
        setting = (
            "The source's term alone: the distance to the fit that has the true source, "
            f"on the same n_ta = {self.n_ta:,} target points."
        )
        return replace(whole, setting=setting, risk_name="source's term", risk_symbol=SOURCE_TERM)

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        if self.paired:
            return self._repair(rows, fit)
        if (share := 1 - _source_share(rows)) <= FLOOR_SHARE:
            return None
        state = "is nearing" if _still_falls(fit) else "has hit"
        return (
            f"This sweep {state} the auxiliary term's floor: at the largest n_so that term is "
            f"{share:.0%} of the risk, and it does not fall with n_so. Set paired = true to "
            "measure the source's term alone, or use a 'joint' sweep."
        )

    def _repair(self, rows: list[Row], fit: RateFit) -> str | None:
        sizes, term, own = np.array(
            [(row.cell.size, row.values["risk"], row.values["source_risk"]) for row in rows]
        ).T
        if own.min() <= 0:
            return None
        drift = slope_difference(sizes, term, own)
        if drift.ci is None or drift.ci[0] <= fit.tolerance / 2:
            return None
        return (
            "The second stage repairs coarse source error, which acts like a floor on this sweep: "
            f"it makes the slope shallower than the source's own by {drift.value:.2f}. Lower n_ta "
            f"from {self.n_ta}, or start at a larger n_so, so that the source is resolved far more "
            "finely than the auxiliary function."
        )


class JointSweep(AlgorithmSweep):
    """Both samples have the same size."""

    kind: str = "joint"

    def procedure(self) -> Procedure:
        return Procedure(n_so=SampleSize())

    def derived_exponent(self) -> float | None:
        return self.theory.sum_exponent(growth=1.0)

    def rate_setter(self) -> Place:
        return self.theory.roughest_function

    def statement(self) -> Statement:
        setting = (
            "The whole algorithm with n_so = n_ta = n, where the rougher function sets the rate."
        )
        return self.excess_statement(setting, r"\mathrm{ta}", "n")

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        return repair_warning(rows, fit)


class CoupledSweep(AlgorithmSweep):
    """n_so is a power of n_ta: by default the one at which both terms fall alike."""

    kind: str = "coupled"
    size_keys = ("growth", "n_so_factor")

    def procedure(self) -> Procedure:
        return Procedure(n_so=SampleSize(self.n_so_factor, self._growth()), splits=True)

    def derived_exponent(self) -> float | None:
        return self.theory.sum_exponent(self._growth())

    def statement(self) -> Statement:
        factor = "" if self.n_so_factor == 1 else f"{self.n_so_factor:g}·"
        setting = (
            "The whole algorithm, with the source estimated from "
            f"n_so = {factor}n_ta^{self._growth():.2f} points."
        )
        return self.excess_statement(setting, "w")

    def floor_warning(self, rows: list[Row], fit: RateFit) -> str | None:
        return repair_warning(rows, fit)

    def _growth(self) -> float:
        if self.growth:
            return self.growth
        source, auxiliary = self.theory.source_exponent, self.theory.auxiliary_exponent
        if not source or not auxiliary:
            raise InputError("give `growth`, or the smoothness of both functions")
        return max(1.0, auxiliary / source)


class TargetOnlySweep(AlgorithmSweep):
    """No transfer."""

    kind: str = "target-only"

    def procedure(self) -> Procedure:
        return Procedure(transfers=False)

    def derived_exponent(self) -> float | None:
        return self.theory.exponent(self.theory.target_smoothness)

    def rate_setter(self) -> Place:
        return self.theory.roughest_function

    def statement(self) -> Statement:
        setting = "No transfer: one fit to the target sample, tuned for the target's smoothness."
        return self.excess_statement(setting, r"\mathrm{ta}")


ALL: list[type[Sweep]] = [
    TargetSizeSweep,
    SourceSizeSweep,
    JointSweep,
    CoupledSweep,
    TargetOnlySweep,
    CustomSweep,
]
