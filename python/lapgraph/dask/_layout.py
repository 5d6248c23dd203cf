"""Surveying the points, choosing their tiles, and moving rows to the tiles and back."""

# mypy: allow-untyped-calls

import math
import sys
from dataclasses import dataclass

import dask.array as da
import numpy as np
from distributed import get_client

from lapgraph._graphs import (
    COORDINATE_LIMIT,
    ON_SPHERE,
    Graph,
    KDTree,
    Space,
    radius_graph,
    safe_scale,
    unit_vectors,
)
from lapgraph._input import Floats, as_count, choose, first_row
from lapgraph.dask._rows import Points, Starts
from lapgraph.dask._span import Extremes, check_span
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, addressed, shuffle
from lapgraph.dask._tiling import Tiling

#: By default a tile holds at most about this many points.
TILE_POINTS = 1_000_000
#: With this many sampled points for each tile, the tiles' sizes vary by about 4%.
SAMPLED_PER_TILE = 512
_SAMPLED_FOR_HALOS = 20_000
#: The overlaps to try, in radii, and the most that they may add to the points.
_OVERLAPS = (16, 8, 4, 2, 1)
_MOST_HALO_SHARE = 0.4


@dataclass(frozen=True)
class Layout:
    """The tiles of one set of points."""

    metric: str
    #: The largest norm of a row, which every tile must share to agree on ties at the radius.
    magnitude: float
    tiling: Tiling
    #: The radius, in embedded coordinates.
    reach: float
    #: The points within that of another tile over all the points, estimated from the sample.
    border_share: float
    #: How far a solve on one tile can afford to extend into the others.
    overlap: float

    @classmethod
    def survey(cls, X: Points, n_tiles: int | None, radius: float) -> "Layout":
        """Read `X` once, to check it and to draw the sample that places the tiles."""
        metric, counts = X.columns.metric, tile_counts(len(X), n_tiles)
        choose(ON_SPHERE, metric, "metric")
        share = min(SAMPLED_PER_TILE * counts[0] / len(X), 0.5)
        chunks = X.clean.map(_survey_chunk, X.raw.starts, metric, share)
        samples, magnitudes, extremes = zip(*chunks.compute(), strict=True)
        magnitude = min(max(magnitudes), sys.float_info.max)
        check_span(X.raw, extremes, magnitude)
        sample = _embed(np.concatenate(samples), metric, magnitude)
        probes = np.random.default_rng(0).permutation(sample)[:_SAMPLED_FOR_HALOS]
        reach = radius * safe_scale(magnitude) * (1 + 2e-6)  # With its allowance for rounding.
        for count in counts:
            tiling = Tiling.from_sample(sample, count)
            copies = tiling.halo_copies(probes, reach)
            if copies.mean() < 1:
                break
        # A knot of points smaller than the radius is in many halos, but only the room that the
        # points take up says whether the radius is too large.
        if copies.mean() >= 1 and np.average(copies, weights=_room(probes, reach)) >= 1:
            raise ValueError(
                f"The halos would swallow the tiles: with radius={radius!r} in {X.columns.count} "
                f"dimensions, those of {len(tiling):,} tiles would hold {copies.mean():.1f} times "
                "as many points as the tiles themselves. Use a smaller radius, fewer columns, a "
                "smaller n_tiles, or one machine."
            )
        affordable = (
            radii * reach
            for radii in _OVERLAPS
            if tiling.halo_copies(probes, (radii + 1) * reach).mean() <= _MOST_HALO_SHARE
        )
        return cls(metric, magnitude, tiling, reach, float(copies.mean()), next(affordable, 0.0))

    def __len__(self) -> int:
        return len(self.tiling)

    def embed(self, X: Floats) -> Floats:
        """The Euclidean coordinates in which the tiles are boxes."""
        return _embed(X, self.metric, self.magnitude)

    def tree(self, X: Floats) -> KDTree:
        return KDTree(X, metric=self.metric, magnitude=self.magnitude, n_jobs=1)

    def graph(self, X: Floats, radius: float, kernel: str) -> Graph:
        return radius_graph(self.tree(X), radius, kernel=kernel, n_jobs=1)

    def neighbors(self, tile: int) -> list[int]:
        """The other tiles whose widest halos meet this one's."""
        return self.tiling.neighbors(tile, 2 * (self.overlap + self.reach))

    def address(self, tables: Stage, name: str, halo: float = 0) -> Stage:
        """Tables to shuffle, with a copy of each row for each tile that is within `halo` of it."""
        return tables.map(_locate, self, name, halo)

    def to_tiles(self, tables: Stage, name: str, halo: float = 0) -> Stage:
        """A table for each tile, in the order of the rows."""
        return shuffle(self.address(tables, name, halo), len(self))


