"""Intervals for linear functions of log mean risks: slopes, local slopes, curvature."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student
from statsmodels.regression.linear_model import OLS

from htlcheck.arrays import Array
from htlcheck.results import Estimate


@dataclass(frozen=True)
class LogMeans:
    """At each size, the log of a mean, its variance and degrees of freedom (0 for a lone value)."""

    log_sizes: Array
    values: Array
    variances: Array
    freedom: Array

    @classmethod
    def of(
        cls, sizes: Array, groups: list[Array], divisors: list[Array] | None = None
    ) -> "LogMeans":
        """From each size's replicates; with paired `divisors`, for the ratio of the two means."""
        values, variances = [], []
        for j, group in enumerate(groups):
            value, left_out = _log_means(group)
            if divisors is not None:
                below, below_left_out = _log_means(divisors[j])
                value, left_out = value - below, left_out - below_left_out
            values.append(value)
            # The jackknife follows the skew of the replicates, which s²/(r·mean²) does not.
            variances.append((len(group) - 1) * np.var(left_out))
        freedom = np.array([len(group) - 1 for group in groups])
        return cls(np.log(sizes), np.array(values), np.array(variances), freedom)

    @property
    def replicated(self) -> bool:
        return bool(self.freedom.min() > 0)

    def combination(self, weights: Array) -> Estimate:
        """Σ weights·values, with each size's own variance and Welch's degrees of freedom."""
        value = float(weights @ self.values)
        used = weights != 0
        if self.freedom[used].min() == 0:
            return Estimate(value, None)
        parts = weights[used] ** 2 * self.variances[used]
        if parts.sum() == 0:
            return Estimate(value, (value, value))
        freedom = 1 / np.sum((parts / parts.sum()) ** 2 / self.freedom[used])
        return _estimate(value, float(np.sqrt(parts.sum())), freedom)

    def polynomial(self, degree: int) -> tuple[Estimate, Array]:
        """The leading coefficient of the least-squares polynomial, and the fitted values.

        Sizes weigh alike: weights from estimated variances would favour lucky low replicates.
        """
        design = np.vander(self.log_sizes - self.log_sizes.mean(), degree + 1)
        fit = OLS(self.values, design).fit()
        if self.replicated:
            return self.combination(fit.model.pinv_wexog[0]), fit.fittedvalues
        value = float(fit.params[0])
        if fit.df_resid == 0:
            return Estimate(value, None), fit.fittedvalues
        # Without replicates, the scatter about the curve is the only measure of noise.
        error = float(max(fit.bse[0], fit.HC3_se[0]))
        return _estimate(value, error, fit.df_resid), fit.fittedvalues


def _log_means(group: Array) -> tuple[float, Array]:
    """The log of the mean, and the same (up to a constant) with each replicate left out."""
    largest = group.max()
    relative = group / largest
    others = relative.sum() - relative
    others[np.argmax(relative)] = np.delete(relative, np.argmax(relative)).sum()
    left_out = np.log(np.maximum(others, np.finfo(float).tiny))
    return float(np.log(largest) + np.log(relative.mean())), left_out


def _estimate(value: float, error: float, freedom: float) -> Estimate:
    half_width = float(student.ppf(0.975, freedom)) * error
    return Estimate(value, (value - half_width, value + half_width))
