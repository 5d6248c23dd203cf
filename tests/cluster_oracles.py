"""PageRank and sweeps straight from their definitions, and graphs to try them on."""

import numpy as np
from hypothesis import strategies as st
from scipy.linalg import block_diag


def cliques(*sizes, bridge=1.0):
    """Cliques in a row, each joined to the next by one edge."""
    A = block_diag(*[1 - np.eye(size) for size in sizes])
    for end in np.cumsum(sizes)[:-1]:
        A[end - 1, end] = A[end, end - 1] = bridge
    return A


@st.composite
def adjacencies(draw):
    """Dense matrices, from edgeless to complete, with unit, mild or wide weights."""
    n = draw(st.integers(2, 40))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    edges = rng.random((n, n)) < draw(st.sampled_from([0.03, 0.1, 0.3, 1]))
    decades = draw(st.sampled_from([0, 1, 6]))
    upper = np.triu(edges * 10 ** rng.uniform(-decades, 0, (n, n)), 1)
    return upper + upper.T


def dense_pagerank(A, s, alpha):
    n, degree = len(A), A.sum(axis=1)
    step = np.divide(A, degree[:, None], out=np.eye(n), where=degree[:, None] > 0)
    lazy = (np.eye(n) + step) / 2
    return np.linalg.solve((np.eye(n) - (1 - alpha) * lazy).T, alpha * s)


def dense_measures(A, inside):
    """The cut, the volume and the normalized cut, which is NaN for the whole graph."""
    cut, volume, rest = A[inside][:, ~inside].sum(), A[inside].sum(), A[~inside].sum()
    if rest == 0 and volume > 0:
        return cut, volume, np.nan
    return cut, volume, cut and cut / min(volume, rest)


def level_sets(A, level, lower=0, upper=np.inf):
    """The masks {level > beta} for beta in (lower, upper), less the whole graph."""
    levels = np.unique(level)
    betas = [lower, *levels[(levels > lower) & (levels < upper)]]
    masks = [level > beta for beta in reversed(betas)]
    return [m for m in masks if m.any() and not np.isnan(dense_measures(A, m)[2])]
