"""Checking seeds, sets of nodes and the settings of a push or a sweep."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lapgraph._core import local as core
from lapgraph._input import Floats, as_count, as_number, as_weights

NodesLike: TypeAlias = ArrayLike | Iterable[int]
SeedsLike: TypeAlias = NodesLike | Mapping[int, float]

MIN_ALPHA = 1e-12
_NO_BOUND = 2**62
_WHOLE = np.ones(1)


class Seeds(NamedTuple):
    """Rows, and their shares of the mass."""

    rows: NDArray[np.int32]
    shares: Floats

    @classmethod
    def equal(cls, rows: NDArray[np.int32]) -> "Seeds":
        return cls(rows, np.full(len(rows), 1 / len(rows)))


def as_rows(nodes: Any, n: int, name: str) -> NDArray[np.int32]:
    """Row numbers in the given order, from one number, several, or a mask."""
    if isinstance(nodes, Iterable) and not hasattr(nodes, "__array__"):
        nodes = list(nodes)
    if np.ma.is_masked(nodes):
        raise ValueError(f"{name} must not have masked entries.")
    rows = np.atleast_1d(np.asarray(nodes))
    if rows.ndim != 1:
        raise ValueError(f"{name} must be one row number or a list, but has shape {rows.shape}.")
    if rows.dtype == bool:
        if len(rows) != n:
            raise ValueError(f"A mask for {name} needs {n} entries, not {len(rows)}.")
        return np.flatnonzero(rows).astype(np.int32)
    if rows.dtype.kind not in "iu":
        for row in rows.tolist():
            if not isinstance(row, int | np.integer):
                hint = " Give coordinates as a location." if name == "seeds" else ""
                raise TypeError(f"{name} must hold row numbers as integers, not {row!r}.{hint}")
    if (outside := (rows < 0) | (rows >= n)).any():
        raise IndexError(f"{name} has {rows[outside][0]}, but the rows run from 0 to {n - 1}.")
    if len(rows) == n > 2 and rows.max() == 1:
        raise ValueError(
            f"{name} has a 0 or 1 for each of the {n} rows, so it could be a mask or row numbers. "
            "Pass a mask as booleans."
        )
    return rows.astype(np.int32)


def as_seeds(seeds: SeedsLike, n: int) -> Seeds:
    """Sorted and distinct, so that the result does not depend on how they were listed."""
    if isinstance(seeds, int | np.integer) and not isinstance(seeds, bool) and 0 <= seeds < n:
        return Seeds(np.array([seeds], np.int32), _WHOLE)
    listed = as_rows(seeds, n, "seeds")
    if len(listed) == 0:
        raise ValueError("seeds is empty: give at least one row.")
    rows, places = np.unique(listed, return_index=True)
    if not isinstance(seeds, Mapping):
        return Seeds.equal(rows)
    weights = as_weights(list(seeds.values()), len(listed), "The weights of seeds")[places]
    weights /= weights.max()
    return Seeds(rows[weights > 0], weights[weights > 0] / weights.sum())


def as_seed_batch(seeds: Iterable[SeedsLike], n: int) -> list[Seeds]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, Mapping):
        raise TypeError(f"seeds must list one seed, or set of seeds, for each cluster: {seeds!r}.")
    items: list[Any] = list(seeds)
    if all(map(np.isscalar, items)):
        return [Seeds(row, _WHOLE) for row in as_rows(items, n, "seeds")[:, None]]
    return [as_seeds(item, n) for item in items]


def as_alpha(alpha: object) -> float:
    return as_number(alpha, "alpha", MIN_ALPHA, 1)


def as_eps(eps: object) -> float | None:
    return None if eps is None else as_number(eps, "eps", closed="left")


@dataclass(frozen=True)
class Limits:
    """Which sets of a sweep may be chosen."""

    sweep_range: tuple[float, float] | None
    min_size: int | None
    max_size: int | None
    size: int | None = None

    def to_core(self, counts: NDArray[np.int64] | None = None) -> core.Limits:
        least = 0 if self.min_size is None else as_count(self.min_size, "min_size")
        most = _NO_BOUND if self.max_size is None else as_count(self.max_size, "max_size")
        least, most = min(least, _NO_BOUND), min(most, _NO_BOUND)
        if least > most:
            raise ValueError(f"min_size={least} must not exceed max_size={most}.")
        size = 0 if self.size is None else min(as_count(self.size, "size"), _NO_BOUND)
        if size and (least or self.max_size or self.sweep_range is not None):
            raise ValueError("size fixes the set: leave out sweep_range, min_size and max_size.")
        counts = np.empty(0, np.int64) if counts is None else counts
        return core.Limits(*self._levels(), least, most, counts, size)

    def _levels(self) -> tuple[float, float]:
        if self.sweep_range is None:
            return 0.0, math.inf
        if np.shape(self.sweep_range) != (2,):
            raise ValueError(f"sweep_range must be a pair (L, U), not {self.sweep_range!r}.")
        lower, upper = (as_number(level, "sweep_range") for level in self.sweep_range)
        if lower >= upper:
            raise ValueError(f"sweep_range=(L, U) needs L < U, but is {self.sweep_range!r}.")
        return lower, upper

    def unmet(self, subject: str) -> ValueError:
        """The error for a sweep from which nothing could be chosen."""
        given = [f"{name}={value!r}" for name, value in vars(self).items() if value is not None]
        if not given:
            return ValueError(f"The only set in the sweep of {subject} is the whole graph.")
        return ValueError(
            f"No set in the sweep of {subject} meets {' and '.join(given)}. Widen the limits, or "
            "reach more nodes with a smaller alpha or eps."
        )
