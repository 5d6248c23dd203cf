"""How a variogram measures distance, in the user's units: the counterpart of `Geometry`."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._kriging.geometry import Geometry
from lapgraph._kriging.scaling import Scaling


@dataclass(frozen=True)
class Anisotropy:
    """Its columns are the numeric ones. On the globe the first three are east, north and up."""

    #: Takes a lag to one whose length is the distance. None leaves distances as they are.
    linear: Floats | None = None
    #: Rows (column, centre, bend, gain), each of which adds
    #: ``gain * bend * asinh((x - centre) / bend)`` to its column's coordinate.
    warps: Floats = field(default_factory=lambda: np.empty((0, 4)))
    #: For each categorical column, the distance between two categories. Empty if all are 0.
    categories: Floats = field(default_factory=lambda: np.empty(0))
    #: On the globe, the rotation from the Earth's axes. None is that at the middle of the data.
    turn: Floats | None = None
    #: Of the numeric columns and then of the categorical ones, if they are known.
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, geometry: Geometry, scaling: Scaling, names: tuple[str, ...]) -> tuple[Self, float]:
        """With the geometry's distance for one unit along the major axis, where this has 1."""
        count, warped = scaling.numeric, geometry.bend > 0
        steps = np.zeros((geometry.dims, geometry.dims))
        np.add.at(steps, (geometry.axis, geometry.column), np.where(warped, 0, geometry.factor))
        first = np.unique(scaling.source[count:], return_index=True)[1]
        categories = steps.diagonal()[count + first]
        if _is_curved(scaling):
            unit = float((steps.diagonal()[:count] / 2 / scaling.width).max(initial=0)) or 1.0
            return cls(categories=categories / unit, names=names), unit

        rates, column = scaling.rates, geometry.column[warped]
        gain = geometry.factor[warped] * _slopes_at_centres(geometry) * rates[column]
        centre = 2 * (scaling.origin[column] + geometry.centre[warped] * scaling.width[column])
        warps = np.c_[column, centre, geometry.bend[warped] / rates[column], gain]
        linear = steps[:count, :count] * rates
        unit = float(cls(linear, warps).on_map()[0][0])
        warps[:, 3] /= unit
        turn = scaling.turn if len(scaling.turn) else None
        return cls(linear / unit, warps, categories / unit, turn, names), unit

    @property
    def matrix(self) -> Floats | None:
        """For short lags at the middle of the data."""
        if self.linear is None:
            return None
        gains = np.bincount(self.warps[:, 0].astype(np.intp), self.warps[:, 3], len(self.linear))
        return self.linear + np.diag(gains)

    def on_map(self) -> tuple[Floats, Floats, Indices]:
        """In the plane of the first two columns that count: the distances that one unit makes
        along the major and the minor axis, those two directions, and the columns."""
        matrix = np.eye(2) if self.matrix is None else self.matrix
        columns = np.flatnonzero(matrix.any(axis=0))[:2]
        if not len(columns):
            return np.ones(2), np.empty((2, 0)), columns
        _, lengths, directions = np.linalg.svd(matrix[:, columns], full_matrices=False)
        return lengths[[-1, 0]], directions[[-1, 0]], columns

    def geometry(self, scaling: Scaling) -> tuple[Geometry, float]:
        """For data that are scaled so, with the geometry's distance for one unit of this one."""
        count, source = scaling.numeric, scaling.source
        steps, rates = np.zeros((len(source), len(source))), scaling.rates
        widths = np.divide(1, rates, out=np.zeros(count), where=rates > 0)
        if self.linear is None:
            steps[:count, :count] = np.diag(np.where(rates > 0, 2 * scaling.width, 0))
        else:
            steps[:count, :count] = self._for_columns(self.linear, scaling) * widths
        categorical, corners = np.unique(source[count:], return_inverse=True)
        if len(self.categories):
            if len(self.categories) != len(categorical):
                raise ValueError(
                    f"variogram was fitted with {len(self.categories)} categorical columns that "
                    f"vary, but X has {len(categorical)}."
                )
            steps[count:, count:] = np.diag(self.categories[corners])

        warps = self.warps[np.isin(self.warps[:, 0], np.flatnonzero(rates))]
        warped, (centre, bend, gain) = warps[:, 0].astype(np.intp), warps[:, 1:].T
        axes, (onto, of) = np.arange(len(source)), np.nonzero(steps - np.diag(steps.diagonal()))
        plain = np.zeros(len(axes) + len(of))
        geometry = Geometry(
            np.r_[axes, of, warped],
            np.r_[axes, onto, warped],
            np.r_[plain, centre * rates[warped] - (scaling.origin / scaling.width)[warped]],
            np.r_[plain, bend * rates[warped]],
            plain,
            axes[:0],
        )
        gain = gain * widths[warped] / _slopes_at_centres(geometry)
        factor = np.r_[steps.diagonal(), steps[onto, of], gain]
        unit = 1 / (float(np.abs(factor).max(initial=0)) or 1.0)
        return replace(geometry, factor=factor * unit), unit

    def _for_columns(self, linear: Floats, scaling: Scaling) -> Floats:
        """Columns that the matrix does not reach make no distance."""
        if _is_curved(scaling):
            raise ValueError(
                "variogram has an anisotropy, which needs a metric other than 'cosine', and no "
                "boxsize. Give a variogram without one."
            )
        on_globe, size = bool(len(scaling.turn)), len(linear)
        if size > scaling.numeric or (self.turn is not None and not on_globe):
            kind = "for the globe" if self.turn is not None else f"for {size} numeric columns"
            raise ValueError(
                f"variogram has an anisotropy {kind}, but X has {np.sum(scaling.levels == 0)} "
                f"numeric columns, under metric={scaling.metric!r}."
            )
        matrix = np.zeros((scaling.numeric, scaling.numeric))
        if on_globe:
            matrix[:3, :3] = self.on_map()[0][0] * np.eye(3)
        matrix[:size, :size] = linear
        if self.turn is not None:
            matrix[:, :3] = matrix[:, :3] @ self.turn @ scaling.turn.T
        return matrix


def _is_curved(scaling: Scaling) -> bool:
    """Whether the scaled columns are other functions of the user's than multiples or the globe."""
    return scaling.metric == "cosine" or scaling.boxsize is not None


def _slopes_at_centres(geometry: Geometry) -> Floats:
    """Of the warped features."""
    warped = np.flatnonzero(geometry.bend)
    step, own = 1e-4 * geometry.bend[warped], (np.arange(len(warped)), warped)
    low, high = (
        geometry.features(np.outer(geometry.centre[warped] + each, np.ones(geometry.dims)))[own]
        for each in (-step, step)
    )
    return np.asarray((high - low) / (2 * step))
