"""What a worker keeps of the graph: its tiles, and their links to the rest.

The coarse problem has a node for each aggregate, a group of nearby points of one tile. With Z
the matrix that spreads a value from each aggregate to its points, its matrix is Z'(M + rho L)Z.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._core import graph as core
from lapgraph._graphs import Graph
from lapgraph._input import Floats
from lapgraph.dask._halo import EdgeRule
from lapgraph.dask._stages import Table, take

Indices = NDArray[np.integer[Any]]

# What the tiles' own cycles miss lies along their faces, so aggregates are small there and grow
# inwards. These are the depths of the layers, in radii, and the points in an aggregate of each.
_DEPTHS = (1, 3, 7)
_SIZES = np.array([8, 32, 128, 1024])
_MOST_COARSE_NODES = 1_000_000
#: The nodes whose edges are unpacked at a time.
_BLOCK = 16_384


def totals_by(labels: Indices, values: Floats) -> Floats:
    """The sum of the values with each label."""
    return np.bincount(labels, values).astype(np.float64, copy=False)


class Border(NamedTuple):
    """What a tile shows its neighbours."""

    X: Floats
    aggregates: Indices


@dataclass(frozen=True)
class Tile:
    """A tile's points, in the order of its graph."""

    graph: Graph
    #: The columns "row", "values" and "weights".
    table: Table
    border_nodes: Indices
    border: Border
    #: Each point's aggregate. A component that is wholly inside the tile needs none, and is a
    #: group of its own, numbered after the aggregates.
    group: Indices
    n_aggregates: int

    def restrict(self, vector: Floats) -> Floats:
        """Z' vector."""
        return totals_by(self.group, vector)[: self.n_aggregates]

    def prolong(self, coarse: Floats) -> Floats:
        """Z coarse."""
        return np.append(coarse, 0).take(self.group, mode="clip")

    def __sizeof__(self) -> int:
        """Dask goes by this to spill and to move data. The multigrid levels double the graph."""
        graph = self.graph._core
        table = sum(column.nbytes for column in self.table.values())
        return table + 2 * (graph.columns.nbytes + graph.weights.nbytes) + 64 * graph.n_nodes


class Links(NamedTuple):
    """How a tile is joined to the others."""

    #: The weights from its border to its neighbours' borders.
    cut: sp.csr_array
    #: Its rows of LZ, where L is the whole Laplacian, without the columns that are empty.
    stiffness: sp.csr_array
    #: The coarse node of each of those columns. The tile's own come first.
    coarse_nodes: Indices


def aggregate_sizes(n_points: int, halo_share: float) -> Indices:
    """The size for each layer, raised if need be to keep the coarse problem small."""
    shares = [*(halo_share * np.diff([0, *_DEPTHS])), 1]
    expected = n_points * np.sum(shares / _SIZES)
    excess = max(expected / min(_MOST_COARSE_NODES, n_points / 32), 1)
    sizes: Indices = np.round(_SIZES * excess).astype(np.int64)
    return sizes


def build_tile(points: Table, index: int, rule: EdgeRule, sizes: Indices) -> Tile:
    built = rule.graph(points["X"])._core
    # Taking up the graph's own order saves two permutations in every product.
    table, nodes = take(points, built.order), np.arange(built.n_nodes, dtype=np.int32)
    graph = Graph._wrap(core.restore(built.offsets, built.columns, built.weights, nodes, 1))
    X, _ = table.pop("X"), table.pop("to")
    border = rule.border(index, X)

    # A run of the tree's order is compact in space. Splitting runs by component lets the coarse
    # graph find the components of the whole.
    component = graph._core.labels.astype(np.int64)
    is_open = np.isin(component, component[border])
    run = np.where(is_open, _runs(rule.layer(index, X, _DEPTHS), sizes), len(nodes))
    keys, group = np.unique(run.astype(np.int64) * len(nodes) + component, return_inverse=True)
    n_aggregates = int(np.searchsorted(keys, len(nodes) ** 2))
    return Tile(graph, table, border, Border(X[border], group[border]), group, n_aggregates)


def link_tile(tile: Tile, rule: EdgeRule, others: list[Border], firsts: Indices) -> Links:
    """`firsts` has the first coarse node of this tile, then that of each neighbour."""
    cut = rule.cut(tile.border.X, [other.X for other in others])
    outside = [first + other.aggregates for first, other in zip(firsts[1:], others, strict=True)]
    reached, column = np.unique(
        np.concatenate([firsts[:0], *outside])[cut.indices], return_inverse=True
    )
    coarse_nodes = np.concatenate([firsts[0] + np.arange(tile.n_aggregates), reached])

    # An edge inside an aggregate adds nothing to LZ. Any other adds its weight to the column of
    # its own end, and takes it from that of its far end.
    n, shape = tile.graph.n_nodes, (tile.graph.n_nodes, len(coarse_nodes))
    blocks = [range(n)[first : first + _BLOCK] for first in range(0, n, _BLOCK)]
    inside = sp.vstack([_weights_to_other_groups(tile, block, shape[1]) for block in blocks])
    ends = (np.repeat(tile.border_nodes, np.diff(cut.indptr)), tile.n_aggregates + column)
    leaving = inside + sp.csr_array((cut.data, np.array(ends, np.int32)), shape=shape)
    totals = leaving.sum(axis=1)
    nodes = np.flatnonzero(totals).astype(np.int32)
    own = sp.csr_array((totals[nodes], (nodes, tile.group[nodes].astype(np.int32))), shape=shape)
    return Links(cut, (own - leaving).copy(), coarse_nodes)


def coarse_edges(tile: Tile, links: Links) -> tuple[Indices, sp.coo_array]:
    """The tile's coarse nodes, and its rows of Z'LZ with those as the columns."""
    entries = links.stiffness.tocoo()
    shape = (tile.n_aggregates, len(links.coarse_nodes))
    rows = sp.csr_array((entries.data, (tile.group[entries.row], entries.col)), shape=shape)
    return links.coarse_nodes, rows.tocoo()


def _runs(layer: Indices, sizes: Indices) -> Indices:
    """Cuts each layer into runs of consecutive nodes, and names each run by its first node."""
    run = np.empty(len(layer), np.int64)
    for index, size in enumerate(sizes):
        nodes = np.flatnonzero(layer == index)
        run[nodes] = np.repeat(nodes[::size], size)[: len(nodes)]
    return run


def _weights_to_other_groups(tile: Tile, nodes: range, width: int) -> sp.csr_array:
    """For each of those nodes, the total weight of its edges to each other group of the tile."""
    graph = tile.graph._core
    offsets = graph.offsets[nodes.start : nodes.stop + 1]
    entries = slice(offsets[0], offsets[-1])
    rows = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(offsets))
    far = tile.group[graph.columns[entries]]
    other = far != np.repeat(tile.group[nodes.start : nodes.stop], np.diff(offsets))
    weights = graph.weights[entries][other] if len(graph.weights) else np.ones(other.sum())
    return sp.csr_array(
        (weights, (rows[other], far[other].astype(np.int32))), shape=(len(nodes), width)
    )
