"""The graph on which classes and clusters are found, and links between its components."""

import math
from collections.abc import Callable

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
_USUAL_NEIGHBORS, _MOST_NEIGHBORS = 10, 160
_MOST_LISTED = 2e7  # Nodes times neighbours, which take about 2 GB.
_THIN = 0.57  # Half the neighbours lie within 0.5 of the distance on a line, and 0.71 in a plane.
_LEAP = 3  # 2k neighbours reach twice as far as k, and by chance up to exp(this / √k) times more.
_PROBES = 200


def sharpness_for(labelled_share: float) -> float:
    """A steep kernel carries a few labels far, and a flat one averages the noise of many."""
    return 12 - 9 * labelled_share


def affinity_nodes(
    data: Data,
    space: Space,
    n_neighbors: int | None,
    threads: int,
    *,
    learn_scales: bool,
    n_groups: int,
    sharpness: float = _SHARPNESS,
) -> tuple[Nodes, Graph]:
    """The nodes, which hold plain data only, and their graph.

    An edge that is t times as long as the farthest neighbour of either end has the weight
    ``exp(-sharpness * t**2)``. By default points on curves get more than the usual neighbours, up
    to the mean size of the `n_groups` that are to be told apart.
    """
    if learn_scales and isinstance(data, np.ndarray) and space.metric == "euclidean":
        space = Space(scales=scales_for_unlike_units(data, threads))
    k = _USUAL_NEIGHBORS if n_neighbors is None else n_neighbors
    nodes = Nodes.of(data, space, GraphOptions(n_neighbors=k), threads=threads)
    if isinstance(data, Graph):
        return nodes, data

    def kernel(t: Floats) -> Floats:
        return np.exp(-sharpness * t * t)

    graph = nodes.joined(GraphOptions(n_neighbors=k, kernel=kernel))
    if n_neighbors is None and (k := _enough_neighbors(nodes, n_groups)) > _USUAL_NEIGHBORS:
        graph = _widened(nodes, graph, k, kernel)
    return nodes, graph


def _enough_neighbors(nodes: Nodes, n_groups: int) -> int:
    """The usual number, doubled for as long as that many lie along a curve.

    There no path leads round a chance gap, so a few neighbours make it look like a boundary.
    Doubling stops where they would reach across to another curve.
    """
    k = _USUAL_NEIGHBORS
    most = min(nodes.size / max(n_groups, 2), _MOST_NEIGHBORS, _MOST_LISTED / nodes.size)
    if 2 * k > most:
        return k
    probes = np.flatnonzero(nodes.draw(0) < _PROBES)
    while 2 * k <= most:
        if nodes.has_distances:
            distances = nodes.nearest(nodes.points[probes], 2 * k + 1)[0][:, 1:]
        else:
            distances = nodes.neighbors(2 * k)[0][probes]
        inner, outer = distances[:, k - 1], distances[:, -1]
        if not 0 < outer.min() <= outer.max() < math.inf or np.median(inner / outer) > _THIN:
            break
        k *= 2
    return k


def _widened(nodes: Nodes, graph: Graph, k: int, kernel: Callable[[Floats], Floats]) -> Graph:
    """With up to k neighbours a node, but fewer in a small cluster, where they would leap a gap."""
    distances, found = nodes.neighbors(k)
    counts = _USUAL_NEIGHBORS * 2 ** np.arange((k // _USUAL_NEIGHBORS).bit_length())
    radii = distances[:, counts - 1]
    steady = radii[:, 1:] / (2 * np.exp(_LEAP / np.sqrt(counts[:-1]))) < radii[:, :-1]
    doublings = np.logical_and.accumulate(steady, axis=1).sum(axis=1)
    # Those within two steps have a veto, since the leap is short from the edge of a cluster.
    usual = graph.adjacency(n_jobs=nodes.threads)
    ends = usual.nonzero()
    for _ in range(2):
        np.minimum.at(doublings, ends[0], doublings[ends[1]])
    reach = radii[np.arange(nodes.size), doublings]
    inside = distances < reach[:, None] * (1 - 1e-9)
    ours, theirs = inside.nonzero()[0], found[inside]
    weights = kernel(distances[inside] / np.maximum(reach[ours], reach[theirs]))
    wide = sp.csr_array((weights, (ours, theirs)), usual.shape)
    return Graph(usual.maximum(wide.maximum(wide.T)))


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
