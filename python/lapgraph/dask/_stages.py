"""Task graphs built a stage at a time, and the shuffle that moves rows between their tasks.

`dask.delayed` copies the layers of the graph for every task, which is quadratic in the tiles.
"""

# mypy: allow-untyped-calls

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.task_spec import Alias, List, Task, TaskRef
from distributed import Client, Future
from numpy.typing import DTypeLike, NDArray

#: Columns of equal length. The column "to", where present, is each row's destination.
Table = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Stage:
    """A row of tasks, one for each chunk or tile, with the graph that leads to them."""

    graph: dict[Any, Any]
    keys: list[Any]

    @classmethod
    def of_chunks(cls, array: da.Array) -> "Stage":
        """The chunks of an array that is split by rows only."""
        keys = [(array.name, *index) for index in np.ndindex(array.numblocks)]
        return cls(dict(array.dask), keys)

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
        name, zeros = unique_name("stack"), (0,) * len(trailing)
        blocks = {(name, i, *zeros): Alias((name, i, *zeros), k) for i, k in enumerate(self.keys)}
        chunks = (tuple(lengths), *((size,) for size in trailing))
        return da.Array(self.graph | blocks, name, chunks, dtype)


def unique_name(label: str) -> str:
    return f"{label.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"


def take(table: Table, rows: NDArray[Any]) -> Table:
    return {name: column[rows] for name, column in table.items()}


def concatenate(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def shuffle(tables: Stage, n_destinations: int) -> Stage:
    """Regroup the rows by their column "to". Rows keep their order within a destination.

    Going through relays takes about n^1.5 tasks for n sources and destinations, where sending
    directly takes n². A relay holds the geometric mean of a source's and a destination's rows.
    """
    width, height = math.isqrt(n_destinations), math.isqrt(len(tables))
    bands = [range(n_destinations)[i : i + width] for i in range(0, n_destinations, width)]
    senders = [range(len(tables))[i : i + height] for i in range(0, len(tables), height)]
    to_relays = _exchange(tables, [(group, band) for band in bands for group in senders])
    relays = [range(b * len(senders), (b + 1) * len(senders)) for b in range(len(bands))]
    routes = [(relays[to // width], range(to, to + 1)) for to in range(n_destinations)]
    return _exchange(to_relays, routes)


def _exchange(tables: Stage, routes: list[tuple[range, range]]) -> Stage:
    """For each route, gather from its sources the rows bound for its range of destinations."""
    pieces = Stage.of_calls(
        _select, ((tables[i], wanted) for sources, wanted in routes for i in sources), [tables]
    )
    ends = np.cumsum([len(sources) for sources, _ in routes])
    calls = (
        [pieces.pick(range(end - len(r[0]), end))] for r, end in zip(routes, ends, strict=True)
    )
    return Stage.of_calls(concatenate, calls, [pieces])


def _select(table: Table, destinations: range) -> Table:
    to = table["to"]
    return take(table, np.flatnonzero((to >= destinations.start) & (to < destinations.stop)))
