"""Reading a user's matrix, in any format, without trusting or changing it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._input.arrays import as_points, as_real


def as_csr(matrix: Any, name: str) -> sp.csr_array:
    """A square matrix, dense or sparse, as from `as_sparse_rows`; or a networkx graph's."""
    if is_networkx(matrix):
        matrix = _networkx_adjacency(matrix, name)
    elif not sp.issparse(matrix):
        matrix = as_real(matrix, name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(f"{name} must be a square matrix with rows, not of shape {matrix.shape}.")
    return as_sparse_rows(matrix, name)


def as_sparse_rows(matrix: Any, name: str) -> sp.csr_array:
    """A finite float64 copy, of any shape, with sorted rows and no repeated entries."""
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{name} needs at least one row and column, but has shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}.")
    try:
        csr = sp.csr_array(_checked_copy(matrix) if sp.issparse(matrix) else matrix, dtype=float)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from error
    csr.sum_duplicates()
    if matrix.dtype == bool:
        np.minimum(csr.data, 1, out=csr.data)
    if not (finite := np.isfinite(csr.data)).all():
        raise ValueError(f"{name} must be finite, but {describe_first(csr, ~finite, name)}.")
    return csr


def as_distances(matrix: Any, name: str) -> sp.csr_array:
    """Precomputed distances: every entry of a dense matrix, or those that a sparse one stores."""
    if sp.issparse(matrix):
        csr = as_sparse_rows(matrix, name)
    else:
        dense = as_points(matrix, name).astype(np.float64, copy=False)
        rows, n = dense.shape
        parts = dense.ravel(), np.tile(np.arange(n, dtype=np.int32), rows), np.arange(rows + 1) * n
        csr = sp.csr_array(parts, shape=dense.shape)
    if (negative := csr.data < 0).any():
        raise ValueError(
            f"Negative values in data passed as distances: {describe_first(csr, negative, name)}."
        )
    return csr


def is_networkx(G: object) -> bool:
    return hasattr(type(G), "is_multigraph")


def _networkx_adjacency(G: Any, name: str) -> sp.csr_array:
    """In the order of the nodes. An edge weighs its "weight", or 1; parallel edges add up."""
    import networkx

    if G.is_directed():
        raise TypeError(f"{name} must be undirected. Pass {name}.to_undirected().")
    if len(G) == 0:
        raise ValueError(f"{name} has no nodes.")
    return networkx.to_scipy_sparse_array(G, dtype=np.float64)


def _checked_copy(matrix: Any) -> Any:
    """scipy's conversions crash on indices out of range, and add small integers with overflow."""
    if matrix.format == "dia":
        matrix = sp.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
        inside = np.abs(matrix.offsets.astype(np.int64)) < max(matrix.shape)
        matrix = sp.dia_array((matrix.data[inside], matrix.offsets[inside]), shape=matrix.shape)
    if matrix.format == "lil":
        lengths = [len(row) for row in matrix.rows]
        if len(lengths) != matrix.shape[0] or lengths != [len(row) for row in matrix.data]:
            raise ValueError("its rows and its data differ in length")
    if matrix.format in ("lil", "dok", "dia"):
        matrix = matrix.tocoo() if matrix.format == "dok" else matrix.tocsr()
    data = matrix.data.astype(np.float64)
    if matrix.format == "coo":
        return sp.coo_array((data, matrix.coords), shape=matrix.shape)
    copy = type(matrix)((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)
    if (copy.indptr[1:] < copy.indptr[:-1]).any():  # A difference could overflow.
        raise ValueError("indptr must not decrease")
    copy.check_format(full_check=True)
    return copy


def describe_first(csr: sp.csr_array, flagged: np.typing.NDArray[np.bool_], name: str) -> str:
    """The first flagged stored entry, as ``A[2, 5] = -1.0``."""
    entry = int(np.argmax(flagged))
    row = np.searchsorted(csr.indptr, entry, side="right") - 1
    return f"{name}[{row}, {csr.indices[entry]}] = {csr.data[entry]}"


def symmetry_tolerance(csr: sp.csr_array) -> float:
    """The relative difference between mirror entries that is put down to rounding."""
    return max(64 * rounding_of(csr), 1e-10)


def rounding_of(csr: sp.csr_array) -> float:
    """The relative error that its entries may carry: float32's, if that is where they came from."""
    with np.errstate(over="ignore"):
        single = all(np.array_equal(x, x.astype(np.float32)) for x in (csr.data[:99], csr.data))
    whole = single and np.array_equal(csr.data, np.rint(csr.data))
    return float(np.finfo(np.float32 if single and not whole else np.float64).eps)


def looks_like_adjacency(X: Any) -> bool:
    """Whether a matrix is square, symmetric and nowhere negative, as points hardly ever are.

    Up to four rows may well be so by chance.
    """
    shape = (len(X), *np.shape(X[0])) if isinstance(X, list) and X else getattr(X, "shape", ())
    if len(shape) != 2 or not isinstance(shape[0], int) or not 4 < shape[0] == shape[1]:
        return False
    matrix = as_sparse_rows(X, "X") if sp.issparse(X) else np.asarray(X)
    if matrix.dtype.kind not in "biuf" or not 0 <= matrix.min() <= matrix.max() < np.inf:
        return False
    matrix = matrix.astype(np.float64, copy=False)
    return bool(abs(matrix - matrix.T).max() < 1e-5 * matrix.max())
