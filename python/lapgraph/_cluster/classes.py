"""Class probabilities from a few labels: the evidence, weighed on labels that were held out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from lapgraph._cluster.calibration import (
    USUAL_WEIGHTS,
    HeldOut,
    fit_concentration,
    fit_resemblance,
    fit_softmax,
)
from lapgraph._cluster.class_model import SCOPE, ClassModel, blend
from lapgraph._cluster.discriminant import Discriminant, Moments
from lapgraph._cluster.evidence import Diffusion
from lapgraph._cluster.remoteness import usual_remoteness
from lapgraph._graphs import Graph, Indices, Nodes, tempered
from lapgraph._input import Floats

_FOLDS = 4
#: Fewer held-out labels than this are topped up by so many simulations, each scored on some nodes.
_ENOUGH, _SIMULATIONS, _SCORED = 30, 2, 300
_MOST_CALIBRATING = 20_000
#: Added before taking logarithms, so that the lack of a density or of votes is finite evidence.
_DENSITY_FLOOR, _VOTE_FLOOR = 0.3, 0.03
_LEAST_DENSITY = 1e-3  # The solver's tolerance.
_TRUST = 2  # A wrong label alone in its cluster takes all of it, unless it counts for very little.


class Classified(NamedTuple):
    model: ClassModel
    #: Of shape (nodes, classes): with the nodes' own labels; and without, or NaN if not held out.
    probabilities: Floats
    held_out: Floats


def classify(nodes: Nodes, graph: Graph, counts: Floats) -> Classified:
    """`counts` has each node's number of labels of each class. Every class has some."""
    mass, prior, ranks = counts.sum(axis=1), counts.sum(axis=0) / counts.sum(), nodes.draw(0)
    # A row that repeats a thousand times must not drown the other labels of its class.
    labels = counts * (2 / (mass + np.median(mass[mass > 0])))[:, None]
    evidence = _Evidence(nodes, graph, float(np.mean(mass > 0)))

    hidden, held = _cross_validate(evidence, labels, mass, ranks)
    sample = _calibrating(held, evidence, labels, nodes)
    slope, intercept = fit_resemblance(sample)

    def in_scope(some: HeldOut) -> Floats:
        return np.asarray(expit(slope * some.log_density.max(axis=1) + intercept + SCOPE))

    weights, biases, noise = fit_softmax(sample, in_scope(sample), prior)
    if_right = blend(softmax(held.features @ weights + biases, axis=1), in_scope(held), prior)
    held_out = np.full_like(counts, np.nan)
    held_out[hidden] = chances = (1 - noise) * if_right + noise * prior

    # Each label counts by the chance that it is not noise, but no class loses weight as a whole.
    totals = labels.sum(axis=0)
    labels[hidden] *= np.maximum(if_right / chances * (1 - noise), 1e-6) ** _TRUST
    labels *= totals / labels.sum(axis=0)
    features, log_density, discriminant = evidence.of_graph(labels, slice(None))
    model = ClassModel(
        logits=features @ weights[:2] + biases,
        discriminant=None if discriminant is None else tuple(discriminant),
        weights=weights[2:],
        resemblance=slope * log_density + intercept,
        usual=usual_remoteness(nodes),
        scope=SCOPE,
        noise=noise,
        prior=prior,
    )
    worth = fit_concentration(counts[hidden], chances)
    probabilities = (counts + worth * model.on_nodes(nodes)) / (mass[:, None] + worth)
    return Classified(model, probabilities, held_out)


class _Evidence:
    """The features of each class at the nodes, from any labels."""

    def __init__(self, nodes: Nodes, graph: Graph, labelled_share: float) -> None:
        self._nodes, self._diffuse = nodes, Diffusion(graph, labelled_share, nodes.threads)
        self._moments = Moments(nodes) if nodes.has_distances else None
        self.n_features = 2 if self._moments is None else 4

    def of_graph(
        self, labels: Floats, which: Indices | slice
    ) -> tuple[Floats, Floats, Discriminant | None]:
        """The graph's two features, the log densities, and the discriminant for the others."""
        density, guesses, votes = self._diffuse(labels)
        features = np.stack([density[which] + _DENSITY_FLOOR, votes[which] + _VOTE_FLOOR], axis=2)
        discriminant = self._moments.discriminant(labels, guesses) if self._moments else None
        return np.log(features, out=features), np.log(density[which] + _LEAST_DENSITY), discriminant

    def at(self, labels: Floats, which: Indices | slice) -> tuple[Floats, Floats]:
        """All the features, and the log densities."""
        features, log_density, discriminant = self.of_graph(labels, which)
        if discriminant is not None:
            more = discriminant.features(self._nodes.space, self._nodes.points[which])
            features = np.concatenate([features, more], axis=2)
        return features, log_density


