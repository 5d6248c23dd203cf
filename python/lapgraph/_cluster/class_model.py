"""A fitted classifier, as plain data, and what it says of new rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from lapgraph._cluster.discriminant import Discriminant
from lapgraph._cluster.remoteness import remoteness
from lapgraph._graphs import Data, Graph, Indices, Nodes
from lapgraph._input import Floats

SCOPE = 3.0  # The prior log odds that a row belongs to a labelled class: 20 to 1.
#: A row's odds of being out of scope are its `remoteness` over the first, to the power of the
#: second. They grow no faster, since real classes have heavy tails.
_REMOTE, _POWER = 2.2, 4
_PENALTY = 2.5  # What one unit of remoteness takes from a score.


class ClassModel(NamedTuple):
    """A row's class follows a softmax, unless the row is out of scope or its label is noise.
    Then it follows the prior."""

    #: Of shape (nodes, classes): the part of the softmax's log odds that comes from the graph.
    logits: Floats
    #: The fields of a `Discriminant` or None, and the weights of its features in the log odds.
    discriminant: tuple[Any, ...] | None
    weights: Floats
    #: Of shape (nodes, classes). The greatest in a row is the log likelihood ratio of the node's
    #: being in a labelled class to its being in none.
    resemblance: Floats
    #: See `usual_remoteness`.
    usual: Floats
    #: The prior log odds that a row is in scope, and the chance that a label is noise.
    scope: float
    noise: float
    prior: Floats

    def on_nodes(self, nodes: Nodes) -> Floats:
        """The probabilities of the nodes, apart from their own labels."""
        return self._probabilities(nodes, nodes.points, self.logits, self.resemblance.max(axis=1))

    def at(self, nodes: Nodes, rows: Any) -> Floats:
        """The probabilities of rows that are not nodes."""
        distances, found = _nearest(nodes, rows)
        logits = nodes.average_of(distances, found, self.logits, kernel=_biweight)
        resemblance = nodes.average_of(distances, found, self.resemblance, kernel=_biweight)
        remote = remoteness(nodes, self.usual, distances[:, :-1], found[:, 0])[:, 0]
        # Being remote is a second way to be out of scope, so the two odds add up.
        log_odds = _POWER * np.log(np.maximum(remote / _REMOTE, 1e-9))
        resemblance = -np.logaddexp(-resemblance.max(axis=1), log_odds + SCOPE)
        return self._probabilities(nodes, rows, logits, resemblance)

    def scores(self, nodes: Nodes, data: Data) -> Floats:
        """The resemblance of any rows, less their remoteness."""
        node = nodes.find(data)
        if isinstance(data, Graph):
            return np.asarray(self.resemblance.max(axis=1))
        distances, found = _nearest(nodes, data)
        resemblance = nodes.average_of(distances, found, self.resemblance, kernel=_biweight)
        # A node is not its own neighbour.
        own = node >= 0
        others = np.where(own[:, None], distances[:, 1:], distances[:, :-1])
        nearest = np.where(own, found[:, min(1, nodes.size - 1)], found[:, 0])
        resemblance[own] = self.resemblance[node[own]]
        remote = remoteness(nodes, self.usual, others, nearest)[:, 1]
        return np.asarray(resemblance.max(axis=1) - _PENALTY * remote)

    def _probabilities(
        self, nodes: Nodes, rows: Any, logits: Floats, resemblance: Floats
    ) -> Floats:
        if self.discriminant is not None:
            features = Discriminant(*self.discriminant).features(nodes.space, rows)
            logits = logits + features @ self.weights
        kept = (1 - self.noise) * expit(resemblance + self.scope)
        return blend(softmax(logits, axis=1), kept, self.prior)


def blend(chances: Floats, kept: Floats, prior: Floats) -> Floats:
    """Each row's share `kept` of its chances, and the rest from the prior.

    A trace is always kept, so that the chances decide between classes that the prior ties.
    """
    kept = np.maximum(kept, 1e-9)[:, None]
    return kept * chances + (1 - kept) * prior


def _nearest(nodes: Nodes, rows: Any) -> tuple[Floats, Indices]:
    return nodes.nearest(rows, min(nodes.options.n_neighbors + 1, nodes.size))


def _biweight(t: Floats) -> Floats:
    """Finite at a node, since the log odds there lean to its own label, which may be noise."""
    return (1 - t * t) ** 2
