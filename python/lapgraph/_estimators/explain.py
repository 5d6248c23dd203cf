"""Explaining a fit. Once it is tuned, the fitted values are a matrix S times the observations."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from lapgraph._blas import one_blas_thread
from lapgraph._estimators.extension import Extension
from lapgraph._estimators.predictor import Predictor
from lapgraph._graphs import Indices, count_rows
from lapgraph._input import Floats, as_count
from lapgraph._resources import require_memory, resolve_threads
from lapgraph._solve import laplacian_power

_EXACT_NODES = 2000
_MAX_SOBOLEV_ORDER = 64  # Not far beyond, the result overflows.


class LinearSmoother(Predictor):
    """The hooks work on nodes, with one column for each vector."""

    residuals_: Floats
    node_of_row_: Any
    residual_share_: float
    _group: Indices  # Of each output. Those that are missing in the same rows form one.
    _centre: Floats
    _spread: Floats
    _weights: Floats  # Of each row, for each group: 0 if it is unlabelled or left out.
    _mass: Floats  # Of each node, for each group.
    _fitted: Floats  # At the nodes, in units of `_spread` about `_centre`.
    _extension: Extension

    @abstractmethod
    def _smooth(self, values: Floats, mass: Floats) -> Floats:
        """The tuned smoother with any masses, some of them 0."""

    @abstractmethod
    def _smooth_transposed(self, vectors: Floats) -> Floats:
        """S' @ vectors."""

    @abstractmethod
    def _node_leverages(self, n_probes: int) -> Floats:
        """The diagonal of S, from this many products with it if there is no faster way."""

    def leverages(self, n_probes: int | None = None) -> Floats:
        """The weight that each row's fitted value puts on its own observation.

        Parameters
        ----------
        n_probes : int, optional
            Laplacian smoothing takes one solve for each probe. With as many as `graph_` has nodes
            the result is exact, which is the default up to 2,000 nodes. Beyond that the default is
            an estimate from 256 probes. Eigenmaps is always exact.

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.clip(self._leverages(n_probes, 256), 0, 1)

    def degrees_of_freedom(self, n_probes: int | None = None) -> float:
        """The effective number of parameters: the sum of the leverages.

        Parameters
        ----------
        n_probes : int, optional
            As in `leverages`, but the default for large graphs is 16: errors cancel in the sum.
        """
        return float(self._leverages(n_probes, 16).sum())

    def loo_residuals(self, n_probes: int | None = None) -> Floats:
        """Each observation minus the value that its node would get without it.

        The graph and the tuning stay as they are. The result is NaN where the leverage is 1, as
        for a node with no edge.

        Parameters
        ----------
        n_probes : int, optional
            As in `leverages`.

        Returns
        -------
        ndarray shaped like y
        """
        slack = 1 - self.leverages(n_probes)
        return np.asarray((self.residuals_.T / np.where(slack > 1e-9, slack, np.nan)).T)

    def equivalent_kernel(
        self, X: ArrayLike | None = None, *, rows: ArrayLike | None = None
    ) -> Floats:
        """The weights that predictions or fitted values put on each observation (section 5.3).

        Parameters
        ----------
        X : array-like of shape (q, d), optional
            New points: ``equivalent_kernel(X) @ y`` is ``predict(X)``.
        rows : array-like of q integers, optional
            In place of `X`, training rows: ``equivalent_kernel(rows=rows) @ y`` is
            ``fitted_values_[rows]``.

        Returns
        -------
        ndarray of shape (q, n)
            Each row sums to 1. The thesis's function (5.18) is n times it.
        """
        check_is_fitted(self)
        if (X is None) == (rows is None):
            raise TypeError("equivalent_kernel takes either X or rows.")
        wanted: Any = self._nodes_of(rows) if X is None else self._read(X)
        count, width = count_rows(wanted), max(len(self._row_weights), self._nodes.size)
        what = f"The equivalent kernel of {count:,} points"
        require_memory(64 * count * width, what, "Ask for fewer points at a time.")

        if X is None:
            on_nodes = np.equal.outer(wanted, np.arange(self._nodes.size)).astype(np.float64)
        else:
            on_nodes = self._extension.weights(self._nodes, wanted)
        on_raw = on_nodes * (0 if X is None else self.residual_share_ * (self._mass[0] > 0))
        with one_blas_thread:
            return self._among_rows(self._smooth_transposed((on_nodes - on_raw).T).T + on_raw)

    def sobolev_seminorm(self, order: int = 1) -> float | Floats:
        """The roughness ``f @ L**order @ f`` of the fit f on the nodes of `graph_`.

        As in the thesis, no square root is taken.

        Parameters
        ----------
        order : int, default=1
            The matrix power of the unscaled Laplacian, up to 64.

        Returns
        -------
        float, or one for each output
        """
        check_is_fitted(self)
        order, threads = as_count(order, "order"), resolve_threads(self.n_jobs)
        if order > _MAX_SOBOLEV_ORDER:
            raise ValueError(f"order must be at most {_MAX_SOBOLEV_ORDER}, but order={order}.")
        halves = (
            laplacian_power(self._nodes.graph, f, order // 2, threads) for f in self._fitted.T
        )
        forms = [
            np.sum(half * laplacian_power(self._nodes.graph, half, order % 2, threads))
            for half in halves
        ]
        result = np.maximum(forms, 0) * self._spread**2
        return result if self.residuals_.ndim == 2 else float(result[0])

    @property
    def _row_weights(self) -> Floats:
        if len(self._weights) > 1:
            raise ValueError(
                "The outputs are missing in different rows, so each has a smoother of its own. "
                "Fit the one that you want explained alone."
            )
        return np.asarray(self._weights[0])

    def _leverages(self, n_probes: int | None, default: int) -> Floats:
        check_is_fitted(self)
        if n_probes is None:
            n_probes = self._nodes.size if self._nodes.size <= _EXACT_NODES else default
        with one_blas_thread:
            on_nodes = self._node_leverages(as_count(n_probes, "n_probes"))
        return self._among_rows(on_nodes)

    def _among_rows(self, on_nodes: Floats) -> Floats:
        """Divides weights on the nodes' means, along the last axis, among their rows."""
        mass = np.where(self._row_weights > 0, self._mass[0, self.node_of_row_], 1)
        return on_nodes[..., self.node_of_row_] * (self._row_weights / mass)

    def _nodes_of(self, rows: Any) -> Any:
        rows, n = np.atleast_1d(rows), len(self._row_weights)
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not rows.size:
            raise TypeError(f"rows must be a list of row numbers, not {rows!r}.")
        if (outside := (rows < -n) | (rows >= n)).any():
            raise IndexError(f"rows has {rows[outside][0]}, but the fit has {n} rows.")
        if (left_out := self.node_of_row_[rows] < 0).any():
            raise ValueError(f"Row {rows[left_out][0]} has weight 0. Pass its point as X instead.")
        return self.node_of_row_[rows]
