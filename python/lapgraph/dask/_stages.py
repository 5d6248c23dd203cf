"""Task graphs built a stage at a time.

`dask.delayed` copies the layers of the graph for every task, which is quadratic in the tiles.
"""

# mypy: allow-untyped-calls

import itertools
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import dask.array as da
import numpy as np
from dask.array.core import Array as ClassicArray
from dask.base import get_scheduler
from dask.core import flatten
from dask.task_spec import Alias, DataNode, List, Task, TaskRef
from dask.utils import funcname
from distributed import Client, Future, wait
from numpy.typing import DTypeLike


@dataclass(frozen=True, eq=False)
class Stage:
    """A row of tasks, one for each chunk or tile, and the stages that lead to them."""

    tasks: dict[Any, Any]
    keys: list[Any]
    after: tuple["Stage", ...] = ()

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
        name = unique_name(funcname(function))
        tasks = {(name, i): Task((name, i), function, *call) for i, call in enumerate(calls)}
        return cls(tasks, list(tasks), tuple(after))

    @classmethod
    def of_values(cls, values: Iterable[Any]) -> "Stage":
        name = unique_name("value")
        nodes = {(name, i): DataNode((name, i), value) for i, value in enumerate(values)}
        return cls(nodes, list(nodes))

    @classmethod
    def zipped(
        cls, function: Callable[..., Any], *stages: "Stage", arguments: Sequence[Any] = ()
    ) -> "Stage":
        """Call ``function(*results, *arguments)`` on the stages' results, place by place.

        An argument that is a stage stands for its one result, which each worker then gets once.
        """
        shared, given = _shared(arguments)
        calls = ((*(stage[i] for stage in stages), *given) for i in range(len(stages[0])))
        return cls.of_calls(function, calls, [*stages, *shared])

    @classmethod
    def joined(cls, *stages: "Stage") -> "Stage":
        return cls({}, [key for stage in stages for key in stage.keys], stages)

    @property
    def graph(self) -> dict[Any, Any]:
        seen, waiting = dict.fromkeys([self]), [self]
        while waiting:
            fresh = [stage for stage in waiting.pop().after if stage not in seen]
            seen.update(dict.fromkeys(fresh))
            waiting += fresh
        return {key: task for stage in seen for key, task in stage.tasks.items()}

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> TaskRef:
        return TaskRef(self.keys[index])

    def pick(self, indices: Iterable[int]) -> List:
        """An argument that becomes the list of those tasks' results."""
        return List(*(self[index] for index in indices))

    def only(self, *indices: int) -> "Stage":
        return Stage({}, [self.keys[index] for index in indices], (self,))

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Stage":
        """Call ``function(result, index, *arguments)`` on each task's result, as `zipped` does."""
        shared, given = _shared(arguments)
        calls = ((self[i], i, *given) for i in range(len(self)))
        return Stage.of_calls(function, calls, [self, *shared])

    def compute(self) -> list[Any]:
        return list(get_scheduler(cls=da.Array)(self.graph, self.keys))

    def submit(self, client: Client) -> list[Future[Any]]:
        return list(client.get(self.graph, self.keys, sync=False))

    def persist(self) -> "Stage":
        """Computes now, and leaves the results on the cluster if there is one."""
        client = getattr(get_scheduler(cls=da.Array), "__self__", None)
        if not isinstance(client, Client):
            return Stage.of_values(self.compute())
        futures = self.submit(client)
        wait(futures)
        client.gather([future for future in futures if future.status == "error"])
        return Stage.of_futures(futures)

    def to_array(
        self, lengths: Sequence[float], trailing: Sequence[int], dtype: DTypeLike
    ) -> da.Array:
        """The results stacked by rows. A length that is not known is NaN."""
        return self.to_blocks((tuple(lengths), *((size,) for size in trailing)), dtype)

    def to_blocks(self, chunks: Sequence[Sequence[float]], dtype: DTypeLike = float) -> da.Array:
        """The results as the blocks of an array, in C order."""
        name, meta = unique_name("stack"), np.empty((0,) * len(chunks), dtype)
        if np.isnan(chunks[0]).any():  # An array with query planning cannot compute such chunks.
            frame = ClassicArray({}, name, chunks, meta=meta)
        else:
            frame = da.map_blocks(np.empty, chunks=chunks, meta=meta, name=name)
        # Rebuilding an array around a graph, as persist does, works for both of Dask's kinds.
        rebuild, arguments = frame.__dask_postpersist__()
        pairs = zip(flatten(frame.__dask_keys__()), self.keys, strict=True)
        blocks = {block: Alias(block, key) for block, key in pairs}
        return cast(da.Array, rebuild(self.graph | blocks, *arguments))


def persist(*stages: Stage) -> list[Stage]:
    """Several stages in one pass, so that the tasks that they share run once."""
    held = Stage.joined(*stages).persist()
    ends = itertools.accumulate(map(len, stages), initial=0)
    return [held.only(*range(*pair)) for pair in itertools.pairwise(ends)]


def _shared(arguments: Sequence[Any]) -> tuple[list[Stage], list[Any]]:
    """The stages among the arguments, and the arguments with references in their place."""
    stages = [each for each in arguments if isinstance(each, Stage)]
    return stages, [each[0] if isinstance(each, Stage) else each for each in arguments]


def unique_name(label: str) -> str:
    return f"{label.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"
