"""The terms of Vecchia's likelihood: each site, given the nearest of those that come before it.

The first sites are far apart, so the terms see every scale, from the gaps down to the spacing.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from lapgraph._core import kriging as core
from lapgraph._core.local_fit import leaf_starts
from lapgraph._core.spatial import KdTree
from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._kriging.sites import Blocks

LONGEST_RANGE = 4  # In extents of the data.
_SORTED_SITES = 10  # For each term.


def neighbor_count(dims: int) -> int:
    return 20 if dims <= 3 else 30


def even_draw(n: int) -> Floats:
    """Numbers in [0, 1), of which those below any bound are evenly spread along the sequence."""
    draws = np.arange(0.5, n) * ((5**0.5 - 1) / 2)
    return np.asarray(draws - np.floor(draws))


def coarse_to_fine(tree: KdTree) -> Floats:
    """A key for each row of a tree. Those below any bound are spread evenly over the space that the
    points cover, however dense they are in places."""
    starts = leaf_starts(tree)
    counts = np.diff(starts, append=tree.size)
    areas: Any = sum(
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
    ranks: Indices  # Of each term among its own set's, from coarse to fine.

    @classmethod
    def among(cls, blocks: Blocks, members: Indices) -> Self:
        takes_part = np.zeros(blocks.size + 1, dtype=bool)
        takes_part[members], takes_part[0] = True, True
        used, places = np.flatnonzero(takes_part[:-1]), np.full(blocks.size + 1, -1, np.int32)
        places[used] = np.arange(len(used))
        return cls(blocks.take(used), used, places[members], np.arange(len(members)))

    @classmethod
    def of(cls, blocks: Blocks, count: int) -> Self:
        """At most `count` terms, most of them early in the order."""
        keys, size = coarse_to_fine(blocks.tree), blocks.size
        ranks = np.arange(1, min(count, size))
        ranks += ((ranks / count) ** 3 * max(size - count, 0)).astype(int)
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
        return type(self)(
            Blocks(*fields, a.threads),
            np.r_[self.used, other.used],
            members,
            np.r_[self.ranks, other.ranks],
        )

    def differences(
        self, variogram: Floats, noise: float, points: Floats | None = None
    ) -> tuple[sp.csr_array, Floats]:
        """The matrix that takes the blocks' values to the terms' errors, and their variances."""
        blocks, (size, count) = self.blocks, self.members.shape
        arrays = (
            blocks.points if points is None else points,
            blocks.spread,
            noise / blocks.weight,
            self.members,
        )
        weights, variance = core.conditionals(*arrays, variogram, blocks.threads)
        entries = np.c_[np.where(self.members[:, :-1] < 0, 0, -weights), np.ones(size)].ravel()
        parts = entries, np.maximum(self.members, 0).ravel(), np.arange(size + 1) * count
        return sp.csr_array(parts, (size, blocks.size)), variance

    def semivariances(self, values: Floats, distances: Floats) -> Floats:
        """The empirical variogram of the terms' pairs, at its largest up to each distance."""
        term, place = np.nonzero(self.members[:, :-1] >= 0)
        own, other = self.own[term], self.members[term, place]
        gaps = np.linalg.norm(self.blocks.points[own] - self.blocks.points[other], axis=1)
        squares = ((values[own] - values[other]) ** 2).mean(axis=1) / 2
        # Each class has a hundred pairs at least, or all of them.
        order = np.argsort(gaps, kind="stable")
        sums, size = np.append(0, np.cumsum(squares[order])), len(gaps)
        high = np.clip(np.searchsorted(gaps[order], 1.5 * distances), min(100, size), size)
        low = np.clip(np.searchsorted(gaps[order], distances / 1.5), 0, np.maximum(high - 100, 0))
        return np.maximum.accumulate((sums[high] - sums[low]) / (high - low))

    def spacing(self) -> float:
        """The usual distance to a source, in the later terms."""
        points, late = self.blocks.points, self.members[3 * self.size // 4 :]
        middle = late[:, min(9, late.shape[1] - 2)]
        gaps = np.linalg.norm(points[middle] - points[late[:, -1]], axis=1)
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0

    def ranges(
        self, resolution: float = 0, replicated: bool = False, noise_is_known: bool = False
    ) -> Floats:
        """Those of a variogram's components: from the shortest that the data can tell from noise,
        given the distance below which noise hides the surface, to beyond their extent.

        Among `replicated` sites the first is a nugget, for what the readings at a site share."""
        extent, shortest = 1.0, 0.02
        if self.size:
            points, members = self.blocks.points, self.members
            own, found = points[self.own], (members[:, :-1] >= 0).sum(axis=1)

            def distances(rank: Indices) -> Floats:
                sources = members[np.arange(len(rank)), rank]
                return np.asarray(np.linalg.norm(points[sources] - own[: len(rank)], axis=1))

            extent = 1.5 * np.median(distances((found[:30] - 1) // 2)) or 1.0
            # The nearest two may lie on one survey line with the site.
            near, far = distances(np.minimum(found - 1, 2)), distances(found - 1)
            if near.any():
                # A component that is shorter than the spacing looks just like noise. In many
                # dimensions, where all neighbours are about equally far, so does a longer one.
                alike = np.median(near[near > 0] / far[near > 0])
                spacings = 0.2 if noise_is_known else max(4 * alike**4, 1)
                shortest = np.quantile(near[near > 0], 0.1) * spacings / extent
        shortest = np.clip(max(shortest, min(resolution / extent, 0.02)), 1e-12, 1)
        ranges = extent * np.geomspace(shortest, LONGEST_RANGE, core.COMPONENTS - replicated)
        return np.insert(ranges, 0, ranges[0] ** 2 / ranges[1] / 30) if replicated else ranges


def has_nugget(ranges: Floats) -> bool:
    """Whether the first of `Terms.ranges` stands apart from the others."""
    return bool(ranges[1] / ranges[0] > 2 * ranges[2] / ranges[1])
