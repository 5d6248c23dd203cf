"""Extending fitted values to new points, on a cluster.

The nearest neighbours of a new point can be any distance away, so no fixed halo would be exact.
Instead each tile sends the queries that it cannot settle alone to every tile that might hold one
of their neighbours, and gets the candidates back.
"""

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from lapgraph._extend.extension import DEFAULTS, Params, check_extension, extend
from lapgraph._graphs import places
from lapgraph._input import Floats, choose
from lapgraph.dask._layout import Layout, to_rows
from lapgraph.dask._rows import Points
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, concatenate, shuffle, take

_BY_NEIGHBORS = {kind: DEFAULTS[kind] for kind in ("local_linear", "local_spline", "nearest")}


def predict(
    X: Any,
    f: Any,
    X_new: Any,
    *,
    extension: str = "local_linear",
    extension_params: dict[str, Any] | None = None,
    metric: str | None = None,
    n_tiles: int | None = None,
) -> da.Array:
    """Extend values at the rows of `X` to new points, as `lapgraph.LaplacianSmoothing` does.

    `X` is read once now, to check it and to place the tiles. The rest is lazy.

    Parameters
    ----------
    X : Dask array or data frame of shape (n, d)
        The points, in any order and any chunks.
    f : Dask array or series of shape (n,) or (n, m)
        Their values, such as the result of `smooth`.
    X_new : Dask array or data frame of shape (n_new, d)
        Where to predict. The points may lie anywhere. Two data frames must have the same columns,
        in the same order.
    extension : {"local_linear", "local_spline", "nearest"}, default="local_linear"
        As in `lapgraph.LaplacianSmoothing`.
    extension_params : dict, optional
        Its settings, such as ``{"n_neighbors": 20}``. Nothing is tuned.
    metric : {"euclidean", "great_circle"}, optional
        With ``"great_circle"`` the columns are longitude and latitude in degrees.
    n_tiles : int, optional
        By default one for each thread of the cluster, or more, to keep each to a million points.

    Returns
    -------
    Dask array of float64, of shape (n_new,) or (n_new, m)
        In the order and the chunks of the rows of `X_new`.
    """
    params = choose(_BY_NEIGHBORS, extension, "extension")
    params = params | check_extension(extension, extension_params)
    points = Points.read(X, metric, any_order=True)
    values, trailing = points.values(f, "f", allow_nan=False)
    new = Points.read_as(points.columns, X_new, "X_new")
    k = min(params["n_neighbors"], len(points))
    layout = Layout.survey(points, n_tiles, radius=0)
    tiles = layout.to_tiles(points.tables(values=values), "X")
    queries = layout.to_tiles(new.tables(), "X_new")

    def on_tiles(function: Any, *stages: Stage, extra: tuple[Any, ...]) -> Stage:
        calls = ((layout, t, *(s[t] for s in stages), *extra) for t in range(len(layout)))
        return Stage.of_calls(function, calls, stages)

    requests = shuffle(on_tiles(_ask, tiles, queries, extra=(k,)), len(layout))
    halos = shuffle(on_tiles(_reply, tiles, requests, extra=(k,)), len(layout))
    predicted = on_tiles(_extend, tiles, halos, queries, extra=(extension, params))
    return to_rows(predicted, new, trailing)


class _Places:
    """The distinct points of a tile, in embedded coordinates."""

    def __init__(self, layout: Layout, X: Floats) -> None:
        rows, self.of_row = places(layout.space.tree(X))
        self.tree = cKDTree(layout.space.embed(X[rows]), balanced_tree=False, compact_nodes=False)

    def reach(self, queries: Floats, k: int) -> Floats:
        """A distance that takes in the k nearest and their ties; infinite if there are fewer."""
        distance: Floats = self.tree.query(queries, [k])[0][:, 0]
        return distance + 1e-13 * (1 + distance)


def _ask(layout: Layout, index: int, tile: Table, queries: Table, k: int) -> Table:
    """Each query that reaches past this tile, once for every other tile that it reaches."""
    tiling, at = layout.tiling, layout.space.embed(queries["X"])
    reach = _Places(layout, tile["X"]).reach(at, k) if len(at) else np.empty(0)
    unsure = np.flatnonzero(reach >= tiling.depth(index, at))
    at, reach = at[unsure], reach[unsure]
    others = tiling.neighbors(index, reach.max(initial=0))
    reaching = [np.flatnonzero(-tiling.depth(other, at) <= reach) for other in others]
    rows = np.concatenate([unsure[:0], *reaching])
    to = np.repeat(np.array(others, np.int32), [len(found) for found in reaching])
    return {
        "to": to,
        "asker": np.full(len(rows), index, np.int32),
        "at": at[rows],
        "reach": reach[rows],
    }


def _reply(layout: Layout, index: int, tile: Table, requests: Table, k: int) -> Table:
    """For each tile that asked, the points here that could be among its queries' nearest."""
    replies = [take(tile, np.empty(0, np.intp))]
    if len(requests["at"]):
        known = _Places(layout, tile["X"])
        reach = np.minimum(requests["reach"], known.reach(requests["at"], k))
        for asker in np.unique(requests["asker"]):
            theirs = requests["asker"] == asker
            wanted = _within(known.tree, requests["at"][theirs], reach[theirs])
            reply = take(tile, np.flatnonzero(wanted[known.of_row]))
            replies.append(reply | {"to": np.full_like(reply["to"], asker)})
    return concatenate(replies)


def _within(tree: cKDTree, centres: Floats, radii: Floats) -> NDArray[np.bool_]:
    """Which points are in any of the balls. scipy answers in Python lists, so go in batches."""
    inside = np.zeros(tree.n, bool)
    for start in range(0, len(centres), 4096):
        batch = slice(start, start + 4096)
        inside[np.concatenate(tree.query_ball_point(centres[batch], radii[batch])).astype(int)] = (
            True
        )
    return inside


def _extend(
    layout: Layout,
    index: int,
    tile: Table,
    halo: Table,
    queries: Table,
    extension: str,
    params: Params,
) -> Table:
    if len(queries["X"]) == 0:
        return {"row": queries["row"], "values": tile["values"][:0]}
    known = concatenate([tile, halo])
    tree, mass = layout.space.tree(known["X"]), np.ones(len(known["X"]))
    predicted = extend(tree, known["values"], mass, queries["X"], extension, params, n_jobs=1)
    return {"row": queries["row"], "values": predicted}
