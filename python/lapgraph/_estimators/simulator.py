"""What needs the errors at many points together: draws, maps of draws, and means over areas."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators.areas import read_areas
from lapgraph._estimators.grid import make_grid
from lapgraph._estimators.kriging_arguments import read_seed
from lapgraph._estimators.predictor import Predictor
from lapgraph._estimators.regressor import check_flags
from lapgraph._input import Floats, as_count
from lapgraph._kriging.response import Response


class Simulator(Predictor):
    """A regressor whose predictions are its model's own."""

    @abstractmethod
    def _response(self) -> Response: ...

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = 0, *, include_noise: bool = False
    ) -> Floats:
        """Conditional simulation: surfaces that the data leave possible, each as likely as another.

        Their mean and spread are those of `predict`. Unlike the prediction they are as rough as the
        truth, so the share of them above a threshold is the probability of exceeding it.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points. Time and memory are linear in their number.
        n_samples : int, default=1
            The number of draws.
        random_state : int, Generator, RandomState or None, default=0
            One integer gives the same surfaces at any points, so a large map can be drawn in
            parts. None gives new ones each time.
        include_noise : bool, default=False
            Draw new readings: each row then has noise of its own.

        Returns
        -------
        ndarray of shape (q, n_samples) or (q, m, n_samples)
            Several outputs are drawn independently.
        """
        check_flags(include_noise=include_noise)
        count, rows = as_count(n_samples, "n_samples"), self._read(X)
        return self._draws(rows, count, read_seed(random_state), include_noise, self.progress)

    def predict_area(self, areas: Any, return_std: bool = False) -> Any:
        """Block kriging: the mean of the surface over each area.

        Parameters
        ----------
        areas : GeoPandas polygons, or a list of k tables of points
            Polygons are moved to the model's CRS, and their frame gives any further columns of X.
            A table is like X, and its points count equally.
        return_std : bool, default=False
            Return standard errors too.

        Returns
        -------
        mean : ndarray of shape (k,) or (k, m)
        std : ndarray of the same shape, if `return_std`
            It allows for the correlation of the errors within the area, which is found from draws
            with a fixed seed: to about 3%, or 6% for a model of a million sites.
        """
        check_is_fitted(self)
        check_flags(return_std=return_std)
        rows, average = read_areas(areas, self._columns, self._read, self._observed())
        if not return_std:
            return self._shaped(average @ np.clip(self._mean(rows), *self._bounds))
        mean, std = self._mean_and_std(rows, False)
        std = self._response().std_of_means(rows, std, average, self.progress)
        return self._shaped(average @ np.clip(mean, *self._bounds)), self._shaped(std)

    def grid(
        self,
        spacing: Any = None,
        region: Any = None,
        max_distance: float | None = None,
        *,
        at: Mapping[Any, Any] | None = None,
        include_noise: bool = True,
        n_samples: int | None = None,
        random_state: Any = 0,
        progress: bool = False,
    ) -> Any:
        """Predict, and draw, on a regular grid over one or two columns. This needs xarray.

        Parameters
        ----------
        spacing, region, max_distance, at, progress
            As for `LaplacianSmoothing.grid`.
        include_noise : bool, default=True
            Whether ``"std"`` and the draws are those of new readings, or of the surface alone.
        n_samples : int, optional
            The number of draws, as from `sample_y`.
        random_state : int, Generator, RandomState or None, default=0
            As for `sample_y`.

        Returns
        -------
        xarray.Dataset
            ``"prediction"``, ``"std"`` and, with `n_samples`, ``"samples"`` along a dimension
            ``"sample"``. Several outputs lie along a first dimension, ``"output"``.
        """
        seed = read_seed(random_state)
        if n_samples is None:
            options = {"at": at, "include_noise": include_noise, "progress": progress}
            return super().grid(spacing, region, max_distance, **options)  # type: ignore[arg-type]
        check_is_fitted(self)
        check_flags(include_noise=include_noise, progress=progress)
        count, shape = as_count(n_samples, "n_samples"), self._output_shape

        def layers(rows: Floats) -> dict[str, Floats]:
            draws = self._draws(rows, count, seed, include_noise, progress or self.progress)
            return self._layers(rows, include_noise) | {"samples": draws}

        return make_grid(
            *(self._columns, self._observed(), self.boxsize, layers, spacing, region, max_distance),
            at=at,
            n_jobs=self.n_jobs,
            shapes={"prediction": shape, "std": shape, "samples": (*shape, count)},
            trailing={"samples": [*["output"] * len(shape), "sample"]},
            at_once=True,
        )

    def _draws(
        self, rows: Any, count: int, seed: int, include_noise: bool, progress: bool
    ) -> Floats:
        draws = self._response().draws(rows, count, seed, bool(include_noise), progress)
        if np.isfinite(self._bounds).any():
            np.clip(draws, *self._bounds, out=draws)
        return draws.reshape(len(rows), *self._output_shape, count)

    def _mean(self, data: Any) -> Floats:
        return self._response().mean(data)

    def _mean_and_std(self, data: Any, include_noise: bool) -> tuple[Floats, Floats]:
        return self._response().mean_and_std(data, include_noise)

    def _interval(self, data: Any, coverage: float, include_noise: bool) -> tuple[Floats, Floats]:
        return self._response().interval(data, coverage, include_noise)
