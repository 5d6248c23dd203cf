"""The radius graph as a Dask collection."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import KERNELS, core_of
from lapgraph._input import as_number, choose
from lapgraph.dask._layout import Layout
from lapgraph.dask._rows import Points
from lapgraph.dask._tables import Table


def radius_graph(
    X: Any,
    radius: float,
    *,
    kernel: str = "boxcar",
    metric: str | None = None,
    n_tiles: int | None = None,
    return_weights: bool = False,
) -> Any:
    """The edges that `lapgraph.radius_graph` would find, as a lazy Dask array.

    `X` is read once now, to check it and to place the tiles, and again when the edges are computed.

    Parameters
    ----------
    X : Dask array or data frame of shape (n, d)
        The points, in any order and any chunks.
    radius : float
        In the units of `X`, or in kilometres for ``metric="great_circle"``.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, default="boxcar"
        As in `lapgraph.radius_graph`.
    metric : {"euclidean", "great_circle"}, optional
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
    n_tiles : int, optional
        By default one for each thread of the cluster, or more, to keep each to a million points.
    return_weights : bool, default=False
        Return the weights too.

    Returns
    -------
    edges : Dask array of int64, of shape (n_edges, 2)
        Each joined pair of rows once, the lower first. It has one chunk for each tile, whose
        length is unknown until it is computed.
    weights : Dask array of float64, of shape (n_edges,)
        Only with `return_weights`.

    Raises
    ------
    ValueError
        If the halos would hold as many points as the tiles.
    """
    radius = as_number(radius, "radius")
    choose(KERNELS, kernel, "kernel")
    points = Points.read(X, metric)
    layout = Layout.survey(points, n_tiles, radius)
    tiles = layout.to_tiles(points.tables(), "X", layout.reach)
    found = tiles.map(_find_edges, layout, radius, kernel)
    unknown = [np.nan] * len(found)
    edges = found.map(_column, "pairs").to_array(unknown, (2,), np.int64)
    if return_weights:
        return edges, found.map(_column, "weights").to_array(unknown, (), np.float64)
    return edges


def _find_edges(tile: Table, index: int, layout: Layout, radius: float, kernel: str) -> Table:
    """The edges whose lower row is the tile's own."""
    graph = core_of(layout.graph(tile["X"], radius, kernel))
    own = layout.tiling.holds(index, layout.embed(tile["X"]))
    near = np.repeat(graph.order, np.diff(graph.offsets))
    far = graph.order[graph.columns]
    kept = (near < far) & own[near]
    weights = graph.weights[kept] if len(graph.weights) else np.ones(kept.sum())
    return {"pairs": tile["row"][np.column_stack([near[kept], far[kept]])], "weights": weights}


def _column(table: Table, index: int, name: str) -> NDArray[Any]:
    return table[name]
