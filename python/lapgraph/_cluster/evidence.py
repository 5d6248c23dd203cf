"""Three kinds of evidence on the class of each node, from the labels of some."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import Graph, Nodes, mean_by
from lapgraph._input import Floats
from lapgraph._solve import smooth

_RHO_OF_LABELS = 10  # In units of one over the mean degree.
_RHO_OF_GUESSES = 30
_CONFIDENCE = 3  # A guess is the softmax of this many times the standardised scores.
_SHRINKAGE = 0.1
_MOST_COLUMNS = 1024  # The discriminant's cost grows with the cube of their number.


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Discriminant(NamedTuple):
    """Fisher's linear classifier."""

    centre: Floats
    slopes: Floats
    offsets: Floats

    def probabilities(self, coordinates: Floats) -> Floats:
        return softmax((coordinates - self.centre) @ self.slopes + self.offsets)


class Evidence:
    """Methods take the (nodes, classes) counts of labels, and give a score for each entry."""

    def __init__(self, nodes: Nodes, graph: Graph) -> None:
        self._nodes, self._graph = nodes, graph
        self.has_columns = nodes.has_coordinates and nodes.points.shape[1] <= _MOST_COLUMNS

    def diffused(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """The smoothed labels; the smoothed guesses that follow from them; and those guesses.

        A few labels are spikes on a nearly constant function, whose level says nothing. Centring
        takes it out, as in Poisson learning (Calder, Cook, Thorpe and Slepcev, 2020). The guesses
        then spread from whole regions, which evens out where each label happened to fall.
        """
        graph, mass = self._graph, counts.sum(axis=1)
        labelled, degree = mass > 0, np.where(graph.degree > 0, graph.degree, 1)
        shares = counts / np.maximum(mass, 1)[:, None]
        reached = np.bincount(graph.components, mass)[graph.components] > 0
        rho = _RHO_OF_LABELS / (graph.degree.mean() or 1)
        first = self._scores(shares, rho, mass, 1e-3, reached)
        guesses = softmax(_CONFIDENCE * first)
        guesses[labelled] = shares[labelled]
        second = self._scores(guesses, _RHO_OF_GUESSES, degree, 1e-2, reached)
        return np.arcsinh(first), second, guesses

    def discriminant(self, counts: Floats, guesses: Floats) -> Discriminant:
        """Fitted half to the labels and half to the guesses. Unlike the graph, it ignores the
        units of the columns and discounts those that vary within the classes."""
        centre, spread, standard, moments = self._standardised
        mass = counts.sum(axis=1)
        labelled = np.flatnonzero(mass)
        shares = (guesses / len(guesses) + counts / mass.sum()) / 2
        totals = shares.sum(axis=0)
        means = shares.T @ standard / totals[:, None]
        own = (standard[labelled].T * mass[labelled]) @ standard[labelled] / mass.sum()
        within = (moments + own) / 2 - (means.T * totals) @ means
        ridge = _SHRINKAGE * max(np.trace(within) / len(within), 1e-6)
        slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
        return Discriminant(centre, slopes / spread[:, None], -(means.T * slopes).sum(axis=0) / 2)

    @cached_property
    def _standardised(self) -> tuple[Floats, Floats, Floats, Floats]:
        coordinates = self._nodes.coordinates
        centre = np.median(coordinates, axis=0)
        spread = np.abs(coordinates - centre).max(axis=0)  # First, so that no square overflows.
        spread[spread == 0] = np.inf
        standard = (coordinates - centre) / spread
        deviation = np.where(np.isfinite(spread), standard.std(axis=0), 1)
        standard /= deviation
        return centre, spread * deviation, standard, standard.T @ standard / len(standard)

    def _scores(
        self, values: Floats, rho: float, mass: Floats, rtol: float, reached: NDArray[np.bool_]
    ) -> Floats:
        """Smoothed, centred and scaled. A component with no label is scored by what lies near."""
        threads = self._nodes.threads
        scores = smooth(self._graph, values, rho, weights=mass, rtol=rtol, n_jobs=threads)
        scores -= scores.mean(axis=0, where=reached[:, None])
        scores[~reached] = 0
        scores /= np.sqrt(mass @ values / mass.sum())  # Or the common classes drown the rare.
        scores /= max(np.sqrt((scores[reached] ** 2).mean(axis=1)).mean(), 1e-9)
        if self._nodes.has_distances and not reached.all():
            known, orphans = np.flatnonzero(reached), np.flatnonzero(~reached)
            near = self._nodes.subset(known).average(self._nodes.points[orphans], scores[known])
            group, count = self._graph.components[orphans], self._graph.n_components
            scores[orphans] = mean_by(group, near, np.ones(len(orphans)), count)[1][group]
        return scores
