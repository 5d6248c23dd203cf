"""Spectral clustering into parts, which are then merged along the graph."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from lapgraph._cluster.affinity import bridges
from lapgraph._cluster.merging import attachment, cut_tree, is_stray, merge_tree
from lapgraph._graphs import Graph, Indices, Nodes
from lapgraph._input import Floats
from lapgraph._spectrum import Spectrum

_PARTS_PER_CLUSTER = 3
_SAMPLE_PER_PART = 500
_FLATTENING = 0.35  # Weights to this power hardly notice chance gaps.
_BLUR_STEPS = 24
_BENEFIT_OF_DOUBT = 1.15


class Partition(NamedTuple):
    #: For each node, its cluster, from the largest; and its leaf in the tree.
    labels: Indices
    parts: Indices
    linkage: Floats


def partition(nodes: Nodes, graph: Graph, n_clusters: int, seed: int, progress: bool) -> Partition:
    """k-means alone would split large clusters and miss small ones, while merging small parts
    follows chance gaps where clusters touch. So both are tried."""
    ranks = nodes.draw(seed)
    edges, links = graph.adjacency(n_jobs=nodes.threads), bridges(nodes, graph, ranks)

    def merged(cells: Indices) -> Partition:
        parts = _numbered(graph.components.astype(np.int64) * nodes.size + cells, ranks)
        cuts = _between(parts, edges) + _between(parts, links + links.T)
        linkage = merge_tree(cuts, np.bincount(parts), n_clusters)
        return Partition(_numbered(cut_tree(linkage, n_clusters)[parts], ranks), parts, linkage)

    n_parts = _PARTS_PER_CLUSTER * n_clusters
    if n_parts >= nodes.size:
        return merged(ranks)
    values, vectors = _eigenpairs(graph, n_parts, nodes.threads, progress)
    volumes = np.bincount(graph.components, np.where(graph.degree > 0, graph.degree, 1))
    constant = np.power(volumes, -0.5)[graph.components, None]  # It stands for the null space.
    fading = np.exp(-((3 * values) ** 2))  # A vector that one step of a walk erases is noise.
    fine = merged(_k_means([constant, vectors * fading], ranks, seed))

    large = np.flatnonzero(~is_stray(np.bincount(graph.components), n_clusters))
    if not 0 < len(large) < n_clusters:
        return fine
    flat = edges.power(_FLATTENING)
    leading = _blurred(vectors[:, : n_clusters - len(large)], flat, graph.degree)
    indicators = constant * (graph.components[:, None] == large)
    coarse = merged(_k_means([indicators, leading], ranks, seed))
    return coarse if _is_sound(coarse.labels, fine.labels, flat) else fine


def _is_sound(coarse: Indices, fine: Indices, edges: sp.csr_array) -> bool:
    """Whether k-means' clusters are even in size, and about as loosely attached as the others."""
    ours, theirs = (attachment(_between(each, edges), np.bincount(each)) for each in (coarse, fine))
    sizes = np.bincount(coarse)
    return bool(ours * (1 + sizes.std() / sizes.mean()) < _BENEFIT_OF_DOUBT * theirs)


def _between(groups: Indices, edges: sp.sparray) -> sp.csr_array:
    """The weight between each two groups."""
    members = sp.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
    return sp.csr_array(members.T @ (edges @ members))


def _eigenpairs(graph: Graph, count: int, threads: int, progress: bool) -> tuple[Floats, Floats]:
    """The first ``count - 1`` beyond the null space."""
    spectrum = Spectrum(
        graph, laplacian="random_walk", rtol=1e-4, n_jobs=threads, progress=progress
    )
    return spectrum.smallest(min(graph.n_components + count - 1, graph.n_nodes), null_space=False)


def _blurred(vectors: Floats, edges: sp.csr_array, mass: Floats) -> Floats:
    """After a walk that stays put one time in five, and again of length 1 under `mass`."""
    degree = edges.sum(axis=1)
    walk = sp.diags_array(0.8 / np.where(degree > 0, degree, 1)) @ edges
    walk += 0.2 * sp.eye_array(len(degree))
    for _ in range(_BLUR_STEPS):
        vectors = walk @ vectors
    return np.asarray(vectors / np.sqrt(mass @ vectors**2))


def _k_means(blocks: list[Floats], ranks: Indices, seed: int) -> Indices:
    """As many cells of the rows' directions as there are columns, fitted to a sample."""
    from sklearn.cluster import KMeans  # Slow to import.

    rows = np.hstack(blocks)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-300)[:, None]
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
