"""Extending given values to new points, on a cluster."""

from typing import Any

import dask.array as da
import numpy as np

from lapgraph._blas import one_blas_thread
from lapgraph._denoise import DEFAULTS, Params, check_extension, extend
from lapgraph._graphs import ON_SPHERE, Space
from lapgraph._input import Floats, choose
from lapgraph._input.arrays import aligned
from lapgraph._kriging import Options
from lapgraph._resources import resolve_threads
from lapgraph.dask._fitting import interpolant, labelled_rows
from lapgraph.dask._layout import Layout, tile_counts, to_rows
from lapgraph.dask._nearest import with_nearest
from lapgraph.dask._rows import Points
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, side_by_side

_EXTENSIONS = {kind: DEFAULTS.get(kind, {}) for kind in ("auto", "local_linear", "nearest")}


def predict(
    X: Any,
    f: Any,
    X_new: Any,
    *,
    extension: str = "auto",
    extension_params: dict[str, Any] | None = None,
    metric: str | None = None,
    n_tiles: int | None = None,
) -> da.Array:
    """Extend values at the rows of `X` to new points, as `lapgraph.LaplacianSmoothing` does.

    `X` and `f` are read now, to place the tiles and to learn the variogram. The result is lazy.

    Parameters
    ----------
    X : Dask array or data frame of shape (n, d)
        The points, in any order and any chunks.
    f : Dask array or series of shape (n,) or (n, m)
        Their values, such as the result of `smooth`.
    X_new : Dask array or data frame of shape (n_new, d)
        Where to predict. The points may lie anywhere. Two data frames must have the same columns,
        in the same order.
    extension : {"auto", "local_linear", "nearest"}, default="auto"
        As in `lapgraph.LaplacianSmoothing`: "auto" is kriging through the values.
    extension_params : dict, optional
        The settings of a named extension, such as ``{"n_neighbors": 20}``.
    metric : {"euclidean", "great_circle"}, optional
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
    n_tiles : int, optional
        By default one for each thread of the cluster, or more, to keep each to a million points.

    Returns
    -------
    Dask array of float64, of shape (n_new,) or (n_new, m)
        In the order and the chunks of the rows of `X_new`.
    """
    params = choose(_EXTENSIONS, extension, "extension")
    params = params | check_extension(extension, extension_params)
    points = Points.read(X, metric, any_order=True)
    choose(ON_SPHERE, points.columns.metric, "metric")
    values, trailing = points.values(f, "f", allow_nan=False)
    new, tables = Points.read_as(points.columns, X_new, "X_new"), points.tables(values=values)
    if extension != "auto":
        layout = Layout.survey(points, n_tiles, radius=0)
        queries = layout.to_tiles(new.tables(), "X_new")
        known = with_nearest(layout, layout.to_tiles(tables, "X"), queries, params["n_neighbors"])
        found = Stage.zipped(_extend, known, queries, arguments=(layout, extension, params))
        return to_rows(found, new, trailing)

    space, tiles = Space(points.columns.metric), tile_counts(len(points), n_tiles)[0]
    options = Options(space, metric != "euclidean", threads=resolve_threads(None))
    tables = tables if points.is_ordered else tables.persist()
    with one_blas_thread:
        columns = [
            interpolant(tables.map(labelled_rows, j), options, tiles, seed=0).mean(new.clean)
            for j in range(int(np.prod(trailing)))
        ]
    found = Stage.zipped(side_by_side, *columns).map(_shaped, trailing)
    return found.to_array(new.raw.lengths, trailing, np.float64)


def _shaped(values: Floats, index: int, trailing: tuple[int, ...]) -> Floats:
    return values.reshape(len(values), *trailing)


def _extend(known: Table, queries: Table, layout: Layout, extension: str, params: Params) -> Table:
    if len(queries["X"]) == 0:
        return {"row": queries["row"], "values": known["values"][:0]}
    tree, values, mass = layout.tree(known["X"]), aligned(known["values"]), np.ones(len(known["X"]))
    predicted = extend(tree, values, mass, queries["X"], extension, params, n_jobs=1)
    return {"row": queries["row"], "values": predicted}
