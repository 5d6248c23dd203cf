"""Values that the model cannot explain: outliers if they stand alone, detail if others agree."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from lapgraph._graphs import KDTree
from lapgraph._input import Floats

Flags: TypeAlias = NDArray[np.bool_]

_NORMAL_RATIO = 1.53  # Of the quantiles 0.95 and 0.8 of the size of a normal variable.
_AROUND, _SEVERAL = 8, 2  # The neighbours that are asked, and how many of them make company.
_NINES = [10.0**whole - 10.0**-decimals for whole in range(2, 8) for decimals in range(3)]
_LIMITS = [32767, 32768, 65535, 2**31, 1e20, 1e30, 9.96921e36, 3.4028235e38]
_CODES = np.array(_NINES + _LIMITS, dtype=np.float32)
_CHANCE = 0.02  # That any lone surprise has so much company.


def departures(values: Floats) -> Floats:
    """How far each value lies outside the middle two of the four beside it in the order of a tree.

    It needs no model, and a wild value does not spoil its neighbours'.
    """
    padded = np.pad(values, ((2, 2), (0, 0)), mode="wrap")
    a, b, c, d = padded[:-4], padded[1:-3], padded[3:-1], padded[4:]
    one = np.maximum(np.minimum(a, b), np.minimum(c, d))
    other = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.asarray(values - np.clip(values, np.minimum(one, other), np.maximum(one, other)))


def skew(departures: Floats) -> float:
    """In the worst column: 0 if the two sides hold equal squares, and 1 if one holds them all."""
    departures = departures / (np.abs(departures).max(axis=0, initial=0) + 1e-300)
    signed = departures * np.abs(departures)
    return float((np.abs(signed.sum(axis=0)) / (np.abs(signed).sum(axis=0) + 1e-300)).max())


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


def fill_values(column: Floats) -> Floats:
    """The customary codes for a missing value, such as -9999, that lie far beyond the other values.

    Nothing else tells a patch of them from a lake, or from a saturated sensor.
    """
    with np.errstate(over="ignore"):
        customary = np.isin(np.abs(column).astype(np.float32), _CODES)
    codes, rest = np.unique(column[customary]), column[~customary]
    if not len(rest) or rest.min() == rest.max():
        return codes[:0]
    return np.asarray(codes[np.where(codes > 0, codes / 2 > rest.max(), codes / 2 < rest.min())])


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
        # Among many lone surprises, a few meet by chance.
        alone = np.count_nonzero(~company.any(axis=1) & (surprise[rows] > 1))
        chance = alone * bdtrc(np.arange(_AROUND), _AROUND, alone / len(points))
        several = max(_SEVERAL, 1 + int(np.count_nonzero(chance > _CHANCE)))
        agreed[rows] = (company & (along > 0)).sum(axis=1) >= several
        # One neighbour that has company itself is enough, as at the foot of a peak.
        joined = (company.sum(axis=1) >= several) | (company & agreed[around]).any(axis=1)
        lone[rows] = ~joined & (surprise[rows] > 1)
    return lone, agreed
