"""A model whose surface is held a tile at a time."""

# mypy: allow-untyped-calls

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from dask.sizeof import sizeof

from lapgraph._input import Floats
from lapgraph._input.arrays import aligned
from lapgraph._kriging import Model
from lapgraph._kriging.parts import coordinates, surface_through, without_data
from lapgraph._kriging.sites import Blocks, Sites
from lapgraph._kriging.surface import Surface
from lapgraph.dask._asking import ask
from lapgraph.dask._seams import Seams, blend
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, addressed, shuffle

#: The bytes of the solved patches that a surface may keep: for each block, and in all.
_KEPT_PER_BLOCK, _MOST_KEPT = 600, 2**27


@dataclass(frozen=True)
class Shared:
    """What every task needs: the model without its data, and the tiles in its coordinates."""

    model: Model
    seams: Seams

    def to_tiles(self, tables: Stage) -> Stage:
        """A table for each tile, of the rows whose points "X" are in it or in its margin."""
        return shuffle(tables.map(_to_tiles, Stage.of_values([self])), len(self.seams))

    def on(self, surface: Surface) -> Model:
        """The model as it is near one tile."""
        return replace(self.model, surface=surface)

    def __dask_tokenize__(self) -> int:
        """Dask would hash every field, to name a graph whose keys are unique already."""
        return id(self)


@dataclass(frozen=True)
class TiledModel:
    """Of one output."""

    shared: Shared
    #: For each tile, a `Surface` through its own sites and the other tiles' summaries.
    surfaces: Stage

    @classmethod
    def through(cls, sites: Stage, shared: Shared) -> Self:
        """From tables of each tile's own sites. The surfaces are left in the cluster's memory."""
        known = Stage.of_values([shared])
        summaries = shuffle(sites.map(_summaries, known), len(shared.seams))
        return cls(shared, summaries.map(_surface, known).persist())

    def mean(self, points: Stage) -> Stage:
        """For each block of clean points, a column of predictions."""
        return self._ask(points, None)

    def mean_and_std(self, points: Stage, include_noise: bool) -> Stage:
        """Likewise, with their standard errors as a second column."""
        return self._ask(points, include_noise)

    def _ask(self, points: Stage, include_noise: bool | None) -> Stage:
        known = Stage.of_values([self.shared])
        questions = points.map(_route, known)
        return ask(self.surfaces, questions, _answer, known, include_noise).map(blend)

    def state(self) -> dict[str, Any]:
        """Plain data, and a stage of it."""
        return {
            "model": self.shared.model.state(),
            "seams": self.shared.seams.state(),
            "surfaces": self.surfaces.map(_state),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        shared = Shared(Model.restore(state["model"]), Seams.restore(state["seams"]))
        return cls(shared, state["surfaces"].map(_restored).persist())


def shared_of(model: Model, drawn: Floats, n_tiles: int) -> Shared:
    """With tiles that divide these points, which are in random order, about equally."""
    return Shared(without_data(model), Seams.of(coordinates(model, drawn), n_tiles))


def own_sites(sites: Sites, home: int, shared: Shared) -> Table:
    """Those that are in the tile itself, as a table whose points "X" are the scaled columns."""
    at = shared.model.surface.parameters.geometry.coordinates(sites.columns)
    own = shared.seams.tiling.holds(home, at)
    return {"X": sites.columns[own], "values": sites.values[own], "weights": sites.weight[own]}


def as_sites(table: Table) -> Sites:
    return Sites.of_means(*aligned((table["X"], table["values"], table["weights"])))


@sizeof.register(Surface)  # type: ignore[untyped-decorator]
def _bytes_of(surface: Surface) -> int:
    """Dask goes by this to spill, and to send queries to a surface and not the other way."""
    arrays = surface.blocks.points.nbytes + surface.table.nbytes
    return 4 * arrays + min(_KEPT_PER_BLOCK * surface.blocks.size, _MOST_KEPT)


def _to_tiles(table: Table, index: int, shared: Shared) -> Table:
    return addressed(table, shared.seams.spread(coordinates(shared.model, table["X"]))[0])


def _summaries(sites: Table, index: int, shared: Shared) -> Table:
    own = surface_through(as_sites(sites), shared.model.surface)
    return shared.seams.summaries(own.blocks, own.table, index)


def _surface(table: Table, index: int, shared: Shared) -> Surface:
    table = aligned(table)
    blocks = Blocks(table["points"], table["weight"], table["spread"])
    return replace(shared.model.surface, blocks=blocks, table=table["values"])


def _route(X: Floats, index: int, shared: Shared) -> Table:
    return shared.seams.route({"X": X, "row": np.arange(len(X))}, coordinates(shared.model, X))


def _answer(surface: Surface, queries: Table, shared: Shared, include_noise: bool | None) -> Table:
    """Without `include_noise` there are no standard errors."""
    model, X = shared.on(surface), queries["X"]
    if include_noise is None:
        values = model.mean(X, 1)
    else:
        values = np.hstack(model.mean_and_std(X, 1, include_noise=include_noise))
    return {"values": values, "weight": queries["weight"]}


def _state(surface: Surface, index: int) -> dict[str, Any]:
    return surface.state()


def _restored(state: dict[str, Any], index: int) -> Surface:
    return Surface.restore(state)
