"""The tree's public searches, and the builders beyond the plain tree, against brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances, haversine_distances

import lapgraph as lg
from lapgraph._graphs import tree as tree_module

RNG = np.random.default_rng(0)
X, Q = RNG.random((300, 3)), RNG.random((24, 3))


@pytest.mark.parametrize("queries", [Q, Q[0], Q.reshape(2, 4, 3, 3), Q[:0], Q.tolist()])
@pytest.mark.parametrize("boxsize", [None, 1])
def test_queries_follow_scipy(queries, boxsize):
    ours, theirs = lg.KDTree(X, boxsize=boxsize), cKDTree(X, boxsize=boxsize)
    for k in 1, 7, [1], [5, 2], 302:
        for bound in np.inf, 0.1:
            found, expected = (
                t.query(queries, k, distance_upper_bound=bound) for t in (ours, theirs)
            )
            assert_allclose(found[0], expected[0], strict=True)
            assert_array_equal(found[1], expected[1], strict=True)
    for r in 0, 0.2, np.inf, np.array(queries)[..., 0] / 3:
        found = ours.query_radius(queries, r)
        expected = theirs.query_ball_point(queries, r, return_sorted=True)
        assert type(found) is type(expected)
        assert np.array(found, object).tolist() == np.array(expected, object).tolist()
        counts = theirs.query_ball_point(queries, r, return_length=True)
        assert_array_equal(ours.query_radius(queries, r, return_length=True), counts)


@settings(max_examples=25)
@given(st.integers(1, 3000), st.integers(1, 9), st.integers(1, 150), st.integers(1, 3))
def test_queries_among_ties_take_the_lower_rows(n, d, k, n_jobs):
    rng, k = np.random.default_rng(n), min(k, n)
    points, queries = rng.integers(0, 6, (n, d)), rng.integers(-1, 7, (300, d))
    tree, truth = lg.KDTree(points), cdist(queries, points)
    rows = tree.query(queries, range(1, k + 1), n_jobs=n_jobs)[1]
    assert_array_equal(rows, np.argsort(truth, kind="stable")[:, :k])
    lists = tree.query_radius(queries, 2, n_jobs=n_jobs)
    assert lists.tolist() == [np.flatnonzero(row <= 2).tolist() for row in truth]


@pytest.mark.parametrize("offset", [0, 1e7])
def test_radius_queries_in_many_dimensions(instruction_set, offset):
    rng = np.random.default_rng(0)
    points, queries = (rng.integers(0, 3, (n, 30)) + offset for n in (900, 300))
    radii = rng.choice([0, 5, 6, np.inf], 300)
    expected = [np.flatnonzero(row).tolist() for row in cdist(queries, points) <= radii[:, None]]
    assert lg.KDTree(points).query_radius(queries, radii).tolist() == expected


def test_queries_on_the_globe_and_under_cosine():
    places, asked = (
        pd.DataFrame(P[:, :2] * [170, 360] - 85, columns=["lat", "lon"]) for P in (X, Q)
    )
    arcs = 6371.0088 * haversine_distances(np.radians(asked), np.radians(places))
    cases = (
        ("great_circle", places, asked, arcs),
        ("cosine", X - 0.5, Q, cosine_distances(Q, X - 0.5)),
    )
    for metric, points, queries, truth in cases:
        tree, r = pickle.loads(pickle.dumps(lg.KDTree(points, metric=metric))), np.median(truth)
        assert_allclose(tree.query(queries, 4)[0], np.sort(truth)[:, :4])
        assert_array_equal(tree.query_radius(queries, r, return_length=True), (truth <= r).sum(1))


def test_queries_that_would_not_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(tree_module, "available_memory", lambda: 1e6)
    with pytest.raises(lg.TooLargeError, match="smaller r"):
        lg.KDTree(X).query_radius(np.tile(X, (20, 1)), 2)
    with pytest.raises(lg.TooLargeError, match="fewer neighbours"):
        lg.KDTree(X).query(Q, 10**13)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    metric=st.sampled_from(["euclidean", "cosine"]),
    density=st.sampled_from([0.05, 0.2, 0.9]),
    one_way=st.sampled_from([0, 0.3, 1]),
)
def test_sparse_and_dense_rows_give_the_graph_of_brute_force(seed, metric, density, one_way):
    """Counts, with ties, repeats, empty rows and rows that have nothing in common."""
    rng, k, r = np.random.default_rng(seed), 4, {"euclidean": 3, "cosine": 0.5}[metric]
    dense = rng.integers(1, 4, (70, 15)) * (rng.random((70, 15)) < density)
    D = cdist(dense, dense) if metric == "euclidean" else cosine_distances(dense)
    D[np.outer(empty := ~dense.any(axis=1), empty)] = 0
    D = D.round(12) + np.diag(np.full(70, np.inf))
    listed = (np.sort(D)[:, [k - 1]] >= D) & ((D != 1) | (metric == "euclidean"))
    weights = np.exp(-(D**2) / 8)
    nearest = weights * np.where(listed & listed.T, 1, one_way * (listed | listed.T))
    options = {"metric": metric, "kernel": "gaussian", "bandwidth": 2}
    for held in dense, sp.csc_matrix(dense):
        graph = lg.knn_graph(held, k, one_way_weight=one_way, **options)
        assert_allclose(graph.adjacency().toarray(), nearest)
        assert_allclose(
            lg.radius_graph(held, r, **options).adjacency().toarray(), weights * (r >= D)
        )


@pytest.mark.parametrize("kernel", ["epanechnikov", "gaussian", "inverse_square"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_are_weighed_like_dense_ones(kernel, metric):
    for build, size in (lg.knn_graph, 5), (lg.radius_graph, 0.1):
        dense, sparse = (build(P, size, kernel=kernel, metric=metric) for P in (X, sp.csr_array(X)))
        assert_allclose(sparse.adjacency().toarray(), dense.adjacency().toarray(), atol=1e-9)


def test_sparse_rows_are_never_made_dense():
    wide = sp.csr_array((X.ravel(), np.tile([0, 7, 2**22], 300), 3 * np.arange(301)))
    assert (lg.knn_graph(wide, 5).adjacency() != lg.knn_graph(X, 5).adjacency()).nnz == 0


def test_a_callable_kernel_sees_the_t_of_the_named_ones():
    for build, size in (lg.knn_graph, 5), (lg.radius_graph, 0.2):
        named, own = (build(X, size, kernel=k) for k in ("gaussian", lambda t: np.exp(-(t**2) / 2)))
        assert_allclose(own.adjacency().toarray(), named.adjacency().toarray())
    cut_short = lg.radius_graph(X, 0.2, kernel=lambda t: t <= 0.5)
    assert (cut_short.adjacency() != lg.radius_graph(X, 0.1).adjacency()).nnz == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": lambda t: t - 1}, "not negative"),
        ({"kernel": lambda t: t[:3]}, "must return shape"),
        ({"bandwidth": 1}, "needs a kernel"),
        ({"kernel": "gaussian", "bandwidth": 0}, "bandwidth"),
        ({"metric": "cosine", "boxsize": 1}, "boxsize"),
    ],
)
def test_bad_weights_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        lg.knn_graph(X, 5, **options)
