"""The checks on points that no chunk can make alone, since they compare rows of different ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import KDTree
from lapgraph._input import Floats
from lapgraph.dask._rows import clean_points, rows_renumbered
from lapgraph.dask._stages import Stage, Table, shuffle

_HASH_PRIME = 2**31 - 1


class Extremes(NamedTuple):
    """The largest row of a chunk and the smallest that is not zero, and their places in X."""

    points: Floats
    rows: NDArray[np.intp]

    @classmethod
    def of(cls, chunk: Floats, start: int) -> Self:
        sizes = np.abs(chunk).max(axis=1)
        rows = np.flatnonzero(sizes)
        if len(rows):
            rows = rows[[sizes[rows].argmax(), sizes[rows].argmin()]]
        return cls(chunk[rows], start + rows)


def check_span(X: da.Array, extremes: Sequence[Extremes], magnitude: float) -> None:
    """Refuse what one machine would. Left to the tiles, each would judge by its own rows."""
    points, rows = (np.concatenate(parts) for parts in zip(*extremes, strict=True))
    if len(rows) == 0:
        return
    with rows_renumbered(rows.__getitem__):
        KDTree(points, magnitude=magnitude, n_jobs=1)
    if X.dtype.kind in "iu" and np.abs(points).max() > 2**53:
        chunks = Stage.of_chunks(X)
        for column in range(X.shape[1]):
            shuffle(chunks.map(_by_value, column, len(chunks)), len(chunks)).map(_check).compute()


def _by_value(chunk: NDArray[Any], index: int, column: int, n_groups: int) -> Table:
    """The rows with a large integer in a column. Those that float64 would merge go together."""
    values = np.asarray(chunk[:, column], np.float64)
    large = np.abs(values) >= 2**53
    group = values[large].view(np.uint64) % _HASH_PRIME % n_groups
    return {"to": group.astype(np.int32), "X": chunk[large]}


def _check(table: Table, index: int) -> None:
    clean_points(table["X"], "X")
