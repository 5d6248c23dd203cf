"""Choosing the window of a kernel average by held-out error."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from lapgraph._core.local_average import LocalAverage
from lapgraph._extend.local_average import window
from lapgraph._graphs import KDTree
from lapgraph._input import Floats
from lapgraph._progress import progress_bar
from lapgraph._regress.holdout import Fold
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.search import descend

_OCTAVE = 16  # Steps of the grid in each doubling of the bandwidth, or of the neighbours.
_MOST_NEIGHBORS_OCTAVES = 8


def held_out_count(nodes: Nodes, kernel: str, order: int) -> int:
    """More observations tell bandwidths apart better, but a wide window may visit every node."""
    flat = nodes.options.metric == "euclidean" and nodes.options.boxsize is None
    if flat and nodes.points.shape[1] <= 2 and order == 2 and kernel in ("boxcar", "epanechnikov"):
        return 10_000
    return int(np.clip(1e9 / nodes.points.size, 500, 5000))


def tune_window(
    nodes: Nodes,
    folds: Iterable[Fold],
    min_neighbors: int | None,
    profile: dict[str, Any],
    progress: bool,
) -> tuple[float, int, Floats, Floats]:
    """The best bandwidth and least number of neighbours, and a curve of bandwidths and errors."""
    held_out = [_HeldOut(nodes.tree, fold) for fold in folds]
    total = sum(part.weights.sum() for part in held_out)

    def bandwidth(step: int) -> float:
        return float(nodes.spacing * 2 ** (step / _OCTAVE))

    def neighbors(step: int) -> int:
        return min_neighbors or min(round(2 ** (step / _OCTAVE)), nodes.size)

    @functools.cache
    def error(step: int, k: int) -> float:
        bar.advance()
        return float(sum(part.squares(bandwidth(step), k, profile) for part in held_out) / total)

    def cost(position: tuple[int, ...]) -> float:
        return error(position[0], neighbors(position[1]))

    ranges = [range(-10 * _OCTAVE, 30 * _OCTAVE), range(_MOST_NEIGHBORS_OCTAVES * _OCTAVE + 1)]
    # In many dimensions a small step in the bandwidth is a large one in the points within it.
    steps = (16, 8, 4) if nodes.points.shape[1] <= 3 else (16, 8, 4, 2, 1)
    with progress_bar(progress, "trial") as bar:
        bar.describe("Bandwidth")
        # Whichever of the two gives the wider window hides the other, so each leads one search.
        by_bandwidth = descend(cost, (0, 0), ranges, steps)
        by_neighbors = descend(cost, (-2 * _OCTAVE, 3 * _OCTAVE), ranges, steps)
        found = by_neighbors if cost(by_neighbors) < 0.999 * cost(by_bandwidth) else by_bandwidth
        k = neighbors(found[1])
        around = range(found[0] - 2 * _OCTAVE, found[0] + _OCTAVE + 1, _OCTAVE // 2)
        errors = np.array([error(step, k) for step in around])
    bandwidths = np.array([bandwidth(step) for step in around])
    # The widest of those that tie, so that rounding does not make the choice.
    best = np.flatnonzero(errors <= errors.min() * (1 + 1e-9) + 1e-20)[-1]
    return float(bandwidths[best]), k, bandwidths, errors


class _HeldOut:
    """A fold's observations, and the average of the nodes without them."""

    def __init__(self, tree: KDTree, fold: Fold) -> None:
        nodes = fold.nodes
        self.values, self.weights, self.threads = fold.values, fold.weights, nodes.threads
        self.tree, kept = tree._subset(nodes.mass > 0, self.threads)
        self.queries = self.tree._query_tree(nodes.points[fold.node], self.threads)
        self.average = LocalAverage(
            self.tree._core, nodes.mass[kept], nodes.values[kept], self.threads
        )

    def squares(self, bandwidth: float, k: int, profile: dict[str, Any]) -> float:
        shape = window(self.tree, bandwidth, k, **profile)
        errors = self.average.predict(self.queries, shape, self.threads) - self.values
        return float(np.sum(self.weights * (errors**2).mean(axis=1)))
