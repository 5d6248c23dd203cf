"""SciPy's ways to build a graph and to solve on it, each at its fastest settings."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, SuperLU, cg, splu
from scipy.spatial import cKDTree

from bench.workloads import Array

RTOL = 1e-8
Solver = Callable[[sp.csr_array, Array], Array]


def morton_order(X: Array) -> np.ndarray:
    """For points in the unit cube. The keys have 16 bits, for which NumPy has a radix sort."""
    dims, bits = X.shape[1], 16 // X.shape[1]
    spread = sum((np.arange(2**bits) >> bit & 1) << dims * bit for bit in range(bits)).astype(
        np.uint16
    )
    cells = spread[(X * 2**bits).astype(np.uint8)]
    return np.argsort(sum(cells[:, k] << k for k in range(dims)), kind="stable")


def scipy_tree(X: Array) -> cKDTree:
    """Midpoint splits are the fastest here. Tight boxes pay only in high dimension."""
    return cKDTree(X, balanced_tree=False, compact_nodes=X.shape[1] > 3)


def scipy_pairs(X: Array, radius: float) -> np.ndarray:
    return scipy_tree(X).query_pairs(radius, output_type="ndarray")


def scipy_radius_graph(X: Array, radius: float) -> sp.csr_array:
    """Sorted CSR. Narrow types halve the time of the conversion."""
    i, j = scipy_pairs(X, radius).T.astype(np.int32)
    upper = sp.csr_array((np.ones(len(i), bool), (i, j)), shape=(len(X), len(X)))
    return _with_unit_weights(upper + upper.T)


def _with_unit_weights(pattern: sp.csr_array) -> sp.csr_array:
    return sp.csr_array((np.ones(pattern.nnz), pattern.indices, pattern.indptr), pattern.shape)


def smoothing_matrix(adjacency: sp.csr_array, rho: float, masses: Array | float) -> sp.csr_array:
    """M + rho L, with the 32-bit indices that the native peers need."""
    A = sp.csr_array(sp.diags_array(masses + rho * adjacency.sum(axis=1)) - rho * adjacency)
    return sp.csr_array((A.data, A.indices.astype(np.int32), A.indptr.astype(np.int32)), A.shape)


def jacobi_cg(A: sp.csr_array, b: Array) -> Array:
    inverse = 1 / A.diagonal()
    x, info = cg(A, b, rtol=RTOL, M=LinearOperator(A.shape, lambda x: inverse * x, dtype=float))
    if info != 0:
        raise RuntimeError(f"cg did not converge: info={info}")
    return x


def symmetric_lu(A: sp.csr_array) -> SuperLU:
    """SuperLU told that the matrix is symmetric, so that it keeps a symmetric ordering."""
    options = {"SymmetricMode": True}
    return splu(A.T, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def sparse_lu(A: sp.csr_array, b: Array) -> Array:
    return symmetric_lu(A).solve(b)
