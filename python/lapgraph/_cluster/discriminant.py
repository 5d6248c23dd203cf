"""What the columns say of the class of each row: linear discriminant analysis on soft labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from lapgraph._graphs import Nodes, Space
from lapgraph._input import Floats

_SHRINKAGE = 0.2
_MOST_CORRELATED = 1024  # Columns. The cost of a covariance grows with the cube of their number.
_BLOCK = 2**18  # Entries. No more of the coordinates are copied at a time.


class Discriminant(NamedTuple):
    """Gaussian classes with one covariance, as plain data."""

    centre: Floats
    slopes: Floats
    offsets: Floats
    #: The mean squared Mahalanobis distance of a row from the mean of its class.
    spread: float

    def features(self, space: Space, rows: Any) -> Floats:
        """Of shape (rows, classes, 2): each class's probability, and a log odds with heavy tails.

        Neither grows fast far from a boundary, so a wrong model cannot drown the graph.
        """
        scores = np.empty((rows.shape[0], len(self.offsets)))
        for part, block in _blocks(space, rows):
            scores[part] = _centred(block, self.centre) @ self.slopes + self.offsets
        shortfall = scores.max(axis=1, keepdims=True) - scores
        return np.stack([softmax(scores, axis=1), -np.log1p(shortfall / self.spread)], axis=2)


class Moments:
    """The mean and the covariance of the nodes, which every set of labels shares.

    Sparse rows and very many columns get one variance for all columns, and so a nearest mean.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._space, self._rows = nodes.space, nodes.points
        self._correlated = nodes.has_coordinates and nodes.points.shape[1] <= _MOST_CORRELATED
        self._mean: Any = 0
        self._unit = 1e-300  # Coordinates are divided by it, so that no square overflows.
        for _, block in _blocks(self._space, self._rows):
            self._mean = self._mean + (block / nodes.size).sum(axis=0, dtype=np.float64)
            self._unit = max(self._unit, float(abs(block).max()))
        # Centring would fill in sparse rows, so their mean is subtracted from the sums instead.
        self._centre = self._mean if nodes.has_coordinates else np.zeros_like(self._mean)
        self._rest = (self._mean - self._centre) / self._unit
        squares = sum(
            block.T @ block if self._correlated else (block * block).sum()
            for _, block in self._standard_blocks()
        )
        self._total = squares / nodes.size - self._rest @ self._rest

    def discriminant(self, labels: Floats, guesses: Floats) -> Discriminant:
        """A class's mean is halfway between that of its labels and that of its guesses."""
        sizes = guesses.sum(axis=0) + 1e-300
        sums = sum(
            block.T @ np.hstack([labels[part], guesses[part]])
            for part, block in self._standard_blocks()
        )
        of_labels, of_guesses = np.hsplit(sums / np.r_[labels.sum(axis=0), sizes], 2)
        means = (of_labels + of_guesses) / 2
        between = (of_guesses - self._rest[:, None]) * np.sqrt(sizes / len(guesses))
        slopes, spread = self._solve(between, means)
        offsets = -(means * slopes).sum(axis=0) / 2
        return Discriminant(self._centre, slopes / self._unit, offsets, spread)

    def _solve(self, between: Floats, means: Floats) -> tuple[Floats, float]:
        """The inverse of the covariance within the classes, times the means; and the `spread`."""
        if not self._correlated:
            within = max(self._total - np.vdot(between, between), 1e-6 * self._total, 1e-30)
            return means * (len(means) / within), float(len(means))
        # On the scale of correlations, so that the columns' units do not matter.
        variances = np.diag(self._total)
        varies = variances > np.maximum((1e-13 * self._centre / self._unit) ** 2, 1e-290)
        scales = np.where(varies, variances, np.inf)[:, None] ** -0.5
        within = (self._total - between @ between.T) * scales * scales.T
        ridge = _SHRINKAGE * max(np.trace(within) / max(varies.sum(), 1), 1e-6)
        inverse = np.linalg.inv(within + ridge * np.eye(len(within)))
        return scales * (inverse @ (scales * means)), max(float(np.vdot(inverse, within)), 1e-6)

    def _standard_blocks(self) -> Iterator[tuple[slice, Any]]:
        for part, block in _blocks(self._space, self._rows):
            yield part, _centred(block, self._centre) / self._unit


def _blocks(space: Space, rows: Any) -> Iterator[tuple[slice, Any]]:
    """The coordinates of some rows at a time. Sparse rows are small enough to come at once."""
    step = max(rows.shape[0] if sp.issparse(rows) else _BLOCK // rows.shape[1], 1)
    for start in range(0, rows.shape[0], step):
        part = slice(start, start + step)
        yield part, space.embed(rows[part].astype(np.float64, copy=False))


def _centred(block: Any, centre: Floats) -> Any:
    return block if sp.issparse(block) else block - centre
