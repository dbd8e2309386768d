"""A curve seen on its way to the limit, whichever way the sizes go."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from htlcheck.arrays import Array
from htlcheck.rates.slopes import LogMeans, span
from htlcheck.rates.tail import Stretch, Tail
from htlcheck.results import Estimate

TAIL_SHARE = 1 / 3
# The tail's end is looked at too, more strictly, so that these looks add few false alarms.
END_SHARES = (1 / 6, 0.0)
END_LEVEL = 0.99
# Outside these powers, a log factor is no likelier a cause of a gap than anything else.
LOG_POWERS = (0.15, 5.0)


@dataclass(frozen=True)
class Limit:
    """Where the sizes go. Towards zero, the statistics are those of 1/size."""

    sign: int
    further: str
    last: str
    log: str


LIMITS = {
    "infinity": Limit(1, "larger", "largest", "log n"),
    "zero": Limit(-1, "smaller", "smallest", "log(1/n)"),
}


@dataclass(frozen=True)
class Trend:
    """Slopes here are against size^sign, so that a lower one is always better."""

    curve: LogMeans
    limit: Limit

    @classmethod
    def of(cls, curve: LogMeans, limit: Limit) -> "Trend":
        return cls(curve if limit.sign > 0 else curve.mirrored(), limit)

    @cached_property
    def line(self) -> tuple[Estimate, Array]:
        return self.curve.polynomial(1)

    @property
    def slope(self) -> Estimate:
        return self.line[0]

    @cached_property
    def curvature(self) -> Estimate:
        return _curvature(self.curve)

    @cached_property
    def tail(self) -> Stretch:
        return self.ending.stretch(TAIL_SHARE)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The tail, and ever shorter stretches at its end."""
        ends = (self.ending.stretch(share, END_LEVEL) for share in END_SHARES)
        return [self.tail, *(each for each in ends if each.count < self.tail.count)]

    @cached_property
    def ending(self) -> Tail:
        return Tail(self.curve)

    def steepening(self, predicted: float | None, tolerance: float) -> bool:
        # Significant is not enough: precise means make a negligible bend significant.
        bends_down = self.curvature.value < -tolerance and span(self.curvature)[1] < 0
        # A risk that rises to a plateau bends down too, but is not on its way to a falling rate.
        only_levels_off = (predicted or 0) < 0 <= min(self.slope.value, span(self.tail.slope)[1])
        return bends_down and not only_levels_off

    def log_power(self, predicted: float) -> float | None:
        """The power of the log that would close the gap to `predicted`, if its bend fits too."""
        x = self.curve.log_sizes
        if x[0] <= 0 or span(self.slope)[0] <= predicted:
            return None
        logs, centred = np.log(x), x - x.mean()
        power = (self.slope.value - predicted) * (centred @ centred) / (centred @ logs)
        rest = _curvature(self.curve.less(power * logs))
        low, high = span(rest)
        fits = low <= 0 <= high or abs(rest.value) < abs(self.curvature.value)
        return float(power) if fits and LOG_POWERS[0] <= power <= LOG_POWERS[1] else None

    def shown(self, estimate: Estimate) -> Estimate:
        """A slope against the size itself."""
        if self.limit.sign > 0:
            return estimate
        return Estimate(-estimate.value, estimate.ci and (-estimate.ci[1], -estimate.ci[0]))


def _curvature(curve: LogMeans) -> Estimate:
    bend = curve.polynomial(2)[0]
    scale = 2 * float(np.ptp(curve.log_sizes))
    return Estimate(scale * bend.value, bend.ci and (scale * bend.ci[0], scale * bend.ci[1]))
