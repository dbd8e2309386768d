import tracemalloc

import numpy as np
import pytest
from awkward import assert_close, samples
from hypothesis import given, settings
from hypothesis import strategies as st

from htlcheck import KernelRidge, KernelSmoother, KernelSmootherCV, TransferRegressor, reference
from htlcheck.estimators.smoothing_kernels import KERNELS

WIDTHS = st.sampled_from([1e-12, 5e-8, 0.01, 0.125, 0.25, 0.3, 0.625, 1.0, 1e9])


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=100)
@given(samples(), WIDTHS)
def test_equals_the_literal_formula(kernel, sample, width):
    X, y, queries, scale = sample
    literal = reference.kernel_smoothing(X, y, width * scale, kernel)
    model = KernelSmoother(width * scale, kernel).fit(X, y)
    assert_close(model.predict(queries), [literal(x) for x in queries], np.abs(y).max())
    nearest = np.sqrt(np.sum((queries[:, None] - X) ** 2, axis=2)).min(axis=1) / (width * scale)
    assert model.count_empty_windows(queries) == sum(
        nearest > 1 if kernel == "box" else nearest >= 1
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dimension", [1, 2])
def test_a_huge_label_outside_the_window_costs_no_digits(kernel, dimension):
    rng = np.random.default_rng(0)
    X, y = rng.random((5000, dimension)), rng.normal(size=5000)
    y[np.argmin(X[:, 0])] = 1e30
    queries = 0.4 + 0.6 * rng.random((10, dimension))
    literal = reference.kernel_smoothing(X, y, 0.3, kernel)
    fast = KernelSmoother(0.3, kernel).fit(X, y).predict(queries)
    assert_close(fast, [literal(x) for x in queries], 1.0, 1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_window_whose_points_all_hug_its_edge(kernel):
    rng = np.random.default_rng(0)
    X, y = 1 - 1e-5 * rng.random((2000, 1)), rng.normal(size=2000)
    queries = np.array([[0.0], [2 - 1e-5]])
    literal = reference.kernel_smoothing(X, y, 1.0, kernel)
    assert_close(
        KernelSmoother(1.0, kernel).fit(X, y).predict(queries), [literal(x) for x in queries], 1.0
    )


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_scales_whose_squares_overflow(dimension, scale):
    rng = np.random.default_rng(0)
    X, y = rng.random((100, dimension)), rng.normal(size=100)
    scaled = KernelSmoother(0.3 * scale).fit(X * scale, y).predict(X * scale)
    assert_close(scaled, KernelSmoother(0.3).fit(X, y).predict(X), 1.0)
    grid = np.array([0.1, 0.3, 2.0])
    scaled = KernelSmootherCV(grid * scale).fit(X * scale, y).loo_errors_
    assert_close(scaled, KernelSmootherCV(grid).fit(X, y).loo_errors_, 1.0)


def test_an_empty_window_gives_the_mean_and_is_counted():
    model = KernelSmoother(0.5).fit([[0], [1], [2]], [0, 1, 2])
    assert model.predict([[100]]).tolist() == [1.0]
    assert model.count_empty_windows([[100], [1], [0.5]]) == 2


@pytest.mark.parametrize("bandwidth", [-1, 0, np.nan, np.inf, "wide"])
def test_a_bad_bandwidth_is_named(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        KernelSmoother(bandwidth).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="bandwidths"):
        KernelSmootherCV([bandwidth]).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=25)
@given(samples(most=70).filter(lambda sample: len(sample[1]) > 1), WIDTHS)
def test_leave_one_out_equals_refits(kernel, sample, width):
    X, y, _, scale = sample
    refits = [
        reference.kernel_smoothing(np.delete(X, i, 0), np.delete(y, i), width * scale, kernel)(x)
        for i, x in enumerate(X)
    ]
    model = KernelSmootherCV([width * scale], kernel).fit(X, y)
    assert_close(model.loo_predictions_, refits, np.abs(y).max())


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dimension", [1, 2, 4])
@pytest.mark.parametrize("lattice", [False, True])
def test_leave_one_out_through_a_deep_tree(kernel, dimension, lattice):
    rng = np.random.default_rng(1)
    X, Y, weights = rng.random((900, dimension)), rng.normal(size=(900, 2)), rng.random(900)
    X = np.round(X, 1) if lattice else X**2
    for bandwidth in (0.1, 0.5, 0.9, 1e300):
        model = KernelSmootherCV([bandwidth], kernel).fit(X, Y, sample_weight=weights)
        for i in range(0, 900, 150):
            rest = np.arange(900) != i
            refit = reference.kernel_smoothing(X[rest], Y[rest], bandwidth, kernel, weights[rest])
            assert_close(model.loo_predictions_[i], refit(X[i]), 1.0, 1e-11)


@pytest.mark.parametrize("x", [[1, 1, 1, 1, 2], [3, 3, 3, 3, 3]])
def test_a_tuned_bandwidth_is_positive_on_ties(x):
    assert KernelSmootherCV().fit(np.c_[x], [0, 1, 2, 3, 4]).bandwidth_ > 0


def test_the_default_grid_follows_the_scale_and_brackets_the_choice():
    rng = np.random.default_rng(0)
    X = rng.random((400, 1))
    y = np.sin(9 * X[:, 0]) + 0.3 * rng.normal(size=400)
    model = KernelSmootherCV().fit(X, y)
    assert model.bandwidths_[0] < model.bandwidth_ < model.bandwidths_[-1]
    assert model.bandwidth_ == model.bandwidths_[np.argmin(model.loo_errors_)]
    assert KernelSmootherCV().fit(X * 1e6, y).bandwidth_ == pytest.approx(model.bandwidth_ * 1e6)
    assert_close(model.predict(X), KernelSmoother(model.bandwidth_).fit(X, y).predict(X), 1.0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        KernelSmoother(0.01),
        KernelRidge(),
        TransferRegressor(lambda X: X[:, 0], KernelSmoother(0.01)),
    ],
)
def test_prediction_needs_no_more_memory_than_its_answer(model):
    rng = np.random.default_rng(0)
    model.fit(rng.random((40, 2)), rng.random(40)).predict([[0, 0]])

    def overhead(count):
        queries = rng.random((count, 2))
        tracemalloc.start()
        answer = model.predict(queries)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - answer.nbytes

    assert overhead(1_200_000) < 1.2 * overhead(300_000)


@pytest.mark.parametrize(("kernel", "empty"), [("box", 0), ("epanechnikov", 1)])
def test_a_lone_point_on_the_edge_of_a_round_window(kernel, empty):
    assert KernelSmoother(5, kernel).fit([[3, 4]], [1]).count_empty_windows([[0, 0]]) == empty


def test_the_first_of_equally_good_bandwidths_wins():
    assert KernelSmootherCV([5, 9], "box").fit([[0], [1], [2]], [0, 1, 4]).bandwidth_ == 5
