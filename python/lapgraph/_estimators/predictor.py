"""The predictions of a fitted regressor, and its stored form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators.base import Clean, Estimator
from lapgraph._estimators.coordinates import euclidean
from lapgraph._estimators.grid import make_grid
from lapgraph._estimators.stored import upgrade_attributes
from lapgraph._extend import Params, Surface, blocks, extend, extension_mass, learn
from lapgraph._graphs import Data, Graph, Indices, Nodes
from lapgraph._input import Floats, as_number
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


class Predictor(Estimator):
    """Outputs that are missing in the same rows form a group, with its own masses and surface."""

    _FORMAT = 3
    _DERIVED = ("_krigers", "_n_rows")
    _STORED: ClassVar[tuple[str, ...]] = (
        *("fitted_values_", "residuals_", "unlabeled_values_", "outliers_", "noise_std_"),
        *("node_of_row_", "column_scales_", "tuning_curve_"),
        *("extension_", "extension_params_", "residual_share_"),
        *("_output_shape", "_group", "_centre", "_spread", "_bounds", "_scales_are_learned"),
        *("_weights", "_peaks", "_mass", "_fitted", "_extended", "_errors", "_surfaces", "_shares"),
    )

    bounds: Any
    progress: bool
    extension_: str
    extension_params_: Params
    residual_share_: float
    noise_std_: Any
    _output_shape: tuple[int, ...]
    _group: Indices  # Of each output.
    _centre: Floats
    _spread: Floats
    _bounds: tuple[float, float]
    _scales_are_learned: bool
    _weights: Floats  # Of each row, for each group: 0 if it is unlabelled, an outlier or a peak.
    _peaks: NDArray[np.bool_]  # The rows whose fitted value is their own observation.
    _mass: Floats  # Of each node, for each group.
    _fitted: Floats  # At the nodes, in units of `_spread` about `_centre`.
    _extended: Floats  # The same with a share of the residuals.
    _errors: Floats  # Where there is no model, the standard errors without the noise and with it.
    _surfaces: list[Surface]  # The model's, for each group. Only dense points have them.
    _shares: list[tuple[Indices, Indices, Floats]]  # Each surface's rows, their sites and shares.

    @property
    def graph_(self) -> Graph:
        return self._nodes.graph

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
            return self._shaped(self._bounded(self._mean(self._read(X), None)))
        mean, std, _ = self._with_errors(self._read(X), include_noise, None)
        return self._shaped(self._bounded(mean)), self._shaped(std)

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
        mean, std, width = self._with_errors(self._read(X), include_noise, coverage)
        low, high = (self._bounded(mean + sign * width * std) for sign in (-1, 1))
        return self._shaped(low), self._shaped(high)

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
        if not self._nodes.has_coordinates:
            raise ValueError("A grid needs a model that was fitted on dense points.")

        def layers_at(points: Floats) -> dict[str, Floats]:
            prediction, std = self.predict(Clean(points), True, include_noise=include_noise)
            return {"prediction": prediction, "std": std}

        observed = self._nodes.points[self._mass.any(axis=0)]
        return make_grid(
            *(self._columns, observed, self._nodes.space.boxsize, layers_at),
            *(spacing, region, max_distance),
            at=at,
            progress=progress or bool(self.progress),
            n_jobs=self.n_jobs,
        )

    @property
    def _is_the_models(self) -> bool:
        """Whether predictions are the model's own, made from the observations."""
        return self.extension_ == "kriging" and self.residual_share_ == 1

    def _with_errors(
        self, data: Data, include_noise: bool, coverage: float | None
    ) -> tuple[Floats, Floats, Floats]:
        """Predictions, standard errors, and how many of those make an interval."""
        normal = 0.0 if coverage is None else ndtri((1 + coverage) / 2)
        if not self._surfaces:
            mean = self._mean(data, None)
            return mean, np.full(mean.shape, self._errors[int(include_noise)]), np.array(normal)
        points, threads = self._euclidean(data), resolve_threads(self.n_jobs)
        modelled, std = np.empty((2, len(points), len(self._group)))
        width = np.full(std.shape, normal)
        for group, surface in enumerate(self._surfaces):
            own = self._group == group
            modelled[:, own], std[:, own], familiar = surface.predict(
                points, threads, include_noise=include_noise
            )
            if coverage is not None and include_noise:
                width[:, own] = surface.half_width(coverage, familiar)
        mean = self._mean(data, modelled)
        return mean, std if mean is modelled else np.hypot(std, mean - modelled), width

    def _mean(self, data: Any, modelled: Floats | None) -> Floats:
        """The (q, m) predictions. `modelled` are the model's own, if they are at hand."""
        nodes, threads = self._nodes, resolve_threads(self.n_jobs)
        if self._is_the_models and modelled is not None:
            return modelled
        if self.extension_ == "kriging":
            points = self._euclidean(data)
            mean = np.empty((len(points), len(self._group)))
            for group, surface in enumerate(self._krigers):
                mean[:, self._group == group] = surface.predict(points, threads)[0]
            return mean
        mass = extension_mass(self._mass[0])
        if self.extension_ == "neighbors":
            return self._in_units_of_y(nodes.average(data, self._extended, mass))
        mean, rule = (
            np.empty((len(data), len(self._group))),
            (self.extension_, self.extension_params_),
        )
        for block in blocks(len(data), nodes.tree):
            queries = nodes.locate(data[block])
            mean[block] = extend(nodes.tree, self._extended, mass, queries, *rule, threads)
        return self._in_units_of_y(mean)

    def _prepare(self) -> None:
        """Builds the surfaces that predict, if they are not the model's own."""
        self._krigers = self._surfaces
        if self.extension_ == "kriging" and not self._is_the_models:
            points, values = (
                self._euclidean(self._nodes.points),
                self._in_units_of_y(self._extended),
            )
            self._krigers = [
                surface.through(points, values[:, self._group == group], self._nodes.threads)
                for group, surface in enumerate(self._surfaces)
            ]

    def _euclidean(self, data: Any) -> Floats:
        space = self._nodes.space
        return euclidean(replace(space, scales=None) if self._scales_are_learned else space, data)

    def _in_units_of_y(self, values: Floats) -> Floats:
        return values * self._spread + self._centre

    def _bounded(self, values: Floats) -> Floats:
        return np.clip(values, *self._bounds, out=values)

    def _shaped(self, values: Floats) -> Floats:
        return values.reshape(len(values), *self._output_shape)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_surfaces" in state["fitted"]:
            state["fitted"]["_surfaces"] = [surface.state() for surface in self._surfaces]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_surfaces" in vars(self):
            self._surfaces = [Surface.restore(each) for each in vars(self)["_surfaces"]]
            self._prepare()

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        """The stored extension goes on predicting. A model is learned for its standard errors."""
        upgraded, old = upgrade_attributes(type(self), state), state["attributes"]
        if upgraded["nodes"] is not None:
            nodes, rows = Nodes.restore(upgraded["nodes"]), np.flatnonzero(old["_weights"])
            y = (old["fitted_values_"] + old["residuals_"])[rows].reshape(len(rows), -1)
            points = euclidean(nodes.space, nodes.points[old["node_of_row_"][rows]])
            model = learn(points, y, old["_weights"][rows], groups=None, robust=False)
            upgraded["fitted"] |= {
                "outliers_": np.zeros(len(old["_weights"]), dtype=bool),
                "_peaks": np.zeros(len(old["_weights"]), dtype=bool),
                "_group": np.zeros(y.shape[1], dtype=int),
                "_bounds": as_bounds(None),
                "_scales_are_learned": False,
                "_weights": old["_weights"][None],
                "_mass": old["_mass"][None],
                "_errors": np.zeros((2, y.shape[1])),
                "_surfaces": [Surface(model.model, model.calibration, model.sites).state()],
                "_shares": [(rows, model.site, model.share)],
            }
        return upgraded


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise TypeError(f"{name} must be True or False, not {value!r}.")
