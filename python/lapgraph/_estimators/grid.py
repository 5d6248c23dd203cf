"""Predictions on a regular grid, as a labelled map."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators.base import Clean, Estimator
from lapgraph._estimators.grid_axes import GridAxes, bounds_of
from lapgraph._graphs import KDTree, as_boxsize
from lapgraph._input import Floats, as_number
from lapgraph._progress import progress_bar

_BLOCK = 2**18  # Cells for each call of predict, and each step of the bar.


class GridMixin(Estimator):
    """Gives a regressor its `grid`."""

    predict: Callable[..., Any]

    def grid(
        self,
        spacing: Any = None,
        region: Any = None,
        max_distance: float | None = None,
        *,
        at: Mapping[Any, Any] | None = None,
        include_noise: bool = True,
        progress: bool = False,
    ) -> Any:
        """Predict on a regular grid over one or two columns. This needs xarray.

        Parameters
        ----------
        spacing : float, pair or dict, optional
            The step in each column's own unit: degrees on the globe, and days or a timedelta for
            dates. By default each axis has 200 steps.
        region : (x_low, x_high, y_low, y_high) or dict of pairs, optional
            By default the range of the data. On the globe it is (west, east, south, north), and
            may cross the date line.
        max_distance : float, optional
            Cells farther than this from every observation are NaN. It is measured in the spanned
            columns as they are, or in kilometres on the globe.
        at : dict, optional
            For each further column, by name or position, its value. A sequence of values adds a
            dimension.
        include_noise : bool, default=True
            As for `predict`: without it, ``"std"`` is the error of the surface alone.
        progress : bool, default=False
            Show a progress bar.

        Returns
        -------
        xarray.Dataset
            ``"prediction"`` and ``"std"``, with coordinates named after the columns. Several
            outputs lie along a first dimension, ``"output"``. `KernelSmoother` has no ``"std"``.
        """
        import xarray  # noqa: F401  (Its absence should show before the work.)

        check_is_fitted(self)
        for name, flag in ("include_noise", include_noise), ("progress", progress):
            if not isinstance(flag, bool | np.bool_):
                raise TypeError(f"{name} must be True or False, not {flag!r}.")
        if not self._nodes.has_coordinates:
            raise ValueError("A grid needs a model that was fitted on dense points.")
        observed = self._observed_points()
        axes = GridAxes.of(self._columns, bounds_of(observed, self._columns), spacing, region, at)
        is_near = self._nearness(observed, axes, max_distance)

        size = math.prod(axes.shape)
        sample = self._layers(Clean(observed[:1]), include_noise)
        layers = {key: np.full((*each.shape[1:], size), np.nan) for key, each in sample.items()}
        with progress_bar(progress or getattr(self, "progress", False), "cell", size) as bar:
            for start in range(0, size, _BLOCK):
                cells = np.arange(start, min(start + _BLOCK, size))
                points = axes.points(cells)
                if (near := is_near(points)).any():
                    queries = Clean(points if near.all() else points[near])
                    for key, values in self._layers(queries, include_noise).items():
                        layers[key][..., cells[near]] = values.T
                bar.advance(len(cells))
        return axes.dataset(
            **{key: each.reshape(*each.shape[:-1], *axes.shape) for key, each in layers.items()}
        )

    def _layers(self, rows: Any, include_noise: bool) -> dict[str, Floats]:
        prediction, std = self.predict(rows, return_std=True, include_noise=include_noise)
        return {"prediction": prediction, "std": std}

    def _observed_points(self) -> Floats:
        """The clean rows of the nodes that have an observation."""
        return np.asarray(self._nodes.points)

    def _nearness(
        self, observed: Floats, axes: GridAxes, max_distance: float | None
    ) -> Callable[[Floats], NDArray[np.bool_]]:
        if max_distance is None:
            return lambda points: np.ones(len(points), dtype=bool)
        reach = as_number(max_distance, "max_distance")
        measured, metric = axes.measure
        box = as_boxsize(self._nodes.space.boxsize, self._columns.count)
        box = None if box is None else box[measured]
        tree = KDTree(observed[:, measured], metric=metric, boxsize=box, n_jobs=self.n_jobs)
        return lambda points: tree.query(points[:, measured], n_jobs=self.n_jobs)[0] <= reach
