"""The coordinates in which a surface varies alike in every direction."""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import Indices
from lapgraph._input import Floats

_WILD = 50  # Times the usual distance from a column's median.
_FEW_AXES = 3  # Up to this many can be sheared. From this many on, each may be bent too.
_RANK_SHARE = 0.2  # At first.
_KNOTS = np.linspace(0, 1, 9)
_STEPS = 2.0**40  # To a width.
_FAR = 1e15  # Widths of the data. Nothing farther can be told from this.


@dataclass(frozen=True)
class Geometry:
    """Each coordinate is a sum of features of the columns, each times a factor.

    The features are the columns on a common footing, so that their units never matter; in a table,
    their ranks, which spread out a skewed column; and on a map, the columns again as a shear.
    """

    origin: Floats
    width: Floats  # inf for a column that never varies.
    knots: Floats  # The quantiles of each column that is ranked.
    column: Indices  # This and the rest have one entry for each feature.
    axis: Indices
    parameter: Indices  # Columns that make up one place share one. Empty if nothing is learned.
    factor: Floats

    @classmethod
    def of(cls, points: Floats, groups: Indices | None) -> Self:
        """Columns in one group keep their proportions. Without groups, all do."""
        dims = points.shape[1]
        origin, width = np.transpose([_footing(column) for column in points.T])
        labels = np.zeros(dims, dtype=int) if groups is None else groups
        shared = np.zeros(dims)
        np.maximum.at(shared, labels, width)
        width = np.where(shared[labels] > 0, shared[labels], np.inf)
        column = axis = np.arange(dims)
        plain = cls(
            origin, width, np.empty((0, len(_KNOTS))), column, axis, axis[:0], np.ones(dims)
        )
        varying = np.flatnonzero(np.isfinite(width))
        if len(np.unique(labels[varying])) < 2:
            return plain

        alone = varying[np.bincount(labels)[labels[varying]] == 1]
        ranked = alone if len(varying) >= _FEW_AXES else alone[:0]
        pairs = itertools.combinations(alone, 2) if len(varying) <= _FEW_AXES else ()
        onto, of = np.array(list(pairs), dtype=int).reshape(-1, 2).T
        columns = plain.columns(points).T[ranked] if len(ranked) else ()
        knots = np.array([np.quantile(np.unique(each), _KNOTS) for each in columns])
        factor = np.r_[np.ones(dims), np.full(len(ranked), _RANK_SHARE), np.zeros(len(of))]
        factor[ranked] -= _RANK_SHARE
        return replace(
            plain,
            knots=knots.reshape(-1, len(_KNOTS)),
            column=np.r_[column, ranked, of],
            axis=np.r_[axis, ranked, onto],
            parameter=np.r_[labels, labels.max() + 1 + np.arange(len(ranked) + len(of))],
            factor=factor,
        )

    @property
    def is_shear(self) -> NDArray[np.bool_]:
        return np.asarray(self.column != self.axis)

    def columns(self, points: Floats) -> Floats:
        """On their common footing, and rounded, so that a grid's ties break alike in any units."""
        with np.errstate(over="ignore"):
            columns = points / 2
            columns -= self.origin
            columns /= self.width
        np.clip(columns, -_FAR, _FAR, out=columns)
        columns *= _STEPS
        return np.divide(np.rint(columns, out=columns), _STEPS, out=columns)

    def features(self, columns: Floats) -> Floats:
        return np.column_stack([self._feature(columns, k) for k in range(len(self.column))])

    def coordinates(self, columns: Floats) -> Floats:
        dims = len(self.origin)
        coordinates = columns * self.factor[:dims]
        for k in range(dims, len(self.axis)):
            coordinates[:, self.axis[k]] += self.factor[k] * self._feature(columns, k)
        return coordinates

    def embed(self, points: Floats) -> Floats:
        return self.coordinates(self.columns(points))

    def _feature(self, columns: Floats, k: int) -> Floats:
        column, rank = columns[:, self.column[k]], k - len(self.origin)
        ranked = 0 <= rank < len(self.knots)
        return np.interp(column, self.knots[rank], _KNOTS) if ranked else column

    def scales(self) -> Floats:
        """The distance that one unit of each column makes, on average over its range."""
        steps = np.zeros((len(self.origin),) * 2)
        np.add.at(steps, (self.axis, self.column), self.factor)
        return np.asarray(np.linalg.norm(steps, axis=0) / 2 / self.width)


def _footing(column: Floats) -> tuple[float, float]:
    """The least value and the range of half the column, which cannot overflow.

    Wild values, such as -9999 for a missing one, do not count. A sample is enough to tell them.
    """
    halves = column / 2
    distinct = np.unique(halves[:: 1 + len(halves) // 50_000])
    middle = float(distinct[(len(distinct) - 1) // 2])
    reach = _WILD * float(np.sort(np.abs(distinct - middle))[len(distinct) // 2]) or np.inf
    tame = halves[(middle - reach <= halves) & (halves <= middle + reach)]
    return float(tame.min()), float(np.ptp(tame))
