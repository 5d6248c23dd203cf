"""A lazy map: the cells of a grid in blocks, and which of them are near an observation."""

# mypy: allow-untyped-calls

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from dask.array.core import normalize_chunks
from numpy.typing import NDArray

from lapgraph._estimators import GridAxes
from lapgraph._estimators.grid import has_data
from lapgraph._graphs import KDTree, Space
from lapgraph._input import Floats
from lapgraph.dask._asking import ask
from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, addressed

Mask = NDArray[np.bool_]
_BLOCK_CELLS = 2**20
#: The tasks of a block take about 10 kB before any of them runs.
LAZY_CELL_BYTES = 1e4 / _BLOCK_CELLS


def lazy_grid(
    axes: GridAxes,
    predict: Callable[[Stage], Stage],
    outputs: tuple[int, ...],
    observed: Stage,
    max_distance: float | None,
) -> Any:
    """`predict` turns blocks of points into arrays of shape (cells, 2, outputs)."""
    chunks = normalize_chunks("auto", axes.shape, limit=_BLOCK_CELLS, dtype=np.uint8)
    sides = [[range(*ends) for ends in itertools.pairwise(np.cumsum([0, *c]))] for c in chunks]
    blocks, known = list(itertools.product(*sides)), Stage.of_values([axes])
    points = Stage.of_calls(_cells, ((known[0], block) for block in blocks), [known])
    near = points.map(_with_data)
    if max_distance is not None:
        near = _near(points, observed, axes, max_distance)
    found = predict(Stage.zipped(np.compress, near, points, arguments=(0,)))
    shapes = Stage.of_values([(*outputs, *map(len, block)) for block in blocks])
    chunks = (*((size,) for size in outputs), *chunks)
    variables = {
        name: Stage.zipped(_filled, found, near, shapes, arguments=(row,)).to_blocks(chunks)
        for row, name in enumerate(["prediction", "std"])
    }
    return axes.dataset(variables)


def _cells(axes: GridAxes, block: tuple[range, ...]) -> Floats:
    return axes.points(np.ravel_multi_index(np.ix_(*block), axes.shape).ravel())


def _with_data(points: Floats, index: int) -> Mask:
    return has_data(points)


def _filled(found: Floats, near: Mask, shape: tuple[int, ...], row: int) -> Floats:
    values = np.full((found.shape[2], len(near)), np.nan)
    values[:, near] = found[:, row].T
    return values.reshape(shape)


def _near(points: Stage, observed: Stage, axes: GridAxes, reach: float) -> Stage:
    """Each cell is put to the tiles whose bounding boxes are within reach of it."""
    measured, metric = axes.measure
    boxes = np.array(observed.map(_box, measured, metric).compute())
    questions = points.map(_within_reach, boxes, measured, metric, reach)
    trees = observed.map(_tree, measured, metric)
    return Stage.zipped(_any_near, ask(trees, questions, _is_near, reach), points)


def _box(rows: Table, index: int, measured: list[int], metric: str) -> tuple[Floats, Floats]:
    at = Space(metric).embed(rows["X"][:, measured])
    return at.min(axis=0), at.max(axis=0)


def _tree(rows: Table, index: int, measured: list[int], metric: str) -> KDTree:
    return KDTree(rows["X"][:, measured], metric=metric, n_jobs=1)


def _within_reach(
    X: Floats, index: int, boxes: Floats, measured: list[int], metric: str, reach: float
) -> Table:
    known = np.flatnonzero(has_data(X))
    at, reach = Space(metric).embed(X[known][:, measured]), reach * (1 + 1e-9)
    lowest, highest = at.min(axis=0, initial=np.inf), at.max(axis=0, initial=-np.inf)
    rows = [
        known[np.maximum(low - at, at - high).max(axis=1) <= reach]
        if np.maximum(low - highest, lowest - high).max() <= reach
        else np.empty(0, np.intp)
        for low, high in boxes
    ]
    return addressed({"X": X[:, measured], "row": np.arange(len(X))}, rows)


def _is_near(tree: KDTree, cells: Table, reach: float) -> Table:
    return {"near": tree.query(cells["X"], n_jobs=1)[0] <= reach}


def _any_near(answers: Table, points: Floats) -> Mask:
    return np.bincount(answers["row"][answers["near"]], minlength=len(points)) > 0
