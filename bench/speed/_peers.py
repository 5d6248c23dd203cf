"""The other libraries' ways to build a graph and to solve on it, each at its fastest settings."""

from collections.abc import Callable

import approx_chol
import numpy as np
import pyamg
import scipy.sparse as sp
import vesin
from scipy.sparse.linalg import LinearOperator, cg, splu
from scipy.spatial import cKDTree

from bench.workloads import Array

RTOL = 1e-8
Solver = Callable[[sp.csr_array, Array], Array]

# One sweep down and its mirror image up is the cheapest smoother that keeps a cycle symmetric.
_CYCLE = {
    "presmoother": ("gauss_seidel", {"sweep": "forward"}),
    "postsmoother": ("gauss_seidel", {"sweep": "backward"}),
    "max_coarse": 500,
    "coarse_solver": "splu",
}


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


def vesin_radius_graph(X: Array, radius: float, threads: int, sort: bool) -> sp.csr_array:
    """CSR from a cell list, which takes three coordinates."""
    n, d = X.shape
    search = vesin.NeighborList(cutoff=radius, full_list=True, sorted=True, n_threads=threads)
    points = np.pad(X, [(0, 0), (0, 3 - d)])
    (pairs,) = search.compute(points, np.eye(3), periodic=False, quantities="P", copy=False)
    i, j = pairs.T.astype(np.int32, order="C")
    starts = np.searchsorted(i, np.arange(n + 1, dtype=np.int32)).astype(np.int32)
    pattern = sp.csr_array((np.ones(len(j), bool), j, starts), shape=(n, n))
    if not sort:
        return pattern
    # The transpose of a symmetric matrix is itself, and converting it sorts each row.
    return _with_unit_weights(pattern.T.tocsr())


def _with_unit_weights(pattern: sp.csr_array) -> sp.csr_array:
    return sp.csr_array((np.ones(pattern.nnz), pattern.indices, pattern.indptr), pattern.shape)


def smoothing_matrix(adjacency: sp.csr_array, rho: float, masses: Array | float) -> sp.csr_array:
    """M + rho L, with the 32-bit indices that pyamg needs."""
    A = sp.csr_array(sp.diags_array(masses + rho * adjacency.sum(axis=1)) - rho * adjacency)
    return sp.csr_array((A.data, A.indices.astype(np.int32), A.indptr.astype(np.int32)), A.shape)


def _cg(A: sp.csr_array, b: Array, preconditioner: LinearOperator) -> Array:
    x, info = cg(A, b, rtol=RTOL, M=preconditioner)
    if info != 0:
        raise RuntimeError(f"cg did not converge: info={info}")
    return x


def jacobi_cg(A: sp.csr_array, b: Array) -> Array:
    inverse = 1 / A.diagonal()
    return _cg(A, b, LinearOperator(A.shape, lambda x: inverse * x, dtype=float))


def approx_chol_cg(A: sp.csr_array, b: Array) -> Array:
    return _cg(A, b, approx_chol.factorize(A))


def aggregation_cg(A: sp.csr_array, b: Array) -> Array:
    """pyamg's fastest method on unweighted graphs. Local weights save an eigenvalue estimate."""
    levels = pyamg.smoothed_aggregation_solver(
        A,
        strength=None,
        smooth=("jacobi", {"weighting": "local", "omega": 1.9}),
        improve_candidates=None,
        **_CYCLE,
    )
    return _cg(A, b, levels.aspreconditioner())


def classical_cg(A: sp.csr_array, b: Array) -> Array:
    """pyamg's fastest method on weighted nearest-neighbour graphs."""
    levels = pyamg.ruge_stuben_solver(A, CF=("RS", {"second_pass": True}), **_CYCLE)
    return _cg(A, b, levels.aspreconditioner())


def sparse_lu(A: sp.csr_array, b: Array) -> Array:
    """SuperLU told that the matrix is symmetric, so that it keeps a symmetric ordering."""
    options = {"SymmetricMode": True}
    return splu(A.T, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve(b)
