"""What a worker keeps of the graph: its tiles, and their links to the rest.

A tile's graph covers its own points, an overlap with the tiles around it, and beyond that a rim,
one radius wide, of nodes that lack some of their edges. Vectors cover all three, and tiles agree
on the nodes that they share, so a product needs no exchange. It is wrong only on the rim.

The coarse problem has a node for each aggregate, a group of nearby points of one tile. With Z
the matrix that spreads a value from each aggregate to its points, its matrix is Z'(M + rho L)Z.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._core import tiles as core
from lapgraph._graphs import Graph, core_of
from lapgraph._input import Floats
from lapgraph.dask._layout import Layout
from lapgraph.dask._tables import Table, concatenate, take

Indices = NDArray[np.integer[Any]]
#: For each neighbour of a tile, the tile's values on the nodes that the two share.
Parts = dict[int, Floats]

# What the tiles' own cycles miss lies along their faces, so aggregates are small there and grow
# inwards. These are the depths of the layers, in radii, and the points in an aggregate of each.
_DEPTHS = (1, 3, 7)
_SIZES = np.array([8, 32, 128, 1024])
_MOST_COARSE_NODES = 1_000_000


def totals_by(labels: Indices, values: NDArray[Any]) -> Floats:
    """The sum of the values with each label."""
    return np.bincount(labels, values).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Tile:
    """A tile's points, in the order of its graph."""

    index: int
    graph: Graph
    #: The columns "row", "values" and "weights".
    table: Table
    own: NDArray[np.bool_]
    rim: Indices
    #: The width of the overlap, in radii.
    overlap: float
    #: The tile's say in each node's value: 1 well inside, 1/2 at a face, and 0 on the rim.
    say: Floats
    #: The nodes shared with each neighbour, by row. Under the tile's own index, those of any.
    shared: dict[int, Indices]
    #: Each own point's aggregate. A component that is wholly the tile's own needs none, and is a
    #: group by itself, numbered after the aggregates. The other tiles' points are the last group.
    group: Indices
    n_aggregates: int

    def restrict(self, vector: Floats) -> Floats:
        """Z' vector."""
        return totals_by(self.group, vector)[: self.n_aggregates]

    def parts(self, vector: Floats) -> Parts:
        return {t: vector[..., nodes] for t, nodes in self.shared.items() if t != self.index}

    def summed(self, vector: Floats, others: list[Parts], out: Floats | None = None) -> Floats:
        """Adds the neighbours' parts, in the order of the tiles, so that all round alike."""
        total, sent = np.positive(vector, out=out), iter(others)
        total[..., self.shared[self.index]] = 0
        for tile, nodes in sorted(self.shared.items()):
            total[..., nodes] += (
                vector[..., nodes] if tile == self.index else next(sent)[self.index]
            )
        return total

    def __sizeof__(self) -> int:
        """Dask goes by this to spill and to move data. The multigrid levels double the graph."""
        graph = core_of(self.graph)
        table = sum(column.nbytes for column in self.table.values())
        return table + 2 * (graph.columns.nbytes + graph.weights.nbytes) + 64 * graph.n_nodes


class Links(NamedTuple):
    """What a tile learns from its neighbours."""

    #: Its share of each node. Over the tiles these add up to 1.
    share: Floats
    #: The coarse nodes that its points belong to. The first is the spare one, for those with none.
    coarse_nodes: Indices
    #: Each point's place among those.
    column: Indices
    #: Its rows of LZ, in those columns.
    stiffness: sp.csr_array


def aggregate_sizes(n_points: int, border_share: float) -> Indices:
    """The size for each layer, raised if need be to keep the coarse problem small."""
    shares = [*(border_share * np.diff([0, *_DEPTHS])), 1]
    expected = n_points * np.sum(shares / _SIZES)
    excess = max(expected / min(_MOST_COARSE_NODES, n_points / 32), 1)
    sizes: Indices = np.round(_SIZES * excess).astype(np.int64)
    return sizes


def build_tile(
    pieces: list[Table], index: int, layout: Layout, radius: float, kernel: str, sizes: Indices
) -> Tile:
    table, tiling, reach, overlap = concatenate(pieces), layout.tiling, layout.reach, layout.overlap
    del table["to"]
    graph = layout.graph(table["X"], radius, kernel)
    table = take(table, core_of(graph).order)
    at = layout.embed(table.pop("X"))
    own, depth = tiling.holds(index, at), tiling.depth(index, at)

    width = overlap + reach
    near = np.flatnonzero(depth <= width)
    near = near[np.argsort(table["row"][near])]
    shared = {t: near[tiling.holds(t, at[near], width)] for t in layout.neighbors(index)}

    component = core_of(graph).labels
    has_own, has_others = (
        np.isin(component, component[some], kind="table") for some in (own, ~own)
    )
    say = np.clip(0.5 + depth / (2 * overlap), 0, 1) * has_own if overlap else own.astype(float)

    # A run of the tree's order is compact in space. Splitting runs by component lets the coarse
    # graph find the components of the whole.
    n, layer = len(at), np.searchsorted(np.multiply(_DEPTHS, reach), depth)
    run = np.where(has_others, _runs(np.where(own, layer, -1), sizes), n)
    key = np.where(own, run * n + component, n * n + n)
    changes = np.flatnonzero(np.diff(key, prepend=-1))  # Few, so sorting these is quick.
    keys, group = np.unique(key[changes], return_inverse=True)
    group = group.repeat(np.diff(changes, append=n))
    return Tile(
        index,
        graph,
        table,
        own,
        np.flatnonzero(~tiling.holds(index, at, overlap)),
        overlap / reach if overlap else 0,
        say,
        shared | {index: near},
        group,
        int(np.searchsorted(keys, n * n)),
    )


def claims(tile: Tile, first: int) -> Floats:
    """Its say in each node, and the coarse node of each that it owns. Its own start at `first`."""
    return np.array([tile.say, np.where(tile.group < tile.n_aggregates, first + tile.group, 0)])


def link_tile(tile: Tile, summed_claims: Floats) -> Links:
    says, coarse = summed_claims[0], summed_claims[1].astype(np.intp)
    is_used = np.bincount(coarse) > 0
    is_used[0] = True
    coarse_nodes, column = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[coarse]
    rows = core.group_laplacian(core_of(tile.graph), column, len(coarse_nodes))
    stiffness = sp.csr_array(rows, shape=(len(column), len(coarse_nodes)))
    return Links(tile.say / says, coarse_nodes, column.astype(np.intp), stiffness)


def coarse_edges(tile: Tile, links: Links) -> tuple[Indices, sp.coo_array]:
    """The coarse nodes that the tile knows, and between those its own rows of Z'LZ."""
    nodes = np.flatnonzero(tile.own)
    entries = (np.ones(len(nodes)), (links.column[nodes], nodes))
    restriction = sp.csr_array(entries, shape=links.stiffness.shape[::-1])
    return links.coarse_nodes, (restriction @ links.stiffness).tocoo()


def _runs(layer: Indices, sizes: Indices) -> Indices:
    """Cuts each layer into runs of consecutive nodes, and names each run by its first node."""
    run = np.zeros(len(layer), np.int64)
    for index, size in enumerate(sizes):
        nodes = np.flatnonzero(layer == index)
        run[nodes] = np.repeat(nodes[::size], size)[: len(nodes)]
    return run
