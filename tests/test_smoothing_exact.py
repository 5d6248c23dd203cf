"""With its tuning fixed, LaplacianSmoothing and its explanations agree with dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import U, dense_laplacian, distances

from lapgraph import KDTree, LaplacianSmoothing, knn_graph
from lapgraph._core.spatial import draw
from lapgraph._graphs.groups import merge_rows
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


@pytest.mark.parametrize("extension", ["local_linear", "local_spline", "kernel", "nearest"])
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


def test_the_tuning_curve_is_mallows_cp():
    points, y = U[:50], Y[:50]
    model = LaplacianSmoothing(order=1, noise_std=0.1).fit(points, y)
    curve, L = model.tuning_curve_, model.graph_.laplacian().toarray()
    smoothers = np.linalg.inv(np.eye(50) + curve["values"][:, None, None] * L)
    cp = ((smoothers @ y - y) ** 2).sum(axis=1) + 2 * 0.1**2 * np.trace(smoothers, axis1=1, axis2=2)
    assert_allclose(curve["errors"], cp / 50 / y.var(), rtol=1e-3)
    assert curve["values"][0] < model.rho_ == curve["values"][np.argmin(cp)] < curve["values"][-1]


@given(st.lists(st.tuples(*[st.sampled_from([-1.0, -0.0, 0.0, 2.5])] * 3), min_size=1))
def test_merging_rows(rows):
    distinct = list(dict.fromkeys(rows))
    first, number, repeated = merge_rows(KDTree(rows))
    assert sorted(repeated) == [i for i, row in enumerate(rows) if rows.count(row) > 1]
    assert first.tolist() == [rows.index(row) for row in distinct]
    assert number.tolist() == [distinct.index(row) for row in rows]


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
