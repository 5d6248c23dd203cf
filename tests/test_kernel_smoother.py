import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import U
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from lapgraph import KernelSmoother

RNG = np.random.default_rng(1)
QUERIES = RNG.uniform(0.1, 0.9, (200, 2))
NOISE = RNG.normal(size=500)


def wave(X):
    return np.cos(4 * X[:, 0]) * np.cos(4 * X[:, 1])


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@parametrize_with_checks([KernelSmoother()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_an_explicit_bandwidth_gives_the_thesis_smoother():
    X, y = np.r_[U, U[:100]], np.random.default_rng(0).normal(size=(600, 3))
    w = np.arange(600) % 4 * 0.7
    weights = w * np.maximum(1 - (cdist(QUERIES, X) / 0.2) ** 2, 0)
    model = KernelSmoother(0.2).fit(X, y, w)
    np.testing.assert_allclose(model.predict(QUERIES), weights @ y / weights.sum(1)[:, None])
    assert (model.bandwidth_, model.min_neighbors_) == (0.2, 1)
    assert model.tuning_curve_["values"].size == 0


def test_an_empty_window_takes_the_nearest_point():
    far = QUERIES + 3
    predictions = KernelSmoother(0.05, order=4).fit(U, NOISE).predict(far)
    np.testing.assert_allclose(predictions, NOISE[cdist(far, U).argmin(axis=1)])


@pytest.mark.parametrize("order", [2, 4, 6])
def test_the_bias_falls_as_the_bandwidth_to_the_order(order):
    x = np.linspace(-1, 1, 40_001)[:, None]
    wide, narrow = (
        KernelSmoother(h, order=order).fit(x, np.cos(3 * x[:, 0])).predict([[0]])[0] - 1
        for h in (0.4, 0.2)
    )
    assert np.log2(wide / narrow) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_the_automatic_window_is_nearly_the_best(noise):
    rng = np.random.default_rng(2)
    X = rng.random((3000, 2))
    y = wave(X) + noise * rng.normal(size=3000)
    model = KernelSmoother().fit(X, y)
    fixed = [KernelSmoother(h).fit(X, y) for h in np.geomspace(0.02, 0.5, 12)]
    best = min(rmse(each.predict(U) - wave(U)) for each in fixed)
    assert rmse(model.predict(U) - wave(U)) < 1.15 * best
    curve = model.tuning_curve_
    assert curve["errors"][curve["values"] == model.bandwidth_] == pytest.approx(
        min(curve["errors"])
    )


def test_the_automatic_window_follows_uneven_density():
    rng = np.random.default_rng(3)
    latent = rng.random((2400, 2))
    X, truth = np.r_[latent[:1200] / 100, latent[1200:] + 1], wave(latent)
    y = truth + 0.3 * rng.normal(size=2400)
    adaptive, fixed = (KernelSmoother(min_neighbors=k).fit(X[::2], y[::2]) for k in ("auto", 1))
    errors = [rmse(model.predict(X[1::2]) - truth[1::2]) for model in (adaptive, fixed)]
    assert errors[0] < 0.6 * errors[1]


def test_columns_in_unlike_units_are_rescaled_unless_a_bandwidth_is_given():
    X, y = U * [1, 1000], wave(U) + 0.1 * NOISE
    assert rmse(KernelSmoother().fit(X, y).predict(QUERIES * [1, 1000]) - wave(QUERIES)) < 0.08
    np.testing.assert_array_equal(KernelSmoother(50).fit(X, y).column_scales_, 1)


def test_many_rows_at_two_places():
    place = np.arange(40_000) % 2
    y = place + np.random.default_rng(0).normal(size=40_000)
    predictions = KernelSmoother().fit(place[:, None], y).predict([[0], [1]])
    np.testing.assert_allclose(predictions, [y[::2].mean(), y[1::2].mean()], atol=0.02)


def test_threads_row_order_and_containers_change_nothing():
    y = wave(U) + 0.3 * NOISE
    expected = KernelSmoother(n_jobs=1).fit(U, y).predict(QUERIES)
    np.testing.assert_array_equal(KernelSmoother(n_jobs=3).fit(U, y).predict(QUERIES), expected)
    model = KernelSmoother().fit(pd.DataFrame(U[::-1]), list(y[::-1]))
    np.testing.assert_allclose(model.predict(QUERIES.tolist()), expected, atol=1e-12)


def test_prediction_needs_little_memory_beside_its_output():
    model = KernelSmoother(0.2, column_scales=[1, 2], kernel="boxcar").fit(U[:20], NOISE[:20])
    queries = np.random.default_rng(0).random((1_500_000, 2))
    tracemalloc.start()
    predictions = model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < predictions.nbytes + 8e6
    np.testing.assert_allclose(predictions[::100_000], model.predict(queries[::100_000]))


def test_pickles_are_plain_and_numbered():
    model = KernelSmoother(order=4).fit(U, wave(U))
    stored = pickle.dumps(model)
    assert b"lapgraph._" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict(QUERIES), model.predict(QUERIES))
    with pytest.raises(ValueError, match="Upgrade"):
        KernelSmoother().__setstate__({**model.__getstate__(), "format": 99})


@pytest.mark.parametrize(
    "bad",
    [
        {"bandwidth": -1},
        {"bandwidth": np.nan},
        {"bandwidth": "scott"},
        {"order": 3},
        {"order": 66},
        {"order": 2.0},
        {"kernel": "tricube"},
        {"min_neighbors": 0},
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(bad):
    model = KernelSmoother(0.2).fit(U, NOISE)
    before = model.predict(QUERIES)
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        model.set_params(**bad).fit(U[:, :1], -NOISE)
    np.testing.assert_array_equal(model.predict(QUERIES), before)
