"""Laplacian smoothing on a cluster."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any, cast

import dask.array as da
import numpy as np
from distributed import get_client

from lapgraph._graphs import KERNELS
from lapgraph._input import Floats, as_number, choose
from lapgraph._progress import progress_bar
from lapgraph._solve import as_stopping_rule
from lapgraph.dask._column import smooth_column
from lapgraph.dask._layout import Layout, to_rows
from lapgraph.dask._rows import Points
from lapgraph.dask._solve import Stopping
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table
from lapgraph.dask._tile import Tile
from lapgraph.dask._tiled_graph import TiledGraph


def smooth(
    X: Any,
    y: Any,
    rho: float,
    *,
    radius: float,
    weights: Any = None,
    kernel: str = "boxcar",
    metric: str | None = None,
    n_tiles: int | None = None,
    rtol: float = 1e-8,
    maxiter: int = 1000,
    callback: Callable[[float], object] | None = None,
    progress: bool = False,
) -> da.Array:
    """``lapgraph.smooth(lapgraph.radius_graph(X, radius), y, rho)``, on the current Dask cluster.

    It solves the one global system, and returns when that is done. The graph is built in tiles,
    which stay on their workers. If a worker is lost, Dask recomputes what it held.

    Parameters
    ----------
    X : Dask array or data frame of shape (n, d)
        The points, in any order and any chunks. It is read twice.
    y : Dask array or series of shape (n,) or (n, m)
        Each column is smoothed on its own. NaN marks an unlabelled point, which takes its value
        from its neighbours. A component with no label gets the weighted mean of the column.
    rho : float
        From 0, which keeps the labels and interpolates the rest, to ``inf``, which gives the
        weighted mean of each component.
    radius : float
        In the units of `X`, or in kilometres for ``metric="great_circle"``.
    weights : Dask array or series of shape (n,), optional
        Not negative. A point of weight 0 is unlabelled.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, default="boxcar"
        As in `lapgraph.radius_graph`.
    metric : {"euclidean", "great_circle"}, optional
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
    n_tiles : int, optional
        By default one for each thread of the cluster, or more, to keep each to a million points.
    rtol : float, default=1e-8
        The residual to reach, relative to the variation of `y` about each component's mean. If
        rounding the fit to float64 leaves more than that, the iteration stops there.
    maxiter : int, default=1000
        The most iterations for a column. Ten to thirty are usual.
    callback : callable, optional
        Called with the relative residual after each iteration.
    progress : bool, default=False
        Show the iterations and the residual.

    Returns
    -------
    Dask array of float64, shaped like `y`
        In the order and the chunks of the rows of `X`, held in the cluster's memory.

    Raises
    ------
    ValueError
        If the halos would hold as many points as the tiles.
    ConvergenceError
        If `maxiter` iterations were not enough.
    """
    rho, radius = as_number(rho, "rho"), as_number(radius, "radius")
    rtol, maxiter = as_stopping_rule(rtol, maxiter)
    choose(KERNELS, kernel, "kernel")
    try:
        client = get_client()
    except ValueError:
        raise RuntimeError(
            "lapgraph.dask.smooth needs a cluster: create a dask.distributed.Client first."
        ) from None

    points = Points.read(X, metric)
    values, trailing = points.values(y, "y", allow_nan=True)
    masses = {} if weights is None else {"weights": points.weights(weights, "weights")}
    layout = Layout.survey(points, n_tiles, radius)
    tables = points.tables(values=values, **masses)
    addressed = layout.address(tables, "X", layout.overlap + layout.reach)
    graph = TiledGraph(client, layout, addressed, radius, kernel, len(points))

    names = [f"Column {j} of y" for j in range(*trailing)] if trailing else ["y"]
    with progress_bar(progress, "iteration") as bar:

        def observe(residual: float) -> None:
            bar.describe(f"residual {residual:.0e}", redraw=False)
            bar.advance()
            if callback is not None:
                callback(residual)

        stopping = Stopping(rtol, maxiter, observe)
        fits = [smooth_column(graph, j, name, rho, stopping) for j, name in enumerate(names)]
    tables = Stage.of_futures(graph.workers.map(_as_table, graph.tiles, *fits))
    return cast(da.Array, client.persist(to_rows(tables, points, trailing)))


def _as_table(tile: Tile, *columns: Floats) -> Table:
    values = np.column_stack([column[tile.own] for column in columns])
    return {"row": tile.table["row"][tile.own], "values": values}
