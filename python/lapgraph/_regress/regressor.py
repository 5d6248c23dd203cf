"""The fit and the predictions of a regressor that smooths on a graph."""

from abc import abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from lapgraph._extend.extension import blocks, check_extension
from lapgraph._input import Floats, as_number
from lapgraph._progress import Bar, progress_bar
from lapgraph._regress import error_bars
from lapgraph._regress.base import is_auto
from lapgraph._regress.explain import LinearSmoother
from lapgraph._regress.holdout import Fold, Observations
from lapgraph._regress.inputs import (
    check_per_column,
    check_points,
    check_targets,
    check_weights,
    standardize,
)
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.noise import estimate_noise_variance
from lapgraph._regress.selection import HeldOut
from lapgraph._resources import resolve_threads


class GraphRegressor(MultiOutputMixin, RegressorMixin, LinearSmoother):  # type: ignore[misc]
    """A subclass supplies the smoother. It sees nodes, and outputs of mean 0 and variance 1."""

    extension: str
    extension_params: dict[str, Any] | None
    residual_share: float | str
    noise_std: Any

    @abstractmethod
    def _is_tuned(self) -> bool:
        """Whether the amount of smoothing is left to the estimator. Checks its parameters."""

    @abstractmethod
    def _fit_nodes(
        self, nodes: Nodes, noise_variance: Floats, observations: Observations
    ) -> Floats:
        """Tunes the smoother, records the outcome in attributes, and returns the fitted values."""

    def _smooth_fold(self, nodes: Nodes, fitted: Floats, fold: Fold) -> Floats:
        """What `fitted`, the fit to all the nodes, would be without the fold."""
        return self._smooth(fold.nodes.values, fold.nodes.mass)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_unlabeled: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The points.
        y : array-like of shape (n,) or (n, m)
            The observations. Several outputs share the graph and the tuning.
        sample_weight : array-like of shape (n,), optional
            A row of weight w has the noise variance ``noise_std_**2 / w``. A row of weight 0 is
            left out.
        X_unlabeled : array-like of shape (k, d), optional
            Further points, which join the graph without an observation.

        Returns
        -------
        self
        """
        with self._refitting() as draft:
            points = check_points(draft, X, reset=True)
            targets = check_targets(draft, y, len(points))
            weights = check_weights(sample_weight, len(points))
            unlabeled = None
            if X_unlabeled is not None and np.shape(X_unlabeled)[:1] != (0,):
                unlabeled = check_points(draft, X_unlabeled, reset=False, name="X_unlabeled")
            with progress_bar(self.progress, "stage", 5) as bar:
                draft._fit(points, targets, weights, unlabeled, bar)
        return self

    def _fit(
        self,
        X: NDArray[Any],
        y: Floats,
        weights: Floats,
        unlabeled: NDArray[Any] | None,
        bar: Bar,
    ) -> None:
        share, fixed = self._given_share(), check_extension(self.extension, self.extension_params)
        self._output_shape, self._weights = y.shape[1:], weights
        values, self._centre, self._spread = standardize(y.reshape(len(y), -1), weights)
        noise_std = None
        if self.noise_std is not None:
            noise_std = check_per_column(self.noise_std, values.shape[1], "noise_std")

        bar.describe("Graph")
        nodes = self._build_graph(X, values, weights, unlabeled)
        bar.advance()

        bar.describe("Noise")
        count = int(np.clip(150_000 / X.shape[1], 500, 3000))  # Many columns make each costly.
        observations = Observations(nodes, self.node_of_row_, values, weights, self._seed, count)
        if noise_std is None:
            variance = estimate_noise_variance(
                nodes, observations.scatter, observations.scatter_dof
            )
            noise_std = np.sqrt(variance) * self._spread
        self.noise_std_ = noise_std if self._output_shape else float(noise_std[0])
        bar.advance()

        bar.describe("Smoothing")
        fitted = self._fit_nodes(nodes, (noise_std / self._spread) ** 2, observations)
        bar.advance()

        bar.describe("Extension")
        held_out = HeldOut(nodes, observations.folds(), partial(self._smooth_fold, nodes, fitted))
        choice = held_out.choose(self.extension, fixed, share)
        self.extension_, self.extension_params_ = choice.kind, choice.params
        self.residual_share_ = choice.share
        self._extended = np.ascontiguousarray(fitted)
        if choice.share:
            residuals = np.where(nodes.mass[:, None] > 0, nodes.values - fitted, 0)
            self._extended = np.ascontiguousarray(fitted + choice.share * residuals)
        bar.advance()

        bar.describe("Error bars")
        self._calibration = error_bars.calibrate(
            choice.residuals, held_out.weights, held_out.gaps(), nodes, fitted
        )
        self._fitted = fitted
        self.fitted_values_ = self._in_units_of_y(fitted.take(self.node_of_row_, axis=0))
        self.unlabeled_values_ = self._in_units_of_y(fitted[self._node_of_unlabeled])
        left_out = weights == 0
        self.fitted_values_[left_out] = self._in_units_of_y(
            self._extend(X[left_out], self._extended)
        )
        self.residuals_ = y - self.fitted_values_
        bar.advance()

    def _given_scales(self, n_columns: int) -> tuple[Floats, bool]:
        scales, learn = super()._given_scales(n_columns)
        return scales, learn and not (self.extension_params or {}).get("bandwidth")

    def _given_share(self) -> float | None:
        tuned = self._is_tuned()
        if not is_auto(self.residual_share):
            return as_number(self.residual_share, "residual_share", 0, 1)
        return None if tuned and is_auto(self.extension) else 0.0

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Predict at new points.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points.
        return_std : bool, default=False
            Return standard errors too.

        Returns
        -------
        prediction : ndarray of shape (q,) or (q, m)
        std : ndarray of the same shape, if `return_std`
            The root mean square difference to expect between the prediction and a new observation,
            noise included. It is calibrated on held-out residuals, and grows with the distance
            from the data.
        """
        check_is_fitted(self)
        points = check_points(self, X, reset=False)
        prediction = self._in_units_of_y(self._extend(points, self._extended))
        return (prediction, self._standard_errors(points)) if return_std else prediction

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Intervals that hold this share of new observations drawn like the training data.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points.
        coverage : float, default=0.9
            Between 0 and 1. The noise need not be normal.

        Returns
        -------
        low, high : ndarray of shape (q,) or (q, m)
        """
        coverage = as_number(coverage, "coverage", 0, 1, closed="neither")
        prediction, margin = self.predict(X, return_std=True)
        margin *= error_bars.half_width(self._calibration, coverage)
        return prediction - margin, prediction + margin

    def _standard_errors(self, X: NDArray[Any]) -> Floats:
        result = np.empty((len(X), len(self._spread)))
        for block in blocks(len(X), self._tree):
            distances = error_bars.gaps(
                self._tree, self._scaled(X[block]), resolve_threads(self.n_jobs)
            )
            result[block] = error_bars.standard_error(self._calibration, distances) * self._spread
        return result.reshape(len(X), *self._output_shape)

    def _in_units_of_y(self, values: Floats) -> Floats:
        """Overwrites its argument."""
        values *= self._spread
        values += self._centre
        return values.reshape(len(values), *self._output_shape)
