"""Graphs whose spectra are awkward, and the dense check that the eigenpair tests share."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from oracles import U, dense_laplacian, grid, path, with_random_weights

import lapgraph as lg


def cycle(n):
    return path(n) + sp.diags_array([[1.0], [1.0]], offsets=[n - 1, 1 - n])


def star(n):
    spokes = sp.coo_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return spokes + spokes.T


def hypercube(d):
    return path(2) if d == 1 else sp.kronsum(hypercube(d - 1), path(2))


def linked_paths(count, length, link):
    weights = np.where(np.arange(1, count * length) % length == 0, link, 1)
    return sp.diags_array([weights] * 2, offsets=[1, -1])


def towns(n, seed=0):
    """Blobs whose spreads span three decades."""
    rng = np.random.default_rng(seed)
    town = rng.integers(12, size=n)
    spreads = np.logspace(-3.5, -0.5, 12)[town, None]
    return rng.random((12, 2))[town] + spreads * rng.standard_normal((n, 2))


def with_pendant(W, weight):
    """One more node, tied to the first: an eigenvector that no coarse level can hold."""
    link = sp.coo_array(([weight], ([0], [0])), shape=(W.shape[0], 1))
    return sp.block_array([[W, link], [link.T, None]])


def _knn(X):
    return lg.knn_graph(X, 10, kernel="inverse_square").adjacency()


#: For each name, a way to build the adjacency, and k.
AWKWARD = {
    "grid": (lambda: grid(20), 6),
    "cycle": (lambda: cycle(200), 7),
    "torus": (lambda: sp.kronsum(cycle(16), cycle(16)), 9),
    "cube": (lambda: sp.kronsum(grid(8), path(8)), 8),
    "hypercube": (lambda: hypercube(8), 12),
    "star": (lambda: star(300), 5),
    "complete": (lambda: sp.csr_array(1 - np.eye(150)), 4),
    "ten paths": (lambda: sp.block_diag([path(30)] * 10), 10),
    "equal components": (lambda: sp.block_diag([grid(12)] * 3), 14),
    "fragments": (lambda: lg.radius_graph(U, 0.06).adjacency(), 30),
    "faint links": (lambda: linked_paths(8, 100, 1e-14), 8),
    "past faint links": (lambda: linked_paths(8, 100, 1e-14), 12),
    "wide weights": (lambda: with_random_weights(grid(20), 1e-12, np.random.default_rng(0)), 10),
    "pendant": (lambda: with_pendant(grid(22), 0.03), 5),
    "towns": (lambda: _knn(towns(700)), 25),
    "high dimension": (lambda: _knn(np.random.default_rng(0).standard_normal((500, 30))), 10),
}


def check_pairs(W, values, vectors, masses=None, rtol=1e-6):
    """Asserts that these are the smallest pairs of L v = value M v, by dense algebra."""
    L = dense_laplacian(W)
    root = np.ones(len(L)) if masses is None else np.sqrt(masses)
    S, basis = L / np.outer(root, root), vectors * root[:, None]
    truth = scipy.linalg.eigvalsh(S)
    k, rounding = len(values), 2e-14 * truth[-1]
    assert vectors.shape == (len(L), k)
    assert (np.diff(values) >= 0).all()
    np.testing.assert_allclose(values, truth[:k], rtol=1e-8, atol=1e-10 * truth[k - 1] + rounding)
    np.testing.assert_allclose(basis.T @ basis, np.eye(k), atol=1e-10)
    residuals = np.linalg.norm(S @ basis - basis * values, axis=0)
    assert residuals.max() <= 2 * rtol * truth[min(k + 8, len(L) - 1)] + 10 * rounding
