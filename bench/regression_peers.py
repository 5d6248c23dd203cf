"""The regressors that the benchmark compares with, each tuned inside its training data."""

import sys
from importlib.util import find_spec
from typing import Self

import numpy as np
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator, RBFInterpolator
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor

from bench.regression_sets import Array

DENSE_ROWS = 2000  # Methods of cubic cost see all the rows at once only up to this many.
VECCHIA_ROWS = 10_000  # GPBoost takes minutes a fold beyond this.


class ThinPlateSpline(RegressorMixin, BaseEstimator):
    """scipy's `RBFInterpolator` as an estimator, on coordinates of unit spread."""

    def __init__(self, smoothing: float = 0.0, neighbors: int | None = None) -> None:
        self.smoothing = smoothing
        self.neighbors = neighbors

    def fit(self, X: Array, y: Array) -> Self:
        self.spread_ = np.sqrt(X.var(axis=0).mean())
        self.spline_ = RBFInterpolator(
            X / self.spread_, y, smoothing=self.smoothing, neighbors=self.neighbors
        )
        return self

    def predict(self, X: Array) -> Array:
        return self.spline_(X / self.spread_)


class Vecchia(RegressorMixin, BaseEstimator):
    """GPBoost's Gaussian process: exponential, with 20 neighbours.

    More than two coordinates get a range each. The mean is linear in any further columns.
    """

    def __init__(self, n_coordinates: int | None = None) -> None:
        self.n_coordinates = n_coordinates

    def _split(self, X: Array) -> tuple[Array, Array]:
        place, covariates = np.hsplit(X, [self.n_coordinates or X.shape[1]])
        return place, np.c_[np.ones(len(X)), covariates]

    def fit(self, X: Array, y: Array) -> Self:
        import gpboost

        place, drift = self._split(X)
        shape = {"cov_function": "matern_ard", "cov_fct_shape": 0.5}
        self.model_ = gpboost.GPModel(
            gp_coords=place,
            gp_approx="vecchia",
            num_neighbors=20,
            num_parallel_threads=1,
            **(shape if place.shape[1] > 2 else {"cov_function": "exponential"}),
        )
        self.model_.fit(y, X=drift)
        return self

    def predict(self, X: Array, return_std: bool = False) -> Array | tuple[Array, Array]:
        place, drift = self._split(X)
        found = self.model_.predict(gp_coords_pred=place, X_pred=drift, predict_var=return_std)
        return (found["mu"], np.sqrt(found["var"])) if return_std else found["mu"]


class Delaunay(RegressorMixin, BaseEstimator):
    """scipy's linear interpolation, with the nearest value outside the hull."""

    def fit(self, X: Array, y: Array) -> Self:
        self.linear_, self.nearest_ = LinearNDInterpolator(X, y), NearestNDInterpolator(X, y)
        return self

    def predict(self, X: Array) -> Array:
        inside = self.linear_(X)
        return np.where(np.isnan(inside), self.nearest_(X), inside)


def has_gpboost() -> bool:
    if not (found := find_spec("gpboost") is not None):
        print("gpboost is not installed, so that peer is skipped.", file=sys.stderr)
    return found


def peers(X: Array) -> dict[str, BaseEstimator]:
    """The peers that can be run on data of this size, by name."""
    n, d = X.shape
    small = n <= DENSE_ROWS
    folds = KFold(5, shuffle=True, random_state=0)
    score = "neg_mean_squared_error"
    result = {
        "kNN": GridSearchCV(
            KNeighborsRegressor(),
            {"n_neighbors": [1, 2, 3, 5, 8, 12, 20, 30, 50], "weights": ["uniform", "distance"]},
            cv=folds,
            scoring=score,
        ),
        "boosting": HistGradientBoostingRegressor(random_state=0),
        "spline": GridSearchCV(
            ThinPlateSpline(neighbors=None if small else 60),
            {"smoothing": np.logspace(-6, 2, 9)},
            cv=folds if n <= 1200 else ShuffleSplit(1, test_size=0.2, random_state=0),
            scoring=score,
        ),
    }
    if small:
        spread = np.sqrt(X.var(axis=0).mean())
        # Maps are isotropic; other tables get one length per column.
        length = 0.3 * spread if d <= 2 else 3 * X.std(axis=0)
        kernel = 1.0 * Matern(length, (1e-4 * spread, 1e4 * spread), nu=1.5) + WhiteKernel(0.1)
        result["GP"] = GaussianProcessRegressor(kernel, normalize_y=True)
    if n <= VECCHIA_ROWS and has_gpboost():
        result["GPBoost"] = Vecchia()
    return result
