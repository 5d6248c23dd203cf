"""A bounded sample of the rows, from which the client learns the model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lapgraph._graphs import KDTree
from lapgraph._input import Floats
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, concatenate, take

#: An even draw shows the surface at large, and patches of all the rows around a few of its points
#: show the finest scale.
DRAWN, _PATCHES, _PATCH_ROWS = 100_000, 25, 1000
#: With this many drawn rows for each tile, the tiles' sizes vary by about an eighth.
_LEAST_DRAWN_PER_TILE = 64
_MERGED_AT_ONCE = 8


def draw(tables: Stage, seed: int, n_tiles: int = 1) -> tuple[Table, bool]:
    """Some rows at random, in random order, and whether they are all that there are."""
    size = max(DRAWN, _LEAST_DRAWN_PER_TILE * n_tiles)
    (drawn,) = _winnow(tables.map(_with_tickets, seed), _lowest_tickets, size).compute()
    return drawn, len(drawn["row"]) < size


def with_patches(tables: Stage, drawn: Table) -> Table:
    """The rows drawn, and those whose points "X" are nearest to a few of theirs."""
    low, middle, high = np.quantile(drawn["X"] / 2, [0.1, 0.5, 0.9], axis=0)
    scaling = middle, np.where(high > low, high - low, np.inf)
    (patches,) = _winnow(tables, _nearest, drawn["X"][:_PATCHES], *scaling).compute()
    both = concatenate([patches, drawn])
    return take(both, np.unique(both["row"], return_index=True)[1])


def _winnow(tables: Stage, keep: Callable[..., Table], *arguments: Any) -> Stage:
    """``keep(table)`` of all the tables together, for a rule that can go by rounds."""
    width = 1
    while width == 1 or len(tables) > 1:
        groups = [range(len(tables))[i : i + width] for i in range(0, len(tables), width)]
        calls = ((tables.pick(group), keep, *arguments) for group in groups)
        tables, width = Stage.of_calls(_kept, calls, [tables]), _MERGED_AT_ONCE
    return tables


def _kept(tables: list[Table], keep: Callable[..., Table], *arguments: Any) -> Table:
    table = concatenate(tables)
    return keep(table, *arguments) if len(table["row"]) else table


def _with_tickets(table: Table, index: int, seed: int) -> Table:
    return table | {"ticket": np.random.default_rng([seed, index]).random(len(table["row"]))}


def _lowest_tickets(table: Table, size: int) -> Table:
    tickets = table["ticket"]
    lowest = np.argpartition(tickets, min(size, len(tickets)) - 1)[:size]
    return take(table, lowest[np.argsort(tickets[lowest])])


def _nearest(table: Table, centres: Floats, middle: Floats, width: Floats) -> Table:
    with np.errstate(over="ignore"):
        points, centres = (
            np.clip((each / 2 - middle) / width, -1e15, 1e15) for each in (table["X"], centres)
        )
    tree = KDTree(points, metric="euclidean", n_jobs=1)
    return take(table, np.unique(tree.query(centres, min(_PATCH_ROWS, len(points)), n_jobs=1)[1]))
