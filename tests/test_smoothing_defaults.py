"""What LaplacianSmoothing chooses, on problems whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lapgraph import LaplacianSmoothing, smooth
from lapgraph._extend.extension import extend
from lapgraph._regress import fold_fit, smoothing
from lapgraph._regress.geometry import GraphOptions
from lapgraph._regress.holdout import Observations
from lapgraph._regress.nodes import Nodes


def wave(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def sample(n, noise, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, wave(X) + noise * rng.normal(size=n)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


# The two large cases are tuned on patches and on a coarse copy.
@pytest.mark.parametrize(("n", "noise"), [(1500, 0.05), (1500, 1), (30_000, 0.02), (30_000, 2)])
def test_the_noise_level_and_a_rho_near_the_best(n, noise):
    X, y = sample(n, noise)
    model = LaplacianSmoothing(order=1, column_scales=None, extension="local_linear").fit(X, y)
    assert model.noise_std_ == pytest.approx(noise, rel=0.1)
    rhos = model.rho_ * np.array([0.1, 0.25, 0.5, 2, 4, 10])
    best = min(rms(smooth(model.graph_, y, rho, rtol=1e-5) - wave(X)) for rho in rhos)
    assert rms(model.fitted_values_ - wave(X)) < 1.1 * best


def test_a_known_noise_level_is_used():
    X, y = sample(300, 0.3)
    low, high = (LaplacianSmoothing(noise_std=std).fit(X, y) for std in (0, 0.3))
    assert (low.noise_std_, high.noise_std_) == (0, 0.3)
    assert rms(low.residuals_) < 0.001 < 0.2 < rms(high.residuals_)


def test_a_smooth_surface_gets_the_higher_orders():
    X, y = sample(600, 0)
    queries = sample(300, 0, seed=1)[0]
    model = LaplacianSmoothing().fit(X, y)
    plain = LaplacianSmoothing(order=1, extension="local_linear").fit(X, y)
    assert (model.order_, model.extension_) == (2, "local_spline")
    assert 3 * rms(model.predict(queries) - wave(queries)) < rms(
        plain.predict(queries) - wave(queries)
    )


def test_scales_undo_units_and_ignore_useless_columns():
    units = np.array([1, 1e-3, 50, 1, 1e4])
    (X, y), queries = sample(500, 0.1, d=5), sample(300, 0, d=5, seed=1)[0]
    model = LaplacianSmoothing().fit(X * units, y)
    relevance = model.column_scales_ * units
    assert relevance[2:].max() < 0.2 * relevance[:2].min()
    assert rms(model.predict(queries * units) - wave(queries)) < 0.07
    for params in ({"metric": "euclidean"}, {"radius": 1.0}, {"column_scales": None}):
        fixed = LaplacianSmoothing(**params).fit(X[:100] * units, y[:100])
        assert_array_equal(fixed.column_scales_, 1)


def test_noise_alone_keeps_the_geometry_and_is_smoothed_away():
    rng = np.random.default_rng(0)
    model = LaplacianSmoothing().fit(rng.random((300, 20)), rng.normal(size=300))
    assert_array_equal(model.column_scales_, 1)
    assert model.predict(rng.random((100, 20))).std() < 0.2


@pytest.mark.parametrize("copies", [1, 3])
def test_intervals_cover_with_heavy_tails_and_copied_rows(copies):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.5, (7000, 2))
    y = wave(X) + 0.05 * rng.standard_t(3, 7000)
    model = LaplacianSmoothing().fit(X[:2000].repeat(copies, axis=0), y[:2000].repeat(copies))
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X[2000:], coverage)
        assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(coverage, abs=0.03)
    dense, sparse = model.predict([[0, 0], [1.3, 1.3]], return_std=True)[1]
    assert sparse > 2 * dense


def test_two_labels_spread_along_unlabelled_rings():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    model = LaplacianSmoothing().fit([[1, 0], [-2, 0]], [0, 1], X_unlabeled=np.r_[ring, 2 * ring])
    assert model.predict([[-1.01, 0], [2.01, 0]]) == pytest.approx([0, 1], abs=1e-6)


def test_error_bars_widen_inside_a_hole():
    X, y = sample(1500, 0.003)
    hole = np.linalg.norm(X - 0.5, axis=1) < 0.3
    low, high = LaplacianSmoothing().fit(X[~hole], y[~hole]).predict_interval(X[hole])
    assert np.mean((low <= y[hole]) & (y[hole] <= high)) > 0.8


def test_few_labels_among_many_points():
    (X, y), unlabeled = sample(100, 0.1), sample(26_000, 0, seed=1)[0]
    model = LaplacianSmoothing(extension="nearest").fit(X, y, X_unlabeled=unlabeled)
    assert rms(model.fitted_values_ - wave(X)) < 0.11


def test_the_shortcuts_of_a_large_fit_agree_with_exact_solves(monkeypatch):
    X, y = sample(30_000, 3)
    settings = {"column_scales": None, "extension": "local_linear", "residual_share": 0.5}
    exact = LaplacianSmoothing(**settings).fit(X, y)
    monkeypatch.setattr(smoothing, "_MANY_NODES", 0)
    quick = LaplacianSmoothing(**settings).fit(X, y)
    error = rms(exact.fitted_values_ - wave(X))
    assert 0 < rms(quick.fitted_values_ - exact.fitted_values_) < 0.01 * error
    assert quick.predict(X[:9], True)[1] == pytest.approx(exact.predict(X[:9], True)[1], rel=2e-3)


def test_a_fold_is_predicted_alike_from_its_surroundings_and_from_all_nodes(monkeypatch):
    X, y = sample(20_000, 1)
    nodes, node = Nodes.of_rows(X, y[:, None], np.ones(len(X)), GraphOptions(), 0)
    fold = next(Observations(nodes, node, nodes.values, nodes.mass, 0, held_out=100).folds())
    monkeypatch.setattr(fold_fit, "_MANY_NODES", 0)
    fit = fold_fit.FoldFit(nodes, fold, X[:, :1])
    part, whole = fit.source(25), fit.source(np.inf)
    assert part[0].n_points <= 4000 < whole[0].n_points == 19_900
    found, expected = (extend(*each, fit.queries, "local_spline", {}) for each in (part, whole))
    assert found == pytest.approx(expected)
