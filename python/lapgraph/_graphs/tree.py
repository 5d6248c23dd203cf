"""Points in a kd-tree, and the passage between the user's coordinates and the core's."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lapgraph._core import spatial
from lapgraph._input import (
    Floats,
    as_number,
    as_points,
    as_real,
    check_format,
    choose,
    first_row,
    largest_magnitude,
)
from lapgraph._resources import resolve_threads

EARTH_RADIUS_KM = 6371.0088
_ON_SPHERE = {"euclidean": False, "great_circle": True}
_SAFE = 1e100  # Coordinates between this and its inverse are used as they are.
_LIMIT = 1e150  # The core's bound on coordinates, and the inverse of its bound on radii.


class KDTree:
    """Points indexed for neighbour searches.

    Pass it in place of `X` to build several graphs, or find several clusters, on the same points.
    It holds its own copy of them. It is immutable, so threads may share it, and it pickles.

    Parameters
    ----------
    X : array-like of shape (n, d)
        The points.
    metric : {"euclidean", "great_circle"}, default="euclidean"
        With ``"great_circle"`` the columns are longitude and latitude in degrees, and distances
        are kilometres on a sphere of the Earth's mean radius.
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
    _FORMAT = 1

    def __init__(
        self,
        X: ArrayLike,
        *,
        metric: str = "euclidean",
        boxsize: ArrayLike | None = None,
        magnitude: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        points = as_points(X)
        magnitude = as_number(magnitude, "magnitude", closed="left")
        self._metric, self._n_features = metric, int(points.shape[1])
        self._boxsize = _as_boxsize(boxsize, points.shape[1])
        if choose(_ON_SPHERE, metric, "metric"):
            if boxsize is not None:
                raise ValueError("boxsize does not apply to metric='great_circle'.")
            # Degrees up to 360 round like radians up to 2 pi.
            self._scale, magnitude = 1 / EARTH_RADIUS_KM, 2 * math.pi
        else:
            self._scale = _safe_scale(max(largest_magnitude(points, "X"), magnitude))
            magnitude *= self._scale
            _check_span(points, self._scale)
        self._core = self._index(self._embed(points, "X"), magnitude, resolve_threads(n_jobs))

    @property
    def n_points(self) -> int:
        """The number of rows of `X`."""
        return self._core.size

    @property
    def n_features(self) -> int:
        """The number of columns of `X`."""
        return self._n_features

    @property
    def metric(self) -> str:
        """How distance is measured."""
        return self._metric

    def __repr__(self) -> str:
        return f"<KDTree of {self.n_points:,} points with {self.n_features} columns, {self.metric}>"

    def _index(self, coordinates: NDArray[Any], magnitude: float, threads: int) -> spatial.KdTree:
        with np.errstate(over="ignore"):
            period = np.empty(0) if self._boxsize is None else self._boxsize * self._scale
        return spatial.KdTree(coordinates, period, _ON_SPHERE[self._metric], magnitude, threads)

    def _embed(self, points: NDArray[Any], name: str) -> NDArray[Any]:
        """The core's coordinates, before wrapping, of points that have passed ``as_points``."""
        if points.shape[1] != self._n_features:
            raise ValueError(f"{name} has {points.shape[1]} columns, not {self._n_features}.")
        if _ON_SPHERE[self._metric]:
            return _unit_vectors(points, name)
        return points if self._scale == 1 else points.astype(np.float64) * self._scale

    def _queries(self, X: ArrayLike, name: str = "X") -> NDArray[Any]:
        """The core's coordinates, before wrapping, of new points."""
        points = as_points(X, name)
        if largest_magnitude(points, name) > (limit := _LIMIT / self._scale):
            row = first_row(np.abs(points) > limit)
            raise ValueError(f"{name} must lie within ±{limit:.0e}, but row {row} does not.")
        return self._embed(points, name)

    def _query_tree(self, X: ArrayLike, threads: int) -> spatial.KdTree:
        """New points in a tree of their own, so that they can be searched a leaf at a time."""
        return self._index(self._queries(X), 0.0, threads)

    def _length(self, length: float, name: str = "radius") -> float:
        """A length in the core's units."""
        length = as_number(length, name)
        if length > 0 and length * self._scale < 1 / _LIMIT:
            raise ValueError(
                f"{name}={length!r} is too small for these coordinates: it must be 0, or in the "
                f"range from {1 / _LIMIT / self._scale:.0e} up."
            )
        return length * self._scale

    def _places(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """One row for each distinct point, and for each row the number of its point among those.

        The numbering follows the tree, so it does not depend on the order of the rows.
        """
        is_new = self._is_new_place()
        place = np.cumsum(is_new, dtype=np.int32) - 1
        return self._core.order[is_new], place[self._core.rank]

    def _is_new_place(self) -> NDArray[np.bool_]:
        """In tree order, which keeps equal points together, whether each is the first of them."""
        is_new = np.zeros(self.n_points, dtype=bool)
        is_new[0] = True
        for column in self._core.points.T:
            is_new[1:] |= column[1:] != column[:-1]
        return is_new

    def _subset(self, kept: NDArray[np.bool_], threads: int) -> tuple[Self, NDArray[np.int32]]:
        """A tree of some rows, and which they are. They are nearly sorted, so this is quick."""
        kept = kept.take(self._core.order)
        subset = object.__new__(type(self))
        vars(subset).update(vars(self))
        subset._core = self._index(np.compress(kept, self._core.points.T, axis=1).T, 0.0, threads)
        return subset, self._core.order[kept]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": self._FORMAT,
            "coordinates": self._core.points[self._core.rank],
            "metric": self._metric,
            "n_features": self._n_features,
            "boxsize": self._boxsize,
            "scale": self._scale,
            "magnitude": self._core.magnitude,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = check_format(state, self._FORMAT, "KDTree")
        coordinates = as_points(state["coordinates"], "coordinates")
        self._metric, self._n_features = state["metric"], state["n_features"]
        on_sphere = choose(_ON_SPHERE, self._metric, "metric")
        if coordinates.shape[1] != self._n_features + on_sphere:
            raise ValueError("This pickled KDTree is damaged: its columns do not add up.")
        self._boxsize = _as_boxsize(state["boxsize"], self._n_features)
        self._scale = as_number(state["scale"], "scale", closed="neither")
        magnitude = as_number(state["magnitude"], "magnitude", closed="left")
        self._core = self._index(coordinates, magnitude, resolve_threads(None))


def as_tree(X: ArrayLike | KDTree, metric: str, boxsize: ArrayLike | None, threads: int) -> KDTree:
    """`X` itself if it is a tree, which then has its own metric and box."""
    if not isinstance(X, KDTree):
        return KDTree(X, metric=metric, boxsize=boxsize, n_jobs=threads)
    if boxsize is not None or metric not in ("euclidean", X.metric):
        raise ValueError("X is a KDTree already: pass metric and boxsize to KDTree instead.")
    return X


def _as_boxsize(boxsize: ArrayLike | None, n_features: int) -> Floats | None:
    if boxsize is None:
        return None
    sides = as_real(boxsize, "boxsize")
    if sides.shape not in ((), (n_features,)) or not (sides > 0).all():
        raise ValueError(
            f"boxsize must be one positive length, or {n_features} of them, not {boxsize!r}."
        )
    return np.full(n_features, sides, dtype=np.float64)


def _safe_scale(magnitude: float) -> float:
    """A power of two, so that nothing rounds, after which distances can be squared."""
    if magnitude == 0 or 1 / _SAFE <= magnitude <= _SAFE:
        return 1.0
    target = _SAFE if magnitude > 1 else 1e-50
    return 2.0 ** (math.frexp(target)[1] - math.frexp(magnitude)[1])


def _check_span(points: NDArray[Any], scale: float) -> None:
    """Scaling down for one huge value must not make the distances between the others vanish."""
    if scale >= 1:
        return
    sizes = np.abs(points).max(axis=1)
    if ((sizes > 0) & (sizes * scale < 1 / _SAFE)).any():
        raise ValueError(
            f"X spans too wide a range to measure distances in: row {sizes.argmax()} has a value "
            f"of size {sizes.max():.1e}, over 1e200 times those of other rows. If it marks missing "
            "data, drop such rows."
        )


def _unit_vectors(points: NDArray[Any], name: str) -> Floats:
    from scipy.special import cosdg, sindg  # Exact at the poles, but slow to import.

    order = "With metric='great_circle' the columns are longitude, then latitude, in degrees."
    if points.shape[1] != 2:
        raise ValueError(f"{name} has {points.shape[1]} columns. {order}")
    longitude, latitude = points.astype(np.float64, copy=False).T
    for label, angles, limit in (("latitude", latitude, 90), ("longitude", longitude, 720)):
        if (outside := np.abs(angles) > limit).any():
            row = first_row(outside)
            raise ValueError(f"{name} has a {label} of {angles[row]} in row {row}. {order}")
    longitude, ring = longitude % 360, cosdg(latitude)
    return np.column_stack([ring * cosdg(longitude), ring * sindg(longitude), sindg(latitude)])
