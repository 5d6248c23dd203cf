"""Rows that share a node, and their weights."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs.inner import is_new_place
from lapgraph._graphs.tree import KDTree
from lapgraph._input import Floats

Indices: TypeAlias = NDArray[np.integer[Any]]

SAME_VALUE = 1e-5  # Standardised values of y that are this close may differ by rounding alone.


def merge_rows(tree: KDTree) -> tuple[Indices, Indices, Indices]:
    """The distinct points, numbered in order of first appearance.

    Returns the first row of each, the number of each row, and the rows that share their number.
    """
    is_new = is_new_place(tree)
    repeated = np.flatnonzero(~is_new | np.append(~is_new[1:], False))
    rows, starts = tree._core.order[repeated], np.flatnonzero(is_new[repeated])
    originals = np.repeat(np.minimum.reduceat(rows, starts), np.diff(starts, append=len(rows)))
    is_first = np.ones(tree.n_points, dtype=bool)
    is_first[rows] = rows == originals
    number = np.cumsum(is_first) - 1
    number[rows] = number[originals]
    return np.flatnonzero(is_first), number, rows


def mean_by(group: Indices, values: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """Each group's total weight, and its weighted mean of `values` (0 without weight)."""
    totals = np.bincount(group, weights, size).astype(np.float64, copy=False)
    shares = np.divide(weights, totals[group], out=np.zeros(len(group)), where=weights > 0)
    means = np.empty((size, values.shape[1]))
    for column in range(values.shape[1]):
        means[:, column] = np.bincount(group, shares * values[:, column], size)
    return totals, means


def filled(mass: Floats) -> Floats:
    """An unlabelled node has a fitted value too, and counts as much as the average node."""
    return mass if mass.all() else np.where(mass > 0, mass, mass[mass > 0].mean())


def tempered(mass: Floats) -> Floats:
    """The masses with the largest cut down, so that no one node outvotes all the others."""
    if mass.max() <= 10 * mass.min():
        return mass
    return np.minimum(mass, 10 * np.quantile(mass, 0.9, method="lower"))
