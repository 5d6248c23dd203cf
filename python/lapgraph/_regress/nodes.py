"""The nodes that an estimator fits, and smaller sets of them for tuning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._core import local_fit as core
from lapgraph._graphs import Graph, Indices, KDTree, draw, mean_by, merge_rows
from lapgraph._input import Floats, as_points
from lapgraph._regress.geometry import GraphOptions, nearest
from lapgraph._resources import resolve_threads

FEW_NODES = 10  # With fewer than this, noise cannot be told from signal by the distances.
_PATCHES, _PATCH_NODES = 48, 500


def default_graph(X: ArrayLike, n_jobs: int | None = None) -> tuple[Graph, Indices]:
    """The estimators' graph on the distinct rows of X, and each row's node."""
    points, options = as_points(X), GraphOptions(threads=resolve_threads(n_jobs))
    no_values, weights = np.empty((len(points), 0)), np.ones(len(points))
    nodes, node_of_row = Nodes.of_rows(points, no_values, weights, options, seed=0)
    return nodes.graph, node_of_row


@dataclass(frozen=True)
class Nodes:
    """Points with their data. The tree and the graph are built on first use."""

    points: Floats
    mass: Floats  # 0 at an unlabelled node.
    values: Floats  # One column for each output.
    draw: Indices  # A random ranking that ignores the order of the rows: it makes every sample.
    options: GraphOptions

    @classmethod
    def of_rows(
        cls, points: Floats, values: Floats, mass: Floats, options: GraphOptions, seed: int
    ) -> tuple[Self, Indices]:
        """One node for each distinct point, in order of first appearance, and each row's node."""
        tree = options.tree(points)
        if options.radius is not None or tree._is_new_place().all():
            node: Indices = np.arange(len(points))  # The thesis joins repeats like any other rows.
        else:
            first, node, repeated = merge_rows(tree)
            shared = node[repeated]
            totals, means = mean_by(shared, values[repeated], mass[repeated], len(first))
            points, values, mass = (each.take(first, axis=0) for each in (points, values, mass))
            mass[shared], values[shared] = totals[shared], means[shared]
            tree = options.tree(points)
        nodes = cls(points, mass, values, draw(tree, seed, options.threads), options)
        vars(nodes)["tree"] = tree
        return nodes, node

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
    def extents(self) -> Floats:
        """The range of each of the tree's coordinates."""
        return np.array([np.ptp(column) for column in self.tree._core.points.T])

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
        if self.mass.all():
            centres = np.flatnonzero(self.draw < _PATCHES)
        else:
            centres = np.argpartition(self.draw + self.size * (self.mass == 0), _PATCHES)[:_PATCHES]
        distances, members = nearest(self.tree, self.points[centres], _PATCH_NODES, self.threads)
        # Which of the nodes that tie with the last were found depends on the order of the rows.
        inside = distances < (1 - 1e-9) * distances[:, -1:]
        return self.take(np.union1d(members[inside], centres))

    def pooled(self) -> Self:
        """A coarse copy: the data in each leaf of the tree, moved to one of its nodes."""
        order, starts = self.tree._core.order, core.leaf_starts(self.tree._core)
        weights = self.mass.take(order)
        mass = np.add.reduceat(weights, starts)
        sums = np.add.reduceat(weights[:, None] * self.values.take(order, axis=0), starts)
        values = sums / np.where(mass > 0, mass, 1)[:, None]
        kept = order[starts + self.draw[order[starts]] % np.diff(starts, append=self.size)]
        draw = np.argsort(np.argsort(self.draw[kept]))
        return replace(self, points=self.points[kept], mass=mass, values=values, draw=draw)

    def neighborhoods(self, centres: Indices, size: int) -> tuple[Indices, Floats]:
        """The nodes nearest to each centre, and the straight steps from it to them."""
        members = nearest(self.tree, self.points[centres], size, self.threads)[1]
        places = self.tree._embed(self.points[np.c_[centres, members].ravel()], "X")
        places = places.reshape(len(centres), size + 1, -1)
        steps = places[:, 1:] - places[:, :1]
        if self.tree._boxsize is not None:
            period = self.tree._boxsize * self.tree._scale
            steps -= np.where(np.isfinite(period), period, 0) * np.round(steps / period)
        return members, steps
