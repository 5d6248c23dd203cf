"""The Laplacian smoothing regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._denoise.probing import probed_leverages
from lapgraph._input import Floats, as_count, as_number
from lapgraph._regress.base import is_auto
from lapgraph._regress.holdout import Fold, Observations
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.regressor import GraphRegressor
from lapgraph._regress.tuning import tune
from lapgraph._resources import resolve_threads
from lapgraph._solve import MAX_ORDER, Smoother

_RTOL = 1e-9
_MANY_NODES = 100_000  # Beyond this, digits far below the noise are not worth their time.
_SLIGHT = 0.02  # A mass, as a share of the stiffness that holds a node to its neighbours.


class LaplacianSmoothing(GraphRegressor):
    """Regression by smoothing on a neighbourhood graph.

    The fitted values f minimise ``sum(w * (y - f)**2) + rho * f @ L**order @ f``, where L is the
    Laplacian of a graph on the points. A local fit extends them to new points. Whatever you leave
    open is chosen from the training data. With `radius` and `rho`, the fitted values are those of
    chapter 3 of Green (2021).

    Parameters
    ----------
    rho : float or "auto", default="auto"
        The amount of smoothing, from 0 to ``inf``. It multiplies the unscaled Laplacian of
        `graph_`. "auto" minimises the estimated distance of the fitted values from the truth.
    order : {1, 2, 3, 4} or "auto", default="auto"
        The matrix power of L; higher orders suit smoother functions. "auto" is 1 if you give `rho`,
        `radius` or `X_unlabeled`, and otherwise 2 where held-out error clearly favours it.
    radius : float, optional
        Join the rows that are at most this far apart. By default, rows that are equal up to
        rounding are merged into one node, and each node is joined to its nearest neighbours.
    n_neighbors : int, default=10
        The neighbours of a node, if there is no `radius`; all the others, if there are fewer.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, optional
        The weights of the edges: by default "boxcar" with a `radius`, and else "inverse_square".
    metric : {"euclidean", "great_circle"}, optional
        By default Euclidean, after scaling the columns. With "great_circle" the columns are
        longitude and latitude in degrees, and distances are kilometres.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : "auto", None or array-like of shape (d,), default="auto"
        Factors on the columns, applied before distances are measured. "auto" learns them where
        held-out error clearly improves, unless you give a `radius`, `metric`, `boxsize` or the
        kernel extension's bandwidth.
    extension : {"auto", "local_linear", "local_spline", "kernel", "nearest"}, default="auto"
        How to predict at new points. "auto" is the better of the first two on held-out data.
    extension_params : dict, optional
        Settings of a named extension to hold fixed. The others are chosen on held-out data.
    residual_share : float or "auto", default="auto"
        Predictions extend ``fitted_values_ + residual_share * residuals_``. "auto" is chosen on
        held-out data if `rho` and `extension` are both "auto", and is 0 otherwise.
    noise_std : float or array-like of shape (m,), optional
        The standard deviation of the noise at unit weight, if you know it.
    random_state : int, Generator or RandomState, optional
        Seeds the samples and folds of the tuning. Fits are repeatable without it.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool, default=False
        Show a progress bar during `fit`.

    Attributes
    ----------
    fitted_values_, residuals_ : ndarray shaped like y
        The denoised observations, and y minus them.
    unlabeled_values_ : ndarray
        The fitted values at the rows of `X_unlabeled`.
    rho_ : float
    order_ : int
    noise_std_ : float, or one for each output
    column_scales_ : ndarray of shape (d,)
    extension_ : str
    extension_params_ : dict
    residual_share_ : float
    graph_ : Graph
        Its nodes are the distinct rows in order of first appearance, or all rows with a `radius`.
    node_of_row_ : ndarray of shape (n,)
        Each row's node in `graph_`, or -1 for a row of weight 0.
    tuning_curve_ : dict
        ``"values"`` holds each rho that was tried, and ``"errors"`` its Mallows' Cp: the expected
        squared error on new observations at the nodes, as a fraction of the variance of y.

    Examples
    --------
    >>> import numpy as np, lapgraph as lg
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((2000, 2))
    >>> y = np.sin(6 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 2000)
    >>> model = lg.LaplacianSmoothing().fit(X, y)
    >>> model.predict([[0.5, 0.5]]).round(1)
    array([0.6])
    """

    __module__ = "lapgraph"

    def __init__(
        self,
        rho: float | str = "auto",
        *,
        order: int | str = "auto",
        radius: float | None = None,
        n_neighbors: int = 10,
        kernel: str | None = None,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | str | None = "auto",
        extension: str = "auto",
        extension_params: dict[str, Any] | None = None,
        residual_share: float | str = "auto",
        noise_std: ArrayLike | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.rho = rho
        self.order = order
        self.radius = radius
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.metric = metric
        self.boxsize = boxsize
        self.column_scales = column_scales
        self.extension = extension
        self.extension_params = extension_params
        self.residual_share = residual_share
        self.noise_std = noise_std
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _is_tuned(self) -> bool:
        self._orders()
        if not is_auto(self.rho):
            as_number(self.rho, "rho")
        return is_auto(self.rho)

    def _orders(self) -> list[int]:
        if is_auto(self.order):
            return [1, 2] if is_auto(self.rho) and self.radius is None else [1]
        if (order := as_count(self.order, "order")) > MAX_ORDER:
            raise ValueError(f"order must be at most {MAX_ORDER}, but order={order}.")
        return [order]

    def _fit_nodes(
        self, nodes: Nodes, noise_variance: Floats, observations: Observations
    ) -> Floats:
        rhos = errors = np.empty(0)
        if is_auto(self.rho):
            # Across wide stretches without labels, a higher order is slow and can overshoot.
            tuning = tune(nodes, noise_variance, self._orders()[: 2 if nodes.mass.all() else 1])
            self.rho_, self.order_, rhos = tuning.rho, tuning.order, tuning.rhos
            errors = tuning.risks + noise_variance.mean() / nodes.mass[nodes.mass > 0].mean()
        else:
            self.rho_, self.order_ = as_number(self.rho, "rho"), self._orders()[0]
        self.tuning_curve_ = {
            "parameter": "rho",
            "criterion": "Cp",
            "values": rhos,
            "errors": errors,
        }
        hurried = nodes.size > _MANY_NODES
        noise = np.sqrt(noise_variance.min() / nodes.mass.max())
        self._fold_rtol = float(np.clip(0.03 * noise, 1e-6, 1e-2)) if hurried else 1e-5
        rtol = (
            float(np.clip(0.003 * noise, _RTOL, 2e-3)) if hurried and is_auto(self.rho) else _RTOL
        )
        return self._smoother(nodes.mass, rtol).smooth(nodes.values)

    def _smooth_fold(self, nodes: Nodes, fitted: Floats, fold: Fold) -> Floats:
        """Where no node has much pull on the fit, the fold's pull need be known only roughly."""
        stiffness = self.rho_ * self.graph_._core.degrees.mean()
        even = self.order_ == 1 and self.radius is None and nodes.mass.all()
        if not (even and nodes.size > _MANY_NODES and nodes.mass.max() < _SLIGHT * stiffness):
            return super()._smooth_fold(nodes, fitted, fold)
        at, pull = np.unique(fold.node), np.zeros_like(fitted)
        for part, sign in ((nodes, 1), (fold.nodes, -1)):
            pull[at] += sign * part.mass[at, None] * (part.values[at] - fitted[at])
        return fitted - self._smoother(nodes.mass, _RTOL).rough_response(pull)

    def _smooth(self, values: Floats, mass: Floats) -> Floats:
        return self._smoother(mass, self._fold_rtol).smooth(values)

    def _smooth_transposed(self, vectors: Floats) -> Floats:
        return self._smoother(self._mass, _RTOL).smooth_transposed(vectors)

    def _node_leverages(self, n_probes: int) -> Floats:
        # In the order of the tree, nodes that are close together get different probes.
        smooth = self._smoother(self._mass, _RTOL).smooth
        return probed_leverages(smooth, self._mass, self._tree._core.rank, n_probes)

    def _smoother(self, mass: Floats, rtol: float) -> Smoother:
        threads = resolve_threads(self.n_jobs)
        return Smoother(self.graph_, mass, self.rho_, self.order_, threads, rtol)
