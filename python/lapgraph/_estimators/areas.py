"""Areas as weighted points: from polygons, or from tables of points."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._estimators.grid_arguments import names_of
from lapgraph._input import Columns, Floats, first_row, in_degrees, is_frame, is_geo, map_axis
from lapgraph._resources import require_memory

_LEAST_CELLS = 256
_CELLS_PER_READING = 8
_PROBES = 4  # Along each side of a cell, to find its part inside the polygon.
_MOST_SPARE = 64  # The cells in a thin polygon's bounding box, over those that are wanted in it.
_COUNTED = 20_000  # Readings.


def read_areas(
    areas: Any, columns: Columns, read: Callable[[Any, str], Any], observed: Floats
) -> tuple[Floats, sp.csc_array]:
    """Clean rows, and the matrix that averages over each area. `read` cleans a table."""
    if not (is_geo(areas) and hasattr(areas, "crs")):
        if is_frame(areas) or isinstance(areas, str | Mapping) or not isinstance(areas, Iterable):
            raise TypeError(
                "areas must be GeoPandas polygons or a list of tables of points, not a "
                f"{type(areas).__name__}. For one area, pass [area]."
            )
        areas = list(areas)
    if not len(areas):
        raise ValueError("areas is empty.")
    if is_geo(areas) or type(areas[0]).__module__.startswith("shapely"):
        tables, weights = _from_polygons(areas, columns, observed)
    else:
        tables = [read(table, f"areas[{k}]") for k, table in enumerate(areas)]
        weights = [np.ones(len(table)) for table in tables]
    area = np.arange(len(tables)).repeat([len(table) for table in tables])
    shares = np.concatenate([each / each.sum() for each in weights])
    average = sp.csc_array((shares, area, np.arange(len(area) + 1)), (len(tables), len(area)))
    return np.concatenate(tables), average


def _from_polygons(
    areas: Any, columns: Columns, observed: Floats
) -> tuple[list[Floats], list[Floats]]:
    """They are divided in their own CRS, where their edges are straight."""
    import geopandas
    import shapely

    shapes = areas.geometry if is_frame(areas) else geopandas.GeoSeries(areas)
    polygons = shapes.to_numpy()
    kinds = shapes.geom_type.isin(["Polygon", "MultiPolygon"]).to_numpy()
    if (wrong := ~(kinds & (shapely.area(polygons) > 0))).any():
        row = first_row(wrong)
        raise ValueError(
            f"areas must hold polygons that have an area, but row {row} has "
            f"{str(polygons[row])[:40]}. For the mean over some points, pass [points]."
        )
    plane = _plane(columns)
    covariates = _covariates(areas, columns, plane)
    to_model, degrees = _frames(shapes.crs, columns)

    # A cell must be small beside the spacing of the data, or the mean would miss the map's detail.
    sample = observed[:: 1 + len(observed) // _COUNTED, plane]
    places = shapely.points(*to_model(*sample.T, direction="INVERSE"))
    inside = np.bincount(shapely.STRtree(places).query(polygons, "contains")[0], None, len(shapes))
    counts = _LEAST_CELLS + _CELLS_PER_READING * inside * len(observed) / len(sample)
    needed = counts.sum() * (16 * columns.count + 80) + 40 * _PROBES**2 * counts.max()
    require_memory(needed, f"Dividing {len(shapes):,} polygons", "Pass fewer at a time.")

    tables: list[Floats] = []
    weights = []
    for polygon, count, values in zip(polygons, counts, covariates, strict=True):
        parts = [part for part in shapely.get_parts(polygon) if part.area > 0]
        x, y, area = np.hstack([_cells(part, count * part.area / polygon.area) for part in parts])
        table = np.tile(values, (len(x), 1))
        table[:, plane] = np.column_stack(to_model(x, y))
        if not np.isfinite(table).all() or (columns.place and np.abs(table[:, 1]).max() > 90):
            raise ValueError(
                f"Row {len(tables)} of areas, at {x[0]:g}, {y[0]:g}, is no place in the model's "
                "coordinates. Check its CRS."
            )
        tables.append(table)
        weights.append(area * np.cos(np.radians(degrees * y)))
    return tables, weights


def _plane(columns: Columns) -> list[int]:
    """The clean columns that run east and north: by their names, or else the first two."""
    numeric = [j for j in range(columns.count) if columns.order[j] not in columns.categories]
    if len(numeric) < 2:
        raise ValueError("Polygons need a model of two coordinates. Pass tables of points.")
    axes = [map_axis(name) for name in names_of(columns)]
    if not (columns.place or columns.geometry) and axes.count(0) == axes.count(1) == 1:
        return [axes.index(0), axes.index(1)]
    return numeric[:2]


def _covariates(areas: Any, columns: Columns, plane: list[int]) -> Floats:
    """A clean row for each polygon, with its further columns filled in."""
    rows = np.zeros((len(areas), columns.count))
    for j, name in enumerate(names_of(columns)):
        if j in plane:
            continue
        if not is_frame(areas) or name not in areas.columns:
            raise ValueError(
                f"The model also needs {name!r}. Give areas a column of that name, or pass a table "
                "of points for each area."
            )
        rows[:, j] = columns.to_numbers(columns.order[j], areas[name].to_numpy(), "areas")
        if (wrong := ~np.isfinite(rows[:, j])).any():
            raise ValueError(f"Column {name!r} of areas is not finite in row {first_row(wrong)}.")
    return rows


def _frames(crs: Any, columns: Columns) -> tuple[Callable[..., Any], float]:
    """The transformation from the polygons' coordinates to the model's, and the degrees of latitude
    in a unit of theirs, which is 0 on a plane."""
    target = columns.crs or ("EPSG:4326" if columns.place else None)
    if crs is None:
        return lambda x, y, **_: (x, y), float(bool(columns.place))
    degrees = crs.is_geographic * np.degrees(crs.axis_info[0].unit_conversion_factor)
    if target is None:
        return lambda x, y, **_: (x, y), degrees
    from pyproj import Transformer

    return Transformer.from_crs(crs, in_degrees(target), always_xy=True).transform, degrees


def _cells(polygon: Any, count: float) -> Floats:
    """About `count` cells of a grid, cut to the polygon: rows of their x, their y and area."""
    import shapely

    low, high = np.reshape(polygon.bounds, (2, 2))
    side = np.sqrt(max(polygon.area, np.prod(high - low) / _MOST_SPARE) / count)
    nx, ny = np.clip(np.rint((high - low) / side), 1, np.ceil(count)).astype(int)
    x, y = (
        start + (end - start) * (np.arange(_PROBES * n) + 0.5) / (_PROBES * n)
        for start, end, n in zip(low, high, (nx, ny), strict=True)
    )
    shapely.prepare(polygon)
    i, j = np.nonzero(shapely.contains_xy(polygon, x[:, None], y))
    if not len(i):
        return np.append(polygon.representative_point().coords[0][:2], polygon.area)[:, None]
    cell = np.unique(i // _PROBES * ny + j // _PROBES, return_inverse=True)[1]
    probes = np.bincount(cell)
    centres = np.bincount(cell, x[i]) / probes, np.bincount(cell, y[j]) / probes
    return np.array([*centres, probes * polygon.area / len(i)])
