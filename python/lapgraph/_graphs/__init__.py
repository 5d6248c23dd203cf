"""The tree, the graph, its builders, and the nodes that rows become."""

from lapgraph._graphs.builders import KERNELS, knn_graph, radius_graph
from lapgraph._graphs.graph import Graph, as_graph
from lapgraph._graphs.groups import SAME_VALUE, Indices, filled, mean_by, merge_rows, tempered
from lapgraph._graphs.tree import (
    _LIMIT,
    _ON_SPHERE,
    EARTH_RADIUS_KM,
    KDTree,
    _safe_scale,
    _unit_vectors,
)

__all__ = [
    "EARTH_RADIUS_KM",
    "KERNELS",
    "SAME_VALUE",
    "_LIMIT",
    "_ON_SPHERE",
    "Graph",
    "Indices",
    "KDTree",
    "_safe_scale",
    "_unit_vectors",
    "as_graph",
    "filled",
    "knn_graph",
    "mean_by",
    "merge_rows",
    "radius_graph",
    "tempered",
]