def _cross_validate(
    evidence: _Evidence, labels: Floats, mass: Floats, ranks: Indices
) -> tuple[Indices, HeldOut]:
    """The nodes that could be held out, and the evidence on each from the other folds."""
    folds = list(_folds(labels, ranks))
    hidden = np.concatenate(folds)
    features = np.empty((len(hidden), labels.shape[1], evidence.n_features))
    log_density, start = np.empty(features.shape[:2]), 0
    for fold in filter(len, folds):
        kept, part = labels.copy(), slice(start, start + len(fold))
        kept[fold], start = 0, part.stop
        features[part], log_density[part] = evidence.at(kept, fold)
    truth = labels[hidden] / labels[hidden].sum(axis=1, keepdims=True)
    return hidden, HeldOut(features, log_density, truth, mass[hidden], np.ones(len(hidden)))


def _folds(labels: Floats, ranks: Indices) -> Iterator[Indices]:
    """Labelled nodes, dealt out class by class. Each fold leaves a label of every class behind."""
    known = np.flatnonzero(labels.any(axis=1))
    dealt = known[np.lexsort((ranks[known], labels[known].argmax(axis=1)))]
    for start in range(_FOLDS):
        fold = dealt[start::_FOLDS]
        emptied = np.count_nonzero(labels[fold], axis=0) == np.count_nonzero(labels, axis=0)
        yield fold[~labels[fold][:, emptied].any(axis=1)]


def _calibrating(held: HeldOut, evidence: _Evidence, labels: Floats, nodes: Nodes) -> HeldOut:
    """The held-out nodes to calibrate on: some of very many, or a few with simulated ones."""
    if len(held.truth):
        held = HeldOut(*(each[:: len(each) // _MOST_CALIBRATING + 1] for each in held))
        weight = tempered(held.weight)
        weight = weight / weight.max()
        # They sum to Kish's effective sample size.
        held = held._replace(weight=weight * weight.sum() / (weight @ weight))
    lacking = _ENOUGH - held.weight.sum()
    if lacking <= 0 or labels.any(axis=1).all():
        return held
    parts = [held, *_simulations(evidence, labels, nodes, lacking)]
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))


def _simulations(
    evidence: _Evidence, labels: Floats, nodes: Nodes, worth: float
) -> Iterator[HeldOut]:
    """A parametric bootstrap, which needs no second label of a class.

    The classes under the usual weights stand in for the truth, and the labels move to other nodes
    of their classes. All the simulations together count for `worth` labels.
    """
    known = labels.any(axis=1)
    features, log_density = evidence.at(labels, slice(None))
    classes = (features @ USUAL_WEIGHTS[: evidence.n_features]).argmax(axis=1)
    classes[log_density.max(axis=1) < np.log(_DENSITY_FLOOR)] = -1  # They resemble no class.
    classes[known] = labels[known].argmax(axis=1)
    labelled_first = np.lexsort((nodes.draw(0), ~known, classes))
    for seed in range(1, _SIMULATIONS + 1):
        ranks, moved = nodes.draw(seed), np.empty_like(labels)
        moved[np.lexsort((ranks, classes))] = labels[labelled_first]
        free = np.flatnonzero(~moved.any(axis=1) & (classes >= 0))
        scored = free[np.argsort(ranks[free])[-_SCORED:]]
        truth = (classes[scored, None] == np.arange(labels.shape[1])).astype(np.float64)
        weight = np.full(len(scored), worth / _SIMULATIONS / max(len(scored), 1))
        yield HeldOut(*evidence.at(moved, scored), truth, weight, np.zeros(len(scored)))
