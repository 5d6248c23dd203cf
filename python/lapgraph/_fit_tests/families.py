"""Generalised linear families, fitted without a penalty and without the model's own solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy import special

from lapgraph._input import Floats

_MOST_STEPS = 100
#: Of columns whose entries are at most 1, directions this much weaker than the rest are rounding.
_ROUNDING = 1e-13


class Link(NamedTuple):
    """The mean as a function of the linear predictor, its inverse, and its slope given the mean."""

    mean: Callable[[Floats], Floats]
    predictor: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]


# The clips keep every variance positive and finite, as when the classes can be separated.
IDENTITY = Link(lambda eta: eta, lambda mean: mean, np.ones_like)
LOG = Link(lambda eta: np.exp(np.clip(eta, -100, 100)), np.log, lambda mean: mean)
LOGIT = Link(lambda eta: special.expit(np.clip(eta, -35, 35)), special.logit, lambda p: p * (1 - p))


@dataclass(frozen=True)
class Family:
    """The means ``link.mean(basis @ coefficients)``, with an orthonormal `basis`."""

    basis: Floats
    link: Link = IDENTITY
    #: The variance is taken to follow this power of the link's slope. It sways only the power of
    #: the test, since the resamples keep each row's own noise.
    power: float = 1.0

    def fit(self, y: Floats) -> Floats:
        """The fitted mean, by Fisher scoring."""
        start = self.link.predictor(np.full(len(y), y.mean()))
        eta = self.basis @ (self.basis.T @ start)
        for _ in range(_MOST_STEPS):
            score, weight = self.score(y, self.link.mean(eta))
            information = self.basis.T @ (weight[:, None] * self.basis)
            step = self.basis @ np.linalg.lstsq(information, self.basis.T @ score)[0]
            gain = step @ score
            # Where the likelihood slopes steeply back, the step has gone too far past its peak.
            while gain > 0 and step @ self.score(y, self.link.mean(eta + step))[0] < -gain / 2:
                step, gain = step / 2, gain / 2
            eta = eta + step
            if gain <= 1e-12 * np.mean(score * score / weight):
                break
        return self.link.mean(eta)

    def score(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        """The slope of each row's log-likelihood in its predictor, and the variance of that."""
        slope = self.link.slope(mean)
        ratio = slope ** (1 - self.power)
        return (y - mean) * ratio, slope * ratio


def span(columns: Floats, *, intercept: bool) -> Floats:
    """An orthonormal basis that no column's unit or origin can spoil, as in powers of a year."""
    sizes = np.abs(columns).max(axis=0)
    columns = columns / np.where(sizes > 0, sizes, 1)
    if intercept:
        columns = np.column_stack([np.ones(len(columns)), columns - columns.mean(axis=0)])
    return np.asarray(scipy.linalg.orth(columns, _ROUNDING))
