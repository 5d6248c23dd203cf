"""The default graph for clusters, classes and embeddings: its units, neighbours and weights."""

import math

import numpy as np

from lapgraph._graphs.column_scales import scales_for_unlike_units
from lapgraph._graphs.graph import Graph
from lapgraph._graphs.joining import GraphOptions
from lapgraph._graphs.nodes import Nodes
from lapgraph._graphs.source import Data
from lapgraph._graphs.space import Space
from lapgraph._graphs.weights import reweighted

SHARPNESS = 4
_USUAL_NEIGHBORS, _MOST_NEIGHBORS = 20, 160
_MOST_LISTED = 2e7  # Nodes times neighbours, which take about 1 GB.
#: Half the neighbours lie within 0.5 of the distance on a curve, 0.71 in a plane, and far less
#: where the others are beyond a gap.
_ON_A_CURVE = 0.43, 0.57
_PROBES = 200
_FAINT = 1e-9


def in_like_units(data: Data, space: Space, threads: int) -> Space:
    """The space, with scales that even out the columns if their units hide the structure."""
    if isinstance(data, np.ndarray) and space.metric == "euclidean":
        return Space(scales=scales_for_unlike_units(data, threads))
    return space


def affinity_graph(nodes: Nodes, n_neighbors: int, sharpness: float = SHARPNESS) -> Graph:
    """Nearest neighbours, with the weight ``exp(-sharpness * d**2 / (s_i * s_j))``.

    Here s is the distance to a node's last neighbour (Zelnik-Manor and Perona's local scaling).
    Since both ends count, a gap weakens an edge however small the group beyond it is. A faint
    inverse-square term keeps far outliers attached to what is nearest.
    """
    if isinstance(nodes.points, Graph):
        return nodes.points
    joined = nodes.joined(GraphOptions(n_neighbors=n_neighbors))._core
    inverse_square = joined.weights  # 1 / (d**2 / (s_i * s_j) + 0.01)
    weights = np.exp(sharpness * (0.01 - 1 / inverse_square))
    weights += _FAINT * inverse_square
    return reweighted(joined, weights, nodes.threads)


def default_neighbors(nodes: Nodes, n_groups: int = 1) -> int:
    """20, or the root of a small number of nodes; doubled while that many lie along a curve.

    On a curve no path leads round a chance gap, so a few neighbours make it look like a boundary.
    Doubling stops where they would reach across to another curve, or exceed the mean size of the
    `n_groups` that are to be told apart.
    """
    k = min(_USUAL_NEIGHBORS, math.isqrt(nodes.size))
    most = min(nodes.size / max(n_groups, 4), _MOST_NEIGHBORS, _MOST_LISTED / nodes.size)
    if 2 * k > most or isinstance(nodes.points, Graph):
        return k
    probes = np.flatnonzero(nodes.draw(0) < _PROBES)
    distances = nodes.nearest(nodes.points[probes], int(most) + 1)[0]
    while 2 * k <= most:
        inner, outer = distances[:, k], distances[:, 2 * k]
        measured = 0 < outer.min() <= outer.max() < math.inf
        if not (measured and _ON_A_CURVE[0] < np.median(inner / outer) < _ON_A_CURVE[1]):
            break
        k *= 2
    return k
