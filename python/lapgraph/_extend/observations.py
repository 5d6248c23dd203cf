"""Rows as observations at sites, in an order that owes nothing to the order of the rows."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import Indices, KDTree, Nodes, core_of, mean_by
from lapgraph._input import Floats

_ROUNDING = 0.01  # Of the range of the bulk of y. Values this close may be copies of one reading.
_FEW_COPIES = 5  # Of the average row.
_MOST_COPIES = 10_000  # Of the lightest row in a table of counts.


def even_draw(n: int, seed: int) -> Floats:
    """Numbers in [0, 1), of which those below any bound are evenly spread along the sequence."""
    draws = np.arange(n) * ((5**0.5 - 1) / 2) + np.random.default_rng(seed).random()
    return np.asarray(draws - np.floor(draws))


@dataclass(frozen=True)
class Observations:
    """The distinct (x, y) pairs, site by site, in the order of a tree.

    Rows that agree in x and y up to rounding are copies of one reading: held out apart, each would
    predict the other. Only where y takes few values are equal rows readings of their own.
    """

    row: Indices  # The row whose point each has.
    site: Indices
    values: Floats
    weight: Floats
    readings: Floats
    of_row: Indices
    tree: KDTree  # Of the sites, in any order of rows: in its own order they are sites 0, 1, ...

    @classmethod
    def of(cls, points: Floats, values: Floats, weights: Floats, threads: int) -> Self:
        nodes = Nodes.of(points, threads=threads)
        if nodes.size == len(points):
            row: Indices
            row, index = core_of(nodes.tree).order, np.arange(nodes.size)
            rank, ones = core_of(nodes.tree).rank, np.ones(nodes.size)
            return cls(row, index, values.take(row, 0), weights.take(row), ones, rank, nodes.tree)

        # Near repeats are one site only if they are copies. Others may show real detail.
        low, high = np.quantile(
            values / 2, [0.05, 0.95], axis=0, weights=weights, method="inverted_cdf"
        )
        tolerance = 2 * _ROUNDING * (high - low)
        copied = _agree(nodes.node_of_row, values, tolerance)
        moved = np.where(copied[:, None], nodes.points[nodes.node_of_row], points)
        if (moved != nodes.points[nodes.node_of_row]).any():
            nodes = Nodes.of(moved, resolution=0, threads=threads)
            copied = _agree(nodes.node_of_row, values, tolerance)
        site = core_of(nodes.tree).rank[nodes.node_of_row]

        off_centre = (points != moved).any(axis=1)
        rows = np.lexsort((off_centre, *np.where(copied[:, None], 0, values).T, site))
        is_new = np.diff(site[rows], prepend=-1) > 0
        is_new[1:] |= (values[rows[1:]] != values[rows[:-1]]).any(axis=1) & ~copied[rows[1:]]
        # Sorted values would look like a surface, so each site's are dealt out.
        first = rows[is_new]
        order = np.lexsort((even_draw(len(first), 0), site[first]))
        of_row = np.empty(len(rows), dtype=np.intp)
        of_row[rows] = np.argsort(order)[np.cumsum(is_new) - 1]
        row, readings = first[order], np.ones(len(first))
        weight, shift = mean_by(of_row, values / 2 - values[row][of_row] / 2, weights, len(row))
        if len(np.unique(values[row][:10_000], axis=0)) ** 2 <= np.clip(len(row), 100, 10_000):
            counts = np.bincount(of_row, _counts(weights, is_table=len(row) == len(rows)))
            readings = np.where(copied[row] & (counts <= 2 * _FEW_COPIES), 1, counts)
        return cls(row, site[row], values[row] + 2 * shift, weight, readings, of_row, nodes.tree)

    @property
    def size(self) -> int:
        return len(self.site)


def _agree(group: Indices, values: Floats, tolerance: Floats) -> NDArray[np.bool_]:
    """For each row, whether its group's values are equal, as float32 or to some decimals."""
    agree = np.ones(group.max() + 1, dtype=bool)
    for column, allowed in zip(values.T, tolerance, strict=True):
        ends = low, high = np.full((2, len(agree)), [[np.inf], [-np.inf]])
        np.minimum.at(low, group, column)
        np.maximum.at(high, group, column)
        with np.errstate(all="ignore"):
            gap, slack = high - low, 1e-7 * np.abs(high)
            unit = 10 ** np.ceil(np.log10(2 * gap))
            off = np.abs(ends - unit * np.rint(ends / unit)).min(axis=0)
        agree &= (gap <= allowed) & ((gap <= slack) | (off <= np.minimum(slack, gap / 100)))
    return agree[group]


def _counts(weights: Floats, is_table: bool) -> Floats:
    """How many readings each row stands for, whatever the unit of the weights.

    Whole multiples of one unit are counts if they are small, or if each (x, y) pair is listed once.
    Any other weight is the precision of a single reading.
    """
    ones = np.ones(len(weights))
    if weights.min() < 1e-12 * weights.max():
        return ones
    copies, lightest = weights / weights.min(), 1
    while (broken := np.abs(copies - copies.round()) > 1e-9 * copies).any():
        parts = Fraction(copies[broken].min()).limit_denominator(_MOST_COPIES).denominator
        copies, lightest = copies * parts, lightest * parts
        if parts == 1 or lightest > _MOST_COPIES:
            return ones
    return copies.round() if is_table or copies.mean() <= _FEW_COPIES else ones
