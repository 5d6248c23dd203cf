"""The axes of a grid, and the labelled xarray that its values become."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._input import Columns, Floats, as_number, largest_magnitude
from lapgraph._resources import require_memory

_DEFAULT_STEPS = 200
_ON_GLOBE = (
    {"standard_name": "longitude", "units": "degrees_east"},
    {"standard_name": "latitude", "units": "degrees_north"},
)


@dataclass(frozen=True)
class GridAxes:
    """For each of the door's clean columns, the values that it takes: an axis, or one number."""

    columns: Columns
    values: list[Floats]
    #: The one or two columns that `at` left to be spanned.
    spanned: list[int]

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
        names = _names(columns)
        given = {
            j: _read(columns, j, value, "at") for j, value in _by_column(columns, at, "at").items()
        }
        spanned = [j for j in range(columns.count) if j not in given]
        if not 1 <= len(spanned) <= 2:
            way_out = (
                f"Give the others, as in at={{{names[spanned[2]]!r}: ...}}." if spanned else ""
            )
            raise ValueError(
                f"A grid spans one or two columns, but at leaves {len(spanned)} open. {way_out}"
            )
        limits, steps = _limits(columns, spanned, region), _steps(columns, spanned, spacing)
        cells = float(math.prod(each.size for each in given.values()))
        runs = {}
        for j in spanned:
            low, high = limits.get(j, bounds[j]).tolist()
            if columns.place and j == 0 and high < low:  # Across the date line.
                high += 360
            if high < low:
                raise ValueError(f"region must run from low to high in {names[j]!r}.")
            step = steps.get(j) or (high - low) / _DEFAULT_STEPS or 1
            runs[j] = low, high, step, (high - low) / step * (1 + 1e-12) + 1
        counts = [run[-1] for run in runs.values()]
        cells *= math.prod(counts)
        needed = cell_bytes * cells + 24 * sum(counts)
        require_memory(needed, f"A grid of {cells:.1e} cells", "Use a wider spacing.")
        for j, (low, high, step, count) in runs.items():
            given[j] = np.minimum(low + step * np.arange(int(count)), high)
        return cls(columns, [given[j] for j in range(columns.count)], spanned)

    @property
    def dims(self) -> list[int]:
        """The first spanned column comes last, so that it is drawn from left to right."""
        listed = [j for j, each in enumerate(self.values) if each.ndim and j not in self.spanned]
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
        """Clean rows for these positions in the flattened grid."""
        index = dict(zip(self.dims, np.unravel_index(cells, self.shape), strict=True))
        points = np.empty((len(cells), self.columns.count))
        for j, values in enumerate(self.values):
            points[:, j] = values[index[j]] if j in index else values
        return points

    def dataset(
        self, variables: Mapping[str, Any], leading: Mapping[str, Sequence[str]] | None = None
    ) -> Any:
        """Each variable has the shape of the grid, after the `leading` axes or "output"."""
        import xarray

        columns, names = self.columns, _names(self.columns)
        coordinates: dict[str, Any] = {}
        for j, values in enumerate(self.values):
            attributes = _ON_GLOBE[j] if j < len(columns.place) else {}
            shown = columns.from_numbers(columns.order[j], values)
            coordinates[names[j]] = ((names[j],) * values.ndim, shown, attributes)
        mapping = {}
        if columns.crs is not None:  # As CF and GDAL have it.
            coordinates["spatial_ref"] = ((), 0, {"crs_wkt": columns.crs})
            mapping = {"grid_mapping": "spatial_ref"}
        dims, labelled = [names[j] for j in self.dims], {}
        for key, each in variables.items():
            front = (leading or {}).get(key, ["output"])[: each.ndim - len(dims)]
            labelled[key] = ([*front, *dims], each, mapping)
        return xarray.Dataset(labelled, coordinates)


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


def _names(columns: Columns) -> list[str]:
    """In the order of the clean columns."""
    if columns.names:
        return [columns.names[j] for j in columns.order]
    first = ["lon", "lat"] if columns.place else ["x", "y"] if columns.count <= 2 else []
    return [*first, *(f"x{j}" for j in range(len(first), columns.count))][: columns.count]


def _by_column(columns: Columns, given: Any, name: str) -> dict[int, Any]:
    """A mapping whose keys are names or positions in X, by clean column."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{name} must be a dict with a key for each column, not {given!r}.")
    names = _names(columns)
    keys = {key: j for order in (columns.order, names) for j, key in enumerate(order)}
    if unknown := [key for key in given or {} if key not in keys]:
        raise ValueError(f"{name} names {unknown[0]!r}, but the columns are {names}.")
    return {keys[key]: value for key, value in (given or {}).items()}


def _read(columns: Columns, j: int, value: Any, name: str) -> Floats:
    """One value of a clean column, or a sequence of them. A date may be ISO text."""
    column, values = columns.order[j], np.asarray(value)
    if values.dtype.kind == "U" and column in (columns.times or {}):
        values = values.astype("datetime64[us]")
    if values.ndim > 1 or values.size == 0:
        raise ValueError(f"{name} must have one value or a sequence for {_names(columns)[j]!r}.")
    numbers = columns.to_numbers(column, values.ravel(), name).astype(np.float64)
    largest_magnitude(numbers, name)
    return numbers.reshape(values.shape)


def _limits(columns: Columns, spanned: list[int], region: Any) -> dict[int, Floats]:
    if not isinstance(region, Mapping | None):
        ends = np.array(region, dtype=object).ravel().tolist()
        if len(ends) != 2 * len(spanned):
            raise ValueError(f"region must have {2 * len(spanned)} values, not be {region!r}.")
        region = {columns.order[j]: ends[2 * i : 2 * i + 2] for i, j in enumerate(spanned)}
    given = _by_column(columns, region, "region")
    limits = {j: _read(columns, j, ends, "region") for j, ends in given.items()}
    if any(ends.shape != (2,) or j not in spanned for j, ends in limits.items()):
        raise ValueError(
            f"region must have a low and a high for columns not in at, not {region!r}."
        )
    return limits


def _steps(columns: Columns, spanned: list[int], spacing: Any) -> dict[int, float]:
    if not isinstance(spacing, Mapping | None):
        each = list(spacing) if np.iterable(spacing) else [spacing] * len(spanned)
        if len(each) != len(spanned):
            raise ValueError(f"spacing must be one step, or {len(spanned)}, not {spacing!r}.")
        spacing = {columns.order[j]: step for j, step in zip(spanned, each, strict=True)}
    steps = {}
    for j, step in _by_column(columns, spacing, "spacing").items():
        if columns.order[j] in (columns.times or {}) and not isinstance(step, int | float):
            step = np.timedelta64(step, "us") / np.timedelta64(1, "D")
        steps[j] = as_number(step, "spacing", closed="neither")
    return steps
