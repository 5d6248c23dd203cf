"""Reading points, and the record of their columns by which later points are read."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._input.arrays import Floats, as_points, as_real, check_table, choose, first_row
from lapgraph._input.matrices import as_distances, as_sparse_rows
from lapgraph._input.tables import (
    Table,
    as_times,
    days_since,
    first_second,
    frame_columns,
    geo_columns,
    is_frame,
    is_geo,
)

Rows: TypeAlias = Floats | sp.csr_array

_METRICS = dict.fromkeys(["euclidean", "great_circle", "cosine", "precomputed"])
_HOLDS = {"M": "dates", "m": "durations"}
_LONGITUDE, _LATITUDE = {"lon", "long", "lng", "longitude"}, {"lat", "latitude"}


@dataclass(frozen=True)
class Columns:
    """What the columns of the training points were. All fields are in the user's order."""

    count: int
    metric: str = "euclidean"
    names: tuple[str, ...] | None = None
    #: For each column of times: "dates" or "durations", and the second from which days count.
    times: dict[int, tuple[str, int]] | None = None
    #: On the globe, the columns of longitude and latitude.
    place: tuple[int, ...] = ()
    #: For GeoPandas points, how many columns are their coordinates, and their CRS as WKT.
    geometry: int = 0
    crs: str | None = None
    sparse: bool = False

    @classmethod
    def of_array(cls, count: int, metric: str, names: Any = None) -> Self:
        """For columns of numbers that are in order already."""
        place = (0, 1) if metric == "great_circle" else ()
        return cls(count, metric, None if names is None else tuple(map(str, names)), place=place)

    @property
    def order(self) -> list[int]:
        """For each column of the clean array, which of the user's it is."""
        return [*self.place, *(j for j in range(self.count) if j not in self.place)]

    def label(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.names else f"column {column}"

    def read(self, X: Any, name: str = "X") -> Rows:
        """Further points, in the columns, units and form of the first."""
        if self.metric == "precomputed":
            return self._counted(as_distances(X, name), name)
        if sp.issparse(X):
            rows = self._counted(as_sparse_rows(X, name), name)
            return rows if self.sparse else self._dense(rows.toarray(), name)
        points = self._dense(_take_apart(X, name, self)[0], name)
        return sp.csr_array(points) if self.sparse else points

    def to_numbers(self, column: int, values: NDArray[Any], name: str) -> Floats:
        """The values of one column, with dates and durations in days."""
        expected, origin = (self.times or {}).get(column, ("numbers", 0))
        times = as_times(values)
        found = "numbers" if times is None else _HOLDS[times.dtype.kind]
        what = f"{self.label(column)} of {name}"
        if found != expected:
            raise TypeError(f"{what} must hold {expected}, as it did at first, but holds {found}.")
        return as_real(values, what, apart=True) if times is None else days_since(times, origin)

    def from_numbers(self, column: int, values: Floats) -> NDArray[Any]:
        """The inverse of `to_numbers`, to the microsecond."""
        if column not in (self.times or {}):
            return values
        holds, origin = (self.times or {})[column]
        spans = np.rint(values * 86400e6).astype("timedelta64[us]")
        return spans + np.datetime64(origin, "s") if holds == "dates" else spans

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def _counted(self, rows: Any, name: str) -> Any:
        if rows.shape[1] != self.count:
            raise ValueError(f"{name} has {rows.shape[1]} columns, not {self.count}.")
        return rows

    def _dense(self, held: Table | NDArray[Any], name: str) -> Floats:
        if isinstance(held, dict):
            points = self._stacked(held, name)
        else:
            points = self._counted(held, name)
            if self.times:
                points = self._stacked(dict(enumerate(points.T)), name)
        points = as_points(points, name, self.label).astype(np.float64, copy=False)
        if not self.place:
            return points
        latitude = points[:, self.place[1]]
        if (outside := np.abs(latitude) > 90).any():
            row = first_row(outside)
            raise ValueError(
                f"{name} has a latitude of {latitude[row]} in row {row}, "
                f"{self.label(self.place[1])}. With metric='great_circle' the columns are "
                "longitude, then latitude, in degrees, unless they are named lon and lat."
            )
        return points if self.place == (0, 1) else points[:, self.order]

    def _stacked(self, table: Table, name: str) -> Floats:
        if self.names and _names(table):
            if missing := [each for each in self.names if each not in table]:
                raise ValueError(f"{name} lacks the column {missing[0]!r}.")
            table = {each: table[each] for each in self.names}
        rows = len(next(iter(table.values()), ()))
        points = self._counted(np.empty((rows, len(table)), order="F"), name)
        for column, values in enumerate(table.values()):
            points[:, column] = self.to_numbers(column, values, name)
        return np.asarray(points)


def read_points(X: Any, metric: str | None = None, name: str = "X") -> tuple[Rows, Columns]:
    """Clean rows, and the record of their columns.

    The rows are a float64 array, which may be the caller's own; or CSR if `X` is sparse; or, for
    the metric "precomputed", CSR distances in which a stored 0 counts.
    """
    if metric is not None:
        choose(_METRICS, metric, "metric")
    if metric == "precomputed":
        distances = as_distances(X, name)
        if distances.shape[0] != distances.shape[1]:
            raise ValueError(
                f"With metric='precomputed', {name} must be a square matrix of distances, "
                f"but has shape {distances.shape}."
            )
        return distances, Columns(distances.shape[1], metric)
    if sp.issparse(X) and metric != "great_circle":
        rows = as_sparse_rows(X, name)
        return rows, Columns(rows.shape[1], metric or "euclidean", sparse=True)

    held, columns = _take_apart(as_sparse_rows(X, name).toarray() if sp.issparse(X) else X, name)
    if isinstance(held, dict):
        found = {j: as_times(values) for j, values in enumerate(held.values())}
        times = {
            j: (_HOLDS[values.dtype.kind], first_second(values))
            for j, values in found.items()
            if values is not None
        }
        columns = replace(columns, names=_names(held), times=times or None)
    columns = replace(columns, metric=metric or columns.metric)
    if columns.metric == "great_circle":
        columns = replace(columns, place=_find_place(columns, name))
    return columns._dense(held, name), columns


def _take_apart(
    X: Any, name: str, known: Columns | None = None
) -> tuple[Table | NDArray[Any], Columns]:
    """A table or a two-dimensional array of numbers, and what is known of it so far."""
    if is_geo(X):
        return _geo_table(X, name, known)
    if is_frame(X):
        table = frame_columns(X)
    elif getattr(getattr(X, "dtype", None), "names", None) and X.ndim == 1:
        table = {field: X[field] for field in X.dtype.names}
    else:
        array = check_table(X, name)
        if array.dtype.kind not in "OmM":
            return array, Columns(array.shape[1])
        table = dict(enumerate(array.T))
    return table, Columns(len(table))


def _geo_table(X: Any, name: str, known: Columns | None) -> tuple[Table, Columns]:
    table, others = geo_columns(X, known.crs if known else None, name)
    geometry, on_globe = len(table), "lon" in table
    if known and known.geometry and known.names:
        table = dict(zip(known.names[: known.geometry], table.values(), strict=False))
        return others | table, known
    # Points are often made from two columns, which then stay in the frame.
    others = {
        key: values
        for key, values in others.items()
        if not any(np.array_equal(values, each) for each in table.values())
    }
    table = {f"geometry_{key}" if key in others else key: each for key, each in table.items()}
    table |= {str(key): values for key, values in others.items()}
    metric = "great_circle" if on_globe else "euclidean"
    return table, Columns(len(table), metric, geometry=geometry, crs=X.crs and X.crs.to_wkt())


def _names(table: Table) -> tuple[str, ...] | None:
    return tuple(table) if table and all(isinstance(key, str) for key in table) else None


def _find_place(columns: Columns, name: str) -> tuple[int, int]:
    """Longitude and latitude: by name, then by a word of a name, and else by position."""
    if columns.count < 2:
        raise ValueError(
            f"{name} has {columns.count} columns. With metric='great_circle' it needs longitude "
            "and latitude, in degrees."
        )
    names = () if columns.geometry and columns.crs else columns.names or ()
    words = [re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", n).lower()) for n in names]
    shortest_first = sorted(range(len(words)), key=lambda j: len(words[j]))
    lon = next((j for j in shortest_first if _LONGITUDE & set(words[j])), None)
    lat = next((j for j in shortest_first if _LATITUDE & set(words[j]) and j != lon), None)
    unnamed = (j for j in range(columns.count) if j not in (lon, lat))
    return next(unnamed) if lon is None else lon, next(unnamed) if lat is None else lat
