import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from htlcheck import fit_rate


def test_four_single_values_leave_the_curvature_one_degree_of_freedom():
    x, y = np.log([10, 40, 160, 640]), np.log([1.0, 0.4, 0.22, 0.15])
    parabola = sm.OLS(y, np.vander(x, 3)).fit()
    error = max(parabola.bse[0], parabola.HC3_se[0])
    expected = 2 * np.ptp(x) * np.array(stats.t.interval(0.95, 1, parabola.params[0], error))
    assert fit_rate(np.exp(x), np.exp(y)).curvature.ci == pytest.approx(expected)


@pytest.mark.parametrize(("slope", "verdict"), [(-0.3, "violated"), (-0.7, "within_bound")])
def test_a_falling_rate_is_judged_as_usual_when_sizes_are_fractions_of_a_data_set(slope, verdict):
    sizes = np.repeat([1 / 64, 1 / 16, 1 / 4, 1], 3)
    risks = sizes**slope * np.tile([0.99, 1, 1.01], 4)
    assert fit_rate(sizes, risks, predicted=-0.5).verdict == verdict
