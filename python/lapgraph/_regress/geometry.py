"""How the estimators measure distance, and join points into a graph."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from lapgraph._graphs import Graph, Indices, KDTree, knn_graph, radius_graph
from lapgraph._input import Floats


def nearest(tree: KDTree, X: Floats, k: int, threads: int) -> tuple[Floats, Indices]:
    """The distances to the k nearest points and their rows, ascending. Lower rows win ties."""
    return tree.query(X, range(1, k + 1), n_jobs=threads)


@dataclass(frozen=True)
class GraphOptions:
    """How points become a graph."""

    radius: float | None = None
    n_neighbors: int = 10
    kernel: str | None = None
    metric: str = "euclidean"
    boxsize: ArrayLike | None = None
    threads: int = 1

    def tree(self, points: Floats) -> KDTree:
        return KDTree(points, metric=self.metric, boxsize=self.boxsize, n_jobs=self.threads)

    def graph(self, tree: KDTree) -> Graph:
        if self.radius is not None or tree.n_points == 1:
            kernel = "boxcar" if self.kernel is None else self.kernel
            return radius_graph(tree, self.radius or 0, kernel=kernel, n_jobs=self.threads)
        kernel = "inverse_square" if self.kernel is None else self.kernel
        k = min(self.n_neighbors, tree.n_points - 1)
        return knn_graph(tree, k, kernel=kernel, n_jobs=self.threads)
