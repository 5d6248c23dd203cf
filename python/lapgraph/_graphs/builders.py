"""Building graphs from points."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from lapgraph._core import graph as core
from lapgraph._errors import TooLargeError, TooManyEdges
from lapgraph._graphs.graph import Graph
from lapgraph._graphs.tree import KDTree, as_tree
from lapgraph._input import as_count, as_number, choose
from lapgraph._resources import available_memory, format_bytes, resolve_threads

KERNELS = core.Kernel.__members__


def radius_graph(
    X: ArrayLike | KDTree,
    radius: float,
    *,
    kernel: str = "boxcar",
    metric: str = "euclidean",
    boxsize: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join every two rows of `X` that are at most `radius` apart.

    The boundary is inside, with an allowance for the rounding of the coordinates, so a lattice of
    spacing 0.1 is joined at radius 0.1. Repeated rows are joined to each other.

    Parameters
    ----------
    X : array-like of shape (n, d), or KDTree
        The points.
    radius : float
        In the units of `X`, or in kilometres for ``metric="great_circle"``.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, default="boxcar"
        The weight at ``t = distance / radius``: 1, ``1 - t**2``, ``exp(-t**2 / 2)`` or
        ``1 / (t**2 + 0.01)``. A pair of weight 0 is not an edge.
    metric : {"euclidean", "great_circle"}, default="euclidean"
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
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
    weights = choose(KERNELS, kernel, "kernel")
    threads = resolve_threads(n_jobs)
    tree = as_tree(X, metric, boxsize, threads)
    return _build_within_memory(
        lambda most: core.radius_graph(tree._core, tree._length(radius), weights, most, threads),
        tree,
        bytes_per_edge=8 if kernel == "boxcar" else 24,
        cause=f"radius={radius!r}",
        way_out="Use a smaller radius, or knn_graph.",
    )


def knn_graph(
    X: ArrayLike | KDTree,
    n_neighbors: int,
    *,
    kernel: str = "boxcar",
    mutual: bool = False,
    one_way_weight: float = 1.0,
    metric: str = "euclidean",
    boxsize: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Graph:
    """Join two rows of `X` if either is among the other's `n_neighbors` nearest.

    All rows that tie with the last neighbour count as nearest, so the graph does not depend on the
    order of the rows. In particular, the copies of a repeated row are all joined to each other.

    Parameters
    ----------
    X : array-like of shape (n, d), or KDTree
        The points.
    n_neighbors : int
        From 1 to n - 1. A row is not its own neighbour.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, default="boxcar"
        With ``s`` the distance from a point to its last neighbour, ``"inverse_square"`` is
        ``1 / (distance**2 / (s_i * s_j) + 0.01)``. With ``t = distance / max(s_i, s_j)``,
        ``"gaussian"`` is ``exp(-t**2 / 2)`` and ``"epanechnikov"`` is ``1 - t**2 * k / (k + 1)``.
    mutual : bool, default=False
        Join two rows only if each is among the other's nearest.
    one_way_weight : float, default=1
        A factor from 0 to 1 on the weights of the edges that `mutual` would drop.
    metric : {"euclidean", "great_circle"}, default="euclidean"
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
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
    k = as_count(n_neighbors, "n_neighbors")
    weights = choose(KERNELS, kernel, "kernel")
    if mutual not in (True, False):
        raise TypeError(f"mutual must be True or False, not {mutual!r}.")
    one_way = 0.0 if mutual else as_number(one_way_weight, "one_way_weight", 0, 1)
    threads = resolve_threads(n_jobs)
    tree = as_tree(X, metric, boxsize, threads)
    if k >= tree.n_points:
        raise ValueError(f"n_neighbors={k} must be below the number of rows of X, {tree.n_points}.")
    return _build_within_memory(
        lambda most: core.knn_graph(tree._core, k, weights, one_way, most, threads),
        tree,
        bytes_per_edge=32,  # The lists of neighbours are held beside the graph.
        cause=f"n_neighbors={k}, with all ties,",
        way_out="Use fewer neighbours, or merge repeated rows, as the estimators do.",
    )


def _build_within_memory(
    build: Callable[[float], core.Graph],
    tree: KDTree,
    bytes_per_edge: int,
    cause: str,
    way_out: str,
) -> Graph:
    complete = tree.n_points**2 / 2 * bytes_per_edge
    available = available_memory() if complete > 3e7 else float("inf")
    try:
        return Graph._wrap(build(available / bytes_per_edge))
    except TooManyEdges as refusal:
        edges = refusal.args[0]
        count = f"{edges:.1e}".replace("e+0", "e").replace("e+", "e")
        raise TooLargeError(
            f"{cause} joins about {count} pairs ({format_bytes(edges * bytes_per_edge)} of edges), "
            f"but {format_bytes(available)} of memory is available. {way_out}"
        ) from None
