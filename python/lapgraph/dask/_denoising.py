"""Smoothing one output on the tiles' graphs of nearest neighbours.

Each tile's graph reaches into a margin that is several times as wide as the smoothing, so that its
rim hardly affects the tile itself. What difference remains between two tiles is blended away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lapgraph._blas import one_blas_thread
from lapgraph._denoise import NodeValues, smoother, tune
from lapgraph._graphs import GraphOptions, Nodes, Space, mean_by
from lapgraph._input import Floats
from lapgraph._kriging.parts import coordinates
from lapgraph._kriging.surface import Surface
from lapgraph.dask._layout import to_chunks
from lapgraph.dask._rows import Starts
from lapgraph.dask._seams import blend
from lapgraph.dask._stages import Stage
from lapgraph.dask._surface import Shared, TiledModel
from lapgraph.dask._tables import Table, take

_TUNED_TILES = 5
#: The margin, in lengths of the smoothing, and the most tiles that the average row may then be in.
_MARGIN, _MOST_COPIES = 6, 3
_RTOL = 1e-9


class Penalty(NamedTuple):
    rho: float
    order: int
    #: The share of a tile's nodes that lie within the margin's width of one of them.
    reach: float
    #: Of the solve. Digits far below the noise are not worth their time.
    rtol: float


@dataclass(frozen=True)
class Smoothing:
    """What the user asked for, and the space and the resolution that the model gives the graph."""

    rho: float | None
    orders: Sequence[int]
    joining: GraphOptions
    space: Space
    resolution: float
    seed: int

    def penalty(self, tables: Stage, model: TiledModel) -> Penalty:
        """The middle one of those that a few tiles choose, at the order that most of them do."""
        count = len(model.surfaces)
        some = np.unique(np.linspace(0, count - 1, _TUNED_TILES).round().astype(int))
        stages = model.shared.to_tiles(tables), model.surfaces
        shared = Stage.of_values([model.shared])
        found = Stage.zipped(_tune_tile, *stages, arguments=(shared, self)).only(*some).compute()
        order = np.bincount([each.order for each in found]).argmax()
        ranked = sorted(each for each in found if each.order == order)
        return ranked[len(ranked) // 2]  # type: ignore[no-any-return]

    def fitted(self, tables: Stage, shared: Shared, penalty: Penalty, starts: Starts) -> Stage:
        """For each chunk, a column of fitted values, with NaN for the rows that no table has."""
        wide = replace(shared, seams=shared.seams.widened(penalty.reach, _MOST_COPIES))
        tiles = wide.to_tiles(tables).map(_smooth_tile, Stage.of_values([shared]), self, penalty)
        return to_chunks(tiles, starts).map(_in_rows, starts)

    def on_nodes(self, table: Table, shared: Shared) -> NodeValues:
        """In the model's units."""
        nodes = Nodes.of(table["X"], self.space, self.joining, resolution=self.resolution)
        known = np.flatnonzero(~np.isnan(table["values"][:, 0]))
        values = shared.model.units.to_model(table["values"][known])
        means = mean_by(nodes.node_of_row[known], values, table["weights"][known], nodes.size)
        return NodeValues(nodes, *means, self.seed)


def graph_rows(table: Table, index: int, column: int) -> Table:
    """The rows that are nodes: all but those of weight 0, with one column of the "values"."""
    table = {"weights": np.ones(len(table["X"]))} | table | {"values": table["values"][:, [column]]}
    return table if table["weights"].all() else take(table, np.flatnonzero(table["weights"]))


def _tune_tile(table: Table, surface: Surface, shared: Shared, asked: Smoothing) -> Penalty:
    data, model = asked.on_nodes(table, shared), shared.on(surface)

    def estimate(points: Floats) -> tuple[Floats, Floats]:
        mean, std = model.estimate(points, 1)
        return model.units.to_model(mean), (std / model.units.spread) ** 2

    rho, order, rtol = asked.rho, asked.orders[0], _RTOL
    if rho is None:
        # Across wide stretches without labels, a higher order is slow and can overshoot.
        orders = asked.orders[: 2 if 2 * np.count_nonzero(data.mass) > data.size else 1]
        with one_blas_thread:
            best = tune(data, orders, estimate)
        rho, order = best.rho, best.order
        rtol = float(np.clip(1e-3 * math.sqrt(best.error), _RTOL, 1e-3))
    # A value spreads like a random walk, whose steps are about half the way to the last neighbour.
    some = data.take(data.patches(1, min(data.size, 1000))[0]).nodes.graph.degree
    steps = 1 + (rho / float(data.mass.mean())) ** (1 / order) * (float(some.mean()) or 1)
    nodes = asked.joining.n_neighbors * _MARGIN**2 * steps / 8
    return Penalty(rho, order, nodes / data.size, rtol)


def _smooth_tile(
    table: Table, index: int, shared: Shared, asked: Smoothing, penalty: Penalty
) -> Table:
    data, seams = asked.on_nodes(table, shared), shared.seams
    with one_blas_thread:
        solver = smoother(data.nodes, data.mass, penalty.rho, penalty.order, penalty.rtol)
        fitted = shared.model.units.from_model(solver.smooth(data.values))
    at = coordinates(shared.model, table["X"])
    weight = seams.weight(index, at, seams.margin(at))
    found = {"row": table["row"], "values": fitted[data.nodes.node_of_row], "weight": weight}
    return take(found, np.flatnonzero(weight))


def _in_rows(answers: Table, index: int, starts: Starts) -> Floats:
    rows, place = np.unique(answers["row"], return_inverse=True)
    values = np.full((starts[index + 1] - starts[index], 1), np.nan)
    values[rows - starts[index]] = blend(answers | {"row": place}, index)
    return values
