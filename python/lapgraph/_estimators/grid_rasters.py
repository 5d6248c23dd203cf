"""Rasters among a grid's fixed values: they give it a covariate in each cell, and its axes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._estimators.grid_arguments import names_of, read_values
from lapgraph._estimators.grid_cf import crs_of_points, crs_of_raster
from lapgraph._input import Columns, Floats, map_axis


def is_raster(value: Any, name: str, columns: Columns) -> bool:
    """Whether the value for the column `name` varies along other columns."""
    if hasattr(type(value), "data_vars"):
        raise TypeError(f"at has a Dataset for {name!r}. Pass one of its variables.")
    if not hasattr(type(value), "dims"):
        return False
    return value.ndim > 1 or any(dim != name and dim in names_of(columns) for dim in value.dims)


@dataclass(frozen=True)
class Rasters:
    """DataArrays on one set of cells. Their values are not read before `values` is called."""

    columns: Columns
    #: By the clean column whose values each holds.
    layers: dict[int, Any]
    #: The coordinate of each of their dimensions, by the clean column that it stands for.
    axes: dict[int, Any]
    #: The clean columns that run east and north, if both are among the axes.
    plane: list[int]
    crs: Any

    @classmethod
    def of(cls, columns: Columns, given: dict[int, Any], free: list[int]) -> Self:
        """`free` are the clean columns for which ``at`` has nothing."""
        names, layers, crs = names_of(columns), {}, None
        axes: dict[int, Any] = {}
        for j, raster in given.items():
            what = f"The raster for {names[j]!r}"
            dim_of = _columns_of_dims(raster, what, columns, free)
            raster = raster.squeeze([dim for dim in raster.dims if dim not in dim_of.values()])
            own = crs_of_raster(raster)
            if crs and own and not crs.equals(own, ignore_axis_order=True):
                raise ValueError(f"{what} is in {own.name}, but another in {crs.name}. {_MATCH}")
            for k, dim in dim_of.items():
                axis = axes.setdefault(k, raster[dim].variable)
                raster = _along(raster, dim, axis, what)
            layers[j], crs = raster, crs or own
        plane = [k for axis in (0, 1) for k in axes if _direction(axes[k]) == axis]
        if columns.place or columns.geometry:
            plane = [k for k in (0, 1) if k in axes]
        return cls(columns, layers, axes, plane if len(plane) == 2 else [], crs)

    def transformer(self) -> Any:
        """From the cells to the model's points, or None if they share a CRS or one has none."""
        own = self.plane and self.crs and crs_of_points(self.columns)
        if not own or own.equals(self.crs, ignore_axis_order=True):
            return None
        from pyproj import Transformer

        return Transformer.from_crs(self.crs, own, always_xy=True)

    def check_units(self, bounds: Floats) -> None:
        """Points without a CRS are taken to be in the rasters', unless one is in degrees and the
        other clearly is not."""
        if not (self.plane and self.crs) or crs_of_points(self.columns):
            return
        data = bounds[self.plane]
        cells = np.array([(self.axis(j).min(), self.axis(j).max()) for j in self.plane])
        are_apart = ((data[:, 1] < cells[:, 0]) | (cells[:, 1] < data[:, 0])).any()
        if are_apart and self.crs.is_geographic != (np.abs(data).max() <= 360):
            raise ValueError(
                f"The raster is in {self.crs.name} and spans {cells.tolist()}, but the points span "
                f"{data.tolist()}. Fit on GeoPandas points with their CRS, or reproject the raster."
            )

    def axis(self, j: int) -> Floats:
        return read_values(self.columns, j, self.axes[j].values, "The raster")

    def cropped(self, limits: dict[int, Floats]) -> Self:
        """The cells whose centres lie within the limits, which are in the rasters' own CRS."""
        kept, axes = {}, dict(self.axes)
        for j in limits.keys() & axes.keys():
            low, high = limits[j]
            offsets = self.axis(j) - low
            rows = np.arange(len(offsets))
            wraps = j == 0 and self.columns.place and (not self.crs or self.crs.is_geographic)
            if wraps:
                rows = np.argsort(offsets % 360, kind="stable")
            inside = offsets[rows] % 360 if wraps else offsets
            rows = rows[(inside >= 0) & (inside <= high - low)]
            if not len(rows):
                name = names_of(self.columns)[j]
                raise ValueError(f"region has no cell of the raster in {name!r}.")
            kept[axes[j].dims[0]], axes[j] = rows, axes[j][rows]
            if wraps:  # So that the longitudes run on across the raster's edge.
                axes[j] = axes[j].copy(data=axes[j].values - 360 * (offsets[rows] // 360))
        layers = {j: each.isel(kept, missing_dims="ignore") for j, each in self.layers.items()}
        return type(self)(self.columns, layers, axes, self.plane, self.crs)

    def values(self, dims: list[int]) -> dict[int, Floats]:
        """Clean values, NaN for no data, that broadcast to a grid whose axes are these columns."""
        order = [self.axes[k].dims[0] if k in self.axes else k for k in dims]
        found = {}
        for j, raster in self.layers.items():
            held = raster.transpose(*order, missing_dims="ignore")
            cells, known = held.values.ravel(), _has_data(held).ravel()
            found[j] = np.full([held.sizes.get(dim, 1) for dim in order], np.nan)
            if known.any():
                found[j].reshape(-1)[known] = read_values(
                    self.columns, j, cells[known], "The raster"
                )
        return found


_MATCH = "Put them on one grid first, as with rio.reproject_match or interp_like."


def _direction(axis: Any) -> int | None:
    """0 for a coordinate that runs east, and 1 for north, by its CF attribute or its name."""
    return {"X": 0, "Y": 1}.get(axis.attrs.get("axis"), map_axis(axis.dims[0]))


def _columns_of_dims(raster: Any, what: str, columns: Columns, free: list[int]) -> dict[int, Any]:
    """A dimension stands for the column of its name, or for the one that runs the same way."""
    names, found = names_of(columns), {}
    if columns.place or columns.geometry:
        directions = {j: j for j in free if j < 2}
    elif columns.names:
        directions = {j: way for j in free if (way := map_axis(names[j])) is not None}
    else:
        directions = {j: way for way, j in enumerate(free[:2])}
    for dim in raster.dims:
        way = _direction(raster[dim])
        matches = [j for j in free if names[j] == dim] or [
            j for j in directions if directions[j] == way
        ]
        if len(matches) == 1 and matches[0] not in found:
            if dim not in raster.coords:
                raise ValueError(f"{what} has no coordinates along {dim!r}. Assign them.")
            found[matches[0]] = dim
        elif raster.sizes[dim] != 1:
            raise ValueError(
                f"{what} has the dimension {dim!r}, but the columns that at leaves open are "
                f"{[names[j] for j in free]}. Rename it to one of those, or select one layer."
            )
    return found


def _along(raster: Any, dim: Any, axis: Any, what: str) -> Any:
    """The raster in the direction and under the name of an axis that has the same cells."""
    wanted = axis.values
    for step in 1, -1:
        own = raster[dim].values[::step]
        if own.shape != wanted.shape:
            break
        slack = np.abs(np.diff(wanted)).min() / 100 if len(wanted) > 1 else (own - own)[0]
        if (np.abs(own - wanted) <= slack).all():
            return raster.isel({dim: slice(None, None, step)}).rename({dim: axis.dims[0]})
    raise ValueError(f"{what} has other cells along {dim!r} than another raster. {_MATCH}")


def _has_data(raster: Any) -> NDArray[np.bool_]:
    """A raster that was opened without masking has its no-data value as an attribute."""
    known = raster.notnull()
    for key in raster.attrs.keys() & {"_FillValue", "missing_value", "nodata"}:
        known = known & ~raster.isin(raster.attrs[key])
    return np.asarray(known)
