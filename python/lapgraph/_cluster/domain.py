"""The graph on which to search: the user's, or one that points imply."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from lapgraph._cluster.arguments import Seeds
from lapgraph._cluster.results import Copies
from lapgraph._core import local as core
from lapgraph._errors import TooLargeError
from lapgraph._graphs import KERNELS, Graph, KDTree, as_graph, knn_graph, radius_graph
from lapgraph._input import choose

_N_NEIGHBORS = 12


class RadiusGraph:
    """A radius graph that is searched for on the tree, and built only if a solve needs it."""

    def __init__(self, tree: KDTree, radius: float, kernel: str, n_jobs: int | None) -> None:
        self._core = core.ImplicitRadiusGraph(tree._core, tree._length(radius), KERNELS[kernel])
        self._build = partial(radius_graph, tree, radius, kernel=kernel, n_jobs=n_jobs)

    @cached_property
    def n_edges(self) -> float:
        """An estimate."""
        return self._core.estimate_edges()

    @cached_property
    def built(self) -> Graph:
        try:
            return self._build()
        except TooLargeError as error:
            raise TooLargeError(
                f"The search needs the whole graph, since eps=0 or no cluster is near. {error} "
                "Or keep the search local, with max_size or a numeric alpha and no eps."
            ) from None


@dataclass(frozen=True)
class Domain:
    graph: Graph | RadiusGraph
    #: Set if repeated rows were merged into one node each.
    copies: Copies | None = None

    def to_nodes(self, seeds: Seeds) -> Seeds:
        if self.copies is None:
            return seeds
        return Seeds(self.copies.node_of_row[seeds.rows], seeds.shares)


_default_domains: WeakKeyDictionary[KDTree, Domain] = WeakKeyDictionary()


def as_source(G_or_X: Any, n_jobs: int | None) -> Graph | KDTree:
    if isinstance(G_or_X, Graph) or sp.issparse(G_or_X):
        return as_graph(G_or_X)
    return G_or_X if isinstance(G_or_X, KDTree) else KDTree(G_or_X, n_jobs=n_jobs)


def count_rows(source: Graph | KDTree) -> int:
    return source.n_nodes if isinstance(source, Graph) else source.n_points


def seeds_at(source: Graph | KDTree, locations: ArrayLike) -> list[Seeds]:
    """For each location the nearest row, with any that tie."""
    if isinstance(source, Graph):
        raise TypeError("A location needs points or a KDTree: a graph has no coordinates.")
    return [
        Seeds.equal(np.sort(core.nearest_rows(source._core, point)))
        for point in source._queries(locations, "location").astype(np.float64)
    ]


def make_domain(
    source: Graph | KDTree, radius: float | None, kernel: str, n_jobs: int | None
) -> Domain:
    choose(KERNELS, kernel, "kernel")
    if radius is None:
        if kernel != "boxcar":
            raise ValueError(f"kernel={kernel!r} needs a radius.")
        if isinstance(source, Graph):
            return Domain(source)
        if source not in _default_domains:
            _default_domains[source] = _default_domain(source, n_jobs)
        return _default_domains[source]
    if isinstance(source, Graph):
        raise ValueError(f"radius={radius!r} needs points or a KDTree, not a graph.")
    return Domain(RadiusGraph(source, radius, kernel, n_jobs))


def _default_domain(tree: KDTree, n_jobs: int | None) -> Domain:
    """Mutual nearest neighbours, with faint one-way edges that keep outliers attached.

    Copies of a row would be each other's only neighbours, so they are merged first.
    """
    first_rows, node_of_row = tree._places()
    copies = None
    if (n := len(first_rows)) < tree.n_points:
        copies = Copies.of(node_of_row)
        box = None if tree._boxsize is None else tree._boxsize * tree._scale
        tree = KDTree(tree._core.points[tree._core.rank[first_rows]], boxsize=box, n_jobs=n_jobs)
    if n == 1:
        return Domain(Graph([[0]]), copies)
    k = min(_N_NEIGHBORS, math.isqrt(n))
    graph = knn_graph(tree, k, kernel="epanechnikov", one_way_weight=0.01, n_jobs=n_jobs)
    return Domain(graph, copies)
