"""Tables of rows, and the shuffle that moves them between tasks."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapgraph.dask._stages import Stage

#: Columns of equal length. The column "to", where present, is each row's destination.
Table = dict[str, NDArray[Any]]

#: Up to this many pieces, scheduling them costs less than copying the rows twice.
_MOST_DIRECT_PIECES = 128


def take(table: Table, rows: NDArray[np.integer[Any]]) -> Table:
    return {name: column.take(rows, axis=0) for name, column in table.items()}


def addressed(table: Table, rows: Sequence[NDArray[np.intp]]) -> Table:
    """A table to shuffle, from the rows that each destination is to get."""
    to = np.repeat(np.arange(len(rows), dtype=np.int32), [len(each) for each in rows])
    return take(table, np.concatenate(rows)) | {"to": to}


def concatenate(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def side_by_side(*columns: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack(columns)


def shuffle(tables: Stage, n_destinations: int) -> Stage:
    """Regroup the rows by their column "to". Rows keep their order within a destination."""
    return _gather(*deal(tables, n_destinations))


def deal(tables: Stage, n_destinations: int) -> tuple[Stage, list[range]]:
    """A shuffle but for its last step: pieces of tables, and those that each destination needs.

    Going through relays takes about n^1.5 tasks for n sources and destinations, where sending
    directly takes n². A relay holds the geometric mean of a source's and a destination's rows.
    """
    sources, destinations = range(len(tables)), range(n_destinations)
    if len(sources) * n_destinations <= _MOST_DIRECT_PIECES:
        return _cut(tables, [(sources, range(to, to + 1)) for to in destinations])
    width, height = math.isqrt(n_destinations), math.isqrt(len(tables))
    bands = [destinations[i : i + width] for i in destinations[::width]]
    senders = [sources[i : i + height] for i in sources[::height]]
    relays = _gather(*_cut(tables, [(group, band) for band in bands for group in senders]))
    of_band = [range(b * len(senders), (b + 1) * len(senders)) for b in range(len(bands))]
    return _cut(relays, [(of_band[to // width], range(to, to + 1)) for to in destinations])


def _cut(tables: Stage, routes: list[tuple[range, range]]) -> tuple[Stage, list[range]]:
    """For each route, take from its sources the rows bound for its range of destinations."""
    pieces = Stage.of_calls(
        _select, ((tables[i], wanted) for sources, wanted in routes for i in sources), [tables]
    )
    ends = itertools.accumulate((len(sources) for sources, _ in routes), initial=0)
    return pieces, [range(*pair) for pair in itertools.pairwise(ends)]


def _gather(pieces: Stage, groups: list[range]) -> Stage:
    return Stage.of_calls(concatenate, ([pieces.pick(group)] for group in groups), [pieces])


def _select(table: Table, destinations: range) -> Table:
    to = table["to"]
    return take(table, np.flatnonzero((to >= destinations.start) & (to < destinations.stop)))
