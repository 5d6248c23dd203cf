"""Reading the user's collections, a chunk at a time."""

# mypy: allow-untyped-calls

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from numpy.typing import NDArray

from lapgraph._input import (
    Columns,
    Floats,
    as_real,
    as_values,
    as_weights,
    read_points,
    shuffles_in,
    unordered,
)
from lapgraph.dask._order import partitions_of
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table

Starts = NDArray[np.int64]


@dataclass(frozen=True)
class Chunks:
    """A collection as chunks of whole rows."""

    stage: Stage
    #: The first row of each chunk, and then the number of rows.
    starts: Starts
    shape: tuple[int, ...]

    @classmethod
    def of(cls, held: Any, name: str) -> Self:
        """From a Dask array, frame or series, an xarray around one, or numbers in memory."""
        if not is_dask_collection(held):
            held = da.from_array(as_real(held, name))
        if hasattr(type(held), "dims"):
            held = held.data
        lengths: Sequence[float]
        if not isinstance(held, da.Array):
            stage, lengths = partitions_of(held), (np.nan,)
        elif held.ndim == 0:
            raise ValueError(f"{name} must have one row for each point, but has shape ().")
        else:
            held = held.rechunk(dict.fromkeys(range(1, held.ndim), -1)) if held.ndim > 1 else held
            stage, lengths = Stage.of_chunks(held), held.chunks[0]
        if np.isnan(lengths).any():
            lengths = stage.map(_length).compute()
        starts = np.cumsum([0, *lengths], dtype=np.int64)
        return cls(stage, starts, (int(starts[-1]), *held.shape[1:]))

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(np.diff(self.starts).tolist())

    def read(self, convert: Callable[..., Any], *arguments: Any) -> Stage:
        """``convert(chunk, *arguments)``, whose errors name rows of the whole collection."""
        return self.stage.map(_read_chunk, self.starts, convert, *arguments)


@dataclass(frozen=True)
class Points:
    """Rows of coordinates."""

    raw: Chunks
    #: The chunks as float64, with the columns in `Columns.order`.
    clean: Stage
    columns: Columns

    @classmethod
    def read(cls, X: Any, metric: str | None, *, any_order: bool = False) -> Self:
        """Only the first chunk is read now. It sets the columns by which the others are read.

        `any_order` is for a call whose result does not follow the rows of `X`.
        """
        if not is_dask_collection(X):
            return cls._in_memory(*read_points(X, metric), "X")
        raw = _as_table(X, "X", any_order)
        first = int(np.argmax(raw.starts[1:] > 0))
        (columns,) = raw.read(_columns_of, metric).only(first).compute()
        return cls(raw, raw.read(_points, columns, "X"), columns)

    @classmethod
    def read_as(cls, columns: Columns, X: Any, name: str) -> Self:
        """Further points, in those columns."""
        if not is_dask_collection(X):
            return cls._in_memory(columns.read(X, name), columns, name)
        raw = _as_table(X, name, any_order=False)
        if raw.shape[1] != columns.count and not columns.geometry:
            raise ValueError(f"{name} has {raw.shape[1]} columns, not {columns.count}.")
        return cls(raw, raw.read(_points, columns, name), columns)

    @classmethod
    def _in_memory(cls, rows: Any, columns: Columns, name: str) -> Self:
        raw = Chunks.of(rows, name)
        return cls(raw, raw.stage, columns)

    def __len__(self) -> int:
        return self.raw.shape[0]

    @property
    def is_ordered(self) -> bool:
        """Whether the rows come in the same order whenever they are computed."""
        return not shuffles_in(self.raw.stage.graph)

    def values(self, y: Any, name: str, *, allow_nan: bool) -> tuple[Stage, tuple[int, ...]]:
        """Chunks of float64 with two axes, aligned with the points; and the shape of a row."""
        raw, n = self._paired(y, name), len(self)
        if len(raw.shape) > 2 or raw.shape[0] != n or 0 in raw.shape:
            raise ValueError(f"{name} must have shape ({n},) or ({n}, m), not {raw.shape}.")
        width = raw.shape[1:] or (1,)
        return self._aligned(raw, raw.read(_values, name, allow_nan, width), width), raw.shape[1:]

    def weights(self, weights: Any, name: str) -> Stage:
        """Chunks of float64, aligned with the points."""
        raw = self._paired(weights, name)
        if raw.shape != (len(self),):
            raise ValueError(f"{name} must have shape ({len(self)},), not {raw.shape}.")
        return self._aligned(raw, raw.read(_weights, name), ())

    def tables(self, **others: Stage) -> Stage:
        """For each chunk, a table of the points "X", their "row", and the other columns."""
        stages = {"X": self.clean, **others}
        calls = (
            (start, tuple(stages), *(stage[i] for stage in stages.values()))
            for i, start in enumerate(self.raw.starts[:-1])
        )
        return Stage.of_calls(_table, calls, stages.values())

    def _paired(self, held: Any, name: str) -> Chunks:
        raw = Chunks.of(held, name)
        if shuffles_in(raw.stage.graph) != shuffles_in(self.raw.stage.graph):
            raise unordered(f"The rows of {name} cannot be paired with those of X")
        return raw

    def _aligned(self, raw: Chunks, clean: Stage, trailing: tuple[int, ...]) -> Stage:
        if raw.lengths == self.raw.lengths:
            return clean
        array = clean.to_array(raw.lengths, trailing, np.float64)
        return Stage.of_chunks(array.rechunk({0: self.raw.lengths}))


