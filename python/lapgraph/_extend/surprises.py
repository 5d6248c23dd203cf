"""Values that the model cannot explain: outliers if they stand alone, detail if others agree."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import KDTree
from lapgraph._input import Floats

Flags: TypeAlias = NDArray[np.bool_]

_NORMAL_RATIO = 1.53  # Of the quantiles 0.95 and 0.8 of the size of a normal variable.
_AROUND, _SEVERAL = 8, 2  # The neighbours that are asked, and how many of them make company.


def departures(values: Floats) -> Floats:
    """How far each value lies outside the middle two of the four beside it in the order of a tree.

    It needs no model, and a wild value does not spoil its neighbours'.
    """
    padded = np.pad(values, ((2, 2), (0, 0)), mode="wrap")
    a, b, c, d = padded[:-4], padded[1:-3], padded[3:-1], padded[4:]
    one = np.maximum(np.minimum(a, b), np.minimum(c, d))
    other = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.asarray(values - np.clip(values, np.minimum(one, other), np.maximum(one, other)))


def tail_ends(sizes: Floats) -> Floats:
    """For each column, where its tail should end if it goes on as it begins, as a power law.

    That is seven standard deviations of normal noise, and beyond the extremes of skewed noise.
    Sizes of 0 do not count, so a rare event is no surprise.
    """
    ends = np.full(sizes.shape[1], np.inf)
    for index, column in enumerate(sizes.T):
        if len(positive := column[column > 0]):
            low, high = np.quantile(positive, [0.8, 0.95], method="lower")
            with np.errstate(over="ignore"):
                ends[index] = high * max(high / low, _NORMAL_RATIO) ** (3 + 20 / len(positive))
    return ends


def judge(
    tree: KDTree, points: Floats, residuals: Floats, surprise: Floats, threads: int
) -> tuple[Flags, Flags]:
    """Which of the tree's points are outliers, and which detail. A `surprise` above 1 makes a
    lone point an outlier; half as much is enough for points that agree."""
    lone, agreed = np.zeros((2, len(points)), dtype=bool)
    if len(rows := np.flatnonzero(surprise > 0.5)):
        k = min(_AROUND + 1, len(points))
        around = tree.query(points[rows], range(1, k + 1), n_jobs=threads)[1]
        own = residuals[rows]
        along = np.einsum("ikj,ij->ik", residuals[around], own) / (own**2).sum(axis=1)[:, None]
        company = (around != rows[:, None]) & (surprise[around] > 0.5) & (np.abs(along) > 0.1)
        agreed[rows] = (company & (along > 0)).sum(axis=1) >= _SEVERAL
        # A neighbour that has company itself is enough, as at the foot of a peak.
        lone[rows] = ((company * (1 + agreed[around])).sum(axis=1) < _SEVERAL) & (
            surprise[rows] > 1
        )
    return lone, agreed
