"""The radius graph as a Dask collection."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._graphs import KERNELS
from lapgraph._input import as_number, choose
from lapgraph.dask._halo import EdgeRule
from lapgraph.dask._layout import Layout
from lapgraph.dask._rows import as_point_rows
from lapgraph.dask._stages import Stage, Table, concatenate, take


def radius_graph(
    X: Any,
    radius: float,
    *,
    kernel: str = "boxcar",
    metric: str = "euclidean",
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
    metric : {"euclidean", "great_circle"}, default="euclidean"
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
    points = as_point_rows(X, "X")
    rule = EdgeRule(Layout.survey(points, metric, n_tiles, radius), radius, kernel)
    tiles = rule.layout.to_tiles(points, "X", {})
    borders = tiles.map(_border, rule)
    calls = (
        (rule, tiles[t], borders[t], borders.pick(n for n in rule.neighbors(t) if n > t))
        for t in range(len(tiles))
    )
    found = Stage.of_calls(_find_edges, calls, [borders])
    unknown = [np.nan] * len(found)
    edges = found.map(_column, "pairs").to_array(unknown, (2,), np.int64)
    if return_weights:
        return edges, found.map(_column, "weights").to_array(unknown, (), np.float64)
    return edges


def _border(tile: Table, index: int, rule: EdgeRule) -> Table:
    return take(tile, rule.border(index, tile["X"]))


def _find_edges(rule: EdgeRule, tile: Table, border: Table, later: list[Table]) -> Table:
    """The edges inside a tile, and those from it to the tiles after it."""
    inside = sp.triu(rule.graph(tile["X"]).adjacency(n_jobs=1))
    across = rule.cut(border["X"], [other["X"] for other in later]).tocoo()
    outside = np.concatenate([border["row"][:0], *(other["row"] for other in later)])
    return concatenate(
        [_as_table(inside, tile["row"], tile["row"]), _as_table(across, border["row"], outside)]
    )


def _as_table(matrix: sp.coo_array, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Table:
    i, j = rows[matrix.row], columns[matrix.col]
    return {"pairs": np.column_stack([np.minimum(i, j), np.maximum(i, j)]), "weights": matrix.data}


def _column(table: Table, index: int, name: str) -> NDArray[Any]:
    return table[name]
