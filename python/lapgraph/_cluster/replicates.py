"""Points that come in small, tight groups, inside which all their nearest neighbours lie."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from lapgraph._graphs import Nodes

_ISOLATION = 10  # The next point is this many times as far as the farthest of the group.
_LARGEST = 50  # A larger group is a cluster in its own right.
_FEWEST_SITES = 20
_PROBES = 100


def as_sites(nodes: Nodes) -> Nodes | None:
    """One node for each group, or None unless most points are in one."""
    largest = min(_LARGEST, nodes.size // _FEWEST_SITES)
    if largest < 2:
        return None
    ranks = nodes.draw(0)
    probes = nodes.points[np.flatnonzero(ranks < _PROBES)]
    distances = nodes.nearest(probes, largest + 1)[0][:, 1:]
    widths = np.where(distances[:, 1:] / _ISOLATION > distances[:, :-1], distances[:, :-1], 0)
    widths = widths.max(axis=1)
    if np.count_nonzero(widths) <= len(widths) / 2:
        return None
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    distances, found = nodes.neighbors(min(10, largest))
    near = distances <= 2 * np.median(widths[widths > 0])
    links = sp.coo_array((near[near], (near.nonzero()[0], found[near])), (nodes.size,) * 2)
    group = connected_components(links, directed=False)[1]
    alone = np.bincount(group)[group] > 4 * largest  # A dense cluster, and not sites that touch.
    group[alone] = group.max() + 1 + np.arange(alone.sum())
    order = np.argsort(ranks)  # So that the order of the rows does not pick the points.
    _, first, site = np.unique(group[order], return_index=True, return_inverse=True)
    return replace(nodes.subset(order[first]), node_of_row=site[ranks[nodes.node_of_row]])
