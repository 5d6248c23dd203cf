"""Measures of a set of nodes. Each costs as much as the set has edges."""

import math
from typing import NamedTuple

import numpy as np

from lapgraph._cluster.arguments import NodesLike, as_rows
from lapgraph._core import local as core
from lapgraph._graphs import Graph, as_graph, core_of


class _Measures(NamedTuple):
    cut: float
    volume: float
    normalized_cut: float
    local_spread: float


def _measure(G: Graph, nodes: NodesLike) -> _Measures:
    graph = as_graph(G)
    return _Measures(*core.measure(core_of(graph), as_rows(nodes, graph.n_nodes, "nodes")))


def cut(G: Graph, nodes: NodesLike) -> float:
    """The weight of the edges between a set and the rest of the graph (2.4).

    Parameters
    ----------
    G : Graph, sparse matrix or networkx graph
    nodes : collection of int, or boolean mask
    """
    return _measure(G, nodes).cut


def volume(G: Graph, nodes: NodesLike) -> float:
    """The sum of the degrees in a set (2.4).

    Parameters
    ----------
    G : Graph, sparse matrix or networkx graph
    nodes : collection of int, or boolean mask
    """
    graph = as_graph(G)
    rows = np.unique(as_rows(nodes, graph.n_nodes, "nodes"))
    return float(core_of(graph).degrees[core_of(graph).rank[rows]].sum())


def normalized_cut(G: Graph, nodes: NodesLike) -> float:
    """The cut of a set over the smaller of its volume and that of the rest (2.5).

    It is 0 for a component, even a lone node. Other texts call it the conductance of the set.

    Parameters
    ----------
    G : Graph, sparse matrix or networkx graph
    nodes : collection of int, or boolean mask
        Neither empty nor the whole graph.
    """
    value = _measure(G, nodes).normalized_cut
    if math.isnan(value):
        raise ValueError("nodes has no normalized cut: it is empty, or holds every edge of G.")
    return value


def symmetric_difference_volume(G: Graph, a: NodesLike, b: NodesLike) -> float:
    """The volume of the nodes that are in one set and not the other (Definition 2.0.1).

    Parameters
    ----------
    G : Graph, sparse matrix or networkx graph
    a, b : collection of int, or boolean mask
    """
    graph = as_graph(G)
    n = graph.n_nodes
    return volume(graph, np.setxor1d(as_rows(a, n, "a"), as_rows(b, n, "b")))


def local_spread(G: Graph, nodes: NodesLike | None = None) -> float:
    """The smallest degree, squared, over the volume, in the subgraph on a set (section 2.1.2).

    Parameters
    ----------
    G : Graph, sparse matrix or networkx graph
    nodes : collection of int, or boolean mask, optional
        By default the whole graph.
    """
    graph = as_graph(G)
    return _measure(graph, np.arange(graph.n_nodes) if nodes is None else nodes).local_spread
