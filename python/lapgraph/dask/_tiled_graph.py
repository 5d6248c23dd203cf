"""A graph spread over a cluster, as the client sees it."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from distributed import Client

from lapgraph._graphs import Graph
from lapgraph._input import Floats
from lapgraph.dask._layout import Layout
from lapgraph.dask._placement import Futures, Placement
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import deal
from lapgraph.dask._tile import Tile, aggregate_sizes, build_tile, claims, coarse_edges, link_tile


class TiledGraph:
    """Futures for the tiles and their links, and the coarse graph, which is held here.

    Coarse node 0 is a spare, since there may be no aggregate at all, and a graph cannot be empty.
    """

    def __init__(
        self, client: Client, layout: Layout, points: Stage, radius: float, kernel: str, n: int
    ) -> None:
        indices = list(range(len(layout)))
        self.workers = workers = Placement(client, len(indices))
        self._neighbors = [layout.neighbors(tile) for tile in indices]
        pieces, groups = deal(points, len(indices))
        futures = pieces.submit(client)
        sizes = aggregate_sizes(n, layout.border_share)
        by_tile = [futures[group.start : group.stop] for group in groups]
        self.tiles = workers.map(build_tile, by_tile, indices, layout, radius, kernel, sizes)
        del futures, by_tile

        self._firsts = np.cumsum([1, *workers.collect(getattr, self.tiles, "n_aggregates")])
        claimed = self.summed(workers.map(claims, self.tiles, list(self._firsts)))
        self.links = workers.map(link_tile, self.tiles, claimed)
        self._coarse_nodes, blocks = zip(
            *workers.collect(coarse_edges, self.tiles, self.links), strict=True
        )
        self.coarse = self._coarse_graph(blocks)

    def from_neighbors(self, results: Futures) -> list[Futures]:
        """For each tile, the results of those that it may share nodes with."""
        return [[results[other] for other in others] for others in self._neighbors]

    def summed(self, vectors: Futures) -> Futures:
        """Each node's values added up over the tiles that have it."""
        parts = self.from_neighbors(self.workers.map(Tile.parts, self.tiles, vectors))
        return self.workers.map(Tile.summed, self.tiles, vectors, parts)

    def join(self, parts: Sequence[Floats]) -> Floats:
        """Coarse vectors, from each tile's values on its aggregates, along the last axis."""
        return np.concatenate([np.zeros((*parts[0].shape[:-1], 1)), *parts], axis=-1)

    def own_parts(self, coarse: Floats) -> list[Floats]:
        """For each tile, the values on its aggregates."""
        return np.split(coarse, self._firsts)[1:-1]

    def linked_parts(self, coarse: Floats) -> list[Floats]:
        """For each tile, the values on all the coarse nodes that it knows."""
        return [coarse[nodes] for nodes in self._coarse_nodes]

    def _coarse_graph(self, blocks: tuple[sp.coo_array, ...]) -> Graph:
        size = self._firsts[-1]
        placed = list(zip(self._coarse_nodes, blocks, strict=True))
        rows = np.concatenate([nodes[block.row] for nodes, block in placed])
        columns = np.concatenate([nodes[block.col] for nodes, block in placed])
        weights = -np.concatenate([block.data for block in blocks])
        upper = rows < columns
        half = sp.csr_array((weights[upper], (rows[upper], columns[upper])), shape=(size, size))
        return Graph(half + half.T)
