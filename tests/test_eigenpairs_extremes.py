"""The block solver on tight clusters, and on weights and masses at the ends of their ranges."""

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import dense_laplacian, grid, path, random_tree, with_random_weights
from scipy.linalg import eigvalsh
from spectra import star

import lapgraph as lg


def test_values_just_below_a_cluster_that_is_wider_than_any_block():
    leaves = np.arange(600)
    links = sp.coo_array((np.full(600, 1e-5), (leaves % 5 * 3, leaves)), shape=(900, 600))
    W = sp.block_array([[grid(30), links], [links.T, None]])
    values = lg.eigenpairs(W, 6)[0]
    truth = eigvalsh(dense_laplacian(W), subset_by_index=(0, 5))
    np.testing.assert_allclose(values, truth, rtol=1e-6, atol=1e-13)


@pytest.mark.parametrize("light", [1e-25, 1e-40, 1e-90])
def test_light_nodes_that_put_the_coarse_levels_out_of_the_range_of_floats(light):
    kept = np.arange(729) % 50 != 7
    values = lg.eigenpairs(grid(27), 6, masses=np.where(kept, 1, light))[0]
    L = dense_laplacian(grid(27))
    across = L[kept][:, ~kept]
    reduced = L[kept][:, kept] - across @ np.linalg.solve(L[~kept][:, ~kept], across.T)
    np.testing.assert_allclose(values, eigvalsh(reduced)[:6], atol=1e-11)


@pytest.mark.parametrize("heavy", [1e40, 1e90])
@pytest.mark.parametrize("W", [star(360), grid(19)], ids=["star", "grid"])
def test_a_very_heavy_node_stays_still(W, heavy):
    masses = np.append(np.ones(W.shape[0] - 1), heavy)
    values = lg.eigenpairs(W, 60, masses=masses, solver="block")[0]
    np.testing.assert_allclose(values[1:], eigvalsh(dense_laplacian(W)[:-1, :-1])[:59], rtol=1e-9)


def test_a_few_very_heavy_edges_join_their_ends():
    weights = np.where(np.arange(699) % 100 == 37, 1e10, 1)
    values = lg.eigenpairs(sp.diags_array([weights] * 2, offsets=[1, -1]), 25)[0]
    sizes = np.bincount(np.append(0, np.cumsum(weights == 1)))
    joined = eigvalsh(dense_laplacian(path(len(sizes))), np.diag(sizes))
    np.testing.assert_allclose(values, joined[:25], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_values_below_rounding_end_the_iteration(seed):
    rng = np.random.default_rng(seed)
    W, masses = with_random_weights(random_tree(400, seed), 1e-20, rng), 1e10 ** rng.random(400)
    values, vectors = lg.eigenpairs(W, 8, solver="block", masses=masses)
    np.testing.assert_allclose(vectors.T * masses @ vectors, np.eye(8), atol=1e-8)
    assert values.max() < 1e-12 * W.sum() / masses.sum()
