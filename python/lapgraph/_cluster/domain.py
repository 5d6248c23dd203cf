"""The graph on which to search: the user's, or one that points imply."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from lapgraph._cluster.arguments import Seeds
from lapgraph._cluster.replicates import as_sites
from lapgraph._cluster.results import Cluster, Copies
from lapgraph._core import local as core
from lapgraph._errors import TooLargeError
from lapgraph._graphs import (
    KERNELS,
    Graph,
    KDTree,
    Nodes,
    as_graph_or_points,
    core_length,
    core_of,
    core_points,
    count_rows,
    knn_graph,
    radius_graph,
    read,
)
from lapgraph._input import choose
from lapgraph._resources import resolve_threads

Source: TypeAlias = Graph | KDTree | sp.csr_array

_N_NEIGHBORS = 12


class RadiusGraph:
    """A radius graph that is searched for on the tree, and built only if a solve needs it."""

    def __init__(self, tree: KDTree, radius: float, kernel: str, n_jobs: int | None) -> None:
        self.implicit = core.ImplicitRadiusGraph(
            core_of(tree), core_length(tree, radius), KERNELS[kernel]
        )
        self.n_nodes = tree.n_points
        self._build = partial(radius_graph, tree, radius, kernel=kernel, n_jobs=n_jobs)

    @cached_property
    def n_edges(self) -> float:
        """An estimate."""
        return self.implicit.estimate_edges()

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
    #: Those of the default graph.
    nodes: Nodes | None = None
    #: Set if repeated rows were merged into one node each.
    copies: Copies | None = None

    @cached_property
    def sites(self) -> "Domain | None":
        """The default graph of the sites, if the points are replicates at many."""
        sites = None if self.nodes is None else as_sites(self.nodes)
        return None if sites is None else _default_domain(sites)

    @property
    def n_rows(self) -> int:
        if self.copies is not None:
            return len(self.copies.node_of_row)
        return self.graph.n_nodes

    def to_nodes(self, seeds: Seeds) -> Seeds:
        if self.copies is None:
            return seeds
        return Seeds(self.copies.node_of_row[seeds.rows].astype(np.int32), seeds.shares)

    def ranked(self, cluster: Cluster, seeds: Seeds, size: int) -> Cluster:
        """The first `size` rows of a sweep. Points that no walk reaches follow by distance."""
        rows, nodes = cluster.profile.order[:size], self.nodes
        if len(rows) == size or nodes is None or not isinstance(self.graph, Graph):
            return replace(cluster, nodes=rows)
        sources = nodes.points[self.to_nodes(seeds).rows]
        distances, found = nodes.nearest(sources, min(size, nodes.size))
        listed = np.r_[nodes.node_of_row[rows], found.flat[distances.argsort(None, kind="stable")]]
        order = listed[np.sort(np.unique(listed, return_index=True)[1])]
        rows = (order if self.copies is None else self.copies.expand(order)[0])[:size]
        members = nodes.node_of_row[rows].astype(np.int32)
        cut, volume, normalized_cut, _ = core.measure(core_of(self.graph), members)
        return replace(
            cluster,
            nodes=rows,
            cut=cut,
            volume=volume,
            normalized_cut=normalized_cut if cut else 0.0,
        )


_default_domains: WeakKeyDictionary[KDTree, Domain] = WeakKeyDictionary()


def as_source(G_or_X: Any, n_jobs: int | None) -> Source:
    source = as_graph_or_points(G_or_X)
    if isinstance(source, Graph | KDTree):
        return source
    return read(source)[0] if sp.issparse(source) else KDTree(source, n_jobs=n_jobs)


def size_of(source: Source) -> int:
    return source.n_points if isinstance(source, KDTree) else count_rows(source)


def seeds_at(source: Source, locations: ArrayLike) -> list[Seeds]:
    """For each location the nearest row, with any that tie."""
    if not isinstance(source, KDTree):
        raise TypeError("A location needs dense points or a KDTree: a graph has no coordinates.")
    return [
        Seeds.equal(np.sort(core.nearest_rows(core_of(source), point)))
        for point in core_points(source, locations, "location")
    ]


def make_domain(source: Source, radius: float | None, kernel: str, n_jobs: int | None) -> Domain:
    choose(KERNELS, kernel, "kernel")
    if radius is not None:
        if isinstance(source, Graph):
            raise ValueError(f"radius={radius!r} needs points or a KDTree, not a graph.")
        if isinstance(source, KDTree):
            return Domain(RadiusGraph(source, radius, kernel, n_jobs))
        return Domain(radius_graph(source, radius, kernel=kernel, n_jobs=n_jobs))
    if kernel != "boxcar":
        raise ValueError(f"kernel={kernel!r} needs a radius.")
    if isinstance(source, Graph):
        return Domain(source)
    if not isinstance(source, KDTree):
        return _default_domain(Nodes.of(source, threads=resolve_threads(n_jobs)))
    if source not in _default_domains:
        _default_domains[source] = _default_domain(Nodes.of_tree(source, resolve_threads(n_jobs)))
    return _default_domains[source]


def _default_domain(nodes: Nodes) -> Domain:
    """Mutual nearest neighbours, with faint one-way edges that keep outliers attached."""
    copies = Copies.of(nodes.node_of_row) if nodes.size < len(nodes.node_of_row) else None
    if nodes.size == 1:
        return Domain(nodes.graph, nodes, copies)
    points = nodes.tree if nodes.has_coordinates else nodes.points
    k = min(_N_NEIGHBORS, math.isqrt(nodes.size))
    graph = knn_graph(points, k, kernel="epanechnikov", one_way_weight=0.01, n_jobs=nodes.threads)
    return Domain(graph, nodes, copies)