def to_chunks(tables: Stage, starts: Starts) -> Stage:
    """The rows of the tables, regrouped by the chunk that their "row" is in."""
    return shuffle(tables.map(_address, starts), len(starts) - 1)


def to_rows(tables: Stage, X: Points, trailing: tuple[int, ...]) -> da.Array:
    """The "values" of the tables in the order of their "row", chunked like `X`."""
    in_order = to_chunks(tables, X.raw.starts).map(_in_row_order, X.raw.starts, trailing)
    return in_order.to_array(X.raw.lengths, trailing, np.float64)


def tile_counts(n: int, n_tiles: int | None) -> list[int]:
    """What to try. By default equal shares for every thread, then fewer, if halos require it."""
    if n_tiles is not None:
        return [as_count(n_tiles, "n_tiles")]
    try:
        threads = max(sum(get_client().nthreads().values()), 2)
    except ValueError:  # There is no cluster.
        threads = 2
    needed = max(math.ceil(n / TILE_POINTS), 2)
    counts = [math.ceil(needed / threads) * threads]
    while counts[-1] > needed:
        counts.append(max(counts[-1] // 2, needed))
    return counts


def _embed(X: Floats, metric: str, magnitude: float) -> Floats:
    at: Floats = Space(metric).embed(X)
    return at if (scale := safe_scale(magnitude)) == 1 else at * scale


def _room(points: Floats, side: float) -> Floats:
    """Each point's share of its cell in a grid of that side."""
    _, cell, counts = np.unique(points // side, axis=0, return_inverse=True, return_counts=True)
    return 1 / counts[cell.ravel()].astype(np.float64)


def _survey_chunk(
    X: Floats, index: int, starts: Starts, metric: str, share: float
) -> tuple[Floats, float, Extremes]:
    """A sample of the chunk's rows, the largest norm of any, and the extreme ones."""
    if ON_SPHERE[metric]:
        unit_vectors(X[:0], "X")  # It refuses further columns.
    largest = float(np.abs(X).max(initial=0))
    at = _embed(X, metric, largest)
    longest = math.sqrt(np.einsum("ij,ij->i", at, at).max(initial=0)) / safe_scale(largest)
    rows = np.random.default_rng(index).choice(len(X), math.ceil(share * len(X)), replace=False)
    return X[rows], longest, Extremes.of(X, starts[index])


def _locate(table: Table, index: int, layout: Layout, name: str, halo: float) -> Table:
    if (far := np.abs(table["X"]) > COORDINATE_LIMIT / safe_scale(layout.magnitude)).any():
        raise ValueError(
            f"{name} has a point too far out to measure distances to, in row "
            f"{table['row'][first_row(far)]}. If it marks missing data, drop such rows."
        )
    return addressed(table, layout.tiling.spread(layout.embed(table["X"]), halo))


def _address(table: Table, index: int, starts: Starts) -> Table:
    chunks = np.searchsorted(starts, table["row"], side="right") - 1
    return table | {"to": chunks.astype(np.int32)}


def _in_row_order(table: Table, index: int, starts: Starts, trailing: tuple[int, ...]) -> Floats:
    values = np.empty_like(table["values"])
    values[table["row"] - starts[index]] = table["values"]
    return values.reshape(len(values), *trailing)
