import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cluster_oracles import adjacencies, dense_pagerank
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import path
from scipy.sparse.linalg import spsolve

import lapgraph as lg
from lapgraph._cluster import vectors

ALPHAS = st.sampled_from([1, 0.9, 0.15, 1e-2, 1e-4])


@st.composite
def problems(draw):
    A = draw(adjacencies())
    rows = st.integers(0, len(A) - 1)
    seeds = draw(st.dictionaries(rows, st.floats(0.1, 10), min_size=1, max_size=3))
    s = np.zeros(len(A))
    s[list(seeds)] = list(seeds.values())
    return A, seeds, s / s.sum()


def star(n):
    hub = sp.coo_array((np.ones(n), (np.zeros(n, int), np.arange(1, n + 1))), shape=(n + 1, n + 1))
    return lg.Graph(hub + hub.T)


@settings(max_examples=300)
@given(problems(), ALPHAS, st.sampled_from([5e-3, 1e-4, 1e-8]))
def test_push_meets_its_bound(problem, alpha, eps):
    A, seeds, s = problem
    shortfall = dense_pagerank(A, s, alpha) - lg.pagerank(lg.Graph(A), seeds, alpha, eps=eps)
    assert (shortfall >= -1e-11).all()
    assert (shortfall <= eps * A.sum(axis=1) + 1e-11).all()


@given(problems(), ALPHAS)
def test_eps_zero_is_exact(problem, alpha):
    A, seeds, s = problem
    p = lg.pagerank(lg.Graph(A), seeds, alpha, eps=0)
    assert_allclose(p.toarray(), dense_pagerank(A, s, alpha), atol=1e-10)


@pytest.mark.parametrize(("alpha", "eps"), [(0.1, 1e-6), (1e-3, 1e-6), (1e-6, 1e-4), (1e-6, 1e-8)])
@pytest.mark.parametrize("kernel", ["boxcar", "inverse_square"])
def test_bound_and_support_on_a_neighbourhood_graph(alpha, eps, kernel):
    G = lg.radius_graph(np.random.default_rng(0).random((3000, 2)), 0.04, kernel=kernel)
    system = sp.diags_array(G.degree) + (1 - alpha) / (2 * alpha) * G.laplacian()
    level = spsolve(system.tocsc(), np.arange(3000) == 5)
    p = lg.pagerank(G, 5, alpha, eps=eps)
    shortfall = level - p.toarray() / G.degree
    assert shortfall.min() >= -1e-13
    assert shortfall.max() <= eps + 1e-13
    assert G.degree[p.indices].sum() < 3 / eps


@pytest.mark.parametrize("eps", [None, 0, 1e-9, 1e-300])
def test_the_walk_is_lazy(eps):
    p = lg.pagerank(path(3), 0, 0.15, eps=eps)
    assert isinstance(p, sp.csr_array)
    assert_allclose(p.toarray(), [0.418, 0.425, 0.157], atol=1e-3)


@pytest.mark.parametrize("eps", [None, 0])
def test_the_smallest_alpha_gives_the_stationary_distribution(eps):
    G = lg.Graph(path(40))
    assert_allclose(lg.pagerank(G, 0, 1e-12, eps=eps).toarray(), G.degree / 78, rtol=1e-6)


@pytest.mark.parametrize("eps", [None, 0, 0.5])
def test_an_isolated_seed_keeps_its_mass(eps):
    A = sp.block_diag([path(3), [[0]]])
    assert_allclose(lg.pagerank(A, 3, 0.15, eps=eps).toarray(), [0, 0, 0, 1])


@pytest.mark.parametrize("seed", [0, 1])
def test_the_default_eps_gets_past_a_hub(seed):
    assert lg.pagerank(star(100_000), seed, 0.15).sum() > 0.999


def test_an_eps_too_large_for_a_hub_is_refused():
    with pytest.raises(ValueError, match="eps is too large"):
        lg.pagerank(star(2000), 0, 0.15, eps=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("eps", [None, 0])
def test_the_scale_of_the_weights_does_not_matter(scale, eps):
    p, scaled = (lg.pagerank(A, 3, 0.1, eps=eps).toarray() for A in (path(30), path(30) * scale))
    assert_allclose(scaled, p, atol=1e-4)


def test_a_larger_graph_gives_the_same_few_entries():
    small, large = (lg.pagerank(path(n), 100, 0.05) for n in (1000, 100_000))
    assert large.nnz < 100
    assert_array_equal(small.indices, large.indices)
    assert_allclose(small.data, large.data)


def test_pushes_that_run_over_budget_give_way_to_a_solve(monkeypatch):
    monkeypatch.setattr(vectors, "push_budget", lambda n_edges: 10.0)
    expected = dense_pagerank(path(20).toarray(), np.eye(20)[0], 0.01)
    assert_allclose(lg.pagerank(path(20), 0, 0.01, eps=1e-3).toarray(), expected, atol=1e-10)


@pytest.mark.parametrize(
    "seeds",
    [
        {7, 2},
        (7, 2, 7),
        range(2, 8, 5),
        np.array([7, 2], np.uint8),
        pd.Series([2, 7], dtype="Int64"),
        np.isin(np.arange(10), [2, 7]),
        {7: 1e308, 2: 1e308, 4: 0},
    ],
)
def test_seeds_in_any_form(seeds):
    expected = lg.pagerank(path(10), [2, 7], 0.2).toarray()
    assert_array_equal(lg.pagerank(path(10), seeds, 0.2).toarray(), expected)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"alpha": 0}, ValueError, "alpha"),
        ({"alpha": 1.5}, ValueError, "alpha"),
        ({"alpha": np.nan}, ValueError, "alpha"),
        ({"eps": -1e-6}, ValueError, "eps"),
        ({"eps": np.inf}, ValueError, "eps"),
        ({"seeds": 5}, IndexError, "seeds has 5"),
        ({"seeds": -1}, IndexError, "seeds has -1"),
        ({"seeds": 2**70}, IndexError, "seeds has"),
        ({"seeds": []}, ValueError, "empty"),
        ({"seeds": [0.5, 0.5]}, TypeError, "location"),
        ({"seeds": "0"}, TypeError, "integers"),
        ({"seeds": [True, False]}, ValueError, "mask"),
        ({"seeds": {0: -1}}, ValueError, "negative"),
        ({"seeds": {0: 0}}, ValueError, "all zero"),
        ({"G": np.eye(5)}, TypeError, "Graph"),
    ],
)
def test_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        lg.pagerank(**{"G": path(5), "seeds": 0, "alpha": 0.1} | change)
