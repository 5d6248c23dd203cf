"""The terms of Vecchia's likelihood: each site, given the nearest of those that come before it.

The first sites are far apart, so the terms see every scale, from the gaps down to the spacing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from lapgraph._core import kriging as core
from lapgraph._core.local_fit import leaf_starts
from lapgraph._core.spatial import KdTree
from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._kriging.sites import Blocks
from lapgraph._kriging.tune import T

_SORTED_SITES = 10  # For each term.


def neighbor_count(dims: int) -> int:
    return T("KMAP", 16) if dims <= 3 else T("KTAB", 30)


def even_draw(n: int) -> Floats:
    """Numbers in [0, 1), of which those below any bound are evenly spread along the sequence."""
    draws = np.arange(0.5, n) * ((5**0.5 - 1) / 2)
    return np.asarray(draws - np.floor(draws))


def coarse_to_fine(tree: KdTree) -> Floats:
    """A key for each row of a tree. Those below any bound are spread evenly over the space that the
    points cover, however dense they are in places."""
    starts = leaf_starts(tree)
    counts = np.diff(starts, append=tree.size)
    areas = sum(
        (np.maximum.reduceat(x, starts) - np.minimum.reduceat(x, starts)) ** 2
        for x in tree.points.T
    )
    areas[areas == 0] = np.median(areas) + 1e-30
    keys = np.empty(tree.size)
    keys[tree.order] = even_draw(tree.size) * np.repeat(counts / areas, counts)
    return keys


def lowest(keys: Floats, count: int) -> Indices:
    """Where the lowest keys are, ascending."""
    found = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return found[np.argsort(keys[found], kind="stable")]


@dataclass(frozen=True)
class Terms:
    blocks: Blocks  # Those that take part.
    used: Indices  # Their numbers among the blocks that they were chosen from.
    members: Indices  # A row for each term: its sources, padded with -1, and then its own block.

    @classmethod
    def among(cls, blocks: Blocks, members: Indices) -> Self:
        takes_part = np.zeros(blocks.size + 1, dtype=bool)
        takes_part[members], takes_part[0] = True, True
        used, places = np.flatnonzero(takes_part[:-1]), np.full(blocks.size + 1, -1, np.int32)
        places[used] = np.arange(len(used))
        return cls(blocks.take(used), used, places[members])

    @classmethod
    def of(cls, blocks: Blocks, count: int) -> Self:
        """At most `count` terms, most of them early in the order."""
        keys, size = coarse_to_fine(blocks.tree), blocks.size
        ranks = np.arange(1, min(count, size))
        ranks += ((ranks / count) ** T("LATE", 3.0) * max(size - count, 0)).astype(int)
        # The late terms are few and far between, so a sample of the blocks shows where they are.
        stride = 1 + size // (_SORTED_SITES * count)
        early, late = np.split(ranks, [np.searchsorted(ranks, _SORTED_SITES * count)])
        sample = np.arange(0, size, stride)
        late = sample[np.argsort(keys[sample])[late // stride]] if len(late) else late
        rows = np.append(lowest(keys, _SORTED_SITES * count)[early], late).astype(np.int32)
        k = max(min(neighbor_count(blocks.tree.dims), size - 1), 1)
        members = core.earlier(blocks.tree, keys, rows, k, blocks.threads)
        return cls.among(blocks, members.reshape(-1, k + 1))

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def own(self) -> Indices:
        return self.members[:, -1]

    def __add__(self, other: Self) -> Self:
        """The `used` blocks of the second are numbered in their own set."""
        moved = np.where(other.members < 0, -1, other.members + self.blocks.size).astype(np.int32)
        padding = ((0, 0), (self.members.shape[1] - moved.shape[1], 0))
        members = np.vstack([self.members, np.pad(moved, padding, constant_values=-1)])
        a, b = self.blocks, other.blocks
        fields = (
            np.vstack([a.points, b.points]),
            np.r_[a.weight, b.weight],
            np.r_[a.spread, b.spread],
        )
        return type(self)(Blocks(*fields, a.threads), np.r_[self.used, other.used], members)

    def differences(self, variogram: Floats, noise: float) -> tuple[sp.csr_array, Floats]:
        """The matrix that takes the blocks' values to the terms' errors, and their variances."""
        blocks, (size, count) = self.blocks, self.members.shape
        arrays = blocks.points, blocks.spread, noise / blocks.weight, self.members
        weights, variance = core.conditionals(*arrays, variogram, blocks.threads)
        entries = np.c_[np.where(self.members[:, :-1] < 0, 0, -weights), np.ones(size)].ravel()
        parts = entries, np.maximum(self.members, 0).ravel(), np.arange(size + 1) * count
        return sp.csr_array(parts, (size, blocks.size)), variance

    def spacing(self) -> float:
        """The usual distance to a source, in the later terms."""
        points, late = self.blocks.points, self.members[3 * self.size // 4 :]
        middle = late[:, min(9, late.shape[1] - 2)]
        gaps = np.linalg.norm(points[middle] - points[late[:, -1]], axis=1)
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0

    def ranges(self) -> Floats:
        """Those of a variogram's components: from below the spacing to beyond the extent."""
        extent = nearest = 1.0
        if self.size:
            points, members = self.blocks.points, self.members
            own, found = points[self.own], (members[:30] >= 0).sum(axis=1)
            middle = members[np.arange(len(found)), (found - 2) // 2]
            extent = 1.5 * np.median(np.linalg.norm(points[middle] - own[:30], axis=1)) or 1.0
            gaps = np.linalg.norm(points[members[:, 0]] - own, axis=1)
            nearest = np.quantile(gaps[gaps > 0], 0.1) if gaps.any() else extent
        shortest = np.clip(nearest / extent / T("SHORT", 3.0), 1e-12, T("SHORTMAX", 0.02))
        return extent * np.geomspace(shortest, T("LONG", 4.0), core.COMPONENTS)
