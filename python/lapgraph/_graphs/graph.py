"""The graph that every method works on."""

from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._core import graph as core
from lapgraph._core.solve import Laplacian
from lapgraph._input import (
    Floats,
    as_csr,
    check_format,
    describe_first,
    is_networkx,
    symmetry_tolerance,
    zero_rounded_negatives,
)
from lapgraph._resources import require_memory, resolve_threads

LEAST_WEIGHT = 1e-290  # Below this, sums and ratios of weights would underflow.
_MOST_INT32_ENTRIES = 2**31 - 1
A = TypeVar("A", bound=NDArray[Any])


class Graph:
    """An undirected graph with positive weights and no loops.

    `radius_graph` and `knn_graph` build one from points. It is immutable, so threads may share
    it, and it pickles. Everything passed in or out is in the order of your rows, although inside
    the nodes are renumbered so that neighbours are close in memory.

    Parameters
    ----------
    adjacency : sparse matrix or array-like of shape (n, n), or networkx graph
        Symmetric and not negative, both up to rounding. Repeated entries are added. The diagonal
        and entries below 1e-290 are dropped. It is copied, never changed. The rows of a networkx
        graph are its nodes in their order, and an edge weighs its "weight", or 1.
    n_jobs : int, optional
        Threads; by default every core the process may use.
    """

    __module__ = "lapgraph"
    _FORMAT = 1

    def __init__(self, adjacency: Any, *, n_jobs: int | None = None) -> None:
        threads = resolve_threads(n_jobs)
        csr = as_csr(adjacency, "adjacency")
        tolerance, csr = symmetry_tolerance(csr), zero_rounded_negatives(csr)
        if (negative := csr.data < 0).any():
            raise ValueError(
                f"adjacency must not be negative, but {describe_first(csr, negative, 'adjacency')}."
                " For a Laplacian or another signed matrix, use SDDSolver."
            )
        csr.data[csr.data < LEAST_WEIGHT] = 0
        self._core = core.from_csr(csr.indptr, csr.indices, csr.data, tolerance, threads)

    @classmethod
    def _wrap(cls, graph: core.Graph) -> Self:
        self = cls.__new__(cls)
        self._core = graph
        return self

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self._core.n_nodes

    @property
    def n_edges(self) -> int:
        """The number of joined pairs, each counted once."""
        return self._core.n_edges

    @cached_property
    def degree(self) -> Floats:
        """The total weight of each node's edges."""
        return _read_only(self._core.degrees[self._core.rank])

    @cached_property
    def components(self) -> NDArray[np.int32]:
        """The connected component of each node, numbered from 0 in order of first appearance."""
        labels = self._core.labels[self._core.rank]
        first_row = np.full(self.n_components, self.n_nodes)
        np.minimum.at(first_row, labels, np.arange(self.n_nodes))
        return _read_only(np.argsort(np.argsort(first_row)).astype(np.int32)[labels])

    @cached_property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self._core.labels.max()) + 1

    @cached_property
    def _laplacian(self) -> Laplacian:
        """Keeps the multigrid hierarchy from one solve to the next."""
        return Laplacian(self._core)

    def adjacency(self, *, n_jobs: int | None = None) -> sp.csr_array:
        """The weights W, as a new matrix with sorted rows."""
        return self._matrix(False, n_jobs)

    def laplacian(self, *, n_jobs: int | None = None) -> sp.csr_array:
        """The Laplacian D - W, unscaled, as a new matrix with sorted rows."""
        return self._matrix(True, n_jobs)

    def _matrix(self, laplacian: bool, n_jobs: int | None) -> sp.csr_array:
        entries = 2 * self.n_edges + laplacian * self.n_nodes
        wide = entries > _MOST_INT32_ENTRIES
        require_memory(
            entries * (16 if wide else 12),
            f"A scipy matrix of {entries:,} entries",
            "Pass the Graph itself to lapgraph's functions.",
        )
        export = self._core.to_csr64 if wide else self._core.to_csr32
        offsets, columns, weights = export(laplacian, resolve_threads(n_jobs))
        shape = (self.n_nodes, self.n_nodes)
        matrix = sp.csr_array((weights, columns, offsets.astype(columns.dtype)), shape=shape)
        matrix.has_canonical_format = True
        return matrix

    def __repr__(self) -> str:
        return f"<Graph with {self.n_nodes:,} nodes and {self.n_edges:,} edges>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": self._FORMAT,
            "offsets": self._core.offsets,
            "columns": self._core.columns,
            "weights": self._core.weights,
            "order": self._core.order,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = check_format(state, self._FORMAT, "Graph")
        offsets, columns, weights = state["offsets"], state["columns"], state["weights"]
        self._core = core.restore(offsets, columns, weights, state["order"], resolve_threads(None))


def as_graph(G: Any) -> Graph:
    """`G` itself, or the graph of networkx or of a sparse matrix. An array could be points."""
    if isinstance(G, Graph):
        return G
    if sp.issparse(G) or is_networkx(G):
        return Graph(G)
    raise TypeError(
        f"G must be a Graph, a networkx graph or a sparse matrix, not {type(G).__name__}. Build "
        "one from points with radius_graph or knn_graph, or from a dense matrix with Graph."
    )


def _read_only(array: A) -> A:
    array.setflags(write=False)
    return array
