"""Approximate neighbours, against brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import lapgraph as lg
from lapgraph import _core
from lapgraph._graphs import approximate
from lapgraph._graphs.approximate import ApproximateIndex


@pytest.fixture
def never_declined(monkeypatch):
    """On rows few enough for brute force, an exact search would be chosen."""
    monkeypatch.setattr(approximate, "_MOST_WORK", 1e6)


def embeddings(n=2000, d=24, seed=0):
    rng = np.random.default_rng(seed)
    latent = 2 * rng.normal(size=(10, 6))[np.arange(n) % 10] + rng.normal(size=(n, 6))
    return (latent @ rng.normal(size=(6, d)) + 0.1 * rng.normal(size=(n, d))).astype(np.float32)


def recall_of(lists, D, k):
    """The share of each row's k nearest that it lists, where any of a tie will do."""
    D = D + np.diag(np.full(len(D), np.inf))
    kth = np.partition(D, k - 1)[:, [k - 1]]
    listed = lists.copy()
    listed.data[:] = 1
    return np.minimum((listed.toarray() * (kth * (1 + 1e-9) >= D)).sum(axis=1), k).mean() / k


def same(one, other):
    return (one.adjacency() != other.adjacency()).nnz == 0


RNG = np.random.default_rng(1)
E = embeddings()
KINDS = {
    "clusters": E,
    "digits": load_digits().data,
    "no structure": RNG.normal(size=(2000, 40)),
    "hubs": RNG.normal(size=(2000, 60)) * RNG.lognormal(0, 0.5, (2000, 1)),
    "repeats": E[(1500 * RNG.random(2000) ** 3).astype(int)],
    "near repeats": E[np.arange(2000) % 60] + 1e-4 * RNG.normal(size=E.shape),
    "ties": 1.0 * (RNG.random((2000, 30)) < 0.15),
    "far from the origin": E.astype(float) + 1e9,
    "tiny": E.astype(float) * 1e-60,
    "huge": E * np.float32(1e36),
    "outliers": np.vstack([E, 1e12 * E[:5]]),
    "far clusters": E + 1e4 * np.eye(24)[np.arange(2000) % 3],
}


@pytest.mark.parametrize("recall", [0.8, 0.98])
@pytest.mark.parametrize("kind", KINDS)
def test_lists_meet_their_recall_at_their_true_distances(never_declined, kind, recall):
    X = KINDS[kind]
    D = cdist(X, X)
    lists, measured = ApproximateIndex(X, False, recall, 1).own_lists(10, 1)
    found = recall_of(lists, D, 10)
    assert found >= recall
    assert recall <= measured <= found + (1 - recall) / 2
    entries = lists.tocoo()
    assert_allclose(entries.data, D[entries.row, entries.col], rtol=1e-12)
    assert (entries.row != entries.col).all()
    assert np.diff(lists.indptr).min() >= 10


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(12, 70), st.integers(1, 40))
def test_any_shape_meets_its_recall(never_declined, instruction_set, seed, n, d, k):
    X, k = embeddings(n, d, seed), min(k, n - 1)
    assert recall_of(lg.knn_graph(X, k, recall=0.9).adjacency(), cdist(X, X), k) >= 0.9


def test_without_structure_the_search_is_exact():
    X = np.random.default_rng(0).normal(size=(6000, 40))
    assert ApproximateIndex(X, False, 0.98, 1).own_lists(10, 1) is None
    assert same(lg.knn_graph(X, 10, recall=0.98), lg.knn_graph(X, 10))
    assert ApproximateIndex(embeddings(6000), False, 0.98, 1).own_lists(10, 1) is not None


