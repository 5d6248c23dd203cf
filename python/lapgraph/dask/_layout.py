"""Surveying the points, choosing their tiles, and moving rows to the tiles and back."""

# mypy: allow-untyped-calls

import math
import sys
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from distributed import get_client
from numpy.typing import NDArray

from lapgraph._graphs import (
    COORDINATE_LIMIT,
    EARTH_RADIUS_KM,
    ON_SPHERE,
    KDTree,
    safe_scale,
    unit_vectors,
)
from lapgraph._input import Floats, as_count, choose, first_row
from lapgraph.dask._rows import chunk_starts, clean_points, rows_counted_from
from lapgraph.dask._span import Extremes, check_span
from lapgraph.dask._stages import Stage, Table, shuffle
from lapgraph.dask._tiling import Tiling

#: By default a tile holds at most about this many points.
TILE_POINTS = 1_000_000
#: With this many sampled points for each tile, the tiles' sizes vary by about 4%.
_SAMPLED_PER_TILE = 512
_SAMPLED_FOR_HALOS = 20_000


@dataclass(frozen=True)
class Space:
    """How distance is measured. Tiles are boxes in embedded coordinates, of size at most 1."""

    metric: str
    #: The largest norm of a row, which every tile must share to agree on ties at the radius.
    magnitude: float

    @property
    def _unit(self) -> float:
        if ON_SPHERE[self.metric]:
            return EARTH_RADIUS_KM
        return math.ldexp(1, min(math.frexp(self.magnitude)[1], 1023))

    @property
    def farthest(self) -> float:
        """The largest coordinate that both the tiling and the tiles' trees can measure to."""
        return min(COORDINATE_LIMIT * self._unit, COORDINATE_LIMIT / safe_scale(self.magnitude))

    def embed(self, X: Floats, name: str = "X") -> Floats:
        return unit_vectors(X, name) if ON_SPHERE[self.metric] else X / self._unit

    def reach(self, radius: float) -> float:
        """An embedded distance that covers `radius` with its allowance for rounding."""
        return radius / self._unit * (1 + 2e-6)

    def tree(self, X: Floats) -> KDTree:
        return KDTree(X, metric=self.metric, magnitude=self.magnitude, n_jobs=1)


@dataclass(frozen=True)
class Layout:
    """The tiles of one set of points."""

    space: Space
    tiling: Tiling
    #: The points in all the halos over those in all the tiles, estimated from the sample.
    halo_share: float

    @classmethod
    def survey(cls, X: da.Array, metric: str, n_tiles: int | None, radius: float) -> "Layout":
        """Read `X` once, to check it and to draw the sample that places the tiles."""
        choose(ON_SPHERE, metric, "metric")
        counts = _tile_counts(len(X)) if n_tiles is None else [as_count(n_tiles, "n_tiles")]
        share = min(_SAMPLED_PER_TILE * counts[0] / len(X), 0.5)
        chunks = Stage.of_chunks(X).map(_survey_chunk, chunk_starts(X), metric, share)
        samples, magnitudes, extremes = zip(*chunks.compute(), strict=True)
        space = Space(metric, min(max(magnitudes), sys.float_info.max))
        check_span(X, extremes, space.magnitude)
        sample = space.embed(np.concatenate(samples))
        probes = np.random.default_rng(0).permutation(sample)[:_SAMPLED_FOR_HALOS]
        reach = space.reach(radius)
        for count in counts:
            tiling = Tiling.from_sample(sample, count)
            copies = tiling.halo_copies(probes, reach)
            if copies.mean() < 1:
                break
        # A knot of points smaller than the radius is in many halos, but only the room that the
        # points take up says whether the radius is too large.
        if copies.mean() >= 1 and np.average(copies, weights=_room(probes, reach)) >= 1:
            raise ValueError(
                f"The halos would swallow the tiles: with radius={radius!r} in {X.shape[1]} "
                f"dimensions, those of {len(tiling):,} tiles would hold {copies.mean():.1f} times "
                "as many points as the tiles themselves. Use a smaller radius, fewer columns, a "
                "smaller n_tiles, or one machine."
            )
        return cls(space, tiling, float(copies.mean()))

    def __len__(self) -> int:
        return len(self.tiling)

    def to_tiles(self, X: da.Array, name: str, columns: dict[str, Stage]) -> Stage:
        """A table for each tile: its points "X", their "row" in `X`, and their other columns."""
        points, starts = Stage.of_chunks(X), chunk_starts(X)
        calls = (
            (self, name, list(columns), starts[i], points[i], *(c[i] for c in columns.values()))
            for i in range(len(points))
        )
        return shuffle(Stage.of_calls(_locate, calls, [points, *columns.values()]), len(self))


def to_rows(tables: Stage, X: da.Array, trailing: tuple[int, ...]) -> da.Array:
    """The "values" of the tables in the order of their "row", chunked like `X`."""
    by_chunk = shuffle(tables.map(_address, chunk_starts(X)), X.numblocks[0])
    return by_chunk.map(_in_row_order, trailing).to_array(X.chunks[0], trailing, np.float64)


def _tile_counts(n: int) -> list[int]:
    """What to try by default: equal shares for every thread, then fewer, if halos require it."""
    try:
        threads = max(sum(get_client().nthreads().values()), 2)
    except ValueError:  # There is no cluster.
        threads = 2
    needed = max(math.ceil(n / TILE_POINTS), 2)
    counts = [math.ceil(needed / threads) * threads]
    while counts[-1] > needed:
        counts.append(max(counts[-1] // 2, needed))
    return counts


def _room(points: Floats, side: float) -> Floats:
    """Each point's share of its cell in a grid of that side."""
    _, cell, counts = np.unique(points // side, axis=0, return_inverse=True, return_counts=True)
    return 1 / counts[cell.ravel()].astype(np.float64)


def _survey_chunk(
    chunk: NDArray[Any], index: int, starts: NDArray[np.int64], metric: str, share: float
) -> tuple[Floats, float, Extremes]:
    """A sample of the chunk's rows, the largest norm of any, and the extreme ones."""
    with rows_counted_from(starts[index]):
        X = clean_points(chunk, "X")
        space = Space(metric, float(np.abs(X).max(initial=0)))
        lengths = np.linalg.norm(space.embed(X), axis=1)
    rows = np.random.default_rng(index).choice(len(X), math.ceil(share * len(X)), replace=False)
    return X[rows], float(lengths.max(initial=0)) * space._unit, Extremes.of(X, starts[index])


def _locate(
    layout: Layout, name: str, labels: list[str], start: int, chunk: NDArray[Any], *columns: Floats
) -> Table:
    with rows_counted_from(start):
        X = clean_points(chunk, name)
        if (far := np.abs(X) > layout.space.farthest).any():
            raise ValueError(
                f"{name} has a point too far out to measure distances to, in row {first_row(far)}. "
                "If it marks missing data, drop such rows."
            )
        tiles = layout.tiling.locate(layout.space.embed(X, name))
    others = dict(zip(labels, columns, strict=True))
    return {"to": tiles.astype(np.int32), "row": start + np.arange(len(X)), "X": X, **others}


def _address(table: Table, index: int, starts: NDArray[np.int64]) -> Table:
    chunks = np.searchsorted(starts, table["row"], side="right") - 1
    return {"to": chunks.astype(np.int32), "row": table["row"], "values": table["values"]}


def _in_row_order(table: Table, index: int, trailing: tuple[int, ...]) -> Floats:
    return table["values"][np.argsort(table["row"])].reshape(len(table["row"]), *trailing)
