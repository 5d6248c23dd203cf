"""The default regressor, on Dask collections."""

# mypy: allow-untyped-calls

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators import (
    Estimator,
    GridAxes,
    as_bounds,
    bounds_of,
    check_flags,
    learned_space,
    scale_groups,
)
from lapgraph._input import Floats, as_number, as_per_column, choose
from lapgraph.dask._grid import LAZY_CELL_BYTES, lazy_grid
from lapgraph.dask._layout import tile_counts
from lapgraph.dask._rows import Points, Starts
from lapgraph.dask._stages import Stage
from lapgraph.dask._surface import TiledSurface, labelled_rows
from lapgraph.dask._tables import Table, shuffle

_METRICS = dict.fromkeys(["euclidean", "great_circle", "cosine"])


class LaplacianSmoothing(Estimator):
    """The model by which `lapgraph.LaplacianSmoothing` predicts, for data past one machine.

    It is learned from a bounded sample, and then fitted and held a tile at a time. It builds no
    graph, and so has no `rho` or ``fitted_values_``: use ``predict(X)``, or `smooth`.

    Parameters
    ----------
    metric : {"euclidean", "great_circle", "cosine"}, optional
    column_scales : "auto", None or array-like of shape (d,), default="auto"
    noise_std : float or array-like of shape (m,), optional
    robust : bool, default=True
    bounds : (low, high), optional
    random_state : int, Generator or RandomState, optional
        These are as in `lapgraph.LaplacianSmoothing`.
    n_tiles : int, optional
        By default one for each thread of the cluster, or more, to keep each to a million points.

    Attributes
    ----------
    outliers_ : Dask array of bool, of shape (n,)
    noise_std_ : float, or one for each output
    column_scales_ : ndarray of shape (d,)
    """

    __module__ = "lapgraph.dask"

    def __init__(
        self,
        *,
        metric: str | None = None,
        column_scales: ArrayLike | str | None = "auto",
        noise_std: ArrayLike | None = None,
        robust: bool = True,
        bounds: tuple[float | None, float | None] | None = None,
        random_state: Any = None,
        n_tiles: int | None = None,
    ) -> None:
        self.metric = metric
        self.column_scales = column_scales
        self.noise_std = noise_std
        self.robust = robust
        self.bounds = bounds
        self.random_state = random_state
        self.n_tiles = n_tiles

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit now, and leave the tiles in the cluster's memory.

        Parameters
        ----------
        X : Dask array or data frame of shape (n, d)
            The points, in any order and any chunks. It is read three times for each output.
        y : Dask array, series or data frame of shape (n,) or (n, m)
            A row whose value is missing is left out. Each output has a model of its own.
        sample_weight : Dask array or series of shape (n,), optional
            A row of weight w has the noise variance ``noise_std_**2 / w``.

        Returns
        -------
        self
        """
        check_flags(robust=self.robust)
        choose(_METRICS, "euclidean" if self.metric is None else self.metric, "metric")
        with self._refitting() as draft:
            draft._bounds = as_bounds(self.bounds)
            points = Points.read(X, self.metric, any_order=True)
            values, draft._outputs = points.values(y, "y", allow_nan=True)
            others = {"values": values}
            if sample_weight is not None:
                others["weights"] = points.weights(sample_weight, "sample_weight")
            draft._fit(points, points.tables(**others))
        return self

    def _fit(self, points: Points, tables: Stage) -> None:
        self._columns, self.n_features_in_ = points.columns, points.columns.count
        space, seed, count = self._space(), self._draw_seed(), int(np.prod(self._outputs))
        groups = scale_groups(space, self.n_features_in_) if self._learns_scales() else None
        given = (
            None if self.noise_std is None else as_per_column(self.noise_std, count, "noise_std")
        )
        self._surfaces = [
            TiledSurface.fit(
                tables.map(labelled_rows, j, space),
                f"Column {j} of y" if self._outputs else "y",
                space,
                n_tiles=tile_counts(len(points), self.n_tiles)[0],
                groups=groups,
                noise_std=None if given is None else given[[j]],
                robust=bool(self.robust),
                seed=seed,
            )
            for j in range(count)
        ]
        known = [surface.shared.calibration for surface in self._surfaces]
        noise = np.concatenate([each.noise_std for each in known]) if given is None else given
        self.noise_std_ = noise if self._outputs else float(noise[0])
        scaled, _ = learned_space(space, self._surfaces[0].shared.model, groups is not None)
        self.column_scales_ = self._scales_by_column(scaled)

        self._rows, starts = (
            Stage.joined(*(each.rows for each in self._surfaces)),
            points.raw.starts,
        )
        judged = Stage.joined(self._rows, *(each.fills for each in self._surfaces))
        wild = shuffle(judged.map(_outliers, starts), len(points.clean))
        self.outliers_ = wild.map(_as_flags, starts).to_array(points.raw.lengths, (), bool)

    def predict(self, X: Any, return_std: bool = False, *, include_noise: bool = True) -> Any:
        """Predict at new points, lazily.

        Parameters
        ----------
        X : Dask array or data frame of shape (q, d)
            The points, which may lie anywhere.
        return_std, include_noise : bool
            As in `lapgraph.LaplacianSmoothing.predict`. Compute the two results together.

        Returns
        -------
        prediction : Dask array of shape (q,) or (q, m), chunked like `X`
        std : Dask array of the same shape, if `return_std`
        """
        check_is_fitted(self)
        check_flags(return_std=return_std, include_noise=include_noise)
        points = Points.read_as(self._columns, X, "X")
        found = self._evaluate(points.clean, include_noise)
        mean, std = (
            found.map(_by_row, part).to_array(points.raw.lengths, self._outputs, np.float64)
            for part in range(2)
        )
        return (mean, std) if return_std else mean

    def grid(
        self,
        spacing: Any = None,
        region: Any = None,
        max_distance: float | None = None,
        *,
        at: Any = None,
        include_noise: bool = True,
    ) -> Any:
        """As `lapgraph.LaplacianSmoothing.grid`, but lazy, and of any size. This needs xarray.

        Returns
        -------
        xarray.Dataset
            ``"prediction"`` and ``"std"`` are Dask arrays, in chunks of about a million cells.
        """
        check_is_fitted(self)
        check_flags(include_noise=include_noise)
        reach = None if max_distance is None else as_number(max_distance, "max_distance")
        bounds = bounds_of(np.concatenate([s.outline for s in self._surfaces]), self._columns)
        axes = GridAxes.of(self._columns, bounds, spacing, region, at, LAZY_CELL_BYTES)
        evaluate = partial(self._evaluate, include_noise=include_noise)
        return lazy_grid(axes, evaluate, self._outputs, self._rows, reach)

    def _evaluate(self, points: Stage, include_noise: bool) -> Stage:
        """For each block of points, an array of shape (2, *outputs, points)."""
        found = (surface.predict(points, include_noise) for surface in self._surfaces)
        return Stage.zipped(partial(_stacked, self._outputs, self._bounds), *found)

    def __getstate__(self) -> dict[str, Any]:
        if "_surfaces" in vars(self):
            raise TypeError(
                "A model that is fitted on Dask does not pickle. Store its grid instead."
            )
        return super().__getstate__()


def _stacked(outputs: tuple[int, ...], bounds: tuple[float, float], *found: Floats) -> Floats:
    both = np.stack(found, axis=1)
    np.clip(both[0], *bounds, out=both[0])
    return both.reshape(2, *outputs, both.shape[-1])


def _by_row(found: Floats, index: int, part: int) -> Floats:
    return np.ascontiguousarray(found[part].T)


def _outliers(rows: Table, index: int, starts: Starts) -> Table:
    wild = rows["row"][rows["outlier"]]
    return {"row": wild, "to": np.searchsorted(starts, wild, side="right") - 1}


def _as_flags(wild: Table, index: int, starts: Starts) -> NDArray[np.bool_]:
    return np.isin(np.arange(starts[index], starts[index + 1]), wild["row"])
