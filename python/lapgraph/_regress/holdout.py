"""Splitting the observations into folds, in a way that ignores the order of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lapgraph._graphs import SAME_VALUE, Indices, KDTree, mean_by, tempered
from lapgraph._input import Floats
from lapgraph._regress.nodes import FEW_NODES, Nodes

_FOLDS = 10
_FEW_COPIES = 5  # Of the average row.
_MOST_COPIES = 10_000  # Of the lightest row in a table of counts.


@dataclass(frozen=True)
class Fold:
    """Some observations, and the nodes as they would be without them."""

    nodes: Nodes
    node: Indices
    values: Floats
    weights: Floats  # Of their errors in a score.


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
        self.nodes, self.held_out, self.seed = nodes, held_out, seed
        draws = nodes.draw if nodes.mass.all() else nodes.draw[nodes.mass > 0]
        count = min(_FOLDS * self.held_out, len(draws))
        last = count - 1 if len(draws) == nodes.size else np.partition(draws, count - 1)[count - 1]
        rows = np.flatnonzero((nodes.draw <= last).take(node_of_row) & (weights > 0))
        rows = rows[np.lexsort((*y[rows].T[::-1], nodes.draw[node_of_row[rows]]))]
        node, y, weights = node_of_row[rows], y[rows], weights[rows]

        starts = _pair_starts(node, y)
        order = np.random.default_rng(seed).permutation(len(starts))
        self.node, self.values = node[starts[order]], y[starts[order]]
        self.weights = np.add.reduceat(weights, starts)[order]
        self.sampled, self.place = np.unique(self.node, return_inverse=True)

        discrete = len(order) > count and _distinct(self.values) ** 2 <= len(order)
        self.counts = np.ones(len(order))
        if discrete or count < FEW_NODES:
            copies = _copies(weights, is_table=discrete and len(order) == len(rows))
            self.counts = np.add.reduceat(copies, starts)[order]

        mass = nodes.mass[self.sampled]
        say = tempered(mass) / mass
        self.say = say[self.place]
        # The scatter among the observations at one node is noise and nothing else.
        self.scatter = (self.say * self.weights) @ (self.values - nodes.values[self.node]) ** 2
        self.scatter_dof = float(say @ (np.bincount(self.place, self.counts) - 1))

    def folds(self) -> Iterator[Fold]:
        """Tenths of the observations, until enough have been held out."""
        sampled, place = self.sampled, self.place
        if self.counts.sum() == 1:  # A single observation can only be compared with itself.
            yield Fold(self.nodes, self.node, self.values, self.weights)
        remaining = self.held_out
        rng, undealt = np.random.default_rng(self.seed), self.counts.astype(np.int64)
        several = np.flatnonzero(undealt > 1)
        for number in range(_FOLDS):
            dealt = (np.arange(len(undealt)) % _FOLDS == number).astype(np.int64)
            # At random: an even deal would leave each node's mean as it is, and so flatter it.
            dealt[several] = rng.binomial(undealt[several], 1 / (_FOLDS - number))
            undealt -= dealt
            held = np.flatnonzero(dealt)[: self.held_out]
            held_weights = self.weights[held] * (dealt[held] / self.counts[held])
            kept = self.weights.copy()
            kept[held] -= held_weights
            if not held.size or not kept.any():
                continue
            mass, values = self.nodes.mass.copy(), self.nodes.values.copy()
            mass[sampled], values[sampled] = mean_by(place, self.values, kept, len(sampled))
            nodes = replace(self.nodes, mass=mass, values=values)
            yield Fold(nodes, self.node[held], self.values[held], self.say[held] * held_weights)
            remaining -= len(held)
            if remaining < self.held_out / _FOLDS:
                return


def _pair_starts(node: Indices, y: Floats) -> Indices:
    """In sorted rows, the first of each run with one node and, up to rounding, one y."""
    steps = np.abs(np.diff(y, axis=0)).max(axis=1)
    moved = node[1:] != node[:-1]
    # The more values a node has, the closer two of them come by chance.
    run = np.cumsum(moved)
    gaps = np.bincount(run, ~moved & (steps > 0))[run]
    return np.flatnonzero(np.append(True, moved | (steps * gaps > SAME_VALUE)))


def _distinct(values: Floats) -> int:
    return int(np.count_nonzero(KDTree(values, n_jobs=1)._is_new_place()))


def _copies(weights: Floats, is_table: bool) -> Floats:
    """How many observations each row stands for, whatever the unit of the weights.

    Whole multiples of one unit are counts if they are small, or if each (x, y) pair is listed once.
    Any other weight is the precision of a single observation.
    """
    ones = np.ones(len(weights))
    if weights.min() < 1e-12 * weights.max():
        return ones
    copies, lightest = weights / weights.min(), 1
    while (broken := np.abs(copies - copies.round()) > 1e-9 * copies).any():
        parts = Fraction(copies[broken].min()).limit_denominator(_MOST_COPIES).denominator
        copies, lightest = copies * parts, lightest * parts
        if parts == 1 or lightest > _MOST_COPIES:
            return ones
    return copies.round() if is_table or copies.mean() <= _FEW_COPIES else ones
