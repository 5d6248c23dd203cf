"""The Nadaraya-Watson regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from lapgraph._core.local_average import LocalAverage
from lapgraph._extend.extension import blocks
from lapgraph._extend.local_average import window
from lapgraph._input import Floats, as_count, as_number
from lapgraph._progress import progress_bar
from lapgraph._regress.base import GraphEstimator, is_auto
from lapgraph._regress.holdout import Observations
from lapgraph._regress.inputs import check_points, check_targets, check_weights, standardize
from lapgraph._regress.kernel_smoother_tuning import held_out_count, tune_window
from lapgraph._resources import resolve_threads


class KernelSmoother(MultiOutputMixin, RegressorMixin, GraphEstimator):  # type: ignore[misc]
    """Regression by a kernel average of the observations (Nadaraya-Watson).

    The prediction at x is the mean of y under the weights ``w * kernel(|X - x| / bandwidth)``, as
    in section 4.5 of Green (2021). Where no point lies within the bandwidth, it is the mean at the
    nearest point.

    Parameters
    ----------
    bandwidth : float or "auto", default="auto"
        The radius of the window, from 0 to ``inf``. "auto" minimises the held-out error.
    order : int, default=2
        An even number up to 64. The kernel is multiplied by the polynomial that makes its moments
        vanish over the ball, below this degree. Above 2 some weights are negative; they are scaled
        down wherever they come close to cancelling the others.
    kernel : {"epanechnikov", "boxcar", "gaussian", "inverse_square"}, default="epanechnikov"
        The weight at ``t = distance / bandwidth``: ``1 - t**2``, 1, ``exp(-t**2 / 2)`` or
        ``1 / (t**2 + 0.01)``. All of them end at t = 1.
    min_neighbors : int or "auto", default="auto"
        A window with fewer distinct points widens to this many and their ties, which suits data of
        uneven density. "auto" is chosen along with the bandwidth, or is 1 if you give a bandwidth.
    metric : {"euclidean", "great_circle"}, optional
        By default Euclidean, after scaling the columns. With "great_circle" the columns are
        longitude and latitude in degrees, and distances are kilometres.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : "auto", None or array-like of shape (d,), default="auto"
        Factors on the columns, applied before distances are measured. "auto" learns them where
        held-out error clearly improves, unless you give a `bandwidth`, `metric` or `boxsize`.
    random_state : int, Generator or RandomState, optional
        Seeds the folds of the tuning. Fits are repeatable without it.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool, default=False
        Show progress bars during tuning and prediction.

    Attributes
    ----------
    bandwidth_ : float
        A distance between rows of ``X * column_scales_``.
    min_neighbors_ : int
    column_scales_ : ndarray of shape (d,)
    tuning_curve_ : dict
        ``"values"`` holds the bandwidths that were tried with `min_neighbors_`, and ``"errors"``
        their held-out squared errors, as fractions of the variance of y.

    Examples
    --------
    >>> import lapgraph as lg
    >>> model = lg.KernelSmoother(1.5, kernel="boxcar").fit([[0], [1], [2], [9]], [0, 3, 9, 5])
    >>> model.predict([[0], [1], [100]]).round(1)
    array([1.5, 4. , 5. ])
    """

    __module__ = "lapgraph"

    # The base class's options for a graph, which this estimator never builds.
    radius, n_neighbors = None, 1
    kernel: str

    def __init__(
        self,
        bandwidth: float | str = "auto",
        *,
        order: int = 2,
        kernel: str = "epanechnikov",
        min_neighbors: int | str = "auto",
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | str | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.order = order
        self.kernel = kernel
        self.min_neighbors = min_neighbors
        self.metric = metric
        self.boxsize = boxsize
        self.column_scales = column_scales
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The points.
        y : array-like of shape (n,) or (n, m)
            The observations. Several outputs share the window.
        sample_weight : array-like of shape (n,), optional
            A row of weight w counts as w copies of it.

        Returns
        -------
        self
        """
        with self._refitting() as draft:
            points = check_points(draft, X, reset=True)
            targets = check_targets(draft, y, len(points))
            draft._fit(points, targets, check_weights(sample_weight, len(points)))
        return self

    def _fit(self, X: NDArray[Any], y: Floats, weights: Floats) -> None:
        k = None if is_auto(self.min_neighbors) else as_count(self.min_neighbors, "min_neighbors")
        bandwidth = None if is_auto(self.bandwidth) else as_number(self.bandwidth, "bandwidth")
        self._profile: dict[str, Any] = {"kernel": self.kernel, "order": self.order}
        self._output_shape = y.shape[1:]
        values, self._centre, self._spread = standardize(y.reshape(len(y), -1), weights)
        nodes = self._build_nodes(X, values, weights)
        self._values = nodes.values
        window(self._tree, bandwidth or 0, **self._profile)  # Raises if the settings are bad.

        bandwidths = errors = np.empty(0)
        if bandwidth is None:
            count = held_out_count(nodes, **self._profile)
            folds = Observations(
                nodes, self.node_of_row_, values, weights, self._seed, count
            ).folds()
            bandwidth, k, bandwidths, errors = tune_window(
                nodes, folds, k, self._profile, self.progress
            )
        self.bandwidth_, self.min_neighbors_ = bandwidth, min(k or 1, nodes.size)
        self.tuning_curve_ = {
            "parameter": "bandwidth",
            "criterion": "held out",
            "values": bandwidths,
            "errors": errors,
        }
        self._prepare()

    def predict(self, X: ArrayLike) -> Floats:
        """Predict at new points, a block at a time, so that little memory is needed beside them.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points.

        Returns
        -------
        ndarray of shape (q,) or (q, m)
        """
        check_is_fitted(self)
        points, threads = check_points(self, X, reset=False), resolve_threads(self.n_jobs)
        shape = window(self._tree, self.bandwidth_, self.min_neighbors_, **self._profile)
        result = np.empty((len(points), len(self._spread)))
        with progress_bar(self.progress, "point", len(points)) as bar:
            for block in blocks(len(points), self._tree):
                queries = self._tree._query_tree(self._scaled(points[block]), threads)
                result[block] = self._average.predict(queries, shape, threads)
                bar.advance(queries.size)
        result *= self._spread
        result += self._centre
        return result.reshape(len(points), *self._output_shape)

    def _given_scales(self, n_columns: int) -> tuple[Floats, bool]:
        scales, learn = super()._given_scales(n_columns)
        return scales, learn and is_auto(self.bandwidth)

    def _merges_near_repeats(self) -> bool:
        return is_auto(self.bandwidth)  # A given bandwidth says which distances matter.

    def _prepare(self) -> None:
        threads = resolve_threads(self.n_jobs)
        self._average = LocalAverage(self._tree._core, self._mass, self._values, threads)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"].pop("_average", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "bandwidth_"):
            self._prepare()
