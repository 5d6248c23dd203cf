"""With its tuning fixed, LaplacianSmoothing and its explanations agree with dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import U, dense_laplacian, distances
from surfaces import sample

from lapgraph import KDTree, Kriging, LaplacianSmoothing, knn_graph
from lapgraph._core.spatial import draw
from lapgraph._solve.smoother import Smoother

RNG = np.random.default_rng(2)
X = np.vstack([U[:100], U[:20]])  # Twenty places hold two rows.
Y = np.cos(4 * X[:, 0]) * X[:, 1] + RNG.normal(0, 0.1, len(X))
WEIGHTS = RNG.uniform(0.2, 3, len(X))
UNLABELED, QUERIES = U[100:130], U[130:136]


@pytest.mark.parametrize("boxsize", [None, 1.0])
def test_radius_and_rho_give_the_estimator_of_the_thesis(boxsize):
    L = dense_laplacian(1.0 * (distances(X, boxsize) <= 0.1))
    model = LaplacianSmoothing(0.7, radius=0.1, boxsize=boxsize).fit(X, Y)
    assert_allclose(model.fitted_values_, np.linalg.solve(np.eye(len(X)) + 0.7 * L, Y), atol=1e-8)
    assert model.residual_share_ == 0


def test_the_estimator_of_the_thesis_keeps_wild_values_and_peaks():
    y = Y + 1000 * (np.arange(120) == 50) + 30 * (distances(X)[70] < 0.1)
    L = dense_laplacian(1.0 * (distances(X) <= 0.15))
    model = LaplacianSmoothing(0.7, radius=0.15).fit(X, y)
    assert_allclose(model.fitted_values_, np.linalg.solve(np.eye(120) + 0.7 * L, y), atol=1e-6)
    assert not model.outliers_.any()


@pytest.mark.parametrize("rho", [0.5, "auto"])
@pytest.mark.parametrize("heavy", [1e8, 1e13])
def test_a_second_order_fit_passes_through_rows_of_huge_weight(rho, heavy):
    points, y = sample(300, 0.3)
    weights = np.where(points[:, 1] > 0.6, heavy, 1)
    model = LaplacianSmoothing(rho, order=2).fit(points, y, weights)
    L = dense_laplacian(model.graph_.adjacency())
    expected = np.linalg.solve(np.eye(300) + model.rho_ * L @ L / weights[:, None], y)
    assert_allclose(model.fitted_values_, expected, atol=1e-5)


def test_the_default_graph():
    model = LaplacianSmoothing(1.0, column_scales=[1, 3]).fit(X, Y)
    D = distances(U[:100] * [1, 3])
    reach = np.sort(D, axis=1)[:, 10]
    joined = (np.maximum.outer(reach, reach) >= D) & (D > 0)
    expected = joined / (D**2 / np.outer(reach, reach) + 0.01)
    assert_allclose(model.graph_.adjacency().toarray(), expected)
    assert_array_equal(model.node_of_row_, np.r_[:100, :20])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("length", [1e-4, 0.03, 1.0])
def test_any_order_with_weights_repeats_and_unlabelled_points(order, length):
    rho = length**order
    model = LaplacianSmoothing(rho, order=order, column_scales=None, extension="nearest")
    model.fit(X, Y, WEIGHTS, X_unlabeled=UNLABELED)
    penalty = np.linalg.matrix_power(dense_laplacian(model.graph_.adjacency()), order)
    loss = np.eye(130)[model.node_of_row_].T * WEIGHTS
    S = np.linalg.solve(np.diag(loss.sum(axis=1)) + rho * penalty, loss)
    on_rows, close = S[model.node_of_row_], {"atol": 1e-6, "rtol": 1e-5}

    assert_allclose(model.fitted_values_, on_rows @ Y, **close)
    assert_allclose(model.unlabeled_values_, S[100:] @ Y, **close)
    assert_allclose(model.equivalent_kernel(rows=[3, -1]), on_rows[[3, -1]], **close)
    assert_allclose(model.equivalent_kernel(UNLABELED[:2]), S[100:102], **close)
    if order <= 2:
        assert_allclose(model.leverages(), np.diag(on_rows), **close)
        assert_allclose(model.sobolev_seminorm(order), (S @ Y) @ penalty @ (S @ Y), rtol=1e-5)


@pytest.mark.parametrize("order", [1, 2])
def test_extreme_rho_and_a_component_without_labels(order):
    points, island = np.vstack([U[:30], U[:30] + 9]), U[:15] + 50
    y = np.r_[Y[:30], Y[30:60] + 5]
    means = np.repeat([y[:30].mean(), y[30:].mean()], 30)
    for rho, expected in [(0, y), (1e17, means), (np.inf, means)]:
        model = LaplacianSmoothing(rho, order=order, column_scales=None, extension="nearest")
        model.fit(points, y, X_unlabeled=island)
        assert_allclose(model.fitted_values_, expected, atol=1e-10)
        assert_allclose(model.unlabeled_values_, y.mean())
        queries = np.vstack([points[:1], island[:1]])
        assert_allclose(model.equivalent_kernel(queries) @ y, model.predict(queries), atol=1e-8)


def test_iterations_of_a_higher_order_are_bounded_in_size_and_rho():
    for n in (300, 3000):
        graph = knn_graph(np.random.default_rng(0).random((n, 2)), 10, kernel="inverse_square")
        for rho in (1e-6, 1e-2, 1e2, 1e6):
            smoother = Smoother(graph, np.ones(n), rho, order=2, threads=1, rtol=1e-8)
            smoother.smooth(np.random.default_rng(1).normal(size=(n, 1)))
            assert 1 <= smoother.iterations <= 15


@pytest.mark.parametrize("extension", ["auto", "local_linear", "kernel", "nearest"])
def test_the_equivalent_kernel_reproduces_the_predictions(extension):
    weights = np.where(np.arange(len(X)) == 5, 0, WEIGHTS)
    model = LaplacianSmoothing(extension=extension, residual_share=0.4, column_scales=[2, 1])
    kernel = model.fit(X, Y, weights, X_unlabeled=UNLABELED).equivalent_kernel(QUERIES)
    assert_allclose(kernel @ Y, model.predict(QUERIES), atol=1e-7)
    assert_allclose(kernel.sum(axis=1), 1)
    assert_array_equal(kernel[:, 5], 0)
    with pytest.raises(ValueError, match="weight 0"):
        model.equivalent_kernel(rows=[5])
    with pytest.raises(IndexError, match="120"):
        model.equivalent_kernel(rows=[120])


def default_fits():
    """Points, values, weights and unlabelled points."""
    yield pytest.param(X, Y, WEIGHTS, UNLABELED, id="replicates")
    yield pytest.param(*sample(3000, 3), None, None, id="pooled by noise")
    points, y = sample(1000, 0.05)
    y[np.argsort(np.linalg.norm(points - points[0], axis=1))[:4]] += 5
    y[1] = -99
    yield pytest.param(points, y, None, None, id="a peak and an outlier")
    ring, y = np.c_[np.cos(np.arange(100)), np.sin(np.arange(100))], [0, 0.1, 5, 5.1]
    points, rings = np.r_[ring[:2], -2 * ring[:2]], np.r_[ring, 2 * ring]
    yield pytest.param(points, y, None, rings, id="rings")


@pytest.mark.filterwarnings("ignore:y (stands far|has a value)")
@pytest.mark.parametrize(("points", "y", "weights", "more"), list(default_fits()))
def test_the_equivalent_kernel_reproduces_a_default_fit(points, y, weights, more):
    model = LaplacianSmoothing().fit(points, y, weights, X_unlabeled=more)
    assert model.extension_ == "kriging"
    new = np.r_[QUERIES, points[:2], [[3, -2]]]
    for kernel, expected in [
        (model.equivalent_kernel(new), model.predict(new)),
        (model.equivalent_kernel(rows=[0, 1, -1]), model.fitted_values_[[0, 1, -1]]),
    ]:
        assert_allclose(kernel @ y, expected, atol=1e-7)
        assert_allclose(kernel.sum(axis=1), 1)


def test_leave_one_out_residuals_are_those_of_refits():
    model = LaplacianSmoothing(0.5, radius=0.2, extension="nearest")
    residuals = model.fit(X, Y, WEIGHTS).loo_residuals()
    for row in (0, 50):
        rest = np.arange(len(X)) != row
        model.fit(X[rest], Y[rest], WEIGHTS[rest], X_unlabeled=X[[row]])
        assert_allclose(residuals[row], Y[row] - model.unlabeled_values_[0], atol=1e-7)
    assert np.isnan(model.set_params(radius=0).fit(U[:9], Y[:9]).loo_residuals()).all()


def test_probes_estimate_the_leverages():
    model = LaplacianSmoothing(0.1, column_scales=None, extension="nearest").fit(U, U[:, 0])
    exact = np.diag(np.linalg.inv(np.eye(500) + 0.1 * model.graph_.laplacian().toarray()))
    assert model.degrees_of_freedom(n_probes=16) == pytest.approx(exact.sum(), rel=0.02)
    assert np.abs(model.leverages(n_probes=64) / exact - 1).mean() < 0.05


def test_the_tuning_curve_is_the_error_to_expect_if_the_model_is_right():
    points, y = U[:50], Y[:50]
    model = LaplacianSmoothing(order=1).fit(points, y)
    curve, L = model.tuning_curve_, model.graph_.laplacian().toarray()
    fits = np.linalg.inv(np.eye(50) + curve["values"][:, None, None] * L) @ y
    # The model's own errors, before they are fitted to the places and widened for a small sample.
    prediction, std = (each[:, 0] for each in model._models.estimate(points, 1))
    assert_allclose(prediction, Kriging().fit(points, y).predict(points))
    risk = ((fits - prediction) ** 2 + std**2).mean(axis=1)
    assert_allclose(curve["errors"], risk / y.var(), rtol=1e-3)
    assert curve["values"][0] < model.rho_ == curve["values"][risk.argmin()] < curve["values"][-1]
    assert curve["criterion"] == "model"


@pytest.mark.parametrize("n", [1, 2, 3, 64, 65, 5000])
def test_the_draw_is_a_ranking_that_ignores_the_row_order(n):
    points = np.random.default_rng(0).random((n, 2))
    ranks, backwards = (draw(KDTree(rows)._core, 7, 2) for rows in (points, points[::-1]))
    assert_array_equal(np.sort(ranks), np.arange(n))
    assert_array_equal(backwards[::-1], ranks)
    if n > 1000:  # Neighbours, and seeds, share a fold no more often than by chance.
        folds, others = ranks[KDTree(points)._core.order] % 10, draw(KDTree(points)._core, 8, 1)
        assert np.mean(folds[1:] == folds[:-1]) == pytest.approx(0.1, abs=0.015)
        assert np.mean(ranks % 10 == others % 10) == pytest.approx(0.1, abs=0.015)
