"""Keeping the bias of a penalty from passing for a departure.

The null says that the mean of y is in a model's family, which a penalty leaves as it is. But a
penalised fit falls short of that mean, and a bootstrap around the fit falls short by less.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import kernel_ridge, linear_model, neural_network, svm
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lapgraph._fit_tests.refits import steps_of
from lapgraph._input import Floats

#: The family of each is the linear functions of its inputs, whatever its penalty.
_LINEAR = (
    linear_model.ARDRegression,
    linear_model.BayesianRidge,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LassoLars,
    linear_model.LassoLarsCV,
    linear_model.LassoLarsIC,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    svm.LinearSVR,
)
#: With more inputs than this for each row, least squares would leave too little to test.
_INPUTS_PER_ROW = 0.8

#: Models whose penalty grows with ``alpha``, and those whose penalty falls with ``C``.
_BY_ALPHA = (
    kernel_ridge.KernelRidge,
    linear_model.ElasticNet,
    linear_model.GammaRegressor,
    linear_model.HuberRegressor,
    linear_model.Lasso,
    linear_model.LassoLars,
    linear_model.PoissonRegressor,
    linear_model.QuantileRegressor,
    linear_model.Ridge,
    linear_model.SGDRegressor,
    linear_model.TweedieRegressor,
    neural_network.MLPRegressor,
)
_BY_C = (svm.LinearSVR, svm.NuSVR, svm.SVR)
_RATIO, _MOST_STEPS, _N_FOLDS = 4.0, 12, 4


def without_bias(fitted: Any, features: Any, y: Floats) -> Any:
    """An unfitted model of the same family with less of a penalty, or None if there is no need."""
    *transformers, last = steps_of(fitted)
    if type(last) in _LINEAR and last.n_features_in_ <= _INPUTS_PER_ROW * len(y):
        plain = linear_model.LinearRegression(
            fit_intercept=last.fit_intercept, positive=getattr(last, "positive", False)
        )
        # From scikit-learn 1.7 on. The default cuts off nearly collinear inputs, such as the powers
        # of a year, and so is a penalty itself.
        if "tol" in plain.get_params():
            plain.set_params(tol=1e-12)
        # Unscaled, a column in small units would be taken for rounding and dropped.
        return clone(make_pipeline(*transformers, StandardScaler(with_mean=False), plain))
    if type(last) is linear_model.RidgeCV:
        last = linear_model.Ridge(last.alpha_, fit_intercept=last.fit_intercept)
        fitted = make_pipeline(*transformers, last)
    if not any(type(part) in _BY_ALPHA + _BY_C for part in _parts(fitted)):
        return None
    # The transformers have seen every row, so no fold holds a category that is new to them.
    inputs = (
        make_pipeline(*transformers).transform(deepcopy(features)) if transformers else features
    )
    try:
        steps = _steps_that_help(last, inputs, y)
    except ValueError:  # The model needs every row, so there is no telling what would help.
        return None
    # The best penalty for prediction still leaves a bias as large as the noise of the fit. A ridge
    # on so many inputs spreads its fit over them all, and at its best is mostly bias.
    if type(last) is linear_model.Ridge:
        return _weakened(fitted, steps + 2)
    return _weakened(fitted, steps + 1) if steps else None


def _parts(model: Any) -> list[Any]:
    """The regressor and its settings, among which are the estimators that it wraps."""
    last = steps_of(model)[-1]
    return [last, *last.get_params().values()]


def _weakened(model: Any, steps: int) -> Any:
    model = clone(model)
    for part in _parts(model):
        if type(part) in _BY_ALPHA:
            part.set_params(alpha=np.divide(part.alpha, _RATIO**steps))
        elif type(part) in _BY_C:
            part.set_params(C=part.C * _RATIO**steps)
    return model


def _steps_that_help(model: Any, features: Any, y: Floats) -> int:
    """How far to weaken the penalty for the least cross-validated error."""
    folds = KFold(_N_FOLDS, shuffle=True, random_state=0)
    spread = np.ptp(y) or 1.0

    def errors_at(steps: int) -> Floats:
        found = cross_val_predict(_weakened(model, steps), deepcopy(features), y, cv=folds)
        errors: Floats = (np.ravel(found) - y) / spread
        return errors

    errors, change = errors_at(0), 0.0
    best, least = 0, np.sum(errors**2)
    for steps in range(1, _MOST_STEPS + 1):
        before, errors = errors, errors_at(steps)
        change_before, change = change, float(np.sum((errors - before) ** 2))
        # In units of one row's squared error, below which a gain is chance.
        total, one_row = np.sum(errors**2), least / len(y)
        if total < least - one_row:
            best, least = steps, total
        # Under a crushing penalty, steps gain nothing yet, but each changes more than the last.
        elif total > least + 4 * one_row or change < change_before:
            break
    return best
