"""Spectral clustering into small parts, which are then merged along the graph."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from lapgraph._cluster.affinity import bridges
from lapgraph._cluster.merging import cut_tree, merge_tree
from lapgraph._graphs import Graph, Indices, Nodes
from lapgraph._input import Floats
from lapgraph._spectrum import Spectrum

_PARTS_PER_CLUSTER = 3
_SAMPLE_PER_PART = 500


class Partition(NamedTuple):
    #: For each node, its cluster, from the largest; and its leaf in the tree.
    labels: Indices
    parts: Indices
    linkage: Floats


def partition(nodes: Nodes, graph: Graph, n_clusters: int, seed: int, progress: bool) -> Partition:
    """k-means would split large clusters and miss small ones, so it only makes the parts."""
    ranks = nodes.draw(seed)
    n_parts = _PARTS_PER_CLUSTER * n_clusters
    if n_parts >= nodes.size:
        parts = ranks
    else:
        cells = _k_means(_directions(graph, n_parts, nodes.threads, progress), ranks, seed)
        parts = _numbered(graph.components.astype(np.int64) * n_parts + cells, ranks)
    members = sp.csr_array((np.ones(nodes.size), (np.arange(nodes.size), parts)))
    links = members.T @ bridges(nodes, graph, ranks) @ members
    cuts = members.T @ (graph.adjacency(n_jobs=nodes.threads) @ members) + links + links.T
    linkage = merge_tree(sp.csr_array(cuts), np.bincount(parts), n_clusters)
    return Partition(_numbered(cut_tree(linkage, n_clusters)[parts], ranks), parts, linkage)


def _directions(graph: Graph, count: int, threads: int, progress: bool) -> Floats:
    """Each node's unit vector in `count` eigenvectors. One stands for all the constant ones."""
    spectrum = Spectrum(
        graph, laplacian="random_walk", rtol=1e-4, n_jobs=threads, progress=progress
    )
    wanted = min(graph.n_components + count - 1, graph.n_nodes)
    values, vectors = spectrum.smallest(wanted, null_space=False)
    vectors *= np.exp(-((3 * values) ** 2))  # A vector that one step of a walk erases is noise.
    del spectrum  # It holds a copy of the vectors.
    volumes = np.bincount(graph.components, np.where(graph.degree > 0, graph.degree, 1))
    rows = np.column_stack([volumes[graph.components] ** -0.5, vectors])
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _k_means(rows: Floats, ranks: Indices, seed: int) -> Indices:
    """As many cells as there are columns, fitted to a sample."""
    from sklearn.cluster import KMeans  # Slow to import.

    count = rows.shape[1]
    sample = rows[np.argsort(ranks)[: _SAMPLE_PER_PART * count]]
    # On more threads its bits would vary, and it would hang in a forked child.
    with threadpool_limits(1, "openmp"):
        model = KMeans(count, n_init=4, random_state=seed % 2**32).fit(sample)
        return np.asarray(model.predict(rows))


def _numbered(groups: Indices, ranks: Indices) -> Indices:
    """The groups numbered from the largest, in a way that ignores the order of the rows."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    first = np.full(len(sizes), len(ranks))
    np.minimum.at(first, groups, ranks)
    return np.argsort(np.lexsort((first, -sizes)))[groups]
