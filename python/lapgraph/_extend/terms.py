"""The terms of Vecchia's likelihood: each site, given the nearest of those that come before it.

The first sites are far apart, so the terms see every scale, from the gaps down to the spacing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lapgraph._core import kriging as core
from lapgraph._core.local_fit import leaf_starts
from lapgraph._extend.geometry import Geometry
from lapgraph._extend.model import LONGEST_RANGE, RUNGS, Model, neighbor_counts, power_law
from lapgraph._extend.observations import even_draw
from lapgraph._extend.sites import Sites
from lapgraph._graphs import Indices, KDTree, core_of
from lapgraph._input import Floats

_SORTED_SITES = 10  # For each term.


def coarse_to_fine(tree: KDTree) -> Floats:
    """A key for each point, in tree order. Those below any bound are spread evenly over the space
    that the points cover, however dense they are in places."""
    points, starts = core_of(tree).points, leaf_starts(core_of(tree))
    counts = np.diff(starts, append=tree.n_points)
    sides = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
    areas = np.einsum("ij,ij->i", sides, sides)
    areas[areas == 0] = np.median(areas) + 1e-30
    return np.asarray(even_draw(tree.n_points, 0) * np.repeat(counts / areas, counts))


def lowest(keys: Floats, count: int) -> Indices:
    """Where the lowest keys are, ascending."""
    found = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return found[np.argsort(keys[found], kind="stable")]


@dataclass(frozen=True)
class Terms:
    sites: Sites
    members: Indices  # A row for each term: its site's predecessors, padded with -1, and the site.

    @classmethod
    def of(cls, sites: Sites, tree: KDTree, count: int, threads: int) -> Self:
        """At most `count` terms, most of them early. Sites with next to no mass take no part."""
        keys = coarse_to_fine(tree)[core_of(tree).rank]
        keys[muted := sites.mass < 1e-8 * np.median(sites.mass)] = np.inf
        size = sites.size - int(np.count_nonzero(muted))
        ranks = np.arange(1, min(count, size))
        ranks += ((ranks / count) ** 3 * max(size - count, 0)).astype(int)
        # The late terms are few and far between, so a sample of the sites shows where they are.
        stride = 1 + size // (_SORTED_SITES * count)
        early, late = np.split(ranks, [np.searchsorted(ranks, _SORTED_SITES * count)])
        sample = np.flatnonzero(~muted)[::stride]
        late = sample[np.argsort(keys[sample], kind="stable")[late // stride]]
        rows = np.append(lowest(keys, min(_SORTED_SITES * count, size))[early], late).astype(
            np.int32
        )
        k = neighbor_counts(tree.n_features)[0]
        members = core.earlier(core_of(tree), keys, rows, k, threads)
        used, places = np.unique(np.insert(members, 0, -1), return_inverse=True)
        return cls(sites.take(used[1:]), (places[1:] - 1).reshape(-1, k + 1))

    def at(self, move: Callable[[Floats], Floats]) -> Self:
        return replace(self, sites=replace(self.sites, points=move(self.sites.points)))

    def __add__(self, other: Self) -> Self:
        moved = np.where(other.members < 0, -1, other.members + self.sites.size)
        return type(self)(Sites.joined(self.sites, other.sites), np.vstack([self.members, moved]))

    def prior(self, geometry: Geometry) -> Model:
        """A power law, on ranges from below the distances between the sites to beyond their extent.

        The sites' points must be coordinates.
        """
        extent = nearest = 1.0
        if len(self.members):
            points, members = self.sites.points, self.members
            own, found = points[members[:, -1]], (members[:30] >= 0).sum(axis=1)
            middle = members[np.arange(len(found)), (found - 2) // 2]
            extent = 1.5 * np.median(np.linalg.norm(points[middle] - own[:30], axis=1))
            nearest = np.quantile(np.linalg.norm(points[members[:, 0]] - own, axis=1), 0.1)
        ranges = np.geomspace(np.clip(nearest / extent / 4, 1e-13, 0.01), LONGEST_RANGE, RUNGS)
        return Model(geometry, power_law(extent * ranges), noise=0.05)
