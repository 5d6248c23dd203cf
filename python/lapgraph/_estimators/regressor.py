"""The fit of a regressor that smooths on a graph."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from lapgraph._denoise import Estimate, NodeValues, held_out_error
from lapgraph._estimators.base import is_auto
from lapgraph._estimators.coordinates import euclidean, learned_space, scale_groups
from lapgraph._estimators.explain import LinearSmoother
from lapgraph._estimators.predictor import as_bounds, check_flags
from lapgraph._estimators.targets import Targets
from lapgraph._estimators.unlabeled import Regressor, refuse_untransformed
from lapgraph._extend import (
    DEFAULTS,
    Geometry,
    Learned,
    Surface,
    check_extension,
    learn,
    learn_model,
)
from lapgraph._graphs import ON_GRAPH, Data, GraphOptions, Nodes, Space, count_rows
from lapgraph._input import Floats, as_number, as_per_column, read_weights
from lapgraph._progress import Bar, progress_bar
from lapgraph._resources import resolve_threads


class GraphRegressor(Regressor, LinearSmoother):
    """The model gives the scales, the noise, the outliers and the predictions. A subclass supplies
    the smoother on the graph, which gives the fitted values."""

    radius: float | None
    n_neighbors: int
    kernel: Any
    extension: str
    extension_params: dict[str, Any] | None
    residual_share: float | str
    noise_std: Any
    robust: bool | str
    progress: bool

    @abstractmethod
    def _is_tuned(self) -> bool:
        """Whether the amount of smoothing is left to the estimator. Checks its parameters."""

    @abstractmethod
    def _tune(
        self, data: NodeValues, estimate: Estimate | None, scatter: tuple[float, float]
    ) -> None:
        """Settles the smoother. `scatter` is the sum of squares within nodes, and its freedom."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_unlabeled: Any = None,
    ) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d), or graph
            The points, or a graph whose nodes are to be fitted.
        y : array-like of shape (n,) or (n, m)
            The observations. A missing value is unlabelled: its row joins the graph all the same.
            Several outputs share the graph and the tuning.
        sample_weight : array-like of shape (n,), optional
            A row of weight w has the noise variance ``noise_std_**2 / w``. A row of weight 0 is
            left out.
        X_unlabeled : array-like of shape (k, d), optional
            Further unlabelled rows. Behind a transformer they are refused: mark y missing instead.

        Returns
        -------
        self
        """
        with self._refitting() as draft, progress_bar(self.progress, "stage", 3) as bar:
            data = draft._read_training(X, y=y, sample_weight=sample_weight)
            targets = draft._read_targets(y, count_rows(data))
            weights = read_weights(sample_weight, len(targets))
            draft._output_shape, draft._n_rows = targets.shape[1:], len(targets)
            targets = targets.reshape(len(targets), -1)
            if X_unlabeled is not None and np.shape(X_unlabeled)[:1] != (0,):
                data = draft._with_rows(data, X_unlabeled)
                extra = (0, count_rows(data) - len(targets))
                targets = np.pad(targets, (extra, (0, 0)), constant_values=np.nan)
                weights = np.pad(weights, extra, constant_values=1)
            draft._fit(
                data, Targets.of(targets, weights, with_codes=draft._is_robust()), weights > 0, bar
            )
        return self

    def _with_rows(self, data: Any, X_unlabeled: Any) -> Data:
        if self._columns.metric in (ON_GRAPH, "precomputed"):
            raise ValueError("X_unlabeled needs points. Mark unlabelled rows by a missing y.")
        refuse_untransformed(X_unlabeled)
        more: Any = self._read(X_unlabeled, "X_unlabeled")
        return (
            sp.vstack([data, more], format="csr") if sp.issparse(data) else np.vstack([data, more])
        )

    def _fit(self, data: Any, targets: Targets, kept: Any, bar: Bar) -> None:
        options = GraphOptions(self.radius, self.n_neighbors, self.kernel)
        self._bounds, share = as_bounds(self.bounds), self._given_share()
        threads, seed = resolve_threads(self.n_jobs), self._draw_seed()
        noise_std = None
        if self.noise_std is not None:
            noise_std = as_per_column(self.noise_std, len(targets.group), "noise_std")

        bar.describe("Model")
        models, space, resolution = self._learn(data, targets, kept, noise_std)
        outliers, peaks = np.zeros((2, *targets.weights.shape), dtype=bool)
        for group, model in enumerate(models):
            labeled = targets.weights[group] > 0
            outliers[group, labeled], peaks[group, labeled] = model.outliers, model.peaks
        # One rho cannot serve a peak and its surroundings, so the peak keeps its observed values.
        peaks &= self._is_robust()
        coded = (targets.weights[targets.group] == 0) & ~np.isnan(targets.y.T) & kept
        self.outliers_ = (outliers.any(axis=0) | coded.any(axis=0))[: self._n_rows]
        self._peaks, targets = peaks[0, : self._n_rows], targets.without(outliers | peaks)
        bar.advance()

        bar.describe("Graph")
        nodes = Nodes.of(data, space, options, kept=kept, resolution=resolution, threads=threads)
        self._nodes, self.column_scales_ = nodes, self._scales_by_column(space)
        self.node_of_row_ = nodes.node_of_row[: self._n_rows]
        groups, self._centre, self._spread = targets.on_nodes(nodes, seed)
        self._group, self._weights = targets.group, targets.weights[:, : self._n_rows]
        self._mass = np.array([each.mass for each in groups])
        bar.advance()

        bar.describe("Smoothing")
        self._tune(
            groups[0], self._estimate if models else None, self._scatter(targets, groups[0], models)
        )
        self._fitted = np.empty((nodes.size, len(targets.group)))
        for group, each in enumerate(groups):
            self._fitted[:, targets.group == group] = self._smooth(each.values, each.mass)
        self._settle_noise(groups, noise_std)
        self._settle_extension(groups, models, share)

        fitted = self._in_units_of_y(self._fitted.take(nodes.node_of_row, axis=0))
        if (left_out := nodes.node_of_row < 0).any():
            fitted[left_out] = self._mean(data[np.flatnonzero(left_out)], None)
        np.copyto(fitted, targets.y, where=peaks[targets.group].T)
        fitted = self._bounded(fitted)
        unlabeled = np.isnan(targets.y).all(axis=1) & kept
        self.fitted_values_ = self._shaped(fitted[: self._n_rows])
        self.unlabeled_values_ = self._shaped(fitted[unlabeled])
        self.residuals_ = self._shaped(targets.y[: self._n_rows]) - self.fitted_values_
        bar.advance()

    def _learn(
        self, data: Data, targets: Targets, kept: Any, noise_std: Floats | None
    ) -> tuple[list[Learned], Space, float | None]:
        """A model for each group of outputs, and the space and resolution that the first implies.

        Only dense points have one.
        """
        space, threads = self._space(), resolve_threads(self.n_jobs)
        self._scales_are_learned, self._surfaces, self._shares = self._learns_scales(), [], []
        if not isinstance(data, np.ndarray):
            return [], space, None
        points, models = euclidean(space, data), []
        groups = scale_groups(space, data.shape[1]) if self._scales_are_learned else None
        for group in range(len(targets.weights)):
            rows, y, weights = targets.labeled(group)
            model = learn(
                *(points if len(rows) == len(points) else points[rows], y, weights),
                groups=groups,
                noise_std=None if noise_std is None else noise_std[targets.group == group],
                robust=self._is_robust(),
                threads=threads,
            )
            models.append(model)
            self._surfaces.append(Surface(model.model, model.calibration, model.sites, threads))
            self._shares.append((rows, model.site, model.share))
        first = models[0].model
        if groups is not None and np.count_nonzero(targets.weights[0]) < np.count_nonzero(kept):
            # The graph's scales must suit the unlabelled rows too, which may spread much farther.
            footing = Geometry.of(points[kept], groups)
            if not np.allclose(footing.width, first.geometry.width, rtol=0.1, atol=0):
                rows, y, weights = targets.labeled(0)
                first = learn_model(footing, points[rows], y, weights, threads)
        return models, *learned_space(space, first, self._scales_are_learned)

    def _is_robust(self) -> bool:
        if is_auto(self.robust):
            return self._is_tuned()
        check_flags(robust=self.robust)
        return bool(self.robust)

    def _learns_scales(self) -> bool:
        has_length = self.radius is not None or (self.extension_params or {}).get("bandwidth")
        return super()._learns_scales() and not has_length

    def _given_share(self) -> float | None:
        self.extension_params_ = check_extension(self.extension, self.extension_params)
        tuned = self._is_tuned()
        if not is_auto(self.residual_share):
            return as_number(self.residual_share, "residual_share", 0, 1)
        return None if tuned and is_auto(self.extension) else 0.0

    def _estimate(self, points: Floats) -> tuple[Floats, Floats]:
        mean, std, _ = self._surfaces[0].predict(self._euclidean(points), self._nodes.threads)
        centre, spread = self._centre[self._group == 0], self._spread[self._group == 0]
        return (mean / 2 - centre / 2) / (spread / 2), (std / spread) ** 2

    def _scatter(
        self, targets: Targets, data: NodeValues, models: list[Learned]
    ) -> tuple[float, float]:
        rows, y, weights = targets.labeled(0)
        labeled, own = np.count_nonzero(data.mass), targets.group == 0
        if labeled == len(rows):
            return 0.0, 0.0
        values = (y / 2 - self._centre[own] / 2) / (self._spread[own] / 2)
        squares = ((values - data.values[data.nodes.node_of_row[rows]]) ** 2).mean(axis=1)
        readings = models[0].readings if models else len(rows)
        return float(weights @ squares), float(max(readings - labeled, 0))

    def _settle_noise(self, groups: list[NodeValues], given: Floats | None) -> None:
        """Without a model, the residuals and the held-out errors bracket the noise."""
        noise, self._errors = np.empty(len(self._group)), np.zeros((2, len(self._group)))
        for group, data in enumerate(groups):
            own = self._group == group
            if self._surfaces:
                noise[own] = self._surfaces[group].calibration.noise_std
                continue
            mass = np.median(data.mass[data.mass > 0])
            inside = (
                data.mass @ (data.values - self._fitted[:, own]) ** 2 / np.count_nonzero(data.mass)
            )
            outside = held_out_error(data, self._smooth)
            noise[own] = self._spread[own] * (inside * outside * mass) ** 0.25
            surface = np.maximum(outside - np.sqrt(inside * outside / mass), 0)
            self._errors[:, own] = self._spread[own] * np.sqrt([surface, outside])
        noise = noise if given is None else given
        self.noise_std_ = noise if self._output_shape else float(noise[0])

    def _graph_wins(self, data: NodeValues, model: Learned) -> bool:
        """Whether unlabelled nodes let the graph predict clearly better than the model. The fewer
        the labels, the less the held-out errors can say against the graph."""
        if 2 * (labeled := int(np.count_nonzero(data.mass))) > data.size:
            return False
        return bool(held_out_error(data, self._smooth).mean() <= (0.8 + 2 / labeled) * model.error)

    def _settle_extension(
        self, groups: list[NodeValues], models: list[Learned], share: float | None
    ) -> None:
        first, self.extension_ = groups[0], "kriging" if is_auto(self.extension) else self.extension
        if not models:
            if not is_auto(self.extension):
                raise ValueError(f"extension={self.extension!r} needs dense points.")
            self.extension_ = "neighbors"
        elif share is None and self._graph_wins(first, models[0]):
            self.extension_ = "neighbors"
        self.extension_params_ = DEFAULTS.get(self.extension_, {}) | self.extension_params_
        self.residual_share_ = float(self.extension_ == "kriging") if share is None else share
        self._extended = self._fitted.copy() if self.residual_share_ else self._fitted
        for group, data in enumerate(groups if self.residual_share_ else []):
            own = self._group == group
            residuals = np.where(data.mass[:, None] > 0, data.values - self._fitted[:, own], 0)
            self._extended[:, own] += self.residual_share_ * residuals
        self._prepare()
        if self.extension_ in DEFAULTS:
            self._mean(self._nodes.points[:1], None)  # Raises if the settings are bad.
