"""Building graphs from points."""

from typing import Any

import scipy.sparse as sp
from numpy.typing import ArrayLike

from lapgraph._graphs.approximate import ApproximateIndex, can_approximate
from lapgraph._graphs.graph import Graph
from lapgraph._graphs.joining import Index, join_nearest, join_within
from lapgraph._graphs.lists import SparseIndex
from lapgraph._graphs.source import is_graph
from lapgraph._graphs.space import Space
from lapgraph._graphs.tree import KDTree
from lapgraph._graphs.weights import Kernel, Weighting
from lapgraph._input import as_count, as_number, choose, read_points
from lapgraph._resources import resolve_threads


def radius_graph(
    X: ArrayLike | KDTree,
    radius: float,
    *,
    kernel: Kernel = "boxcar",
    bandwidth: float | None = None,
    metric: str | None = None,
    boxsize: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join every two rows of `X` that are at most `radius` apart.

    The boundary is inside, with an allowance for the rounding of the coordinates, so a lattice of
    spacing 0.1 is joined at radius 0.1. Repeated rows are joined to each other.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d), or KDTree
        The points.
    radius : float
        In the units of `X`, or in kilometres for ``metric="great_circle"``.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"} or callable, default="boxcar"
        The weight at ``t = distance / radius``: 1, ``1 - t**2``, ``exp(-t**2 / 2)`` or
        ``1 / (t**2 + 0.01)``. A callable maps an array of t to weights. A pair of weight 0 is
        not an edge.
    bandwidth : float, optional
        Makes ``t = distance / bandwidth``: with ``"gaussian"``, it is the standard deviation.
    metric : {"euclidean", "great_circle", "cosine"}, optional
        As for `KDTree`.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box; ``inf`` leaves an axis open.
    n_jobs : int, optional
        Threads; by default every core the process may use.

    Returns
    -------
    Graph

    Raises
    ------
    TooLargeError
        If the edges would not fit in memory.
    """
    radius = as_number(radius, "radius")
    weighting, threads = Weighting(kernel, bandwidth), resolve_threads(n_jobs)
    index, cosine = _as_index(X, metric, boxsize, threads)
    return join_within(index, radius, weighting, threads, cosine=cosine)


def knn_graph(
    X: ArrayLike | KDTree,
    n_neighbors: int,
    *,
    kernel: Kernel = "boxcar",
    bandwidth: float | None = None,
    mutual: bool = False,
    one_way_weight: float = 1.0,
    recall: float | None = None,
    metric: str | None = None,
    boxsize: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Graph:
    """Join two rows of `X` if either is among the other's `n_neighbors` nearest.

    All rows that tie with the last neighbour count as nearest, so the graph does not depend on the
    order of the rows. In particular, the copies of a repeated row are all joined to each other.
    Under cosine, rows at right angles have nothing in common, and are never joined.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d), or KDTree
        The points.
    n_neighbors : int
        From 1 to n - 1. A row is not its own neighbour.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"} or callable, default="boxcar"
        With ``s`` the distance from a point to its last neighbour, ``"inverse_square"`` is
        ``1 / (distance**2 / (s_i * s_j) + 0.01)``. With ``t = distance / max(s_i, s_j)``,
        ``"gaussian"`` is ``exp(-t**2 / 2)`` and ``"epanechnikov"`` is ``1 - t**2 * k / (k + 1)``.
        A callable maps an array of t to weights.
    bandwidth : float, optional
        Makes ``t = distance / bandwidth``: with ``"gaussian"``, it is the standard deviation.
    mutual : bool, default=False
        Join two rows only if each is among the other's nearest.
    one_way_weight : float, default=1
        A factor from 0 to 1 on the weights of the edges that `mutual` would drop.
    recall : float, optional
        Allows an approximate search that finds at least this share of the true neighbours, such as
        0.98. It is far faster on many dense rows of 12 or more columns. Elsewhere, and by default,
        the search is exact. Distinct rows that tie with the last neighbour may be left out.
    metric : {"euclidean", "great_circle", "cosine"}, optional
        As for `KDTree`.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box; ``inf`` leaves an axis open.
    n_jobs : int, optional
        Threads; by default every core the process may use.
    progress : bool, default=False
        Show a progress bar during an approximate search.

    Returns
    -------
    Graph

    Raises
    ------
    TooLargeError
        If the edges would not fit in memory.
    """
    k = as_count(n_neighbors, "n_neighbors")
    weighting = Weighting(kernel, bandwidth)
    if mutual not in (True, False):
        raise TypeError(f"mutual must be True or False, not {mutual!r}.")
    one_way = 0.0 if mutual else as_number(one_way_weight, "one_way_weight", 0, 1)
    recall = 1 if recall is None else as_number(recall, "recall", 0, 1, closed="right")
    threads = resolve_threads(n_jobs)
    if recall < 1:
        rows, space = _as_rows(X, metric, boxsize)
        if can_approximate(rows, space) and k < len(rows):
            cosine = space.metric == "cosine"
            search = ApproximateIndex(rows, cosine, recall, threads)
            if found := search.join(
                k, weighting, threads, one_way=one_way, cosine=cosine, progress=progress
            ):
                return found[0]
    index, cosine = _as_index(X, metric, boxsize, threads)
    if k >= index.n_points:
        raise ValueError(
            f"n_neighbors={k} must be below the number of rows of X, {index.n_points}."
        )
    return join_nearest(index, k, weighting, threads, one_way=one_way, cosine=cosine)


def _check_source(X: Any, metric: str | None, boxsize: Any) -> None:
    if metric is not None:
        choose(dict.fromkeys(["euclidean", "great_circle", "cosine"]), metric, "metric")
    if is_graph(X):
        raise TypeError("X must be points, but is a graph already.")
    if isinstance(X, KDTree) and (
        boxsize is not None or metric not in (None, "euclidean", X.metric)
    ):
        raise ValueError("X is a KDTree already: pass metric and boxsize to KDTree instead.")


def _as_rows(X: Any, metric: str | None, boxsize: Any) -> tuple[Any, Space]:
    """The clean rows, in which float32 stays float32, and how they are measured."""
    _check_source(X, metric, boxsize)
    if isinstance(X, KDTree):
        return X._core.points[X._core.rank] / X._units.scale, Space(X.metric, X._units.boxsize)
    rows, columns = read_points(X, metric, keep_float32=True)
    return rows, Space(columns.metric, boxsize)


def _as_index(X: Any, metric: str | None, boxsize: Any, threads: int) -> tuple[Index, bool]:
    """The index of the points, and whether it holds unit rows for cosine distances."""
    _check_source(X, metric, boxsize)
    if isinstance(X, KDTree):
        return X, X.metric == "cosine"
    cosine = metric == "cosine"
    if not sp.issparse(X) or metric == "great_circle":
        return KDTree(X, metric=metric, boxsize=boxsize, n_jobs=threads), cosine
    if boxsize is not None:
        raise ValueError("boxsize needs dense points.")
    rows, columns = read_points(X, metric)
    return SparseIndex(Space(columns.metric).embed(rows), overlapping=cosine), cosine