def _as_table(X: Any, name: str, any_order: bool) -> Chunks:
    raw = Chunks.of(X, name)
    if not any_order and shuffles_in(raw.stage.graph):
        raise unordered(f"The result could not be paired with the rows of {name}")
    if len(raw.shape) != 2 or 0 in raw.shape:
        raise ValueError(
            f"{name} must have one row for each point and one column for each coordinate, and at "
            f"least one of each, but has shape {raw.shape}."
        )
    return raw


def _length(chunk: Any, index: int) -> int:
    return len(chunk)


def _read_chunk(
    chunk: Any, index: int, starts: Starts, convert: Callable[..., Any], *arguments: Any
) -> Any:
    with rows_counted_from(starts[index]):
        return convert(chunk, *arguments)


def _columns_of(chunk: Any, metric: str | None) -> Columns:
    return read_points(chunk, metric)[1]


def _points(chunk: Any, columns: Columns, name: str) -> Floats:
    return np.asarray(columns.read(chunk, name)) if len(chunk) else np.empty((0, columns.count))


def _values(chunk: Any, name: str, allow_nan: bool, width: tuple[int]) -> Floats:
    return as_values(chunk, len(chunk), name, allow_nan=allow_nan).reshape(-1, *width)


def _weights(chunk: Any, name: str) -> Floats:
    weights = as_values(chunk, len(chunk), name)
    return as_weights(weights, len(chunk), name) if weights.any() else weights


def _table(start: int, names: tuple[str, ...], *columns: Floats) -> Table:
    return {"row": start + np.arange(len(columns[0])), **dict(zip(names, columns, strict=True))}


def rows_counted_from(start: int) -> AbstractContextManager[None]:
    """Make an error about a row of a chunk name that row of the whole array."""
    return rows_renumbered(lambda row: start + row)


@contextmanager
def rows_renumbered(in_whole: Callable[[int], int]) -> Iterator[None]:
    """Make an error about one of a few rows name its place in the whole array."""
    try:
        yield
    except (TypeError, ValueError) as error:
        # Only the last mention is ours: an earlier one is in a quoted value.
        last_row = r"(?<=\brow )\d+(?!.*\brow \d)"
        message = re.sub(last_row, lambda row: str(in_whole(int(row[0]))), str(error))
        raise type(error)(message) from None
