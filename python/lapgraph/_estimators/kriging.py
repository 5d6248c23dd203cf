"""The kriging regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from lapgraph._estimators.predictor import Predictor
from lapgraph._estimators.targets import Targets, warn_of_far
from lapgraph._input import Floats, read_weights
from lapgraph._kriging import Models
from lapgraph._progress import progress_bar
from lapgraph._resources import resolve_threads


class Kriging(Predictor):
    """Maps and error bars from scattered data: Gaussian process regression that needs no tuning.

    The model is a linear trend, a random surface with a variogram, and noise. One likelihood learns
    them all, with the anisotropy. No graph is built.

    Parameters
    ----------
    metric : {"euclidean", "great_circle", "cosine"}, optional
        By default Euclidean, after scaling the columns. With "great_circle" two columns are
        longitude and latitude in degrees, and distances are kilometres.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : "auto", None or array-like of shape (d,), default="auto"
        Factors on the columns, applied before distances are measured. "auto" learns the
        anisotropy, unless you give a `boxsize` or a `metric` other than the globe.
    noise_std : float or array-like of shape (m,), optional
        The standard deviation of the noise at unit weight, if you know it.
    robust : bool, default=False
        Whether lone spikes in y, up to a fifth of the rows, are left out and listed in `outliers_`.
    bounds : (low, high), optional
        Predictions and intervals stay within these. Either may be None.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool, default=False
        Show progress bars.

    Attributes
    ----------
    noise_std_ : float, or one for each output
        Of a reading of unit weight about the surface. What a site's readings share is surface.
    column_scales_ : ndarray of shape (d,)
        How much one unit of each column matters, relative to the most important.
    outliers_ : ndarray of shape (n,)
        True for each row whose value was left out, as no measurement or by `robust`.

    Examples
    --------
    >>> import numpy as np, lapgraph as lg
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((2000, 2))
    >>> y = np.sin(6 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 2000)
    >>> lg.Kriging().fit(X, y).predict([[0.5, 0.5]]).round(1)
    array([0.6])
    """

    __module__ = "lapgraph"

    _FORMAT = 1
    _STORED = (
        *("noise_std_", "column_scales_", "outliers_"),
        *("_output_shape", "_bounds", "_models", "_points", "_y", "_tame", "_weights", "_blocks"),
    )

    def __init__(
        self,
        *,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | str | None = "auto",
        noise_std: ArrayLike | None = None,
        robust: bool = False,
        bounds: tuple[float | None, float | None] | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.metric = metric
        self.boxsize = boxsize
        self.column_scales = column_scales
        self.noise_std = noise_std
        self.robust = robust
        self.bounds = bounds
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The points.
        y : array-like of shape (n,) or (n, m)
            The observations. Missing values are left out. Several outputs share the shape of the
            variogram, and each has its own trend and its own size of errors.
        sample_weight : array-like of shape (n,), optional
            A row of weight w has the noise variance ``noise_std_**2 / w``. A row of weight 0 is
            left out.

        Returns
        -------
        self
        """
        with self._refitting() as draft, progress_bar(self.progress, "fit", 1) as bar:
            points = draft._read_training(X, y=y, sample_weight=sample_weight)
            if not isinstance(points, np.ndarray):
                raise TypeError(
                    "Kriging needs dense points. For wide sparse rows, distances or a graph, use "
                    "LaplacianSmoothing."
                )
            values, weights = (
                draft._read_targets(y, len(points)),
                read_weights(sample_weight, len(points)),
            )
            draft._output_shape = values.shape[1:]
            draft._fit(points.copy(), Targets.of(values.reshape(len(points), -1).copy(), weights))
            bar.advance()
        return self

    def _fit(self, points: Floats, targets: Targets) -> None:
        options = self._options(len(targets.group))
        fitted = targets.fit(points, options)
        if not options.robust:
            warn_of_far(targets.y, fitted.far, stacklevel=3)
        self._models, self._blocks, self._tame = fitted.models, fitted.blocks, fitted.tame.y
        self._points, self._y, self._weights = points, targets.y, targets.weights
        self.outliers_ = (targets.left_out | (fitted.far & options.robust)).any(axis=1)
        noise = (
            self._models.gather(lambda model: model.noise_std)
            if options.noise_std is None
            else options.noise_std
        )
        self.noise_std_ = noise if self._output_shape else float(noise[0])
        space, _ = self._models.each[0].graph_space(options.space, options.learns_geometry)
        self.column_scales_ = self._scales_by_column(space)

    def loo_residuals(self) -> Floats:
        """The leave-one-out errors: each observation minus what `predict` would give without it.

        The variogram and the noise stay as they are. The result is NaN where y is missing.

        Returns
        -------
        ndarray shaped like y
        """
        check_is_fitted(self)
        residuals, threads = np.full(self._y.shape, np.nan), resolve_threads(self.n_jobs)
        for group, model in enumerate(self._models.each):
            rows = np.flatnonzero(self._weights[group])
            own = np.ix_(rows, self._models.of_output == group)
            arrays = (
                self._points[rows],
                self._tame[own],
                self._weights[group, rows],
                self._blocks[group],
            )
            residuals[own] = model.held_out(*arrays, None, threads) + (
                self._y[own] - self._tame[own]
            )
        return self._shaped(residuals)

    def _mean(self, data: Any) -> Floats:
        return self._models.mean(data, resolve_threads(self.n_jobs))

    def _mean_and_std(self, data: Any, include_noise: bool) -> tuple[Floats, Floats]:
        return self._models.mean_and_std(
            data, resolve_threads(self.n_jobs), include_noise=include_noise
        )

    def _interval(self, data: Any, coverage: float, include_noise: bool) -> tuple[Floats, Floats]:
        mean, std = self._mean_and_std(data, include_noise)
        std *= self._models.half_width(coverage, include_noise)
        return mean - std, mean + std

    def _observed(self) -> Floats:
        return self._points if self._weights.all() else self._points[self._weights.any(axis=0)]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_models" in state["fitted"]:
            state["fitted"]["_models"] = self._models.state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_models" in vars(self):
            self._models = Models.restore(vars(self)["_models"])
