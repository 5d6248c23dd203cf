import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cluster_oracles import cliques, dense_measures, dense_pagerank, level_sets
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import path
from sklearn.datasets import load_digits

import lapgraph as lg
from lapgraph._cluster import queries


def blobs(*sizes, gap=12):
    """Round clusters along a line, in order."""
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal([gap * i, 0], 1, (size, 2)) for i, size in enumerate(sizes)])


def assert_same(a, b):
    assert_array_equal(a.nodes, b.nodes)
    assert (a.normalized_cut, a.alpha) == (b.normalized_cut, b.alpha)
    for ours, theirs in zip(astuple(a.profile), astuple(b.profile), strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("sweep_range", [(0, np.inf), (2e-4, 5e-4)])
def test_algorithm_1(sweep_range):
    X = blobs(60, 90, gap=4)
    A = lg.radius_graph(X, 2).adjacency().toarray()
    expected = {}
    for alpha in (0.3, 0.01):
        level = dense_pagerank(A, np.eye(150)[0], alpha) / A.sum(axis=1)
        best = min(level_sets(A, level, *sweep_range), key=lambda mask: dense_measures(A, mask)[2])
        expected[alpha] = dense_measures(A, best)[2]
        for eps in (0, 1e-12):
            found = lg.local_cluster(X, 0, radius=2, alpha=alpha, eps=eps, sweep_range=sweep_range)
            assert_array_equal(found.nodes, np.flatnonzero(best))
    found = lg.local_cluster(X, 0, radius=2, alpha=list(expected), eps=0, sweep_range=sweep_range)
    assert_allclose([found.normalized_cut, expected[found.alpha]], min(expected.values()))


def test_a_given_alpha_is_pagerank_then_sweep():
    G = lg.knn_graph(blobs(300, 300, gap=5), 10)
    found, swept = lg.local_cluster(G, 3, alpha=0.02), lg.sweep_cut(G, lg.pagerank(G, 3, 0.02))
    assert_array_equal(found.nodes, swept.nodes)
    assert_array_equal(found.profile.level, swept.profile.level)


@given(
    n=st.integers(2, 400),
    d=st.integers(1, 4),
    radius=st.sampled_from([0, 0.05, 0.125, 0.3]),
    kernel=st.sampled_from(["boxcar", "epanechnikov", "gaussian", "inverse_square"]),
    alpha=st.sampled_from(["auto", 0.2, 0.003]),
    boxsize=st.sampled_from([None, 1.0]),
    lattice=st.booleans(),
)
def test_the_tree_path_equals_the_graph_path(n, d, radius, kernel, alpha, boxsize, lattice):
    X = np.random.default_rng(n).random((n, d))
    tree = lg.KDTree(np.round(X * 8) / 8 if lattice else X, boxsize=boxsize)
    on_graph = lg.local_cluster(lg.radius_graph(tree, radius, kernel=kernel), 0, alpha=alpha)
    assert_same(lg.local_cluster(tree, 0, radius=radius, kernel=kernel, alpha=alpha), on_graph)


def test_points_whose_graph_would_not_fit():
    X = np.vstack([blobs(100), np.full((300_000, 2), 50.0)])
    with pytest.raises(lg.TooLargeError):
        lg.radius_graph(X, 3)
    assert_array_equal(lg.local_cluster(X, 0, radius=3).nodes, range(100))


def test_auto_stops_at_the_first_cluster_and_offers_the_rest():
    G = lg.Graph(cliques(20, 20, 20, 20, 20, 20))
    assert len(lg.local_cluster(G, 0, alpha=1e-3).nodes) == 60
    assert_array_equal(lg.local_cluster(G, 0).nodes, range(20))
    larger = lg.local_cluster(G, 0, min_size=30)
    assert_array_equal(larger.nodes, range(40))
    candidates = [set(candidate.nodes) for candidate in larger.candidates]
    assert candidates[0] == set(range(40))
    assert all(a < b for a, b in pairwise(candidates))


@pytest.mark.parametrize("sizes", [(100, 900), (900, 100), (12, 12), (3000, 3000)])
def test_auto_finds_a_blob_of_any_share(sizes):
    assert_array_equal(lg.local_cluster(blobs(*sizes, gap=20), 1).nodes, range(sizes[0]))


def test_auto_on_digits():
    X, digit = load_digits(return_X_y=True)
    seeds = range(0, len(X), 13)
    scores = [
        2 * (digit[c.nodes] == digit[s]).sum() / (len(c.nodes) + (digit == digit[s]).sum())
        for s, c in zip(seeds, lg.local_clusters(X, seeds), strict=True)
    ]
    assert np.mean(scores) > 0.85


@pytest.mark.parametrize("n", [300, 5000])
def test_more_points_do_not_shrink_a_thin_cluster(n):
    X = np.random.default_rng(0).normal(size=(2 * n, 1))
    X[n:] += 12
    cluster = lg.local_cluster(X, 3)
    assert cluster.distinct
    assert cluster.nodes.max() < n
    assert len(cluster.nodes) > 0.98 * n


@pytest.mark.parametrize("d", [1, 2, 6])
def test_the_result_says_when_there_is_no_cluster(d):
    for cluster in lg.local_clusters(np.random.default_rng(d).random((2000, d)), range(3)):
        assert cluster.distinct is False
        assert len(cluster.nodes) < 600


@pytest.mark.parametrize(("gap", "radius"), [(50, None), (7, None), (50, 1.0)])
def test_a_cluster_that_is_nearly_all_the_data(gap, radius):
    for cluster in lg.local_clusters(blobs(3000, 100, gap=gap), range(2), radius=radius):
        assert cluster.distinct
        assert abs(len(cluster.nodes) - 3000) < 5


def test_the_data_less_its_outliers_is_no_cluster():
    X = np.r_[blobs(2000), 100 * np.repeat(blobs(20), 2, axis=0) + 0.1 * blobs(40)]
    assert not lg.local_cluster(X, 0, radius=1.0).distinct


@pytest.mark.parametrize("count", [5, 15, 40])
def test_replicates_count_as_their_site(count):
    X = np.repeat(blobs(100, 100), count, axis=0)
    X += 1e-5 * np.random.default_rng(1).normal(size=X.shape)
    cluster = lg.local_cluster(X, 0)
    assert cluster.distinct
    assert_array_equal(cluster.nodes, np.arange(100 * count))


def test_tight_groups_that_are_no_repeats_are_clusters_themselves():
    X = np.repeat(np.indices((15, 15)).reshape(2, -1).T, 15, axis=0) + 0.01 * blobs(3375)
    assert_array_equal(lg.local_cluster(X, 0).nodes, np.arange(15))


def test_a_loud_column_hides_no_cluster_from_a_seed_or_a_location():
    X = blobs(400, 400) * [1, 1000]
    assert_array_equal(lg.local_cluster(X, 0).nodes, range(400))
    for place in X[:5] * [0, 1] + [
        12,
        0,
    ]:  # In the given units, a row of the first blob is nearest.
        assert_array_equal(lg.local_cluster(X, location=place).nodes, range(400, 800))


def test_a_loose_community_of_a_network():
    """Half of each node's edges leave its group, so that half the graph has a lower cut."""
    group = np.arange(1000) // 50
    chance = np.where(group[:, None] == group, 0.3, 0.015)
    upper = np.triu(np.random.default_rng(0).random((1000, 1000)) < chance, 1)
    for seed, cluster in enumerate(lg.local_clusters(lg.Graph(upper | upper.T), range(5))):
        assert 2 * np.sum(group[cluster.nodes] == group[seed]) / (len(cluster.nodes) + 50) > 0.6


@pytest.mark.parametrize("size", [1, 17, 149, 150])
def test_size_ranks_by_pagerank_over_degree(size):
    A = lg.knn_graph(blobs(60, 90, gap=3), 8, kernel="gaussian").adjacency().toarray()
    level = dense_pagerank(A, np.eye(150)[5], 0.02) / A.sum(axis=1)
    found = lg.local_cluster(lg.Graph(A), 5, size=size, alpha=0.02, eps=0)
    assert_array_equal(found.nodes, np.argsort(-level)[:size])
    assert_allclose(found.volume, A[found.nodes].sum())
    assert found.distinct is None


@pytest.mark.parametrize("bridge", [1, 1e-9])
def test_size_splits_ties_and_crosses_any_cut(bridge):
    G = lg.Graph(cliques(20, 20, 20, bridge=bridge))
    for size in (7, 30, 60):
        found = lg.local_cluster(G, 3, size=size)
        assert (found.nodes[0], len(set(found.nodes))) == (3, size)
        assert (np.diff(found.nodes // 20) >= 0).all()
        assert_allclose(found.cut, lg.cut(G, found.nodes))


def test_size_beyond_the_component():
    assert len(lg.local_cluster(lg.Graph(cliques(20, 20, bridge=0)), 3, size=30).nodes) == 20
    X = np.tile(blobs(50, 50, 50, gap=40), (2, 1))
    found = lg.local_cluster(X, 3, size=125).nodes % 150
    assert set(found[:100]) == set(range(50))
    distances = np.linalg.norm(X[:150] - X[3], axis=1)
    assert_array_equal(found[100:], np.argsort(distances)[50:].repeat(2)[:25])
    assert sorted(lg.local_cluster(X, 3, size=999).nodes) == list(range(300))


def test_frames_sparse_rows_and_networks():
    X = blobs(40, 60, gap=20)
    for points in (pd.DataFrame(X, columns=["a", "b"]), sp.csr_array(X)):
        assert_array_equal(lg.local_cluster(points, 1).nodes, range(40))
        assert_array_equal(lg.local_cluster(points, 1, radius=4).nodes, range(40))
    network = pytest.importorskip("networkx").barbell_graph(12, 0)
    assert_array_equal(lg.local_cluster(network, 0).nodes, range(12))


def test_auto_explores_in_proportion_to_the_cluster():
    cluster = lg.local_cluster(lg.Graph(sp.csr_array(cliques(*[25] * 80))), 1010)
    assert_array_equal(cluster.nodes, range(1000, 1025))
    assert len(cluster.profile.order) < 200


def test_max_size_bounds_the_search_where_there_is_no_cluster():
    cluster = lg.local_cluster(sp.kronsum(path(200), path(200)), 20_100, max_size=100)
    assert 50 <= len(cluster.nodes) <= 100
    assert len(cluster.profile.order) < 1000


@pytest.mark.parametrize("alpha", ["auto", 0.01])
def test_pushes_that_run_over_budget_give_way_to_a_solve(monkeypatch, alpha):
    monkeypatch.setattr(queries, "push_budget", lambda n_edges: 10.0)
    cluster = lg.local_cluster(lg.Graph(cliques(20, 30)), 0, alpha=alpha)
    assert_array_equal(cluster.nodes, range(20))
    assert len(cluster.profile.order) == 50


def test_auto_on_points_with_no_cluster_gives_way_to_the_same_solve():
    X = np.indices((150, 150)).reshape(2, -1).T
    cluster = lg.local_cluster(X, 0, radius=2)
    assert cluster.alpha == len(X) ** -1.5
    assert_same(cluster, lg.local_cluster(lg.radius_graph(X, 2), 0))


def test_a_tiny_alpha_on_few_points_gives_way_to_a_solve():
    X = blobs(300, 300, gap=6)
    on_graph = lg.local_cluster(lg.radius_graph(X, 1), 0, alpha=1e-12)
    assert_same(lg.local_cluster(X, 0, radius=1, alpha=1e-12), on_graph)


def test_a_search_that_needs_too_large_a_graph_is_refused_unless_it_is_bounded(monkeypatch):
    monkeypatch.setattr(queries, "push_budget", lambda n_edges: 10.0)
    tree = lg.KDTree(np.vstack([blobs(100), np.full((300_000, 2), 50.0)]))
    for options in ({}, {"alpha": 0.01, "eps": 0}):
        with pytest.raises(lg.TooLargeError, match="max_size"):
            lg.local_cluster(tree, 0, radius=3, **options)
    for options in ({"max_size": 500}, {"alpha": 0.01}):
        assert_array_equal(lg.local_cluster(tree, 0, radius=3, **options).nodes, range(100))


@pytest.mark.parametrize(
    "options", [{}, {"min_size": 30}, {"alpha": 0.1}, {"alpha": 0.1, "eps": 0}]
)
@pytest.mark.parametrize("size", [1, 2, 6])
def test_a_small_component_is_returned_whole(options, size):
    cluster = lg.local_cluster(lg.Graph(cliques(size, 50, bridge=0)), 0, **options)
    assert_array_equal(cluster.nodes, range(size))
    assert cluster.normalized_cut == 0


@pytest.mark.parametrize("alpha", ["auto", 1e-4])
@pytest.mark.parametrize("n", [2, 3, 50])
def test_never_the_whole_graph(alpha, n):
    cluster = lg.local_cluster(sp.block_diag([path(n), [[0]]]), 0, alpha=alpha)
    assert 0 in cluster.nodes
    assert len(cluster.nodes) < n


@pytest.mark.parametrize("bridge", [1e-5, 1e-14, 1e-250])
@pytest.mark.parametrize("sizes", [(20, 30), (60, 20)])
def test_a_faint_bridge(bridge, sizes):
    cluster = lg.local_cluster(lg.Graph(cliques(*sizes, bridge=bridge)), 0)
    assert_array_equal(cluster.nodes, range(sizes[0]))


def test_repeated_and_shuffled_rows_change_nothing():
    X = blobs(150, 200, gap=5)
    rng = np.random.default_rng(1)
    source = rng.permutation(np.r_[np.arange(350), rng.integers(350, size=3000)])
    seed = np.argmax(source == 4)
    expected = np.flatnonzero(np.isin(source, lg.local_cluster(X, 4).nodes))
    cluster = lg.local_cluster(pd.DataFrame(X[source]), seed)
    assert_array_equal(cluster.nodes, expected)
    assert len(expected) in cluster.profile.size
    assert len(lg.local_cluster(X[source], seed, max_size=300).nodes) <= 300


def test_many_rows_at_few_places():
    X = np.repeat([[0, 0], [1, 1]], 20_000, axis=0)
    assert_array_equal(lg.local_cluster(X, 5).nodes, range(20_000))
    assert_array_equal(lg.local_cluster(X[:9], 5).nodes, range(9))


@pytest.mark.parametrize("radius", [None, 2.5])
def test_a_location_starts_from_the_nearest_row(radius):
    X = blobs(80, 80)
    tree, places = lg.KDTree(X), np.array([[12.3, 0.1], [-1e6, 0]])
    for place, cluster in zip(
        places, lg.local_clusters(tree, locations=places, radius=radius), strict=True
    ):
        nearest = np.linalg.norm(X - place, axis=1).argmin()
        assert_same(cluster, lg.local_cluster(X, nearest, radius=radius))
        assert_same(cluster, lg.local_cluster(tree, location=place, radius=radius))


def test_a_location_across_the_date_line():
    X = blobs(60, 60, gap=40) + np.array([179, 0])
    cluster = lg.local_cluster(lg.KDTree(X, metric="great_circle"), location=[-179, 0], radius=400)
    assert_array_equal(cluster.nodes, range(60))


@pytest.mark.parametrize("options", [{}, {"radius": 1.0}, {"alpha": [0.1, 0.01]}])
def test_a_batch_equals_single_queries_on_any_threads(options):
    tree = lg.KDTree(blobs(200, 200, 200, gap=6))
    seeds = [*range(0, 600, 40), [1, 2, 3], {7: 1, 300: 0.1}]
    with ThreadPoolExecutor(2) as pool:
        singles = list(pool.map(lambda seed: lg.local_cluster(tree, seed, **options), seeds))
    for n_jobs in (1, 3):
        batch = lg.local_clusters(tree, seeds, n_jobs=n_jobs, **options)
        for ours, single in zip(batch, singles, strict=True):
            assert_same(ours, single)
    assert lg.local_clusters(tree, [], **options) == []


def test_a_failed_query_fails_its_batch():
    G = lg.Graph(sp.block_diag([path(500), cliques(200)]))
    with pytest.raises(ValueError, match="eps is too large"):
        lg.local_clusters(G, [*range(50), 600, *range(50)], alpha=0.1, eps=0.01, n_jobs=3)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_every_thread_of_a_batch():
    tree = lg.KDTree(np.arange(300_000.0)[:, None])
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):  # These queries would take many seconds.
        lg.local_clusters(tree, range(0, 90_000, 900), radius=1, alpha=1e-12, n_jobs=3)
    assert 0 in lg.local_cluster(tree, 0, radius=1, alpha=0.1).nodes


def test_a_cluster_pickles():
    cluster = lg.local_cluster(blobs(50, 50), 0)
    assert_same(pickle.loads(pickle.dumps(cluster)), cluster)
    assert b"lapgraph._" not in pickle.dumps(cluster)


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (blobs(20), {}, TypeError, "either seeds or location"),
        (blobs(20), {"seeds": 0, "location": [0, 0]}, TypeError, "either seeds or location"),
        (blobs(20), {"seeds": 20}, IndexError, "from 0 to 19"),
        (blobs(20), {"location": [0, 0, 0]}, ValueError, "3 columns"),
        (blobs(20), {"location": [0, np.nan]}, ValueError, "NaN"),
        (blobs(20), {"location": [[0, 0], [1, 1]]}, ValueError, "local_clusters"),
        (blobs(20), {"seeds": 0, "radius": -1}, ValueError, "radius"),
        (blobs(20), {"seeds": 0, "kernel": "gaussian"}, ValueError, "needs a radius"),
        (path(5), {"seeds": [0, 0, 1, 1, 0]}, ValueError, "mask as booleans"),
        (path(5), {"location": [0]}, TypeError, "no coordinates"),
        (path(5), {"seeds": 0, "radius": 1}, ValueError, "needs points"),
        (path(5), {"seeds": 0, "alpha": "best"}, ValueError, "alpha"),
        (path(5), {"seeds": 0, "alpha": []}, ValueError, "alpha"),
        (path(5), {"seeds": 0, "alpha": [0.1, 0]}, ValueError, "alpha"),
        (path(5), {"seeds": 0, "eps": 1e-4}, ValueError, "numeric alpha"),
        (path(5), {"seeds": 0, "alpha": 0.1, "sweep_range": (2, 3)}, ValueError, "sweep_range"),
        (path(5), {"seeds": 0, "min_size": 5}, ValueError, "min_size=5"),
        (path(5), {"seeds": 0, "size": 0}, ValueError, "size"),
        (path(5), {"seeds": 0, "size": 2, "max_size": 3}, ValueError, "size fixes the set"),
        (cliques(5, 5), {"seeds": 0}, ValueError, "pass Graph"),
        (path(5), {"seeds": 0, "max_size": 0}, ValueError, "max_size"),
    ],
)
def test_bad_input(data, options, error, message):
    with pytest.raises(error, match=message):
        lg.local_cluster(data, **options)
