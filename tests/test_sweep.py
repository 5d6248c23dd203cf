import numpy as np
import pytest
import scipy.sparse as sp
from cluster_oracles import adjacencies, cliques, dense_measures, level_sets
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import path

import lapgraph as lg


@settings(max_examples=200)
@given(adjacencies(), st.integers(0, 99), st.sampled_from([(0, np.inf), (2.5, 6.5), (0.5, 1.5)]))
def test_sweep_matches_brute_force(A, draw, sweep_range):
    degree = A.sum(axis=1)
    level = np.random.default_rng(draw).integers(0, 9, len(A)) * (degree > 0)  # many ties
    G, p = lg.Graph(A), level * degree
    if not (allowed := level_sets(A, level, *sweep_range)):
        with pytest.raises(ValueError, match=r"No set|positive entry"):
            lg.sweep_cut(G, p, sweep_range=sweep_range)
        return
    cluster = lg.sweep_cut(G, p, sweep_range=sweep_range)

    profile, every = cluster.profile, level_sets(A, level)
    assert [set(profile.order[:size]) for size in profile.size] == [
        set(np.flatnonzero(mask)) for mask in every
    ]
    measured = np.column_stack([profile.cut, profile.volume, profile.normalized_cut])
    assert_allclose(measured, [dense_measures(A, mask) for mask in every], rtol=1e-12)
    assert_allclose(profile.level, [level[mask].min() for mask in every])

    inside = np.isin(np.arange(len(A)), cluster.nodes)
    assert any(np.array_equal(inside, mask) for mask in allowed)
    assert_allclose(
        (cluster.cut, cluster.volume, cluster.normalized_cut), dense_measures(A, inside)
    )
    assert_allclose(cluster.normalized_cut, min(dense_measures(A, mask)[2] for mask in allowed))


@given(adjacencies(), st.integers(0, 99))
def test_measures_match_brute_force(A, draw):
    G, degree = lg.Graph(A), A.sum(axis=1)
    a, b = np.random.default_rng(draw).random((2, len(A))) < 0.6
    cut, volume, normalized_cut = dense_measures(A, a)
    twice = np.repeat(np.flatnonzero(a), 2)
    assert_allclose([lg.cut(G, twice), lg.volume(G, twice)], [cut, volume])
    assert_allclose(lg.symmetric_difference_volume(G, twice, b), degree[a != b].sum())
    if np.isnan(normalized_cut) or not a.any():
        with pytest.raises(ValueError, match="no normalized cut"):
            lg.normalized_cut(G, a)
    else:
        assert_allclose(lg.normalized_cut(G, a), normalized_cut)
    inner = A[a][:, a].sum(axis=1)
    assert_allclose(lg.local_spread(G, a), inner.min() ** 2 / inner.sum() if inner.any() else 0)


def test_local_spread_of_a_clique():
    assert lg.local_spread(lg.Graph(cliques(10))) == pytest.approx(0.9)


def test_symmetric_nodes_enter_together():
    G = lg.Graph(sp.kronsum(path(9), path(9)))
    sizes = lg.sweep_cut(G, lg.pagerank(G, 40, 0.05, eps=0)).profile.size
    assert len(sizes) == 14  # the orbits of a 9 by 9 square, less the last
    assert (sizes % 4 == 1).all()


def test_a_faint_cut_survives_rounding():
    G = lg.Graph(cliques(20, 30, bridge=1e-19) * 0.1)
    cluster = lg.sweep_cut(G, G.degree * np.arange(50, 0, -1))
    assert_array_equal(cluster.nodes, range(20))
    assert cluster.cut == pytest.approx(1e-20, rel=1e-6, abs=0)


def test_a_faint_last_node_is_not_a_good_cut():
    A = cliques(30, 1, bridge=1e-25) * 0.1
    profile = lg.sweep_cut(lg.Graph(A), A.sum(axis=1) * np.arange(31, 0, -1)).profile
    assert profile.normalized_cut[-1] == pytest.approx(1, rel=1e-3)


def test_size_bounds():
    G = lg.Graph(cliques(5, 10, 40))
    p = lg.pagerank(G, 0, 0.01, eps=0)
    assert len(lg.sweep_cut(G, p).nodes) == 15
    assert len(lg.sweep_cut(G, p, max_size=14).nodes) == 5
    assert len(lg.sweep_cut(G, p, min_size=16).nodes) == 16
    with pytest.raises(ValueError, match="min_size=55"):
        lg.sweep_cut(G, p, min_size=55)


@pytest.mark.parametrize(
    "form", [list, np.float32, sp.coo_array, sp.csr_matrix, lambda p: sp.csc_array(p[:, None])]
)
def test_a_vector_in_any_form(form):
    p = np.array([9, 8, 7, 6, 1, 0, 0, 0])
    assert_array_equal(lg.sweep_cut(lg.Graph(cliques(4, 4)), form(p)).nodes, range(4))


@pytest.mark.parametrize(
    ("p", "options", "message"),
    [
        ([1, 0], {}, r"shape \(3,\)"),
        ([1, -1, 0], {}, "-1.0 in row 1"),
        ([1, 0, np.nan], {}, "nan in row 2"),
        ([0, 0, 0], {}, "positive entry"),
        ([1, 2, 1], {}, "whole graph"),
        (sp.csr_array(([1.0], [7], [0, 1]), shape=(1, 3)), {}, "indices"),
        ([1, 0, 0], {"sweep_range": (1, 1)}, "L < U"),
        ([1, 0, 0], {"sweep_range": 1}, "pair"),
        ([1, 0, 0], {"min_size": 3, "max_size": 2}, "min_size=3"),
    ],
)
def test_bad_input(p, options, message):
    with pytest.raises(ValueError, match=message):
        lg.sweep_cut(path(3), p, **options)
