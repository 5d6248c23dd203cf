"""Smoothing on a radius graph whose nodes repeat a few places, without listing their edges.

Nodes at one place are twins: they have the same neighbours. So the sum over each place obeys a
smaller system of the same kind, and each node's own value follows from those sums.
"""

from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from lapgraph._graphs import Graph, Indices, KDTree, Nodes, mean_by, places
from lapgraph._input import Floats
from lapgraph._solve import Smoother

_MANY_TWINS = 4  # At the average node's place. With fewer, the plain graph is small enough.


class Places:
    """The graph of the places, each edge standing for all those between their nodes."""

    def __init__(self, nodes: Nodes, first: Indices, place: Indices) -> None:
        self.place, self.count = place, np.bincount(place).astype(np.float64)
        parts = nodes.space, nodes.options, None, nodes.threads
        single = Nodes(nodes.points[first], np.arange(len(first)), *parts).graph.adjacency()
        # The weight between twins is the kernel's at no distance.
        pair = nodes.options.join(KDTree(np.zeros((2, 1))), 1).degree[0]
        self.degree = single @ self.count + pair * self.count  # Counting a node as its own twin.
        self.graph = Graph(sp.csr_array(single * self.count[:, None] * self.count))
        self.pair = float(pair)


class TwinSmoother:
    """As a `Smoother` of order 1."""

    def __init__(self, places: Places, mass: Floats, rho: float, threads: int, rtol: float) -> None:
        self._places, self._pull = places, (rho * places.degree)[places.place]
        self._own = mass / (mass + self._pull)  # A node's weight on its own observation.
        self._rest = np.bincount(places.place, self._pull / (mass + self._pull))
        merged = np.bincount(places.place, self._own) / self._rest
        merged *= rho * places.degree * places.count
        self._smoother = Smoother(places.graph, merged, rho, 1, threads, rtol)

    def smooth(self, values: Floats) -> Floats:
        place, count, own = self._places.place, self._places.count, self._own[:, None]
        totals, means = mean_by(place, values, self._own, len(count))
        sums = count[:, None] * self._smoother.smooth(means)
        around = (sums - totals[:, None] * means) / self._rest[:, None]
        return np.asarray(own * values + (1 - own) * around[place])


_PLACES: WeakKeyDictionary[Nodes, Places | None] = WeakKeyDictionary()


def _places_of(nodes: Nodes) -> Places | None:
    if nodes.options.radius is None or not nodes.has_coordinates:
        return None
    if nodes not in _PLACES:
        first, place = places(nodes.tree)
        many = np.bincount(place)[place].mean() > _MANY_TWINS
        _PLACES[nodes] = Places(nodes, first, place) if many else None
    return _PLACES[nodes]


def degrees(nodes: Nodes) -> Floats:
    """Those of ``nodes.graph``."""
    known = _places_of(nodes)
    return nodes.graph.degree if known is None else (known.degree - known.pair)[known.place]


def smoother(
    nodes: Nodes, mass: Floats, rho: float, order: int, rtol: float
) -> Smoother | TwinSmoother:
    """The smoother on ``nodes.graph``, which is left unbuilt where that saves its edges."""
    known = _places_of(nodes) if order == 1 and 1e-100 < rho / mass.max() < 1e100 else None
    if known is None or not known.degree.all():
        return Smoother(nodes.graph, mass, rho, order, nodes.threads, rtol)
    return TwinSmoother(known, mass, rho, nodes.threads, rtol)
