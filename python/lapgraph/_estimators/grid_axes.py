"""The axes of a grid, and the labelled xarray that its values become."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._estimators.grid_arguments import (
    by_column,
    names_of,
    read_limits,
    read_steps,
    read_values,
)
from lapgraph._estimators.grid_cf import crs_of_points, encoded, placed
from lapgraph._estimators.grid_rasters import Rasters, is_raster
from lapgraph._input import Columns, Floats
from lapgraph._resources import require_memory

_DEFAULT_STEPS = 200


@dataclass(frozen=True)
class GridAxes:
    """The cells of a grid. The keys of its dicts are clean columns."""

    columns: Columns
    #: The values that a column takes: an axis, or one number.
    values: dict[int, Floats]
    #: The one or two columns that `at` left to be spanned.
    spanned: list[int]
    #: For the other columns, a value in each cell, as an array that broadcasts to the grid.
    covariates: dict[int, Floats]
    #: The xarray coordinates of the axes that rasters gave.
    given_axes: dict[int, Any]
    #: The pyproj CRS of the map or None, and its columns that run east and north.
    crs: Any
    plane: list[int]
    #: If that is not the CRS of the model, a pyproj transformer to the model's.
    transformer: Any

    @classmethod
    def of(
        cls,
        columns: Columns,
        bounds: Floats,
        spacing: Any,
        region: Any,
        at: Any,
        cell_bytes: float,
    ) -> Self:
        """`bounds` has a low and a high for each clean column, and a cell will take `cell_bytes`
        of memory. The rest is as for ``grid``."""
        names, at = names_of(columns), by_column(columns, at, "at")
        layers = {j: each for j, each in at.items() if is_raster(each, names[j], columns)}
        values = {j: read_values(columns, j, at[j], "at") for j in at if j not in layers}
        free = [j for j in range(columns.count) if j not in at]
        rasters = Rasters.of(columns, layers, free)
        rasters.check_units(bounds)
        spanned = _spanned(columns, free, rasters)
        limits, steps = read_limits(columns, spanned, region), read_steps(columns, spanned, spacing)
        if fixed := steps.keys() & rasters.axes.keys():
            raise ValueError(
                f"A raster in at sets the cells along {names[min(fixed)]!r}. Leave out spacing, "
                "or resample the raster."
            )
        rasters = rasters.cropped(limits)
        values |= {j: rasters.axis(j) for j in rasters.axes}

        runs = {}
        for j in set(spanned) - rasters.axes.keys():
            low, high = limits.get(j, bounds[j]).tolist()
            step = steps.get(j) or (high - low) / _DEFAULT_STEPS or 1
            runs[j] = low, high, step, (high - low) / step * (1 + 1e-12) + 1
        counts = [run[-1] for run in runs.values()] + [float(v.size) for v in values.values()]
        cells = math.prod(counts)
        needed = cell_bytes * cells + 24 * sum(counts)
        needed += 32 * sum(each.size for each in rasters.layers.values())
        way_out = "Use a coarser raster, or a region." if layers else "Use a wider spacing."
        require_memory(needed, f"A grid of {cells:.1e} cells", way_out)
        for j, (low, high, step, count) in runs.items():
            values[j] = np.minimum(low + step * np.arange(int(count)), high)

        crs, plane = rasters.crs, rasters.plane
        if not (crs and plane):
            crs, plane = crs_of_points(columns) if {0, 1} <= values.keys() else None, [0, 1]
        axes = cls(columns, values, spanned, {}, rasters.axes, crs, plane, rasters.transformer())
        return replace(axes, covariates=rasters.values(axes.dims))

    @property
    def dims(self) -> list[int]:
        """The first spanned column comes last, so that it is drawn from left to right."""
        listed = [j for j in sorted(self.values) if self.values[j].ndim and j not in self.spanned]
        return [*listed, *self.spanned[::-1]]

    @property
    def measure(self) -> tuple[list[int], str]:
        """The columns and the metric in which a cell's distance from the data is taken."""
        on_globe = bool(self.columns.place) and self.spanned[0] < 2
        return ([0, 1], "great_circle") if on_globe else (self.spanned, "euclidean")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.values[j]) for j in self.dims)

    def points(self, cells: NDArray[np.intp]) -> Floats:
        """Clean rows for these positions in the flattened grid, with NaN for no data."""
        index = dict(zip(self.dims, np.unravel_index(cells, self.shape), strict=True))
        points = np.empty((len(cells), self.columns.count))
        for j, values in self.values.items():
            points[:, j] = values[index[j]] if j in index else values
        for j, values in self.covariates.items():
            points[:, j] = np.broadcast_to(values, self.shape)[tuple(index.values())]
        if self.transformer is not None:
            moved = np.column_stack(self.transformer.transform(points[:, 0], points[:, 1]))
            points[:, :2] = np.where(np.isfinite(moved), moved, np.nan)
        return points

    def dataset(
        self, variables: Mapping[str, Any], leading: Mapping[str, Sequence[str]] | None = None
    ) -> Any:
        """Each variable has the shape of the grid, after the `leading` axes or "output"."""
        import xarray

        columns, names, coordinates = self.columns, names_of(self.columns), {}
        for j, values in sorted(self.values.items()):
            if (axis := self.given_axes.get(j)) is not None:
                names[j], shown = axis.dims[0], axis.values
            else:
                shown = columns.from_numbers(columns.order[j], values)
            coordinates[names[j]] = ((names[j],) * values.ndim, shown)
        dims, labelled = [names[j] for j in self.dims], {}
        for key, each in variables.items():
            front = (leading or {}).get(key, ["output"])[: each.ndim - len(dims)]
            labelled[key] = ([*front, *dims], each)
        dataset = xarray.Dataset(labelled, coordinates)
        if self.crs is not None:
            dataset = placed(dataset, self.crs, *(names[j] for j in self.plane))
        return encoded(dataset)


def _spanned(columns: Columns, free: list[int], rasters: Rasters) -> list[int]:
    """Further dimensions of a raster, such as time, are like sequences in `at`."""
    names = names_of(columns)
    if coded := [names[j] for j in free if columns.order[j] in columns.categories]:
        raise ValueError(
            f"A grid cannot span {coded[0]!r}, which holds categories. Give one, a list or a "
            f"raster of them, as in at={{{coded[0]!r}: ...}}."
        )
    unset = [j for j in free if j not in rasters.axes]
    spanned = [*rasters.plane, *unset] if rasters.plane else free
    if not rasters.plane and not unset:
        spanned = free[:2]
    if not 1 <= len(spanned) <= 2:
        way_out = f"Give the others, as in at={{{names[spanned[2]]!r}: ...}}." if spanned else ""
        raise ValueError(
            f"A grid spans one or two columns, but at leaves {len(spanned)} open. {way_out}"
        )
    return spanned


def bounds_of(points: Floats, columns: Columns) -> Floats:
    """The range of each column. Longitudes stay as they were given, unless that is a detour."""
    bounds = np.array([(column.min(), column.max()) for column in points.T])
    if columns.place:
        west, east = bounds[0]
        around = np.sort((points[:, 0] - west) % 360)
        gaps = np.diff(around, append=360)
        bounds[0, 1] = min(east, west + 360)
        if (arc := 360 - gaps.max()) < 0.9 * (bounds[0, 1] - west):
            start = west + around[(gaps.argmax() + 1) % len(around)]
            bounds[0] = start, start + arc
    return bounds
