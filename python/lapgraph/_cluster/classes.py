"""Class probabilities from a few labels: the evidence, weighed on labels that were held out."""

from typing import NamedTuple

import numpy as np

from lapgraph._cluster.evidence import Discriminant, Evidence, softmax
from lapgraph._graphs import Data, Graph, Indices, Nodes
from lapgraph._input import Floats

_FOLDS = 4
_ENOUGH = 2000  # Held-out nodes, after which no further fold is tried.
#: Normal priors for the weights of the labels, the guesses and the discriminant, and for each bias.
_USUAL_WEIGHTS = np.array([0.5, 1.2, 0.0])
_WEIGHT_SPREADS = np.array([1.0, 1.0, 3.0])
_BIAS_SPREAD = 1.0
_THIN = 8  # So many held-out labels count for half, and fewer for much less.
#: If labels are sparse, a gamma prior of this power lifts a low sum of the graph's two weights.
_FAITH, _LOW = 16, 0.6


class Classes(NamedTuple):
    """A fitted classifier, as plain data."""

    #: Of shape (nodes, classes): the labels, and the log odds from the graph.
    counts: Floats
    logits: Floats
    #: The fields of a `Discriminant`, and the weight of its probabilities in the log odds.
    line: tuple[Floats, Floats, Floats] | None
    line_weight: float

    def on_nodes(self, nodes: Nodes, which: Indices) -> Floats:
        """The probabilities. Beside a node's own labels, all other evidence counts as one more."""
        points = None if self.line is None else nodes.points[which]
        counts = self.counts[which]
        guessed = self._probabilities(nodes, self.logits[which], points)
        return np.asarray((counts + guessed) / (counts.sum(axis=1, keepdims=True) + 1))

    def at(self, nodes: Nodes, data: Data) -> Floats:
        """The probabilities at any rows."""
        result = self._probabilities(
            nodes, nodes.average(data, self.logits, kernel=_biweight), data
        )
        node = nodes.find(data)
        result[node >= 0] = self.on_nodes(nodes, node[node >= 0])
        return result

    def _probabilities(self, nodes: Nodes, logits: Floats, points: object) -> Floats:
        if self.line is not None and len(logits):
            linear = Discriminant(*self.line).probabilities(nodes.space.embed(points))
            logits = logits + self.line_weight * linear
        return softmax(logits)


def classify(nodes: Nodes, graph: Graph, counts: Floats) -> Classes:
    """`counts` has each node's number of labels of each class."""
    share = float(counts.any(axis=1).mean())
    evidence = Evidence(nodes, graph, share)
    scores, truths = [], []
    for fold in _folds(counts, nodes.draw(0)):
        kept = counts.copy()
        kept[fold] = 0
        # A label that no other can reach says nothing about how well they spread.
        reached = np.bincount(graph.components, kept.sum(axis=1)) > 0
        if not len(held := fold[reached[graph.components[fold]]]):
            continue
        first, second, guesses = evidence.diffused(kept)
        linear = np.zeros_like(counts[held])
        if evidence.has_columns:
            coordinates = nodes.space.embed(nodes.points[held])
            linear = evidence.discriminant(kept, guesses).probabilities(coordinates)
        scores.append(np.stack([first[held], second[held], linear], axis=2))
        truths.append(counts[held] / counts[held].sum(axis=1, keepdims=True))

    weights, biases = _USUAL_WEIGHTS, np.zeros(counts.shape[1])
    if scores:
        weights, biases = _calibrate(np.concatenate(scores), np.concatenate(truths), share)
    first, second, guesses = evidence.diffused(counts)
    logits = weights[0] * first + weights[1] * second + biases
    if weights[2] == 0:
        return Classes(counts, logits, None, 0.0)
    centre, slopes, offsets = evidence.discriminant(counts, guesses)
    return Classes(counts, logits, (centre, slopes, offsets), float(weights[2]))


def _biweight(t: Floats) -> Floats:
    """Finite at a node, since the log odds there lean to its own label, which may be noise."""
    return (1 - t * t) ** 2


def _folds(counts: Floats, ranks: Indices) -> list[Indices]:
    """Labelled nodes, dealt out class by class. Each fold leaves a label of every class behind."""
    labelled = np.flatnonzero(counts.any(axis=1))
    dealt = labelled[np.lexsort((ranks[labelled], counts[labelled].argmax(axis=1)))]
    folds: list[Indices] = []
    for start in range(_FOLDS):
        held = dealt[start::_FOLDS]
        emptied = counts[held].sum(axis=0) == counts.sum(axis=0)
        held = held[~counts[held][:, emptied].any(axis=1)]
        if len(held) and sum(map(len, folds)) < _ENOUGH:
            folds.append(held[:: len(held) // (10 * _ENOUGH) + 1])
    return folds


def _calibrate(scores: Floats, truths: Floats, labelled_share: float) -> tuple[Floats, Floats]:
    """The most probable weights and biases of a multinomial logistic model.

    Among sparse labels, many are alone in their clusters even where these touch. They fail when
    held out and not in the final fit. So a few labels hardly move the prior, and it takes many to
    show that the graph says nothing.
    """
    from scipy.optimize import minimize  # Slow to import.

    n_weights, n_classes = len(_USUAL_WEIGHTS), truths.shape[1]
    usual = np.r_[_USUAL_WEIGHTS, np.zeros(n_classes)]
    spreads = np.r_[_WEIGHT_SPREADS, np.full(n_classes, _BIAS_SPREAD)]
    trust = len(truths) ** 2 / (len(truths) ** 2 + _THIN**2)
    faith = _FAITH * (1 - labelled_share) ** 4

    def loss(parameters: Floats) -> tuple[float, Floats]:
        fitted = softmax(scores @ parameters[:n_weights] + parameters[n_weights:])
        errors, strain = trust * (fitted - truths), (parameters - usual) / spreads
        gradient = np.r_[np.tensordot(errors, scores), errors.sum(axis=0)] + strain / spreads
        kept = min(parameters[:2].sum() / _LOW + 1e-3, 1)
        gradient[:2] += faith * (1 - 1 / kept) / _LOW
        prior = strain @ strain / 2 + faith * (kept - np.log(kept))
        return prior - trust * np.vdot(truths, np.log(fitted + 1e-300)), gradient

    bounds = [(0, None)] * n_weights + [(None, None)] * n_classes
    best = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:n_weights], best[n_weights:]
