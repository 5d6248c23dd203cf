"""Task graphs built a stage at a time, and the shuffle that moves rows between their tasks.

`dask.delayed` copies the layers of the graph for every task, which is quadratic in the tiles.
"""

# mypy: allow-untyped-calls

import itertools
import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import dask.array as da
import numpy as np
from dask.array.core import Array as ClassicArray
from dask.base import get_scheduler
from dask.core import flatten
from dask.task_spec import Alias, List, Task, TaskRef
from distributed import Client, Future
from numpy.typing import DTypeLike, NDArray

#: Columns of equal length. The column "to", where present, is each row's destination.
Table = dict[str, NDArray[Any]]

#: Up to this many pieces, scheduling them costs less than copying the rows twice.
_MOST_DIRECT_PIECES = 128


@dataclass(frozen=True)
class Stage:
    """A row of tasks, one for each chunk or tile, with the graph that leads to them."""

    graph: dict[Any, Any]
    keys: list[Any]

    @classmethod
    def of_chunks(cls, collection: Any) -> "Stage":
        """The partitions of a frame, or the chunks of an array that is split by rows only."""
        return cls(dict(collection.__dask_graph__()), list(flatten(collection.__dask_keys__())))

    @classmethod
    def of_futures(cls, futures: Sequence[Future[Any]]) -> "Stage":
        graph = {future.key: future for future in futures}
        return cls(graph, list(graph))

    @classmethod
    def of_calls(
        cls, function: Callable[..., Any], calls: Iterable[Sequence[Any]], after: Iterable["Stage"]
    ) -> "Stage":
        """One task for each list of arguments, which may refer to tasks of the stages `after`."""
        name = unique_name(function.__name__)
        tasks = {(name, i): Task((name, i), function, *call) for i, call in enumerate(calls)}
        graph = {key: task for stage in after for key, task in stage.graph.items()}
        return cls(graph | tasks, list(tasks))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> TaskRef:
        return TaskRef(self.keys[index])

    def pick(self, indices: Iterable[int]) -> List:
        """An argument that becomes the list of those tasks' results."""
        return List(*(self[index] for index in indices))

    def only(self, index: int) -> "Stage":
        return Stage(self.graph, [self.keys[index]])

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Stage":
        """Call ``function(result, index, *arguments)`` on each task's result."""
        return Stage.of_calls(
            function, ((self[i], i, *arguments) for i in range(len(self))), [self]
        )

    def compute(self) -> list[Any]:
        return list(get_scheduler(cls=da.Array)(self.graph, self.keys))

    def submit(self, client: Client) -> list[Future[Any]]:
        return list(client.get(self.graph, self.keys, sync=False))

    def to_array(
        self, lengths: Sequence[float], trailing: Sequence[int], dtype: DTypeLike
    ) -> da.Array:
        """The results stacked by rows. A length that is not known is NaN."""
        chunks = (tuple(lengths), *((size,) for size in trailing))
        name, meta = unique_name("stack"), np.empty((0,) * len(chunks), dtype)
        if np.isnan(lengths).any():  # An array with query planning cannot compute such chunks.
            frame = ClassicArray({}, name, chunks, meta=meta)
        else:
            frame = da.map_blocks(np.empty, chunks=chunks, meta=meta, name=name)
        # Rebuilding an array around a graph, as persist does, works for both of Dask's kinds.
        rebuild, arguments = frame.__dask_postpersist__()
        pairs = zip(flatten(frame.__dask_keys__()), self.keys, strict=True)
        blocks = {block: Alias(block, key) for block, key in pairs}
        return cast(da.Array, rebuild(self.graph | blocks, *arguments))


def unique_name(label: str) -> str:
    return f"{label.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"


def take(table: Table, rows: NDArray[np.integer[Any]]) -> Table:
    return {name: column.take(rows, axis=0) for name, column in table.items()}


def addressed(table: Table, rows: Sequence[NDArray[np.intp]]) -> Table:
    """A table to shuffle, from the rows that each destination is to get."""
    to = np.repeat(np.arange(len(rows), dtype=np.int32), [len(each) for each in rows])
    return take(table, np.concatenate(rows)) | {"to": to}


def concatenate(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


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
