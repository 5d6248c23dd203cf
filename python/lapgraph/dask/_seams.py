"""How tiles share a surface: what each needs of the others' sites, and how their answers blend.

A tile holds its own sites, and those of the others pooled more coarsely the farther off they are.
So two tiles nearly agree along their common face, and a margin on either side of it passes smoothly
from one to the other. The margin follows the density, and is wide in a gap.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._extend import Sites
from lapgraph._graphs import KDTree
from lapgraph._input import Floats
from lapgraph.dask._tables import Table, addressed, concatenate
from lapgraph.dask._tiling import Tiling

Indices = NDArray[np.intp]

#: The margin is a quarter of the way to the fourth nearest mark: a fortieth of a square tile. In
#: many dimensions it is narrower, so that a point is in the margins of few tiles.
_MARKS_PER_TILE, _MARK_RANK, _MARGIN = 128, 4, 0.25
_MOST_COPIES = 1.3
#: A pool is this many pools of the next finer level, and at least this many of its widths away.
_FAN, _CLEARANCE = 4, 4
#: A tile may send as many sites of each level as it has, or this many. In many dimensions, where
#: every site is near a face, the widest and nearest pools are thus split first.
_LEAST_BUDGET = 50_000


@dataclass(frozen=True)
class Seams:
    """Everything here is in the model's coordinates."""

    tiling: Tiling
    marks: KDTree
    width: float

    @classmethod
    def of(cls, sample: Floats, n_tiles: int) -> Self:
        """The sample is in random order."""
        firsts = np.sort(np.unique(sample, axis=0, return_index=True)[1])
        marks = sample[firsts[: _MARKS_PER_TILE * n_tiles]]
        tiling = Tiling.from_sample(sample, n_tiles)
        seams, probes = (
            cls(tiling, KDTree(marks, metric="euclidean", n_jobs=1), _MARGIN),
            marks[:2000],
        )
        while (
            sum(map(len, seams.spread(probes)[0])) > _MOST_COPIES * len(probes)
            and seams.width > 1e-4
        ):
            seams = replace(seams, width=seams.width / 2)
        return seams

    def __len__(self) -> int:
        return len(self.tiling)

    def margin(self, points: Floats) -> Floats:
        rank = min(_MARK_RANK, self.marks.n_points)
        distances: Floats = self.marks.query(points, [rank], n_jobs=1)[0][:, 0]
        return self.width * distances

    def spread(self, points: Floats) -> tuple[list[Indices], Floats]:
        """For each tile, the points in it or in its margin; and the margin at each point."""
        margin = self.margin(points) if len(self) > 1 else np.ones(len(points))
        return self.tiling.spread(points, margin), margin

    def route(self, queries: Table, at: Floats) -> Table:
        """A copy of each query for each tile that has a "say" in it."""
        held, margin = self.spread(at)
        depths = [
            self.tiling.depth(tile, at[rows]) / margin[rows] for tile, rows in enumerate(held)
        ]
        inside = (1 + np.clip(np.concatenate(depths), -1, 1)) / 2
        return addressed(queries, held) | {"say": inside**2 * (3 - 2 * inside)}

    def summaries(self, sites: Sites, home: int) -> Table:
        """A tile's sites as each tile is to see them. They are in the order of a tree."""
        levels = [(sites, sites.points, sites.points)]
        while levels[-1][0].size > 1:
            levels.append(_coarser(*levels[-1]))
        sent = [_sent(sites, np.full(sites.size, home))]
        to = np.delete(np.arange(len(self)), home)
        pools = np.zeros_like(to)
        most_split = max(sites.size, _LEAST_BUDGET) // _FAN
        for depth in reversed(range(1, len(levels))):
            level, low, high = levels[depth]
            excess = self._excess(low[pools], high[pools], to)
            split = np.zeros(len(pools), bool)
            split[np.argsort(-excess, kind="stable")[:most_split]] = True
            split &= excess > 1
            sent.append(_sent(level.take(pools[~split]), to[~split]))
            pools = (_FAN * pools[split, None] + np.arange(_FAN)).ravel()
            exists = pools < levels[depth - 1][0].size
            pools, to = pools[exists], to[split].repeat(_FAN)[exists]
        return concatenate([*sent, _sent(sites.take(pools), to)])

    def _excess(self, low: Floats, high: Floats, tiles: Indices) -> Floats:
        """Above 1, a pool with that box is too wide for its distance from that tile's margin."""
        if len(tiles) == 0:
            return np.empty(0)
        gap = np.maximum(self.tiling.low[tiles] - high, low - self.tiling.high[tiles]).max(axis=1)
        needed = _CLEARANCE * (high - low).max(axis=1) + self.margin((low + high) / 2)
        with np.errstate(divide="ignore"):
            return np.asarray(needed / np.maximum(gap, 0))


def _coarser(sites: Sites, low: Floats, high: Floats) -> tuple[Sites, Floats, Floats]:
    """Runs of consecutive sites pooled, and the box around each."""
    starts = np.arange(0, sites.size, _FAN)
    pooled = sites.pooled(np.arange(sites.size) // _FAN)
    return pooled, np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)


def _sent(sites: Sites, to: Indices) -> Table:
    return vars(sites) | {"to": to.astype(np.int32)}
