"""Three kinds of evidence on the class of each node, from the labels of some."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import Graph, Nodes, mean_by
from lapgraph._input import Floats
from lapgraph._solve import smooth

_RHO_OF_LABELS = 2.5  # Over the mean degree, if every node has one. Fewer must reach farther.
_RHO_OF_GUESSES = 30
_CONFIDENCE = 3  # A guess is the softmax of this many times the standardised scores.
_CLEAR_GAIN = 1.5
_EXTRA_CUT = 0.3  # In mean degrees.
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

    def __init__(self, nodes: Nodes, graph: Graph, labelled_share: float) -> None:
        self._nodes, self._graph = nodes, graph
        self._rho = _RHO_OF_LABELS / labelled_share**0.6 / (graph.degree.mean() or 1)
        self._edges = graph.adjacency(n_jobs=nodes.threads)
        self.has_columns = nodes.has_coordinates and nodes.points.shape[1] <= _MOST_COLUMNS

    def diffused(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """The smoothed labels; the smoothed guesses that follow from them; and those guesses.

        A few labels are spikes on a nearly constant function, whose level says little. Centring
        takes it out, as in Poisson learning (Calder, Cook, Thorpe and Slepcev, 2020), but evens out
        the classes' sizes, so it is dropped where they part much better without it. The guesses
        then spread from whole regions, which makes it matter less where each label fell.
        """
        graph, mass = self._graph, counts.sum(axis=1)
        shares = counts / np.maximum(mass, 1)[:, None]
        reached = np.bincount(graph.components, mass)[graph.components] > 0
        plain, centred = self._smoothed(shares, self._rho, mass, 1e-3, reached)
        uneven = _CLEAR_GAIN * self._normalized_cut(plain) < self._normalized_cut(centred)
        first = self._standardise(plain if uneven else centred, reached)

        guesses = softmax(_CONFIDENCE * first)
        guesses[mass > 0] = shares[mass > 0]
        reached |= self._nodes.has_distances  # The other components now have guesses.
        degree = np.where(graph.degree > 0, graph.degree, 1)
        plain, centred = self._smoothed(guesses, _RHO_OF_GUESSES, degree, 1e-2, reached)
        return np.arcsinh(first), self._standardise(plain if uneven else centred, reached), guesses

    def discriminant(self, counts: Floats, guesses: Floats) -> Discriminant:
        """Fitted half to the labels and half to the guesses. Unlike the graph, it ignores the
        units of the columns and discounts those that vary within the classes."""
        centre, spread, standard, moments = self._columns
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
    def _columns(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The centre, the spread, the standardised coordinates, and their second moments."""
        coordinates = self._nodes.coordinates
        centre = np.median(coordinates, axis=0)
        spread = np.abs(coordinates - centre).max(axis=0)  # First, so that no square overflows.
        spread[spread == 0] = np.inf
        standard = (coordinates - centre) / spread
        deviation = np.where(np.isfinite(spread), standard.std(axis=0), 1)
        standard /= deviation
        return centre, spread * deviation, standard, standard.T @ standard / len(standard)

    def _smoothed(
        self, values: Floats, rho: float, mass: Floats, rtol: float, reached: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        """Less an equal share for each class; and less each class's own mean."""
        threads = self._nodes.threads
        fitted = smooth(self._graph, values, rho, weights=mass, rtol=rtol, n_jobs=threads)
        centred = fitted - reached @ fitted / reached.sum()
        centred /= np.sqrt(mass @ values / mass.sum())  # Or the common classes drown the rare.
        return fitted - 1 / values.shape[1], centred

    def _normalized_cut(self, scores: Floats) -> float:
        """Summed over the classes, each with a little extra cut, so that a tiny one is not free."""
        best, count, degree = scores.argmax(axis=1), scores.shape[1], self._graph.degree
        ours, theirs = best.repeat(np.diff(self._edges.indptr)), best[self._edges.indices]
        leaving, extra = ours != theirs, _EXTRA_CUT * (degree.mean() or 1)
        cuts = np.bincount(ours[leaving], self._edges.data[leaving], count)
        return float(np.sum((cuts + extra) / (np.bincount(best, degree, count) + extra)))

    def _standardise(self, scores: Floats, reached: NDArray[np.bool_]) -> Floats:
        """In place. A component with no label is scored by what lies near, or else not at all."""
        scores[~reached] = 0
        scores /= max(
            np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])[reached].mean(), 1e-9
        )
        if self._nodes.has_distances and not reached.all():
            known, orphans = np.flatnonzero(reached), np.flatnonzero(~reached)
            near = self._nodes.subset(known).average(self._nodes.points[orphans], scores[known])
            group, count = self._graph.components[orphans], self._graph.n_components
            scores[orphans] = mean_by(group, near, np.ones(len(orphans)), count)[1][group]
        return scores
