"""Linear systems with a symmetric diagonally dominant matrix."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from lapgraph._core.solve import Preconditioner, matrix_graph, row_sums
from lapgraph._errors import ConvergenceError
from lapgraph._graphs import Graph, wrap_graph
from lapgraph._input import (
    Floats,
    as_csr,
    as_values,
    check_format,
    choose,
    rounding_of,
    symmetry_tolerance,
    zero_rounded_negatives,
)
from lapgraph._resources import resolve_threads
from lapgraph._solve.smooth import as_stopping_rule, make_solver

_PRECONDITIONERS = {
    "auto": Preconditioner.automatic,
    "jacobi": Preconditioner.jacobi,
    "multigrid": Preconditioner.multigrid,
}


@dataclass(frozen=True, eq=False)
class SolveResult:
    """What `SDDSolver.solve` returns.

    Attributes
    ----------
    x : ndarray
        The solution, shaped like `b`.
    n_iter : int
        The iterations used; the most over the columns.
    residual : float
        ``norm(b - A @ x) / norm(b)``, computed afresh from `x`; the largest over the columns.
        Rows of `A` that rounding had left short of dominance count as balanced.
    """

    __module__ = "lapgraph"

    x: Floats
    n_iter: int
    residual: float


class SDDSolver:
    """Solves ``A @ x = b`` by conjugate gradients with aggregation multigrid.

    Build it once and solve many times. It is immutable, so threads may share it, and it pickles.

    Parameters
    ----------
    A : sparse matrix or array-like of shape (n, n)
        Symmetric, with each diagonal entry at least the sum of the absolute values of the others
        in its row. It may be singular, as a Laplacian is, and have entries of either sign. A row
        that is balanced up to rounding is taken as exactly balanced.
    preconditioner : {"auto", "jacobi", "multigrid"}, default="auto"
        ``"auto"`` takes Jacobi where that is faster, and an exact factor on trees and their like.
    n_jobs : int, optional
        Threads; by default every core the process may use.
    """

    __module__ = "lapgraph"
    _FORMAT = 1

    def __init__(self, A: Any, *, preconditioner: str = "auto", n_jobs: int | None = None) -> None:
        choice = choose(_PRECONDITIONERS, preconditioner, "preconditioner")
        self._options = {"preconditioner": preconditioner, "n_jobs": n_jobs}
        self._threads = resolve_threads(n_jobs)
        matrix = _without_rounded_signs(as_csr(A, "A"))
        self._matrix, excess, self._doubled = _balanced(matrix, self._threads)
        # Gremban's reduction: each unknown gets a twin that holds its negative, and a positive
        # entry joins one to the other's twin. The result has no positive entry.
        if self._doubled:
            matrix = matrix - sp.diags_array(matrix.diagonal())
            same, opposite = matrix.minimum(0), (-matrix).minimum(0)
            matrix = sp.block_array([[same, opposite], [opposite, same]], format="csr")
            matrix.sum_duplicates()
            excess = np.tile(excess, 2)
        graph = _graph_of(matrix, self.shape[0], self._threads)
        self._solver = make_solver(graph, 1.0, excess, self._threads, choice)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `A`."""
        return self._matrix.shape  # type: ignore[no-any-return]

    def solve(self, b: ArrayLike, *, rtol: float = 1e-8, maxiter: int = 1000) -> SolveResult:
        """Solve for one right-hand side, or for each column of `b`.

        If `A` is singular, the solution of least norm is returned.

        Parameters
        ----------
        b : array-like of shape (n,) or (n, m)
        rtol : float, default=1e-8
            The relative residual to reach.
        maxiter : int, default=1000
            The most iterations for a column.

        Returns
        -------
        SolveResult

        Raises
        ------
        ValueError
            If `A` is singular and the system has no solution.
        ConvergenceError
            If the residual is still above `rtol` after `maxiter` iterations, or float64 cannot
            hold an `x` that reaches it.
        """
        b = as_values(b, self.shape[0], "b")
        rtol, maxiter = as_stopping_rule(rtol, maxiter)
        rows, n_iter, _ = self._solver.solve(self._to_rows(b), 0.9 * rtol, maxiter, self._threads)
        x = self._from_rows(rows).reshape(b.shape)
        if not np.isfinite(x).all():
            raise ConvergenceError("The solution is too large for float64.")
        unit = np.maximum(np.abs(b).max(axis=0), np.finfo(float).tiny)
        errors = np.linalg.norm((b - self._matrix @ x) / unit, axis=0)
        residual = float(
            np.max(errors / np.maximum(np.linalg.norm(b / unit, axis=0), 1), initial=0)
        )
        if not residual <= rtol:
            raise ConvergenceError(
                f"Rounding to float64 leaves a relative residual of {residual:.1e} in this system, "
                f"above rtol={rtol:g}. Pass a larger rtol."
            )
        return SolveResult(x, n_iter, residual)

    def aslinearoperator(self) -> "sp.linalg.LinearOperator":
        """One step of the preconditioner: a fixed, symmetric approximation of the inverse of `A`.

        Pass it as `M` to scipy's ``cg``, ``minres``, ``gmres`` or ``lobpcg``, for `A` or for a
        matrix that resembles it. It may round as float32 does, which does not limit their accuracy.
        """
        from scipy.sparse.linalg import LinearOperator  # Slow to import.

        def apply(b: ArrayLike) -> Floats:
            rows = self._to_rows(as_values(b, self.shape[0], "b"))
            return self._from_rows(self._solver.precondition(rows, self._threads))

        products: dict[str, Callable[[ArrayLike], Floats]] = dict.fromkeys(
            ["matvec", "rmatvec", "matmat", "rmatmat"], apply
        )
        return LinearOperator(self.shape, dtype=np.float64, **products)

    def _to_rows(self, b: Floats) -> Floats:
        rows = np.atleast_2d(b.T)
        return np.hstack([rows, -rows]) if self._doubled else rows

    def _from_rows(self, rows: Floats) -> Floats:
        n = self.shape[0]
        return (rows[:, :n] / 2 - rows[:, n:] / 2 if self._doubled else rows).T

    def __getstate__(self) -> dict[str, Any]:
        matrix = self._matrix
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        return {"format": self._FORMAT, **arrays, **self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = check_format(state, self._FORMAT, "SDDSolver")
        n = len(state["indptr"]) - 1
        matrix = sp.csr_array((state["data"], state["indices"], state["indptr"]), shape=(n, n))
        SDDSolver.__init__(
            self, matrix, preconditioner=state["preconditioner"], n_jobs=state["n_jobs"]
        )


def _without_rounded_signs(matrix: sp.csr_array) -> sp.csr_array:
    """If the positive entries off the diagonal are all rounded zeros, as in a mesh's Laplacian,
    they move to the diagonal, which keeps the sums of the rows."""
    if np.count_nonzero(matrix.data > 0) <= matrix.shape[0]:
        return matrix
    weights = sp.csr_array(sp.diags_array(matrix.diagonal()) - matrix)
    kept = zero_rounded_negatives(weights)
    if (kept.data < 0).any():
        return matrix
    diagonal = matrix.diagonal() - (weights - kept).sum(axis=1)
    return as_csr(sp.diags_array(diagonal) - kept, "A")


def _balanced(matrix: sp.csr_array, threads: int) -> tuple[sp.csr_array, Floats, bool]:
    """The matrix to solve with, each row's excess diagonal, and whether any entry off the diagonal
    is positive."""
    diagonal, off_diagonal, mixed = row_sums(matrix.indptr, matrix.indices, matrix.data, threads)
    excess = diagonal - off_diagonal
    ulps = (1 + np.diff(matrix.indptr)) * off_diagonal
    noise = np.finfo(np.float64).eps * ulps
    if (excess < -noise).any():
        noise = rounding_of(matrix) * ulps
        if (excess < -noise).any():
            row = int(np.argmax(excess < -noise))
            raise ValueError(
                f"A is not diagonally dominant: in row {row} the diagonal is {diagonal[row]}, "
                f"and the other entries add up to {off_diagonal[row]} in absolute value."
            )
        balanced = sp.diags_array(np.where(excess <= noise, off_diagonal, diagonal))
        matrix = sp.csr_array(matrix - sp.diags_array(diagonal) + balanced)
    excess[excess <= noise] = 0
    return matrix, excess, mixed


def _graph_of(matrix: sp.csr_array, n: int, threads: int) -> Graph:
    arrays = matrix.indptr, matrix.indices, matrix.data
    try:
        return wrap_graph(matrix_graph(*arrays, symmetry_tolerance(matrix), threads))
    except ValueError as error:
        # The message is to name entries of A, also where the graph has twins.
        message = re.sub(r"\d+(?=\]|, \d+\])", lambda index: str(int(index[0]) % n), str(error))
        raise ValueError(message.replace("adjacency", "A")) from None
