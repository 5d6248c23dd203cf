"""Predictions with standard errors and intervals, for the regressors that hold a model."""

from abc import abstractmethod
from typing import Any

import numpy as np

from lapgraph._estimators.base import Clean, is_auto
from lapgraph._estimators.regressor import Regressor, check_flags
from lapgraph._input import Floats, as_number, as_per_column
from lapgraph._kriging import Options
from lapgraph._resources import resolve_threads


def as_bounds(bounds: Any) -> tuple[float, float]:
    """The least and the greatest prediction, from a pair in which None is no bound."""
    if bounds is None:
        return -np.inf, np.inf
    if not isinstance(bounds, tuple | list | np.ndarray) or np.shape(bounds) != (2,):
        raise TypeError(f"bounds must be a pair (low, high), not {bounds!r}.")
    low = (
        -np.inf if bounds[0] is None else as_number(bounds[0], "bounds[0]", -np.inf, closed="left")
    )
    high = np.inf if bounds[1] is None else as_number(bounds[1], "bounds[1]", low, closed="right")
    return low, high


class Predictor(Regressor):
    """The hooks take clean rows, and give a column for each output."""

    bounds: Any
    noise_std: Any
    robust: bool | str
    _bounds: tuple[float, float]

    @abstractmethod
    def _mean(self, data: Any) -> Floats: ...

    @abstractmethod
    def _mean_and_std(self, data: Any, include_noise: bool) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _interval(
        self, data: Any, coverage: float, include_noise: bool
    ) -> tuple[Floats, Floats]: ...

    def predict(self, X: Any, return_std: bool = False, *, include_noise: bool = True) -> Any:
        """Predict at new points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (q, d), or graph
            The points, or the graph that was fitted.
        return_std : bool, default=False
            Return standard errors too.
        include_noise : bool, default=True
            They are then the errors to expect against a new observation of the usual weight, and
            otherwise against the surface itself.

        Returns
        -------
        prediction : ndarray of shape (q,) or (q, m)
        std : ndarray of the same shape, if `return_std`
            It grows across gaps, and follows the local noise.
        """
        check_flags(return_std=return_std, include_noise=include_noise)
        if not return_std:
            return self._bounded(self._mean(self._read(X)))
        mean, std = self._mean_and_std(self._read(X), include_noise)
        return self._bounded(mean), self._shaped(std)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, include_noise: bool = True
    ) -> tuple[Floats, Floats]:
        """Intervals that hold this share of new observations.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (q, d), or graph
            The points, or the graph that was fitted.
        coverage : float, default=0.9
            Between 0 and 1. The noise need not be normal.
        include_noise : bool, default=True
            Without it, the intervals are for the surface itself.

        Returns
        -------
        low, high : ndarray of shape (q,) or (q, m)
        """
        coverage = as_number(coverage, "coverage", 0, 1, closed="neither")
        check_flags(include_noise=include_noise)
        low, high = self._interval(self._read(X), coverage, include_noise)
        return self._bounded(low), self._bounded(high)

    def _layers(self, points: Floats, include_noise: bool) -> dict[str, Floats]:
        prediction, std = self.predict(Clean(points), True, include_noise=include_noise)
        return {"prediction": prediction, "std": std}

    def _options(self, outputs: int) -> Options:
        """Those of the model. Checks the parameters that it needs, and settles the bounds."""
        check_flags(robust=is_auto(self.robust) or self.robust)
        self._bounds = as_bounds(self.bounds)
        given = self.noise_std
        return Options(
            self._space(),
            self._learns_scales(),
            noise_std=None if given is None else as_per_column(given, outputs, "noise_std"),
            robust=not is_auto(self.robust) and bool(self.robust),
            threads=resolve_threads(self.n_jobs),
        )

    def _bounded(self, values: Floats) -> Floats:
        """Also in the shape of y."""
        return self._shaped(np.clip(values, *self._bounds, out=values))
