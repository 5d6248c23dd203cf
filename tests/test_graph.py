import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import U, dense_laplacian, grid, path, with_random_weights
from scipy.sparse.csgraph import connected_components

import lapgraph as lg
from lapgraph._graphs import graph as _graph


@given(st.integers(1, 200), st.floats(0, 0.9), st.integers(0, 10**6))
def test_a_matrix_comes_back_unchanged(n, density, seed):
    rng = np.random.default_rng(seed)
    W = np.triu(rng.random((n, n)) * (rng.random((n, n)) < density**4), 1)
    W += W.T
    graph = lg.Graph(sp.coo_array(W))
    assert_array_equal(graph.adjacency().toarray(), W)
    assert_array_equal(graph.adjacency().indices, sp.csr_array(W).indices)
    assert_allclose(graph.laplacian().toarray(), dense_laplacian(W))
    assert_allclose(graph.degree, W.sum(axis=1))
    assert (graph.n_nodes, graph.n_edges) == (n, np.count_nonzero(W) // 2)
    count, labels = connected_components(sp.csr_array(W))
    assert graph.n_components == count
    assert_array_equal(graph.components, labels)


def test_components_of_a_large_graph():
    graph = lg.radius_graph(np.random.default_rng(0).random((100_000, 2)), 0.0037)
    assert_array_equal(graph.components, connected_components(graph.adjacency())[1])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32])
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
def test_any_format_and_type(form, dtype, kind):
    W = (grid(5) * 100).astype(dtype)
    expected = W.toarray().astype(float)
    graph = lg.Graph(kind(W).asformat(form))
    assert_array_equal(graph.adjacency().toarray(), expected)
    assert_array_equal(graph.degree, expected.sum(axis=1))


def test_untidy_storage_is_tidied_in_a_copy():
    data = np.array([100, 0, 7, 100, 100, 100], dtype=np.int8)
    indices, indptr = np.array([1, 2, 0, 1, 0, 0]), np.array([0, 4, 6, 6])
    W = sp.csr_array((data.copy(), indices.copy(), indptr), shape=(3, 3))
    for matrix in (W, W.tocoo()):
        graph = lg.Graph(matrix)
        assert_array_equal(graph.adjacency().toarray(), [[0, 200, 0], [200, 0, 0], [0, 0, 0]])
        assert graph.n_edges == 1
    assert_array_equal(W.data, data)
    assert_array_equal(W.indices, indices)


def test_asymmetry_from_rounding_is_averaged():
    W = lg.Graph([[0, 0.1 + 0.2], [0.3, 0]]).adjacency()
    assert W[0, 1] == W[1, 0] == pytest.approx(0.3)


@pytest.mark.parametrize("weight", [1, 0.5])
def test_the_laplacian_has_sorted_rows_and_no_stored_zero(weight):
    shuffle = np.random.default_rng(0).permutation(27)
    W = sp.csr_array(sp.block_diag([weight * grid(5), sp.csr_array((2, 2))]))[shuffle][:, shuffle]
    found, expected = lg.Graph(W).laplacian(), sp.csr_array(dense_laplacian(W))
    for part in "indptr", "indices", "data":
        assert_array_equal(getattr(found, part), getattr(expected, part))


def out_of_range(form, index):
    W = path(4).asformat(form)
    (W.col if form == "coo" else W.indices)[2] = index
    return W


@pytest.mark.parametrize(
    ("W", "message"),
    [
        ([[0, 1], [2, 0]], r"not symmetric: adjacency\[0, 1\]"),
        ([[0, 1, 2], [2, 0, 1], [1, 2, 0]], "not symmetric"),
        (np.roll(np.eye(5), 1, axis=0), "not symmetric"),
        (sp.triu(path(9)), "not symmetric"),
        (sp.tril(path(9)), "not symmetric"),
        (path(9) + sp.coo_array(([1], ([7], [2])), shape=(9, 9)), r"adjacency\[7, 2\] differs"),
        (-path(3), r"negative, but adjacency\[0, 1\] = -1"),
        (path(3) * np.nan, r"finite, but adjacency\[0, 1\] = nan"),
        (path(3) * 1e300, "outside the range"),
        (path(3) * 1j, "real numbers"),
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "square"),
        *[(out_of_range(f, i), "not a valid") for f in ("csr", "csc", "coo") for i in (-1, 10**8)],
    ],
)
def test_bad_matrices_are_named(W, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lg.Graph(W)


def test_more_entries_than_int32_holds(monkeypatch):
    graph = lg.knn_graph(U, 5, kernel="gaussian")
    narrow = graph.adjacency()
    monkeypatch.setattr(_graph, "_MOST_INT32_ENTRIES", 100)
    wide = graph.adjacency()
    assert (narrow.indices.dtype, narrow.indptr.dtype) == (np.int32, np.int32)
    assert (wide.indices.dtype, wide.indptr.dtype) == (np.int64, np.int64)
    assert (wide != narrow).nnz == 0
    assert (lg.Graph(wide).adjacency() != narrow).nnz == 0


def test_a_graph_cannot_be_changed_through_what_it_returns():
    graph = lg.Graph(path(4))
    graph.adjacency().data[:] = 9
    assert graph.adjacency().max() == 1
    with pytest.raises(ValueError, match="read-only"):
        graph.degree[0] = 9


@pytest.mark.parametrize(
    "W", [grid(9), with_random_weights(grid(9), 0.1, np.random.default_rng(0))]
)
def test_a_pickled_graph_gives_the_same_bits(W):
    graph, y = lg.Graph(W), U[:81, 0]
    fitted = lg.smooth(graph, y, 50)
    copy = pickle.loads(pickle.dumps(graph))
    assert (copy.adjacency() != W).nnz == 0
    assert_array_equal(lg.smooth(copy, y, 50), fitted)


@pytest.mark.parametrize("options", [{}, {"boxsize": 0.5}, {"metric": "great_circle"}])
def test_a_pickled_tree_gives_the_same_graph(options):
    tree = lg.KDTree(U, **options)
    graphs = [
        lg.knn_graph(t, 4, kernel="gaussian") for t in (tree, pickle.loads(pickle.dumps(tree)))
    ]
    assert (graphs[0].adjacency() != graphs[1].adjacency()).nnz == 0


@pytest.mark.parametrize("key", ["format", "offsets", "columns", "order"])
def test_a_damaged_pickle_is_refused(key):
    state = lg.Graph(grid(4)).__getstate__()
    state[key] = state[key] + 1
    with pytest.raises(ValueError, match=r"format|adjacency|permutation"):
        lg.Graph.__new__(lg.Graph).__setstate__(state)


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_row_offsets_whose_difference_overflows_are_refused(form):
    W = path(4).asformat(form)
    W.indptr[-1] = -(2**31)
    with pytest.raises(ValueError, match="not a valid"):
        lg.Graph(W)
