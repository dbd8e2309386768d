"""A formula's unknown constants, and how the ratio of risk to formula varies, from a survey."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from htlcheck.arrays import Array
from htlcheck.errors import InputError
from htlcheck.formulas.formula import Formula
from htlcheck.formulas.region import Region
from htlcheck.formulas.surface import Surface, gamma_regression
from htlcheck.results import Estimate, TermRecord
from htlcheck.thresholds import CONSTANTS_SPREAD, FEWEST_LEADING, LEADING_SHARE, RARE_LEAD


@dataclass(frozen=True)
class FittedFormula:
    formula: Formula
    region: Region
    #: The survey's points, a row for each, and the risk that one replicate gave there.
    values: Array
    risks: Array
    constants: dict[Formula, float]

    @classmethod
    def of(cls, formula: Formula, region: Region, values: Array, risks: Array) -> "FittedFormula":
        """By gamma deviance, which suits risks whose noise is in proportion to their mean."""
        if not risks.max() > 0:
            raise InputError("no risk in the survey is positive")
        risks, point, terms = np.maximum(risks, 0), region.point(values), formula.terms

        def constants(logs: Array) -> dict[Formula, float]:
            # A line search on a plateau takes steps that would overflow.
            return dict(zip(terms, np.exp(np.clip(logs, -50, 50)).tolist(), strict=True))

        def deviance(logs: Array) -> float:
            means = formula(point, constants(logs)) + 0 * risks
            # A slight pull towards equal constants keeps a needless term from vanishing.
            spread = np.sum(logs**2) / (2 * CONSTANTS_SPREAD**2 * len(risks))
            return float(np.log(np.mean(risks / means)) + np.mean(np.log(means)) + spread)

        # With equal constants one term may dwarf the others, and then no small step helps.
        sizes = np.log([np.median(np.abs(term(point))) or 1 for term in terms])
        starts = 0 * sizes, sizes.mean() - sizes
        found = (minimize(deviance, start, method="Powell") for start in starts)
        return cls(formula, region, values, risks, constants(min(found, key=lambda r: r.fun).x))

    def __call__(self, values: Array) -> Array:
        """Scaled so that the survey's mean ratio is 1."""
        return self._scale * self._unscaled(values)

    def shares(self, values: Array) -> Array:
        """How much of the formula each term is, along a new last axis.

        A risk turns smoothly where a minimum has a kink, and so do these.
        """
        step, point = 1e-4, self.region.point(values)
        whole = self.formula(point, self.constants, smooth=True) + 0 * values[..., 0]
        raised = (
            self.formula(point, self.constants | {term: constant * (1 + step)}, smooth=True)
            for term, constant in self.constants.items()
        )
        weights = np.stack([np.abs(each / whole - 1) for each in raised], axis=-1)
        return weights / weights.sum(axis=-1, keepdims=True)

    def log_ratio(self, values: Array) -> tuple[Array, Array]:
        """A smooth guess at the log of risk / formula, and its standard error."""
        return self._surface(self._linear(values), self._planes(values))

    def growth_along(self, powers: Array, limit: str) -> float:
        """The formula's exponent, far out, in a size of which the variables are these powers."""
        sign = -1 if limit == "zero" else 1
        return round(sign * self.formula.growth(self.region.centre, sign * powers), 5)

    def leads_for_ever(self, term: int, direction: Array) -> bool:
        own = self.formula.where_leads(self.formula.terms[term])
        gap = self.region.growth(own, direction) - self.region.growth(self.formula, direction)
        return abs(gap) < 1e-3

    def term_records(self) -> list[TermRecord]:
        shares, records = self.shares(self.values), []
        for k, (term, constant) in enumerate(self.constants.items()):
            leads = shares[:, k] >= LEADING_SHARE
            is_measured = leads.sum() >= FEWEST_LEADING * (1 + len(self.region.names))
            stated = self._stated(term, self.values[leads] if is_measured else self.values)
            measured = {}
            if is_measured:
                fit = gamma_regression(self._ratios[leads], self._linear(self.values[leads]))
                errors = fit.conf_int()[:, 1] - fit.params
                gaps = zip(stated.items(), fit.params[1:], errors[1:], strict=True)
                measured = {
                    name: Estimate(own + gap, (own + gap - error, own + gap + error))
                    for (name, own), gap, error in gaps
                    if np.isfinite([gap, error]).all()
                }
            records.append(
                TermRecord(
                    text=self.formula.term_name(k),
                    constant=constant * self._scale,
                    leads=float(leads.mean()),
                    stated=stated,
                    measured=measured,
                )
            )
        return records

    def is_pushed_out(self, term: int, sign: int) -> bool:
        """Whether the term would lead with equal constants, and its own weaken the statement.

        So it is for an operand of a minimum that gets a huge constant, under an upper bound.
        """
        equal = replace(self, constants=dict.fromkeys(self.constants, 1.0))
        shares = equal.shares(self.values)[:, term]
        gaps = np.log(self._unscaled(self.values) / equal._unscaled(self.values))
        would_lead = np.mean(shares >= LEADING_SHARE) >= RARE_LEAD
        return bool(would_lead and sign * np.cov(shares, gaps)[0, 1] > 0)

    def to_extend(self, term: int) -> tuple[str, bool]:
        """The variable on which a term's share depends most, and whether it must grow."""
        weights = np.log(self.shares(self.values)[:, term] + 1e-12)
        if np.ptp(weights) < 1e-6:
            own = self.formula.where_leads(self.formula.terms[term])
            weights = np.log(own(self.region.point(self.values)) / self._unscaled(self.values))
            weights *= -np.sign(weights.mean())
        slopes = np.linalg.lstsq(self._linear(self.values), weights)[0][1:]
        # A whole variable may not be able to shrink.
        k = int(
            np.argmax(
                np.where(self.region.is_whole, np.maximum(slopes, -slopes / 10), np.abs(slopes))
            )
        )
        return self.region.names[k], bool(slopes[k] > 0)

    def _unscaled(self, values: Array) -> Array:
        return self.formula(self.region.point(values), self.constants) + 0 * values[..., 0]

    @cached_property
    def _scale(self) -> float:
        return float(np.mean(self.risks / self._unscaled(self.values)))

    @cached_property
    def _ratios(self) -> Array:
        return self.risks / self(self.values)

    @cached_property
    def _surface(self) -> Surface:
        return Surface.of(self._linear(self.values), self._planes(self.values), self._ratios)

    def _stated(self, term: Formula, values: Array) -> dict[str, float]:
        own, names = self.formula.where_leads(term), self.region.names
        logs = np.log(own(self.region.point(values)) + 0 * values[:, 0])
        is_used = [True, *(name in own.variables for name in names)]
        slopes = np.linalg.lstsq(self._linear(values) * is_used, logs)[0][1:]
        return dict(zip(names, (np.round(slopes, 6) + 0.0).tolist(), strict=True))

    def _linear(self, values: Array) -> Array:
        centred = np.log(values) - self.region.log_ends.mean(axis=0)
        return np.concatenate([np.ones((*values.shape[:-1], 1)), centred], axis=-1)

    def _planes(self, values: Array) -> Array:
        """One for each term, blended by their shares."""
        linear, shares = self._linear(values), self.shares(values)
        return (shares[..., None] * linear[..., None, :]).reshape(*values.shape[:-1], -1)
