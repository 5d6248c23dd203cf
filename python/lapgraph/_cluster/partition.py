"""Partitioning a graph: into the clusters that valleys part and noise, or into a given number."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lapgraph._cluster.bridges import bridges
from lapgraph._cluster.merging import cut_tree, link_parts
from lapgraph._cluster.valleys import Forest
from lapgraph._core import local as core
from lapgraph._graphs import Affinities, Graph, Indices, Nodes, core_of
from lapgraph._input import Floats

_SWEEPS = 10
#: A network's communities are shallow valleys beside those of its fringe, so a given number of
#: them is chosen from the clusters of a resolution this many times finer.
_FINER = 5
#: A node is noise with this share of the median degree, or this many times its part's median reach.
_LOOSE, _SPARSE = 0.15, 5


class Partition(NamedTuple):
    #: For each node, its cluster, from the largest, or -1; and its leaf in the tree.
    labels: Indices
    parts: Indices
    linkage: Floats
    #: For each node, how far from it a new point may lie and not be noise.
    limits: Floats


def partition(
    nodes: Nodes,
    graph: Graph,
    affinities: Affinities | None,
    n_clusters: int | None,
    resolution: float,
    seed: int,
) -> Partition:
    """`affinities` are the edges behind the graph, unless the user gave that."""
    ranks, copies = nodes.draw(seed), np.bincount(nodes.node_of_row)
    mass = np.maximum(copies / np.median(copies), 1)  # Repeating every row changes nothing.
    counted = mass
    if n_clusters is not None and affinities is None:
        resolution *= _FINER
        # Its many small components would take every cluster.
        sizes = np.bincount(graph.components)[graph.components]
        counted = mass * (sizes >= math.sqrt(nodes.size / n_clusters) / 2)
    forest = Forest.of(graph, affinities, resolution)
    groups = forest.groups()
    masses = np.bincount(groups, counted)
    clusters = np.flatnonzero(masses >= min(core.FEWEST_IN_A_SIDE, masses.max()))
    subtrees = forest.split(clusters, max(n_clusters or 0, 2))  # A linkage needs two leaves.
    parts = _numbered(ranks if subtrees is None else _parts(graph, forest, subtrees), ranks)

    cuts = _between(parts[core_of(graph).order], _weights_in_place(graph))
    if affinities is not None:
        links = bridges(nodes, graph, affinities.reach, ranks)
        cuts += _between(parts, links + links.T)
    linkage = link_parts(cuts, np.bincount(parts, mass).astype(np.float64))

    labels = _numbered(cut_tree(linkage, n_clusters or len(clusters))[parts], ranks)
    limits = np.full(nodes.size, np.inf)
    if n_clusters is None:
        noise = ~np.isin(groups, clusters)
        if affinities is not None:
            with np.errstate(over="ignore"):
                limits = _SPARSE * _medians(labels, affinities.reach)[labels]
            loose = graph.degree < _LOOSE * np.median(graph.degree)
            noise |= (loose | (affinities.reach > limits)) & (mass < core.FEWEST_IN_A_SIDE)
            noise |= (2 * np.bincount(labels, noise * mass) > np.bincount(labels, mass))[labels]
        labels[~noise], labels[noise] = _numbered(labels[~noise], ranks[~noise]), -1
    return Partition(labels, parts, linkage, limits)


def _parts(graph: Graph, forest: Forest, subtrees: Indices) -> Indices:
    """The subtrees, with smoother borders. Other nodes go with their neighbours, or the largest."""
    number = np.full(len(forest.sizes), -1, np.int32)
    number[subtrees] = np.arange(len(subtrees))
    parts = core.refine(core_of(graph), number[forest.groups(subtrees)], _SWEEPS)
    return np.where(parts < 0, forest.sizes[subtrees].argmax(), parts)


def _weights_in_place(graph: Graph) -> sp.csr_array:
    """In the graph's own order, which needs no copy."""
    built = core_of(graph)
    weights = built.weights if built.weights.size else np.ones(len(built.columns))
    offsets = built.offsets.astype(np.int32) if len(weights) < 2**31 else built.offsets
    return sp.csr_array((weights, built.columns, offsets), (graph.n_nodes,) * 2)


def _between(groups: Indices, edges: sp.sparray) -> sp.csr_array:
    """The weight between each two groups."""
    places = np.array([np.arange(len(groups)), groups], np.int32)  # Or scipy widens the edges.
    members = sp.csr_array((np.ones(len(groups)), tuple(places)))
    return sp.csr_array(members.T @ (edges @ members))


def _medians(groups: Indices, values: Floats) -> Floats:
    sizes = np.bincount(groups)
    return np.asarray(values[np.lexsort((values, groups))[np.cumsum(sizes) - (sizes + 1) // 2]])


def _numbered(groups: Indices, ranks: Indices) -> Indices:
    """The groups numbered from the largest, in a way that ignores the order of the rows."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    first = np.full(len(sizes), ranks.max(initial=0))
    np.minimum.at(first, groups, ranks)
    return np.argsort(np.lexsort((first, -sizes)))[groups]
