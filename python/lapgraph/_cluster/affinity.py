"""The graph on which classes and clusters are found, and links between its components."""

import numpy as np
import scipy.sparse as sp

from lapgraph._graphs import (
    Data,
    Graph,
    GraphOptions,
    Indices,
    Nodes,
    Space,
    scales_for_unlike_units,
)
from lapgraph._input import Floats

_SHARPNESS = 8  # In many dimensions all neighbours are about as far, so the kernel must be steep.
_DELEGATES = 2000


def sharpness_for(labelled_share: float) -> float:
    """A steep kernel carries a few labels far, and a flat one averages the noise of many."""
    return 12 - 9 * labelled_share


def affinity_nodes(
    data: Data,
    space: Space,
    n_neighbors: int,
    threads: int,
    *,
    learn_scales: bool,
    sharpness: float = _SHARPNESS,
) -> tuple[Nodes, Graph]:
    """The nodes, which hold plain data only, and their graph.

    An edge that is t times as long as the farthest neighbour of either end has the weight
    ``exp(-sharpness * t**2)``.
    """
    if learn_scales and isinstance(data, np.ndarray) and space.metric == "euclidean":
        space = Space(scales=scales_for_unlike_units(data, threads))
    nodes = Nodes.of(data, space, GraphOptions(n_neighbors=n_neighbors), threads=threads)
    if isinstance(data, Graph):
        return nodes, data
    options = GraphOptions(n_neighbors=n_neighbors, kernel=lambda t: np.exp(-sharpness * t * t))
    return nodes, nodes.joined(options)


def bridges(nodes: Nodes, graph: Graph, ranks: Indices) -> sp.coo_array:
    """Faint edges, each given once, that join the components of points along the shortest gaps.

    It is Boruvka's spanning tree on the nodes of least `ranks` in each component. The weights go on
    from the least affinity, and fall with the square of the gap.
    """
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    count, group = graph.n_components, graph.components
    links = sp.coo_array((nodes.size, nodes.size))
    while count > 1 and nodes.has_distances:
        ends, gaps = _shortest_gaps(nodes, group, count, ranks)
        if len(gaps) == 0:  # Sparse rows that have nothing in common.
            break
        k = min(nodes.options.n_neighbors + 1, nodes.size)
        distances = nodes.nearest(nodes.points[ends.ravel()], k)[0]
        reach = distances.max(axis=1, where=np.isfinite(distances), initial=0).reshape(2, -1)
        weights = np.exp(-_SHARPNESS) * np.clip(reach.max(axis=0) / gaps, 1e-50, 1) ** 2
        links = links + sp.coo_array((weights, tuple(ends)), links.shape)
        joined = sp.coo_array((weights, tuple(group[ends])), (count, count))
        count, merged = connected_components(joined, directed=False)
        group = merged[group]
    return sp.coo_array(links)


def _shortest_gaps(
    nodes: Nodes, group: Indices, count: int, ranks: Indices
) -> tuple[Indices, Floats]:
    """For each group, the ends and the length of the shortest way out from its delegates."""
    quota = int(np.clip(_DELEGATES // count, 1, _DELEGATES // 10))
    order = np.lexsort((ranks, group))
    place = np.arange(nodes.size) - np.searchsorted(group[order], group[order])
    delegates = order[place < quota]
    distances, found = nodes.subset(delegates).neighbors(min(quota, len(delegates) - 1))
    own = group[delegates]
    distances[own[found] == own[:, None]] = np.inf
    gaps, others = distances.min(axis=1), found[np.arange(len(found)), distances.argmin(axis=1)]
    by_gap = np.lexsort((gaps, own))
    best = by_gap[np.searchsorted(own, np.arange(count))]
    best = best[np.isfinite(gaps[best])]
    return delegates[np.array([best, others[best]])], gaps[best]
