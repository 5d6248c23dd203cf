"""The edges inside a tile, and those between it and its halo.

A tile's border is those of its own points that are within the radius of its faces. Its halo lies
among the borders of its neighbours, so borders are all that tiles ever send each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._graphs import Graph, radius_graph
from lapgraph._input import Floats
from lapgraph.dask._layout import Layout
from lapgraph.dask._tiling import is_near


@dataclass(frozen=True)
class EdgeRule:
    """Which pairs are joined, and with what weight, on a tiled set of points."""

    layout: Layout
    radius: float
    kernel: str

    @property
    def _reach(self) -> float:
        return self.layout.space.reach(self.radius)

    def neighbors(self, tile: int) -> list[int]:
        return self.layout.tiling.neighbors(tile, self._reach)

    def border(self, tile: int, X: Floats) -> NDArray[np.intp]:
        """Which of a tile's points could have an edge to another tile."""
        return np.flatnonzero(self.layer(tile, X, [1]) == 0)

    def layer(self, tile: int, X: Floats, depths: Sequence[int]) -> NDArray[np.intp]:
        """For each of a tile's points, how many of the `depths`, in radii, it lies below."""
        depth = self.layout.tiling.depth(tile, self.layout.space.embed(X))
        return np.searchsorted(np.multiply(depths, self._reach), depth)

    def graph(self, X: Floats) -> Graph:
        return radius_graph(self.layout.space.tree(X), self.radius, kernel=self.kernel, n_jobs=1)

    def cut(self, border: Floats, others: list[Floats]) -> sp.csr_array:
        """The weights from a tile's border to its neighbours' borders, taken end to end."""
        outside, embed = np.concatenate([border[:0], *others]), self.layout.space.embed
        halo = np.flatnonzero(is_near(embed(outside), embed(border), self._reach))
        shape = (len(border), len(outside))
        if len(halo) == 0:
            return sp.csr_array(shape)
        both = self.graph(np.concatenate([border, outside[halo]])).adjacency(n_jobs=1)
        across = both[: len(border), len(border) :]
        columns = halo.astype(across.indices.dtype)[across.indices]
        return sp.csr_array((across.data, columns, across.indptr), shape=shape)
