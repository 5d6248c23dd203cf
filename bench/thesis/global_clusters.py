"""PageRank's two rivals in Figure 2.3, which both look at all the points."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform

import lapgraph as lg
from bench.thesis.findings import Array

# scipy's maximum flow takes 32-bit integer capacities; an edge gets this many units.
EDGE_CAPACITY = 10_000


def minimum_normalized_cut(graph: lg.Graph) -> np.ndarray:
    """A mask of one side of the least normalized cut that we can find, in an unweighted graph.

    The problem is NP-hard. This bisects the graph along several mixtures of its slowest
    eigenvectors and improves each cut by maximum flows, where the thesis uses total variation.
    """
    if graph.n_components > 1:
        return graph.components != np.bincount(graph.components).argmax()
    vectors = lg.eigenpairs(graph, 4, laplacian="random_walk")[1][:, 1:]
    mixtures = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1)]
    levels = (vectors @ mixture for mixture in mixtures)
    cuts = [_improve(graph, level > np.median(level)) for level in levels]
    return min(cuts, key=lambda cut: cut[0])[1]


def _improve(graph: lg.Graph, inside: np.ndarray) -> tuple[float, np.ndarray]:
    """Andersen and Lang's flow improvement, restarted from its own result until it stalls."""
    edges, degree, n = graph.adjacency() * EDGE_CAPACITY, graph.degree, graph.n_nodes
    value = lg.normalized_cut(graph, np.flatnonzero(inside))
    while True:
        if degree[inside].sum() > degree.sum() / 2:
            inside = ~inside
        # A cut cheaper than all the source's edges together has a lower normalized cut.
        pull = value * EDGE_CAPACITY * degree
        balance = degree[inside].sum() / degree[~inside].sum()
        source, sink = (pull * inside)[None], (balance * pull * ~inside)[:, None]
        blocks = [[edges, np.zeros((n, 1)), sink], [source, None, None], [None, [[0]], None]]
        network = sparse.block_array(blocks, format="csr").rint().astype(np.int32)
        residual = network - csgraph.maximum_flow(network, n, n + 1).flow
        reached = csgraph.breadth_first_order(residual > 0, n, return_predecessors=False)
        nodes = reached[reached < n]
        if not 0 < len(nodes) < n or (lower := lg.normalized_cut(graph, nodes)) >= value:
            return value, inside
        value, inside = lower, np.isin(np.arange(n), nodes)


def density_tree_cut(X: Array) -> np.ndarray:
    """A mask of one of two clusters, from Chaudhuri and Dasgupta's tree with ``k = d·log n``.

    The tree is cut at the lowest density that leaves two clusters of a tenth of the points each.
    The other points join the nearer of the two, since PageRank and the cut place every point.
    """
    n, distances = len(X), squareform(pdist(X))
    k = round(X.shape[1] * np.log(n))
    reach = np.partition(distances, k, axis=1)[:, k]
    joined_at = np.maximum(np.maximum.outer(reach, reach), distances / np.sqrt(2))
    tree = csgraph.minimum_spanning_tree(np.triu(joined_at, 1)).tocoo()
    clusters, split = DisjointSet(range(n)), None
    for ends in np.transpose(tree.coords)[np.argsort(tree.data)]:
        if min(map(clusters.subset_size, ends)) >= n / 10:
            split = [distances[list(clusters.subset(end))].min(axis=0) for end in ends]
        clusters.merge(*ends)
    return np.ones(n, dtype=bool) if split is None else split[0] < split[1]
