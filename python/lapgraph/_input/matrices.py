"""Reading a user's square matrix, in any format, without trusting or changing it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._input.arrays import as_real


def as_csr(matrix: Any, name: str) -> sp.csr_array:
    """A finite float64 copy with sorted rows and no repeated entries."""
    if not sp.issparse(matrix):
        matrix = as_real(matrix, name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(f"{name} must be a square matrix with rows, not of shape {matrix.shape}.")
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


def _checked_copy(matrix: Any) -> Any:
    """scipy's conversions crash on indices out of range, and add small integers with overflow."""
    if matrix.format == "dia":
        matrix = sp.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
        inside = np.abs(matrix.offsets.astype(np.int64)) < matrix.shape[0]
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
        single = np.array_equal(csr.data, csr.data.astype(np.float32))
    whole = single and np.array_equal(csr.data, np.rint(csr.data))
    return float(np.finfo(np.float32 if single and not whole else np.float64).eps)
