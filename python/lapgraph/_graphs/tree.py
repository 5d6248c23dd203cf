"""Points in a kd-tree, and searches among them."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from lapgraph._core import spatial
from lapgraph._errors import TooLargeError, TooManyEdges
from lapgraph._graphs.space import as_boxsize
from lapgraph._graphs.units import Units
from lapgraph._input import (
    Columns,
    Floats,
    as_count,
    as_number,
    as_one_row,
    as_points,
    as_real,
    check_format,
    choose,
    read_points,
)
from lapgraph._resources import available_memory, require_memory, resolve_threads

_ADDED_AXES = {"euclidean": 0, "great_circle": 1, "cosine": 1}


class KDTree:
    """Points indexed for neighbour searches.

    Pass it in place of `X` to build several graphs, or find several clusters, on the same points.
    It holds its own copy of them. It is immutable, so threads may share it, and it pickles.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The points.
    metric : {"euclidean", "great_circle", "cosine"}, optional
        By default Euclidean, or great-circle for GeoPandas points in a geographic CRS. With
        ``"great_circle"`` the columns are longitude and latitude in degrees, and distances are
        kilometres on a sphere of the Earth's mean radius.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box. Coordinates outside it are wrapped. ``inf`` leaves an axis
        open.
    magnitude : float, default=0
        For points that are part of a larger set, the largest Euclidean norm of a row in that set.
        The allowance for rounding at the radius depends on it, so parts that share it join
        exactly the pairs that the whole set would.
    n_jobs : int, optional
        Threads; by default every core the process may use.
    """

    __module__ = "lapgraph"
    _FORMAT = 2

    def __init__(
        self,
        X: ArrayLike,
        *,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        magnitude: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        if metric is not None:
            choose(_ADDED_AXES, metric, "metric")
        if sp.issparse(X) and metric != "great_circle":
            raise TypeError("A KDTree needs dense X. knn_graph and radius_graph take sparse rows.")
        points, columns = read_points(X, metric)
        magnitude = as_number(magnitude, "magnitude", closed="left")
        units, magnitude = Units.of(points, columns, boxsize, magnitude)
        self._units = units
        self._core = units.index(units.embed(points, "X"), magnitude, resolve_threads(n_jobs))

    @property
    def n_points(self) -> int:
        """The number of rows of `X`."""
        return self._core.size

    @property
    def n_features(self) -> int:
        """The number of columns of `X`."""
        return self._units.columns.count

    @property
    def metric(self) -> str:
        """How distance is measured."""
        return self._units.columns.metric

    def query(
        self,
        X: ArrayLike,
        k: int | ArrayLike = 1,
        *,
        distance_upper_bound: float = math.inf,
        n_jobs: int | None = None,
    ) -> tuple[Any, Any]:
        """Find the nearest points, as scipy's ``KDTree.query`` does.

        Parameters
        ----------
        X : array-like of shape (..., d)
            One query, a table of them, or a grid.
        k : int or sequence of int, default=1
            The number of neighbours, or their ranks counted from 1.
        distance_upper_bound : float, default=inf
            Neighbours that are not closer than this count as missing.
        n_jobs : int, optional
            Threads; by default every core the process may use.

        Returns
        -------
        distances, rows : ndarray of shape (..., k), or (...) if `k` is the integer 1
            Nearest first, and among equals the lower row. A missing neighbour has the distance
            ``inf`` and the row `n_points`.
        """
        ranks = [as_count(rank, "k") for rank in np.ravel(k)] if np.ndim(k) else None
        most = as_count(k if ranks is None else max(ranks, default=0), "k")
        bound = as_number(distance_upper_bound, "distance_upper_bound")
        threads = resolve_threads(n_jobs)
        queries, shape = self._as_queries(X, threads)
        require_memory(20 * math.prod(shape) * most, f"k={most:,}", "Ask for fewer neighbours.")
        distances: Floats = np.empty((0, most))
        rows: NDArray[np.intp] = np.empty((0, most), dtype=np.intp)
        if queries is not None:
            lengths, rows = spatial.nearest(self._core, queries, min(most, self.n_points), threads)
            distances = self._units.from_core(lengths)
        if lacking := most - rows.shape[1]:
            distances = np.pad(distances, ((0, 0), (0, lacking)), constant_values=np.inf)
            rows = np.pad(rows, ((0, 0), (0, lacking)), constant_values=self.n_points)
        if bound < math.inf:
            beyond = distances >= bound
            distances[beyond], rows[beyond] = np.inf, self.n_points
        if ranks and ranks != list(range(1, most + 1)):
            kept = np.array(ranks) - 1
            distances, rows = distances[:, kept], rows[:, kept]
        shape += distances.shape[1:] if ranks or most > 1 else ()
        return distances.reshape(shape)[()], rows.reshape(shape)[()]

    def query_radius(
        self, X: ArrayLike, r: ArrayLike, *, return_length: bool = False, n_jobs: int | None = None
    ) -> Any:
        """Find the points within a radius, as scipy's ``KDTree.query_ball_point`` does.

        The boundary is inside, with the same allowance for rounding as in `radius_graph`.

        Parameters
        ----------
        X : array-like of shape (..., d)
            One query, a table of them, or a grid.
        r : float or array-like of shape (...)
            The radius, or one for each query.
        return_length : bool, default=False
            Return the number of points in place of each list.
        n_jobs : int, optional
            Threads; by default every core the process may use.

        Returns
        -------
        list, or ndarray of shape (...) that holds lists
            The rows, ascending.
        """
        radii, threads = as_real(r, "r").astype(np.float64), resolve_threads(n_jobs)
        queries, shape = self._as_queries(X, threads)
        if radii.shape not in ((), shape) or not (radii >= 0).all():
            raise ValueError(
                f"r must be at least 0, and one number or of shape {shape}, not {r!r}."
            )
        found: list[Any] = [None] * math.prod(shape)
        if queries is not None:
            radii = np.broadcast_to(self._units.to_core(radii), shape).ravel()
            # A Python integer and its place in a list take 40 bytes.
            most = available_memory() / 44 if len(found) * self.n_points > 1e6 else math.inf
            try:
                spatial.within(
                    self._core, queries, radii, found, bool(return_length), most, threads
                )
            except TooManyEdges:
                raise TooLargeError(
                    f"r reaches over {most:.1e} points in all, too many for the available memory. "
                    "Use a smaller r, or fewer queries at a time."
                ) from None
        return np.fromiter(found, np.intp if return_length else object).reshape(shape)[()]

    def _as_queries(self, X: Any, threads: int) -> tuple[spatial.KdTree | None, tuple[int, ...]]:
        """A tree of the queries, so that a leaf of them shares a search, and their shape."""
        if (row := as_one_row(X)) is not X:
            return self._as_queries(row, threads)[0], ()
        if isinstance(X, list | tuple | np.ndarray) and np.ndim(X) not in (0, 2):
            array: NDArray[Any] = np.asanyarray(X)
            if array.dtype.names is None:
                table = array.reshape(-1, array.shape[-1])
                return self._as_queries(table, threads)[0], array.shape[:-1]
        if getattr(X, "shape", None) == (0, self.n_features):
            return None, (0,)
        queries = self._units.index(self._units.read(X, "X"), 0.0, threads)
        return queries, (queries.size,)

    def __repr__(self) -> str:
        size = f"{self.n_points:,} points with {self.n_features} columns"
        return f"<KDTree of {size}, {self.metric}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": self._FORMAT,
            "coordinates": self._core.points[self._core.rank],
            "columns": self._units.columns.state(),
            "boxsize": self._units.boxsize,
            "scale": self._units.scale,
            "magnitude": self._core.magnitude,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = check_format(state, self._FORMAT, "KDTree")
        if state["format"] == 1:
            columns = Columns.of_array(state["n_features"], state["metric"])
        else:
            columns = Columns.restore(state["columns"])
        coordinates = as_points(state["coordinates"], "coordinates")
        if coordinates.shape[1] != columns.count + choose(_ADDED_AXES, columns.metric, "metric"):
            raise ValueError("This pickled KDTree is damaged: its columns do not add up.")
        scale = as_number(state["scale"], "scale", closed="neither")
        self._units = Units(columns, as_boxsize(state["boxsize"], columns.count), scale)
        magnitude = as_number(state["magnitude"], "magnitude", closed="left")
        self._core = self._units.index(coordinates, magnitude, resolve_threads(None))
