"""What every regressor shares: reading y, its score, and its map."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators.base import Estimator
from lapgraph._estimators.grid import make_grid
from lapgraph._input import Floats, check_node_order, read_targets, read_weights


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise TypeError(f"{name} must be True or False, not {value!r}.")


class Regressor(MultiOutputMixin, RegressorMixin, Estimator, ABC):  # type: ignore[misc]
    """A regressor whose y may have missing values."""

    progress: bool
    _output_shape: tuple[int, ...]

    @abstractmethod
    def _observed(self) -> Floats:
        """The clean rows that hold an observation."""

    @abstractmethod
    def _layers(self, points: Floats, include_noise: bool) -> dict[str, Floats]:
        """Those of a map, at clean rows."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², over the values of y that are not missing.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points, as for `predict`.
        y : array-like of shape (q,) or (q, m)
            The observations.
        sample_weight : array-like of shape (q,), optional

        Returns
        -------
        float
            The mean over the outputs.
        """
        check_node_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        n = len(predicted)
        predicted, seen = predicted.reshape(n, -1), read_targets(y, n).reshape(n, -1)
        if seen.shape != predicted.shape:
            raise ValueError(f"y has {seen.shape[1]} columns, not {predicted.shape[1]}.")
        weights = read_weights(sample_weight, n)
        unit = np.fmax(np.nanmax(np.abs(seen), axis=0), 1e-300)  # So that no square overflows.
        seen, predicted = seen / unit, predicted / unit
        scores = [
            r2_score(seen[known, j], predicted[known, j], sample_weight=weights[known])
            for j, known in enumerate(~np.isnan(seen.T))
        ]
        return float(np.mean(scores))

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
            dimension. An xarray raster gives a value for each cell, and gives the grid its axes
            and its CRS; `region` then crops it, and its NaN cells are NaN in the result.
        include_noise : bool, default=True
            As for `predict`: without it, ``"std"`` is the error of the surface alone.
        progress : bool, default=False
            Show a progress bar.

        Returns
        -------
        xarray.Dataset
            ``"prediction"`` and ``"std"``, with coordinates named after the columns. Several
            outputs lie along a first dimension, ``"output"``. `KernelSmoother` has no ``"std"``.
            With a CRS, or on the globe, the rows run from north to south.
        """
        check_is_fitted(self)
        check_flags(include_noise=include_noise)
        return make_grid(
            self._columns,
            self._observed(),
            self.boxsize,
            lambda points: self._layers(points, include_noise),
            *(spacing, region, max_distance),
            at=at,
            progress=progress or bool(self.progress),
            n_jobs=self.n_jobs,
        )

    def _shaped(self, values: Floats) -> Floats:
        return values.reshape(len(values), *self._output_shape)
