"""Each way through the solver: blocks of columns, higher orders, the factor, and Jacobi first."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import dense_laplacian, grid, path, random_tree, with_random_weights

import lapgraph as lg
from lapgraph._solve import Smoother


def expander(n):
    W = sp.random_array((n, n), density=4 / n, rng=0)
    return (W + W.T + path(n)).sign()


GRAPHS = {
    "grid": grid(15),
    "weighted": with_random_weights(grid(15), 1e-3, np.random.default_rng(0)),
    "forest": sp.block_diag([random_tree(120), random_tree(60), path(40), [[0]]]),
    "expander": expander(250),
    "tailed expander": sp.block_diag([expander(250), path(150)]) + path(400),
}


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", GRAPHS)
def test_a_block_of_columns_is_the_dense_solution(name, order, instruction_set):
    W, rng = GRAPHS[name], np.random.default_rng(0)
    n = W.shape[0]
    mass = rng.uniform(0.2, 1, n)
    # Columns of any size, and a constant one, finish at different steps.
    scales = 10.0 ** rng.integers(-100, 100, 13)
    Y = np.column_stack([rng.normal(size=(n, 12)), np.ones(n)])
    for rho in (0.01, 1e3):
        A = np.diag(mass) + rho * np.linalg.matrix_power(dense_laplacian(W), order)
        S = np.linalg.solve(A, np.diag(mass))
        smoother = Smoother(lg.Graph(W), mass, rho, order, 1, 1e-9)
        assert_allclose(smoother.smooth(Y * scales) / scales, S @ Y, atol=1e-6)
        assert_allclose(smoother.smooth_transposed(Y), S.T @ Y, atol=1e-6)


@pytest.mark.parametrize("across", [1, 1.5, 1e-3])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_mesh_takes_few_steps_in_any_order(instruction_set, across, shuffled):
    rng = np.random.default_rng(0)
    W = sp.csr_array(sp.kronsum(path(70), across * path(61)))
    order = rng.permutation(4270) if shuffled else np.arange(4270)
    A = (sp.diags_array(W.sum(axis=1) + 1e-6) - W)[order][:, order]
    x = rng.normal(size=4270)
    result = lg.SDDSolver(A).solve(A @ x, rtol=1e-10)
    assert_allclose(result.x, x, atol=1e-5)
    assert result.n_iter < (40 if shuffled else 30)


def test_a_block_has_the_same_bits_on_any_threads():
    G, Y = lg.Graph(grid(140)), np.random.default_rng(0).normal(size=(140**2, 5))
    assert_array_equal(lg.smooth(G, Y, 30, n_jobs=1), lg.smooth(G, Y, 30, n_jobs=3))


@pytest.mark.parametrize("half", [0, 1e12])
def test_the_second_order_is_quick_where_half_the_masses_differ(half):
    L, y = dense_laplacian(grid(30)), np.random.default_rng(0).normal(size=(900, 1))
    mass = np.where(np.arange(900) < 450, half, 1.0)
    smoother = Smoother(lg.Graph(grid(30)), mass, 10, 2, 1, 1e-8)
    expected = np.linalg.solve(np.diag(mass) + 10 * L @ L, mass[:, None] * y)
    assert_allclose(smoother.smooth(y), expected, atol=1e-5)
    assert smoother.iterations < 60


@given(st.integers(0, 1000), st.integers(0, 20), st.sampled_from([0, 1e-30, 1e-6, 1]))
def test_a_tree_with_a_few_more_edges_is_solved_directly(seed, extra, excess):
    rng = np.random.default_rng(seed)
    chords = sp.random_array((300, 300), density=extra / 300**2, rng=rng)
    L = dense_laplacian(with_random_weights(random_tree(300, seed), 0.01, rng) + chords + chords.T)
    A = 1e3 * L + excess * np.eye(300)
    b = A @ rng.normal(size=300)
    result = lg.SDDSolver(A).solve(b)
    assert np.linalg.norm(A @ result.x - b) <= 1e-8 * np.linalg.norm(b)
    assert result.n_iter <= 3
