"""The model of one machine, fitted to one column of y a tile at a time."""

# mypy: allow-untyped-calls

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from dask.sizeof import sizeof

from lapgraph._blas import one_blas_thread
from lapgraph._extend import (
    Calibration,
    Model,
    Sites,
    Surface,
    fill_values,
    learn,
    refined,
    relearn,
)
from lapgraph._graphs import Indices, KDTree, Space, core_of
from lapgraph._input import Floats
from lapgraph._resources import resolve_threads
from lapgraph.dask._asking import ask
from lapgraph.dask._sample import DRAWN, draw, with_patches
from lapgraph.dask._seams import Seams
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, addressed, shuffle, take

#: With this many drawn rows for each tile, the tiles' sizes vary by about an eighth.
_LEAST_DRAWN_PER_TILE = 64


@dataclass(frozen=True)
class Shared:
    """What every task needs to know of the fit."""

    space: Space
    model: Model
    calibration: Calibration
    seams: Seams


@dataclass(frozen=True)
class TiledSurface:
    shared: Shared
    #: For each tile, its `Surface`; and a table of its labelled rows: "X", "row" and "outlier".
    surfaces: Stage
    rows: Stage
    #: "row" and "outlier" for the rows that hold a fill value, which belong to no tile.
    fills: Stage
    #: A sample of the labelled points, with those that bound each column.
    outline: Floats

    @classmethod
    def fit(
        cls,
        labelled: Stage,
        name: str,
        space: Space,
        *,
        n_tiles: int,
        groups: Indices | None,
        noise_std: Floats | None,
        robust: bool,
        seed: int,
    ) -> Self:
        """From tables of `labelled_rows`. The last four arguments are those of `learn`."""
        size = max(DRAWN, _LEAST_DRAWN_PER_TILE * n_tiles)
        drawn, *edges = Stage.joined(draw(labelled, size, seed), labelled.map(_edges)).compute()
        if len(drawn["row"]) == 0:
            raise ValueError(f"{name} has no label: each value is NaN or has weight 0.")
        is_whole = len(drawn["row"]) < size
        codes = fill_values(drawn["values"][:, 0]) if robust else np.empty(0)
        fills, labelled = labelled.map(_fills, codes), labelled.map(_without, codes)
        drawn = _without(drawn, 0, codes)
        sample = drawn if is_whole else with_patches(labelled, drawn)
        data, threads = (sample["at"], sample["values"], sample["weights"]), resolve_threads(None)
        learned = learn(*data, groups=groups, noise_std=noise_std, robust=robust, threads=threads)
        seams = Seams.of(learned.model.geometry.embed(drawn["at"]), n_tiles)
        shared = Shared(space, learned.model, learned.calibration, seams)

        known = Stage.of_values([shared])
        fits = shuffle(labelled.map(_to_tile, known), len(seams)).map(_fit_tile, known, robust)
        # Under heavy noise the pools are few, and show the surface better than the sample did.
        if not is_whole and learned.sites.size < size / 2:
            fits = fits.persist()
            pools = fits.map(_pools, size // len(seams)).compute()
            if all(each is not None for each in pools):
                shared = replace(shared, model=refined(shared.model, Sites.joined(*pools), threads))
                known = Stage.of_values([shared])
        surfaces = shuffle(fits.map(_summaries, known), len(seams)).map(_surface, known)
        held = Stage.joined(surfaces, fits.map(_rows), fills).persist()
        parts = np.split(np.arange(len(held)), [len(seams), 2 * len(seams)])
        surfaces, rows, fills = (held.only(*part) for part in parts)
        return cls(shared, surfaces, rows, fills, np.concatenate([drawn["X"], *edges]))

    def predict(self, points: Stage, include_noise: bool) -> Stage:
        """For each block of the door's rows, the predictions and their standard errors, as rows."""
        questions = points.map(_route, Stage.of_values([self.shared]))
        return ask(self.surfaces, questions, _answer, include_noise).map(_blend)


@sizeof.register(Surface)  # type: ignore[untyped-decorator]
def _bytes_of(surface: Surface) -> int:
    """Dask goes by this to spill, and to send queries to a surface and not the other way."""
    return 4 * sum(field.nbytes for field in vars(surface.sites).values())


def labelled_rows(table: Table, index: int, column: int, space: Space) -> Table:
    """The rows that count for one column of y, with their Euclidean coordinates "at"."""
    values = table["values"][:, [column]]
    table = {"weights": np.ones(len(values))} | table | {"values": values}
    if not (kept := ~np.isnan(values[:, 0]) & (table["weights"] > 0)).all():
        table = take(table, np.flatnonzero(kept))
    return table | {"at": space.embed(table["X"])}


def _fills(table: Table, index: int, codes: Floats) -> Table:
    coded = np.flatnonzero(np.isin(table["values"], codes))
    return {"row": table["row"][coded], "outlier": coded >= 0}


def _without(table: Table, index: int, codes: Floats) -> Table:
    return take(table, np.flatnonzero(~np.isin(table["values"], codes))) if len(codes) else table


def _edges(table: Table, index: int) -> Floats:
    """The points that bound each column, and the first as a longitude on either convention."""
    X = table["X"]
    columns = [*X.T, X[:, 0] % 360, (X[:, 0] + 180) % 360] if len(X) else []
    return X[[end(column) for column in columns for end in (np.argmin, np.argmax)]]


def _to_tile(table: Table, index: int, shared: Shared) -> Table:
    """A tile gets its margin too, so that a peak on a face is not taken for two outliers."""
    held, _ = shared.seams.spread(shared.model.geometry.embed(table["at"]))
    return addressed({name: column for name, column in table.items() if name != "at"}, held)


def _fit_tile(table: Table, index: int, shared: Shared, robust: bool) -> tuple[Sites, Table]:
    at, model = shared.space.embed(table["X"]), shared.model
    model = replace(model, least_pools=math.ceil(model.least_pools / len(shared.seams)))
    with one_blas_thread:
        data = at, table["values"], table["weights"]
        found = relearn(model, shared.calibration, *data, robust=robust)

    # Each site keeps the mass of the tile's own rows in it. An outlier's has next to none.
    own = np.flatnonzero(shared.seams.tiling.holds(index, model.geometry.embed(at)))
    share = np.bincount(found.site[own], found.share[own] + 1e-12, found.sites.size)
    sites = replace(found.sites, mass=found.sites.mass * share).take(np.flatnonzero(share))
    order = core_of(KDTree(sites.points, metric="euclidean", n_jobs=1)).order
    rows = {"X": table["X"], "row": table["row"], "outlier": found.outliers}
    return sites.take(order), take(rows, own)


def _pools(fit: tuple[Sites, Table], index: int, most: int) -> Sites | None:
    return fit[0] if fit[0].size <= most else None


def _rows(fit: tuple[Sites, Table], index: int) -> Table:
    return fit[1]


def _summaries(fit: tuple[Sites, Table], index: int, shared: Shared) -> Table:
    return shared.seams.summaries(fit[0], index)


def _surface(table: Table, index: int, shared: Shared) -> Surface:
    sites = Sites(**{name: column for name, column in table.items() if name != "to"})
    return Surface(shared.model, shared.calibration, sites)


def _route(X: Floats, index: int, shared: Shared) -> Table:
    at = shared.space.embed(X)
    queries = {"at": at, "row": np.arange(len(X))}
    return shared.seams.route(queries, shared.model.geometry.embed(at))


def _answer(surface: Surface, queries: Table, include_noise: bool) -> Table:
    mean, std, _ = surface.predict(queries["at"], 1, include_noise=include_noise)
    return {"found": np.hstack([mean, std]), "say": queries["say"]}


def _blend(answers: Table, index: int) -> Floats:
    row, say = answers["row"], answers["say"]
    share = say / np.bincount(row, say)[row]
    return np.array([np.bincount(row, share * each) for each in answers["found"].T], np.float64)
