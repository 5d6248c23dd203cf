"""Splitting space into boxes that hold about equal numbers of points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lapgraph._input import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Tiling:
    """A kd-tree whose leaves, the tiles, cover all of space. Consecutive tiles lie close together.

    A link below zero is the complement of a tile's number; any other is an inner node.
    """

    root: int
    axis: Indices
    cut: Floats
    links: Indices
    #: The corners of each tile. A point on a face belongs to the tile above it.
    low: Floats
    high: Floats

    @classmethod
    def from_sample(cls, sample: Floats, n_tiles: int) -> "Tiling":
        """Every tile holds a point of the sample, so repeated points can mean fewer tiles."""
        axes: list[int] = []
        cuts: list[float] = []
        links: list[tuple[int, int]] = []
        boxes: list[tuple[Floats, Floats]] = []

        def split(points: Floats, count: int, low: Floats, high: Floats) -> int:
            if count == 1 or (points == points[0]).all():
                boxes.append((low, high))
                return ~(len(boxes) - 1)
            axis, cut = _choose_cut(points, count // 2 / count)
            below = points[:, axis] < cut
            share = min(max(round(count * below.mean()), 1), count - 1)
            on_axis = np.arange(len(low)) == axis
            left = split(points[below], share, low, np.where(on_axis, cut, high))
            right = split(points[~below], count - share, np.where(on_axis, cut, low), high)
            axes.append(axis)
            cuts.append(cut)
            links.append((left, right))
            return len(links) - 1

        unbounded = np.full(sample.shape[1], np.inf)
        root = split(sample, n_tiles, -unbounded, unbounded)
        low, high = np.stack(boxes, axis=1)
        return cls(root, np.array(axes), np.array(cuts), np.array(links), low, high)

    def __len__(self) -> int:
        return len(self.low)

    def locate(self, points: Floats) -> Indices:
        """The tile of each point."""
        node = np.full(len(points), self.root)
        while len(rows := np.flatnonzero(node >= 0)):
            at = node[rows]
            above = points[rows, self.axis[at]] >= self.cut[at]
            node[rows] = self.links[at, above.astype(np.intp)]
        return ~node

    def neighbors(self, tile: int, reach: float) -> list[int]:
        """The other tiles that come within `reach` of this one along every axis."""
        gaps = np.maximum(self.low - self.high[tile], self.low[tile] - self.high)
        return [int(other) for other in np.flatnonzero(gaps.max(axis=1) <= reach) if other != tile]

    def depth(self, tile: int, points: Floats) -> Floats:
        """How far inside the tile each point lies; negative for a point outside it."""
        gaps: Floats = np.minimum(points - self.low[tile], self.high[tile] - points).min(axis=1)
        return gaps

    def halo_copies(self, sample: Floats, reach: float) -> Indices:
        """For each point of a sample, the number of halos that it is in."""
        home, copies = self.locate(sample), np.zeros(len(sample), np.intp)
        for tile in np.unique(home):
            copies += (home != tile) & is_near(sample, sample[home == tile], reach)
        return copies


def is_near(points: Floats, others: Floats, reach: float) -> NDArray[np.bool_]:
    """Which points are within `reach` of the box around `others`, along every axis."""
    low, high = others.min(axis=0, initial=np.inf), others.max(axis=0, initial=-np.inf)
    return np.asarray(np.maximum(low - points, points - high).max(axis=1) <= reach)


def _choose_cut(points: Floats, share: float) -> tuple[int, float]:
    """An axis, and a value with about `share` of the points below it and some on each side."""
    # The axis along which the points thin out most around the cut gives the smallest halos.
    lower, upper = np.quantile(points, [share - 0.25, share + 0.25], axis=0)
    axis = int(np.lexsort((np.ptp(points, axis=0), upper - lower))[-1])
    values, counts = np.unique(points[:, axis], return_counts=True)
    last = np.abs(np.cumsum(counts[:-1]) - share * len(points)).argmin()
    below, above = values[last], values[last + 1]
    return axis, float(max(below / 2 + above / 2, np.nextafter(below, above)))
