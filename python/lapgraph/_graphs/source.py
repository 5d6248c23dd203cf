"""Telling points from graphs, where a call takes either."""

from typing import Any, TypeAlias

import scipy.sparse as sp

from lapgraph._graphs.graph import Graph, as_graph
from lapgraph._input import Columns, Rows, is_networkx, looks_like_adjacency, read_points

Data: TypeAlias = Rows | Graph

#: The metric in the record of an X that was a graph.
ON_GRAPH = "graph"


def is_graph(X: object) -> bool:
    return isinstance(X, Graph) or is_networkx(X)


def count_rows(data: Data) -> int:
    return int(data.n_nodes if isinstance(data, Graph) else data.shape[0])


def read(
    X: Any,
    metric: str | None = None,
    name: str = "X",
    *,
    categorical: bool = False,
    keep_float32: bool = False,
) -> tuple[Data, Columns]:
    """Clean rows as from `read_points`, or a `Graph`; and its record."""
    if is_graph(X):
        if metric is not None:
            raise ValueError(f"metric={metric!r} needs points, but {name} is a graph.")
        graph = as_graph(X)
        return graph, Columns(graph.n_nodes, ON_GRAPH)
    if metric is None and looks_like_adjacency(X):
        raise _ambiguous(
            name, "If its rows are points, set metric='euclidean'; if distances, 'precomputed'."
        )
    return read_points(X, metric, name, categorical=categorical, keep_float32=keep_float32)


def as_graph_or_points(G_or_X: Any, name: str = "G_or_X") -> Any:
    """A `Graph`, if this is one or a square sparse matrix; and else the points, untouched."""
    if is_graph(G_or_X) or (sp.issparse(G_or_X) and len(set(G_or_X.shape)) == 1):
        return as_graph(G_or_X)
    if looks_like_adjacency(G_or_X):
        raise _ambiguous(name, f"If its rows are points, pass knn_graph({name}, 10).")
    return G_or_X


def _ambiguous(name: str, as_points: str) -> ValueError:
    return ValueError(
        f"{name} is square and symmetric, so it could be a graph or points. If it holds the "
        f"weights of edges, pass Graph({name}). {as_points}"
    )
