import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from oracles import U, dense_laplacian, grid, path, with_random_weights

import lapgraph as lg

METHODS = ["resistance", "degree", "uniform"]
every_method = pytest.mark.parametrize("method", METHODS)


def distortion(G, H):
    """The least factor within which H's quadratic form is that of a connected G."""
    ours, theirs = (dense_laplacian(graph.adjacency())[1:, 1:] for graph in (H, G))
    ratios = scipy.linalg.eigvalsh(ours, theirs)
    return max(ratios[-1], 1 / ratios[0])


def barbell(size, bridges):
    W = scipy.linalg.block_diag(*[1 - np.eye(size)] * 2)
    ends = np.arange(bridges)
    W[ends, size + ends] = W[size + ends, ends] = 1
    return lg.Graph(W)


@every_method
@pytest.mark.parametrize("factor", [2, 4])
def test_spectral_bound(factor, method):
    G = lg.radius_graph(U, 0.6)
    H = lg.sparsify(G, factor, method=method)
    assert H.n_edges < 1.3 * G.n_edges / factor
    assert 1.1 < distortion(G, H) < factor


def test_resistances_keep_the_bound_under_wide_weights():
    W = with_random_weights(lg.radius_graph(U, 0.4).adjacency(), 1e-12, np.random.default_rng(0))
    G = lg.Graph(W)
    H = lg.sparsify(G)
    assert H.n_edges < G.n_edges / 2
    assert distortion(G, H) < 2


def test_only_resistances_see_a_bottleneck():
    G = barbell(200, 3)
    assert distortion(G, lg.sparsify(G, n_edges=8000)) < 2
    assert (
        max(distortion(G, lg.sparsify(G, n_edges=8000, method="degree", rng=s)) for s in range(4))
        > 2
    )


@pytest.mark.parametrize("method", ["resistance", "degree"])
def test_probabilities_follow_the_leverages(method):
    G = lg.radius_graph(U[:200], 0.3, kernel="gaussian")
    H = sp.triu(lg.sparsify(G, n_edges=800, method=method).adjacency(), format="coo")
    weights = G.adjacency().toarray()[H.row, H.col]
    if method == "resistance":
        inverse = np.linalg.pinv(dense_laplacian(G.adjacency()), rcond=1e-10)
        apart = inverse[H.row, H.row] + inverse[H.col, H.col] - 2 * inverse[H.row, H.col]
    else:
        apart = 1 / G.degree[H.row] + 1 / G.degree[H.col]
    chances = weights / H.data
    rates = (chances / (weights * apart))[chances < 1]
    assert rates.min() > (0.65 if method == "resistance" else 1 - 1e-9) * np.median(rates)


@every_method
def test_the_weights_are_right_on_average(method):
    G = lg.radius_graph(U[:60], 0.5, kernel="gaussian")
    samples = [lg.sparsify(G, n_edges=600, method=method, rng=seed) for seed in range(200)]
    assert np.mean([H.n_edges for H in samples]) == pytest.approx(600, rel=0.01)
    np.testing.assert_allclose(np.mean([H.degree for H in samples], axis=0), G.degree, rtol=0.07)


@given(
    st.integers(0, 10**6),
    st.floats(0.03, 0.3),
    st.sampled_from([1, 1e-3, 1e-30]),
    st.sampled_from(METHODS),
)
def test_components_survive_the_smallest_budget(seed, radius, low, method):
    rng = np.random.default_rng(seed)
    W = with_random_weights(lg.radius_graph(rng.random((150, 2)), radius).adjacency(), low, rng)
    G = lg.Graph(W)
    H = lg.sparsify(G, n_edges=G.n_nodes - G.n_components, method=method, rng=rng)
    np.testing.assert_array_equal(H.components, G.components)
    kept = H.adjacency().toarray()
    np.testing.assert_array_equal(kept, kept.T)
    assert not kept[W.toarray() == 0].any()


@every_method
@pytest.mark.parametrize("W", [path(50), grid(9), sp.csr_array((4, 4))])
def test_a_graph_with_nothing_to_spare_comes_back_whole(W, method):
    assert (lg.sparsify(W, method=method).adjacency() != W).nnz == 0


def test_progress_bar(capsys):
    lg.sparsify(grid(9), progress=True)
    assert "24/24" in capsys.readouterr().err


def test_repeatable_for_any_thread_count_and_picklable():
    G = lg.radius_graph(np.random.default_rng(0).random((4000, 2)), 0.06)
    one, three = (lg.sparsify(G, n_edges=30_000, n_jobs=jobs) for jobs in (1, 3))
    assert (one.adjacency() != pickle.loads(pickle.dumps(three)).adjacency()).nnz == 0
    assert (one.adjacency() != lg.sparsify(G, n_edges=30_000, rng=1).adjacency()).nnz > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factor": 1}, "factor must lie in"),
        ({"factor": 2, "n_edges": 30}, "not both"),
        ({"n_edges": 10}, "takes 24 edges"),
        ({"method": "spanner"}, "method must be one of"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        lg.sparsify(grid(5), **options)


def test_weights_too_far_apart_for_doubles():
    W = lg.knn_graph(X := np.random.default_rng(1).normal(size=(1500, 2)), 10).adjacency().tocoo()
    squared = ((X[W.row] - X[W.col]) ** 2).sum(axis=1)
    W.data = np.exp(-squared / np.median(squared)).clip(1e-200)
    assert 4000 < lg.sparsify(W, n_edges=4500).n_edges < 5000
