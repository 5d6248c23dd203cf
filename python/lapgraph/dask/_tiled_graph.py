"""A graph spread over a cluster, as the client sees it."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from distributed import Client

from lapgraph._graphs import Graph
from lapgraph._input import Floats
from lapgraph.dask._halo import EdgeRule
from lapgraph.dask._placement import Futures, Placement
from lapgraph.dask._stages import Stage
from lapgraph.dask._tile import aggregate_sizes, build_tile, coarse_edges, link_tile


class TiledGraph:
    """Futures for the tiles and their links, and the coarse graph, which is held here."""

    def __init__(self, client: Client, rule: EdgeRule, points: Stage, n_points: int) -> None:
        indices = list(range(len(points)))
        self.workers = workers = Placement(client, len(indices))
        self._neighbors = [rule.neighbors(tile) for tile in indices]
        sizes = aggregate_sizes(n_points, rule.layout.halo_share)
        self.tiles = workers.map(build_tile, points.submit(client), indices, rule, sizes)

        counts = workers.collect(getattr, self.tiles, "n_aggregates")
        self._firsts = np.cumsum([0, *counts])
        borders = self.halos(workers.map(getattr, self.tiles, "border"))
        firsts = [self._firsts[[tile, *self._neighbors[tile]]] for tile in indices]
        self.links = workers.map(link_tile, self.tiles, rule, borders, firsts)

        self._coarse_nodes, blocks = zip(
            *workers.collect(coarse_edges, self.tiles, self.links), strict=True
        )
        self.coarse = self._coarse_graph(blocks)

    def halos(self, borders: Futures) -> list[Futures]:
        """For each tile, the borders of its neighbours."""
        return [[borders[other] for other in others] for others in self._neighbors]

    def join(self, parts: Sequence[Floats]) -> Floats:
        """Coarse vectors, from each tile's values on its aggregates, along the last axis."""
        return np.concatenate([*parts, np.zeros((*parts[0].shape[:-1], 1))], axis=-1)

    def own_parts(self, coarse: Floats) -> list[Floats]:
        """For each tile, the values on its aggregates."""
        return np.split(coarse, self._firsts[1:])[:-1]

    def linked_parts(self, coarse: Floats) -> list[Floats]:
        """For each tile, the values on its aggregates, then on those that it has an edge to."""
        return [coarse[nodes] for nodes in self._coarse_nodes]

    def _coarse_graph(self, blocks: tuple[sp.coo_array, ...]) -> Graph:
        # One spare node, since there may be no aggregate at all, and a graph cannot be empty.
        size = self._firsts[-1] + 1
        placed = list(zip(self._coarse_nodes, blocks, strict=True))
        rows = np.concatenate([nodes[block.row] for nodes, block in placed])
        columns = np.concatenate([nodes[block.col] for nodes, block in placed])
        weights = -np.concatenate([block.data for block in blocks])
        upper = rows < columns
        half = sp.csr_array((weights[upper], (rows[upper], columns[upper])), shape=(size, size))
        return Graph(half + half.T)
