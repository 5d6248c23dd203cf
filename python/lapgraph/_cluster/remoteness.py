"""How far rows lie from the nodes, by the standard of the nodes themselves.

A row's gap is the mean distance to its neighbours. Both measures compare it, in logarithms, with
the gap of the nearest node, and are standardised on a sample of the nodes.
"""

import numpy as np

from lapgraph._graphs import Graph, Indices, Nodes
from lapgraph._input import Floats

_PROBES = 500
#: The power of the nearest node's gap. With 1 it is a local outlier factor, which a sparse class
#: passes as a dense one does. With less, a sparse region counts against a row, which ranks better.
_LOCALITY = np.array([1.0, 0.5])
_LEAST_SPREAD = 0.01
_FARTHEST = 1e3  # A log ratio beyond any that floating point holds.


def usual_remoteness(nodes: Nodes) -> Floats:
    """The two measures' means, and their spreads."""
    if isinstance(nodes.points, Graph) or nodes.size < 3:
        return np.array([[0.0, 0.0], [1.0, 1.0]])
    distances, found = _neighbors(nodes, np.flatnonzero(nodes.draw(0) < _PROBES))
    ratios = _log_ratios(nodes, distances, found[:, 0])
    # Some nodes have no neighbour, in sparse data.
    ratios = np.ma.masked_outside(ratios, 1 - _FARTHEST, _FARTHEST - 1)
    # In few dimensions even a node's own neighbours lie at all distances, so a long gap says less.
    within = np.ma.log(np.ma.masked_invalid(distances)).var(axis=1).filled(0).mean()
    spreads = np.sqrt(ratios.var(axis=0).filled(1) + np.array([within, 0]))
    return np.array([ratios.mean(axis=0).filled(0), np.maximum(spreads, _LEAST_SPREAD)])


def remoteness(nodes: Nodes, usual: Floats, distances: Floats, nearest: Indices) -> Floats:
    """Of shape (rows, 2), for rows with these distances to their neighbours."""
    if nodes.size < 3:
        return np.zeros((len(nearest), 2))
    return np.asarray((_log_ratios(nodes, distances, nearest) - usual[0]) / usual[1])


def _log_ratios(nodes: Nodes, distances: Floats, nearest: Indices) -> Floats:
    distinct, which = np.unique(nearest, return_inverse=True)
    theirs = _log_gaps(_neighbors(nodes, distinct)[0])[which]
    with np.errstate(invalid="ignore"):
        ratios = _log_gaps(distances)[:, None] - theirs[:, None] * _LOCALITY
    return np.asarray(np.nan_to_num(ratios, nan=_FARTHEST, posinf=_FARTHEST, neginf=-_FARTHEST))


def _log_gaps(distances: Floats) -> Floats:
    """Infinite for a row that has no neighbour."""
    return np.asarray(np.ma.log(np.ma.masked_invalid(distances).mean(axis=1)).filled(np.inf))


def _neighbors(nodes: Nodes, which: Indices) -> tuple[Floats, Indices]:
    k = min(nodes.options.n_neighbors, nodes.size - 1)
    if nodes.has_distances:
        distances, found = nodes.nearest(nodes.points[which], k + 1)
        return distances[:, 1:], found[:, 1:]
    distances, found = nodes.neighbors(k)
    return distances[which], found[which]