def test_neighbours_that_floats_cannot_tell_apart_are_still_found(never_declined):
    X = E + 1e11 * np.eye(24)[np.arange(len(E)) % 3]
    assert recall_of(lg.knn_graph(X, 10, recall=0.98).adjacency(), cdist(X, X), 10) >= 0.98


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["clusters", "repeats", "ties"])
def test_graph_ignores_row_order_threads_container_and_processor(never_declined, kind, metric):
    X = KINDS[kind].astype(np.float32)

    def build(rows, **options):
        return lg.knn_graph(rows, 8, kernel="gaussian", recall=0.8, metric=metric, **options)

    graph, order = build(X, n_jobs=1), np.random.default_rng(0).permutation(len(X))
    assert not same(graph, lg.knn_graph(X, 8, kernel="gaussian", metric=metric))
    assert (build(X[order]).adjacency() != graph.adjacency()[order][:, order]).nnz == 0
    assert same(graph, build(X, n_jobs=4))
    for held in X.astype(float), np.asfortranarray(X), pd.DataFrame(X), X.tolist():
        assert same(graph, build(held))
    _core.allow_avx2(False)
    try:
        assert same(graph, build(X))
    finally:
        _core.allow_avx2(True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mutual": True},
        {"one_way_weight": 0.25},
        {"kernel": "inverse_square"},
        {"kernel": "epanechnikov", "mutual": True},
        {"kernel": "gaussian", "bandwidth": 5.0},
        {"kernel": lambda t: 2 - t, "one_way_weight": 0.5},
        {"metric": "cosine"},
        {"metric": "cosine", "kernel": "gaussian"},
    ],
)
def test_at_full_recall_every_option_gives_the_exact_graph(never_declined, options):
    X = embeddings(300)[np.r_[:300, :10, :3]]
    exact = lg.knn_graph(X, 6, **options).adjacency().toarray()
    found = lg.knn_graph(X, 6, recall=0.9999, **options).adjacency().toarray()
    assert_allclose(found, exact, rtol=1e-9)


def test_cosine_ignores_lengths_and_never_joins_rows_at_right_angles(never_declined):
    X = np.zeros((304, 26))
    X[:300, :24], X[300, 24], X[301, 25] = np.abs(embeddings(300)), 1, 1
    X[:300:2] *= 1e-200
    found = lg.knn_graph(X, 5, metric="cosine", recall=0.9999)
    assert same(found, lg.knn_graph(X, 5, metric="cosine"))
    assert_array_equal(found.degree[300:], [0, 0, 1, 1])


def test_a_tree_stands_for_its_rows(never_declined):
    assert same(lg.knn_graph(lg.KDTree(E), 8, recall=0.8), lg.knn_graph(E, 8, recall=0.8))


@pytest.mark.parametrize(
    ("X", "options"), [(E[:, :3], {}), (E, {"boxsize": 7.0}), (E.astype(float) * 1e200, {})]
)
def test_other_searches_stay_exact(never_declined, X, options):
    assert same(lg.knn_graph(X, 5, recall=0.5, **options), lg.knn_graph(X, 5, **options))


@pytest.mark.parametrize("recall", [0, 98, np.nan])
def test_recall_is_a_share(recall):
    with pytest.raises(ValueError, match=r"recall must lie in \(0, 1\]"):
        lg.knn_graph(E, 5, recall=recall)


@pytest.mark.parametrize("kind", ["clusters", "repeats", "hubs"])
def test_queries_meet_the_recall_alone_or_together(kind):
    X, queries = KINDS[kind][:1600], KINDS[kind][1600:]
    index, D = ApproximateIndex(X, False, 0.95, 1), cdist(queries, X)
    distances, rows = index.nearest(queries, 9, 2)
    assert_allclose(distances, np.take_along_axis(D, rows, 1), rtol=1e-12)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(rows)) > 0).all()
    assert np.mean(distances <= np.sort(D)[:, [8]] * (1 + 1e-9)) >= 0.95
    assert_array_equal(index.nearest(queries[7:8].astype(float), 9, 1)[1], rows[7:8])


def test_progress_is_shown_if_asked_for(never_declined, capsys):
    lg.knn_graph(E, 5, recall=0.9)
    assert capsys.readouterr().err == ""
    lg.knn_graph(E, 5, recall=0.9, progress=True)
    assert "100/100" in capsys.readouterr().err
