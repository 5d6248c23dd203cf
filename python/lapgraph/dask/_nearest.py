"""Bringing each tile the rows of the others that can be among its queries' nearest neighbours.

They can be any distance away, so no margin of a fixed width would do.
"""

import numpy as np

from lapgraph._graphs import places, safe_scale
from lapgraph._input import Floats
from lapgraph.dask._layout import Layout
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, addressed, concatenate, shuffle


def with_nearest(layout: Layout, tiles: Stage, queries: Stage, k: int) -> Stage:
    """Each tile's table, extended to hold the k nearest places of its queries, and their ties."""
    homes, extra = Stage.of_values(range(len(layout))), (layout, k)
    requests = shuffle(Stage.zipped(_request, tiles, queries, homes, arguments=extra), len(layout))
    return shuffle(Stage.zipped(_reply, tiles, requests, homes, arguments=extra), len(layout))


def _reach(layout: Layout, X: Floats, queries: Floats, k: int) -> Floats:
    """A distance that takes in the k nearest places; infinite if there are fewer."""
    tree = layout.tree(X[places(layout.tree(X))[0]])
    distance: Floats = tree.query(queries, [min(k, tree.n_points + 1)], n_jobs=1)[0][:, 0]
    return distance * (1 + 1e-7) + 1e-13 * layout.magnitude


def _request(tile: Table, queries: Table, home: int, layout: Layout, k: int) -> Table:
    """Each query, once for every other tile that it reaches."""
    tiling, X = layout.tiling, queries["X"]
    reach = _reach(layout, tile["X"], X, k) if len(X) else np.empty(0)
    rows = tiling.spread(layout.embed(X), reach * safe_scale(layout.magnitude))
    rows[home] = rows[home][:0]
    return addressed({"X": X, "reach": reach, "from": np.full(len(X), home)}, rows)


def _reply(tile: Table, requests: Table, home: int, layout: Layout, k: int) -> Table:
    """The tile's rows for itself, and for each other tile those that its queries reach."""
    rows = [np.empty(0, np.intp)] * len(layout)
    if len(X := requests["X"]):
        tree = layout.tree(tile["X"])
        reach = np.minimum(requests["reach"], _reach(layout, tile["X"], X, k))
        for other in np.unique(requests["from"]):
            theirs = requests["from"] == other
            found = tree.query_radius(X[theirs], reach[theirs], n_jobs=1)
            rows[other] = np.unique(np.concatenate(found)).astype(np.intp)
    return concatenate([tile, addressed(tile, rows)])
