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

    def spread(self, points: Floats, width: float | Floats = 0) -> list[Indices]:
        """For each tile, the points that it `holds`. Each may have a width of its own."""

        def descend(link: int, rows: Indices) -> list[Indices]:
            if link < 0:
                return [rows]
            above = points[:, self.axis[link]].take(rows) - self.cut[link]
            left, right = self.links[link]
            within = width if np.isscalar(width) else np.take(width, rows)
            return descend(left, rows[above < within]) + descend(right, rows[-above <= within])

        return descend(self.root, np.arange(len(points)))

    def holds(self, tile: int, points: Floats, width: float = 0) -> NDArray[np.bool_]:
        """Which points are in the tile, or within `width` of it along every axis."""
        inside = np.ones(len(points), bool)
        for column, low, high in zip(points.T, self.low[tile], self.high[tile], strict=True):
            inside &= (column - low >= -width) & (column - high < width)
        return inside

    def neighbors(self, tile: int, reach: float) -> list[int]:
        """The other tiles that come within `reach` of this one along every axis."""
        gaps = np.maximum(self.low - self.high[tile], self.low[tile] - self.high)
        return [int(other) for other in np.flatnonzero(gaps.max(axis=1) <= reach) if other != tile]

    def depth(self, tile: int, points: Floats) -> Floats:
        """How far inside the tile each point lies; negative for a point outside it."""
        depth = np.full(len(points), np.inf)
        for column, low, high in zip(points.T, self.low[tile], self.high[tile], strict=True):
            np.minimum(depth, np.minimum(column - low, high - column), out=depth)
        return depth

    def halo_copies(self, points: Floats, width: float) -> Indices:
        """For each point, the number of halos of that width that it is in."""
        return np.bincount(np.concatenate(self.spread(points, width))) - 1


def _choose_cut(points: Floats, share: float) -> tuple[int, float]:
    """An axis, and a value with about `share` of the points below it and some on each side."""
    # The axis along which the points thin out most around the cut gives the smallest halos.
    lower, upper = np.quantile(points, [share - 0.25, share + 0.25], axis=0)
    axis = int(np.lexsort((np.ptp(points, axis=0), upper - lower))[-1])
    values, counts = np.unique(points[:, axis], return_counts=True)
    last = np.abs(np.cumsum(counts[:-1]) - share * len(points)).argmin()
    below, above = values[last], values[last + 1]
    return axis, float(max(below / 2 + above / 2, np.nextafter(below, above)))
