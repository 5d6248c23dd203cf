"""Smoothing one column of y on a tiled graph.

As on one machine, each component's weighted mean is taken out first and the rest is scaled, which
keeps large offsets and extreme rho right. Components that span tiles are found on the coarse graph.
"""

import math
from typing import NamedTuple

import numpy as np

from lapgraph._graphs import core_of
from lapgraph._input import Floats
from lapgraph.dask._placement import Futures
from lapgraph.dask._solve import Stopping, TiledSystem
from lapgraph.dask._tile import Tile, totals_by
from lapgraph.dask._tiled_graph import TiledGraph

#: In units of mass over degree. Past these, rho changes the fit by less than rounding does.
_RHO_RANGE = (1e-30, 1e19)


class Labels(NamedTuple):
    """A tile's share of a column, as ``mean[group] + centred``. Unlabelled nodes have no mass.

    Nor has the halo, which is left to the tiles that own it.
    """

    mass: Floats
    centred: Floats
    mean: Floats


def smooth_column(
    graph: TiledGraph, column: int, name: str, rho: float, stopping: Stopping
) -> Futures:
    """The fit on each tile."""
    workers, tiles = graph.workers, graph.tiles
    largest_y, largest_mass, degree = np.max(workers.collect(_extremes, tiles, column), 0)
    if largest_mass == 0:
        raise ValueError(f"{name} has no label: each value is NaN or has weight 0.")
    unit = math.ldexp(1, min(math.frexp(largest_y)[1], 1023))
    labels = workers.map(_read, tiles, column, unit, largest_mass)
    labels, component_mass = _centre(graph, labels)

    degree = float(degree) or 1.0
    stiffness = float(np.clip(rho / float(largest_mass) * degree, *_RHO_RANGE))
    mass = graph.summed(workers.map(_mass_of, tiles, labels, graph.own_parts(component_mass)))
    rho = stiffness / degree
    system = TiledSystem(graph, mass, rho)

    # Under a weak penalty, solve for the change from y: it is on the scale of rho, as is the
    # residual of the unlabelled nodes, which would otherwise pass unnoticed.
    from_y = stiffness < 1
    if from_y:
        b = workers.map(
            _roughness, tiles, graph.summed(workers.map(getattr, labels, "centred")), rho
        )
    else:
        b = graph.summed(workers.map(_load, labels))
    return workers.map(_fitted, tiles, labels, system.solve(b, stopping), from_y, unit)


def _centre(graph: TiledGraph, labels: Futures) -> tuple[Futures, Floats]:
    """Also returns, for each coarse node, the mass of its component."""
    component = graph.coarse.components
    # The second pass takes out what rounding left of a large offset.
    for is_first in (True, False):
        masses, sums, totals = zip(*graph.workers.collect(_sums, graph.tiles, labels), strict=True)
        mass, total = (totals_by(component, graph.join(p))[component] for p in (masses, sums))
        overall = float(np.divide(*np.sum(totals, axis=0))) if is_first else 0.0
        means = graph.own_parts(_means(total, mass, overall))
        labels = graph.workers.map(_subtract_means, graph.tiles, labels, means, overall)
    return labels, mass


def _means(total: Floats, mass: Floats, otherwise: float) -> Floats:
    means = np.full(len(mass), otherwise)
    np.divide(total, mass, out=means, where=mass > 0)
    return means


def _labelled(tile: Tile, column: int) -> tuple[Floats, Floats]:
    y = tile.table["values"][:, column]
    mass = np.where(np.isnan(y) | ~tile.own, 0, tile.table.get("weights", 1.0))
    return np.where(mass > 0, y, 0), mass


def _extremes(tile: Tile, column: int) -> tuple[float, float, float]:
    """The largest label, mass and degree."""
    y, mass = _labelled(tile, column)
    return np.abs(y).max(), mass.max(), core_of(tile.graph).degrees.max()


def _read(tile: Tile, column: int, y_unit: float, mass_unit: float) -> Labels:
    y, mass = _labelled(tile, column)
    return Labels(mass / mass_unit, y / y_unit, np.zeros(tile.group.max() + 1))


def _sums(tile: Tile, labels: Labels) -> tuple[Floats, Floats, tuple[float, float]]:
    load = _load(labels)
    return tile.restrict(labels.mass), tile.restrict(load), (load.sum(), labels.mass.sum())


def _subtract_means(tile: Tile, labels: Labels, shared: Floats, overall: float) -> Labels:
    """`shared` has the means for the aggregates. The other groups are whole components."""
    total, mass = totals_by(tile.group, _load(labels)), totals_by(tile.group, labels.mass)
    means = _means(total, mass, overall)
    means[: tile.n_aggregates] = shared
    centred = np.where(labels.mass > 0, labels.centred - means[tile.group], 0)
    return Labels(labels.mass, centred, labels.mean + means)


def _mass_of(tile: Tile, labels: Labels, shared_mass: Floats) -> Floats:
    """A component with no label gets mass, which holds it at its mean and keeps A regular."""
    is_labelled = totals_by(tile.group, labels.mass) > 0
    is_labelled[: tile.n_aggregates] = shared_mass > 0
    return np.where(is_labelled[tile.group], labels.mass, tile.own)


def _load(labels: Labels) -> Floats:
    return labels.mass * labels.centred


def _roughness(tile: Tile, y: Floats, rho: float) -> Floats:
    """-rho L y, which is the residual of y itself."""
    return -rho * core_of(tile.graph).laplacian_times(y, 1)


def _fitted(tile: Tile, labels: Labels, x: Floats, from_y: bool, unit: float) -> Floats:
    fitted: Floats = unit * (labels.mean[tile.group] + (labels.centred + x if from_y else x))
    return fitted
