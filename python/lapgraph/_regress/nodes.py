"""From rows of data to the nodes of a graph, and to smaller sets of nodes for tuning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lapgraph._core import local_fit as core
from lapgraph._graph import Graph
from lapgraph._neighbors import knn_graph, radius_graph
from lapgraph._resources import resolve_threads
from lapgraph._tree import KDTree
from lapgraph._validation import Floats, as_points

Indices: TypeAlias = NDArray[np.integer[Any]]

FEW_NODES = 10  # With fewer than this, noise cannot be told from signal by the distances.
_PATCHES, _PATCH_NODES = 48, 500


def merge_rows(X: NDArray[Any]) -> tuple[Indices, Indices, Indices]:
    """The distinct rows of X, numbered in order of first appearance.

    Returns the first row of each, the number of each row, and the numbers in lexical order.
    """
    order = np.argsort(X[:, 0])
    leading = X[order, 0]
    is_new = np.append(True, leading[1:] != leading[:-1])
    # Sorting on every column is slow, and needed only where the first one ties.
    tied = np.flatnonzero(~is_new | np.append(~is_new[1:], False))
    order[tied] = order[tied][np.lexsort(X[order[tied]].T[::-1])]
    later = np.flatnonzero(~is_new)
    is_new[later] = (X[order[later]] != X[order[later - 1]]).any(axis=1)

    first = np.minimum.reduceat(order, np.flatnonzero(is_new))
    is_first = np.zeros(len(X), dtype=bool)
    is_first[first] = True
    lexical = (np.cumsum(is_first) - 1)[first]
    number = np.empty_like(order)
    number[order] = lexical[np.cumsum(is_new) - 1]
    return np.flatnonzero(is_first), number, lexical


def mean_by(group: Indices, values: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """Each group's total weight, and its weighted mean of `values` (0 without weight)."""
    totals = np.bincount(group, weights, size).astype(np.float64, copy=False)
    shares = np.divide(weights, totals[group], out=np.zeros(len(group)), where=weights > 0)
    means = np.empty((size, values.shape[1]))
    for column in range(values.shape[1]):
        means[:, column] = np.bincount(group, shares * values[:, column], size)
    return totals, means


def nearest(tree: KDTree, X: Floats, k: int, threads: int) -> tuple[Floats, Indices]:
    """The distances to the k nearest points and their rows, ascending. Lower rows win ties."""
    distances, rows = core.nearest(tree._core, tree._query_tree(X, threads), k, threads)
    return distances / tree._scale, rows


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


def default_graph(X: ArrayLike, n_jobs: int | None = None) -> tuple[Graph, Indices]:
    """The estimators' graph on the distinct rows of X, and each row's node."""
    points = as_points(X)
    first, node_of_row, _ = merge_rows(points)
    options = GraphOptions(threads=resolve_threads(n_jobs))
    graph = options.graph(options.tree(points[first]))
    return graph, node_of_row


@dataclass(frozen=True)
class Nodes:
    """Points with their data. The tree and the graph are built on first use."""

    points: Floats
    mass: Floats  # 0 at an unlabelled node.
    values: Floats  # One column for each output.
    draw: Indices  # A random ranking that ignores the order of the rows: it makes every sample.
    options: GraphOptions

    @property
    def size(self) -> int:
        return len(self.mass)

    @property
    def threads(self) -> int:
        return self.options.threads

    @cached_property
    def tree(self) -> KDTree:
        return self.options.tree(self.points)

    @cached_property
    def graph(self) -> Graph:
        return self.options.graph(self.tree)

    @cached_property
    def spacing(self) -> float:
        """The typical distance to the tenth neighbour."""
        centres = self.points[self.draw < 1000]
        distances = nearest(self.tree, centres, min(11, self.size), self.threads)[0][:, -1]
        return float(np.exp(np.log(distances[distances > 0]).mean())) if distances.any() else 1.0

    def take(self, index: Indices) -> Self:
        """Some of the nodes, in the order of the draw, which leaves no trace of the row order."""
        index = index[np.argsort(self.draw[index])]
        points, mass, values = self.points[index], self.mass[index], self.values[index]
        return replace(self, points=points, mass=mass, values=values, draw=np.arange(len(index)))

    def labeled(self) -> Self:
        return self if self.mass.all() else self.take(np.flatnonzero(self.mass))

    def sample(self, size: int) -> Self:
        return self.take(np.flatnonzero(self.draw < size))

    @cached_property
    def patches(self) -> Self:
        """A sample that keeps the density: the surroundings of a few labelled nodes."""
        if self.size <= _PATCHES * _PATCH_NODES:
            return self.sample(self.size)
        draws = np.where(self.mass > 0, self.draw, self.size + self.draw)
        centres = np.argpartition(draws, _PATCHES)[:_PATCHES]
        distances, members = nearest(self.tree, self.points[centres], _PATCH_NODES, self.threads)
        # Which of the nodes that tie with the last were found depends on the order of the rows.
        inside = distances < (1 - 1e-9) * distances[:, -1:]
        return self.take(np.union1d(members[inside], centres))

    def pooled(self) -> Self:
        """A coarse copy: the data in each leaf of the tree, moved to one of its nodes."""
        order, starts = self.tree._core.order, core.leaf_starts(self.tree._core)
        leaf = np.repeat(np.arange(len(starts)), np.diff(starts, append=self.size))
        mass, values = mean_by(leaf, self.values[order], self.mass[order], len(starts))
        draws = self.draw[order]
        kept = order[draws == np.minimum.reduceat(draws, starts)[leaf]]
        draw = np.argsort(np.argsort(self.draw[kept]))
        return replace(self, points=self.points[kept], mass=mass, values=values, draw=draw)

    def neighborhoods(self, centres: Indices, size: int) -> tuple[Indices, Floats]:
        """The nodes nearest to each centre, and the straight steps from it to them."""
        members = nearest(self.tree, self.points[centres], size, self.threads)[1]
        tree = self.tree._core
        steps = tree.points[tree.rank[members]] - tree.points[tree.rank[centres], None]
        if self.tree._boxsize is not None:
            period = self.tree._boxsize * self.tree._scale
            steps -= np.where(np.abs(steps) > period / 2, np.copysign(period, steps), 0)
        return members, steps
