"""What a graph says of the class of each node, from the labels of some."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from lapgraph._graphs import Graph, core_of, reweighted
from lapgraph._input import Floats
from lapgraph._solve import make_solver

#: A walk's chance to end at each step. From a label it is this times the labelled share to the
#: power 1.5, since fewer labels must reach farther.
_END_OF_LABELS = 0.3
#: From a guess it is the first, plus the second times the labelled share.
_END_OF_GUESSES = 0.03, 0.5
_CONFIDENCE = 3  # A guess is the softmax of this many times the standardised densities.
_DEGREE_POWER = 0.25
_MAX_ITERATIONS = 1000


def sharpness_for(labelled_share: float) -> float:
    """A steep kernel carries a few labels far, and a flat one averages the noise of many."""
    return 12 - 9 * labelled_share


class Diffused(NamedTuple):
    """Each of shape (nodes, classes)."""

    #: Where walks from a class's labels end, with a mean of 1 over the nodes.
    density: Floats
    #: Soft labels that follow from it. They sum to less than 1 where few walks arrive.
    guesses: Floats
    #: The guesses, smoothed.
    votes: Floats


class Diffusion:
    """Spreads any number of sets of labels over one graph."""

    def __init__(self, graph: Graph, labelled_share: float, threads: int) -> None:
        graph = _with_evener_degrees(graph, threads)
        degree = graph.degree.mean() or 1
        far = _END_OF_LABELS * labelled_share**1.5
        near = _END_OF_GUESSES[0] + _END_OF_GUESSES[1] * labelled_share
        self._far = make_solver(graph, 1 / (far * degree), None, threads)
        self._near = make_solver(graph, 1 / (near * degree), None, threads)
        self._threads = threads

    def __call__(self, labels: Floats) -> Diffused:
        """`labels` has the weight of each class at each node, which is about 1 for a usual label.

        A few labels are spikes on a nearly constant density, so only the excess over its mean
        counts, as in Poisson learning (Calder, Cook, Thorpe and Slepcev, 2020). The guesses then
        spread from whole regions, which makes it matter less where each label fell.
        """
        density = self._far.smooth(labels.T, 1e-3, _MAX_ITERATIONS, self._threads)[0].T
        density /= labels.mean(axis=0)
        np.maximum(density, 0, out=density)

        # The root is halfway between classes of equal size and classes in the labels' proportions.
        excess = (density - 1) * np.sqrt(labels.sum(axis=0))
        excess /= np.sqrt(np.mean(excess**2, axis=1, keepdims=True)) + 1e-6
        guesses = softmax(_CONFIDENCE * np.arcsinh(excess, out=excess), axis=1)
        guesses *= np.minimum(density.max(axis=1, keepdims=True), 1)
        known = np.flatnonzero(labels.any(axis=1))
        mass = labels[known].sum(axis=1, keepdims=True)
        guesses[known] = guesses[known] * np.maximum(1 - mass, 0) + labels[known] / mass.clip(1)

        votes = self._near.smooth(guesses.T, 1e-2, _MAX_ITERATIONS, self._threads)[0].T
        return Diffused(density, guesses, np.maximum(votes, 0, out=votes))


def _with_evener_degrees(graph: Graph, threads: int) -> Graph:
    """A steep kernel leaves some nodes so faintly attached that a label there would stay put."""
    core = core_of(graph)
    factors = np.where(graph.degree > 0, graph.degree, 1)[core.order] ** -_DEGREE_POWER
    weights = factors.repeat(np.diff(core.offsets))
    weights *= factors[core.columns]
    if core.weights.size:
        weights *= core.weights
    return reweighted(core, weights, threads)
