"""Slow, plain reference computations, and the inputs that several test files share."""

import numpy as np
import scipy.sparse as sp

U = np.random.default_rng(0).random((500, 2))
LATTICE = np.indices((20, 20)).reshape(2, -1).T * 1.0
REPEATS = np.repeat(np.arange(5.0), 10)[:, None] * [1, 1]


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1], format="csr")


def grid(n):
    return sp.csr_array(sp.kronsum(path(n), path(n)))


def distances(X, boxsize=None):
    steps = np.abs(X[:, None, :] - X[None, :, :])
    if boxsize is not None:
        steps %= boxsize
        steps = np.minimum(steps, boxsize - steps)
    return np.sqrt((steps**2).sum(axis=2))


def dense_laplacian(W):
    W = W.toarray() if sp.issparse(W) else np.asarray(W)
    return np.diag(W.sum(axis=1)) - W


def with_random_weights(W, low, rng):
    """The same edges, with weights spread evenly in log from `low` to 1."""
    upper = sp.triu(W, format="csr")
    upper.data = low ** rng.random(upper.nnz)
    return upper + upper.T


def random_tree(n, seed=0):
    """Each node hangs on a random earlier one."""
    child = np.arange(1, n)
    links = (np.ones(n - 1), (np.random.default_rng(seed).integers(child), child))
    return sp.csr_array(links, shape=(n, n)) + sp.csr_array(links, shape=(n, n)).T
