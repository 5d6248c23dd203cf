"""Splitting the observations into folds, in a way that ignores the order of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lapgraph._regress.nodes import FEW_NODES, Indices, Nodes, mean_by, merge_rows
from lapgraph._validation import Floats

_FOLDS = 10


@dataclass(frozen=True)
class Fold:
    """Some observations, and the nodes as they would be without them."""

    nodes: Nodes
    node: Indices
    values: Floats
    weights: Floats


class Observations:
    """The distinct (x, y) pairs at a random sample of the nodes.

    Equal rows are usually copies of one measurement: held out apart, each would predict the other
    and flatter the fit. But where y takes a few values, or x does, they are real replicates.
    """

    def __init__(
        self,
        nodes: Nodes,
        node_of_row: Indices,
        y: Floats,
        weights: Floats,
        seed: int,
        held_out: int = 3000,
    ) -> None:
        self.nodes, self.held_out = nodes, held_out
        labeled = nodes.mass > 0
        draws = nodes.draw[labeled]
        count = min(_FOLDS * self.held_out, len(draws))
        last = np.partition(draws, count - 1)[count - 1]
        rows = np.flatnonzero((nodes.draw <= last)[node_of_row] & (weights > 0))

        first, pair_of_row, order = merge_rows(np.c_[nodes.draw[node_of_row[rows]], y[rows]])
        order = order[np.random.default_rng(seed).permutation(len(order))]
        self.node = node_of_row[rows[first[order]]]
        self.values = y[rows[first[order]]]
        self.weights = np.bincount(pair_of_row, weights[rows])[order].astype(np.float64)

        discrete = len(order) > count and len(merge_rows(self.values)[0]) ** 2 <= len(order)
        replicated = discrete or count < FEW_NODES
        self.counts = np.maximum(np.floor(self.weights), 1) if replicated else np.ones(len(order))

        # The scatter among the observations at one node is noise and nothing else.
        self.scatter = self.weights @ (self.values - nodes.values[self.node]) ** 2
        self.scatter_dof = float(self.counts.sum() - count)

    def folds(self) -> Iterator[Fold]:
        """Tenths of the observations, until enough have been held out."""
        index = np.arange(len(self.node))
        shares = np.minimum(self.counts, _FOLDS)  # Replicates are dealt out over several folds.
        sampled, place = np.unique(self.node, return_inverse=True)
        if self.counts.sum() == 1:  # A single observation can only be compared with itself.
            yield Fold(self.nodes, self.node, self.values, self.weights)
        remaining = self.held_out
        for number in range(_FOLDS):
            held = np.flatnonzero((number - index) % _FOLDS < shares)[: self.held_out]
            held_weights = self.weights[held] / shares[held]
            kept = self.weights.copy()
            kept[held] -= held_weights
            if not held.size or not kept.any():
                continue
            mass, values = self.nodes.mass.copy(), self.nodes.values.copy()
            mass[sampled], values[sampled] = mean_by(place, self.values, kept, len(sampled))
            nodes = replace(self.nodes, mass=mass, values=values)
            yield Fold(nodes, self.node[held], self.values[held], held_weights)
            remaining -= len(held)
            if remaining < self.held_out / _FOLDS:
                return
