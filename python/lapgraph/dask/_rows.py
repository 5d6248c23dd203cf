"""Taking the user's collections as arrays split by rows, and checking them a chunk at a time."""

# mypy: allow-untyped-calls

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from lapgraph._input import Floats, as_points, as_real, as_values, as_weights
from lapgraph.dask._stages import Stage


def as_rows(values: Any, name: str) -> da.Array:
    """A Dask array with chunks of known length, each holding whole rows."""
    if hasattr(values, "to_dask_array"):
        values = _in_numpy_types(values).to_dask_array(lengths=True)
    array = values if isinstance(values, da.Array) else da.from_array(as_real(values, name))
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return cast(da.Array, array.rechunk(dict.fromkeys(range(1, array.ndim), -1)))


def _in_numpy_types(frame: Any) -> Any:
    """The array of a nullable column has a type that varies with the gaps in each partition."""

    def plain(dtype: Any) -> Any:
        if isinstance(dtype, np.dtype):
            return dtype
        return np.float64 if dtype.kind in "iuf" else object

    if frame.ndim == 1:
        return frame.astype(plain(frame.dtype))
    return frame.astype({name: plain(dtype) for name, dtype in frame.dtypes.items()})


def as_point_rows(X: Any, name: str) -> da.Array:
    points = as_rows(X, name)
    if points.ndim != 2 or points.size == 0:
        raise ValueError(
            f"{name} must have one row for each point and one column for each coordinate, and at "
            f"least one of each, but has shape {points.shape}."
        )
    return points


def as_aligned_rows(values: Any, X: da.Array, name: str, *, allow_columns: bool) -> da.Array:
    """An array with one row for each row of `X`, chunked like it."""
    array, n = as_rows(values, name), len(X)
    if not 1 <= array.ndim <= 1 + allow_columns or len(array) != n or array.size == 0:
        shapes = f"({n},) or ({n}, m)" if allow_columns else f"({n},)"
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}.")
    return cast(da.Array, array.rechunk({0: X.chunks[0]}))


def chunk_starts(array: da.Array) -> NDArray[np.int64]:
    """The first row of each chunk, and then the number of rows."""
    return np.cumsum([0, *array.chunks[0]], dtype=np.int64)


def clean_points(chunk: NDArray[Any], name: str) -> Floats:
    """A chunk of points, which may be empty, checked and as float64."""
    return (as_points(chunk, name) if len(chunk) else chunk).astype(np.float64, copy=False)


def value_chunks(values: da.Array, name: str, *, allow_nan: bool) -> Stage:
    """Each chunk checked, as float64 with two axes."""
    return Stage.of_chunks(values).map(_clean_values, chunk_starts(values), name, allow_nan)


def weight_chunks(weights: da.Array) -> Stage:
    """Each chunk checked, as float64."""
    return Stage.of_chunks(weights).map(_clean_weights, chunk_starts(weights))


def _clean_values(
    chunk: NDArray[Any], index: int, starts: NDArray[np.int64], name: str, allow_nan: bool
) -> Floats:
    with rows_counted_from(starts[index]):
        values = as_values(chunk, len(chunk), name, allow_nan=allow_nan)
    return values[:, None] if values.ndim == 1 else values


def _clean_weights(chunk: NDArray[Any], index: int, starts: NDArray[np.int64]) -> Floats:
    with rows_counted_from(starts[index]):
        weights = as_values(chunk, len(chunk), "weights")
        return as_weights(weights, len(chunk), "weights") if weights.any() else weights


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
