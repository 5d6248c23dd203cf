"""The two tests of fit."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.eigenmaps_scales import component_grid, one_count
from lapgraph._fit_tests.nulls import Null
from lapgraph._fit_tests.procedure import threshold_test
from lapgraph._fit_tests.request import is_auto, read_data, read_method
from lapgraph._fit_tests.result import FitTestResult
from lapgraph._fit_tests.runner import Plan, run
from lapgraph._fit_tests.scales import Band, Scale
from lapgraph._fit_tests.smoothing_scales import one_rho, rho_grid
from lapgraph._fit_tests.traces import smoother_traces
from lapgraph._graphs import Graph
from lapgraph._input import as_count, as_number

Method = Literal["auto", "resample", "moments", "threshold"]


def smoothing_test(
    G_or_X: Graph | ArrayLike,
    y: Any,
    *,
    null: Any = None,
    features: Any = None,
    groups: ArrayLike | None = None,
    rho: float | Literal["auto"] = "auto",
    method: Method = "auto",
    n_resamples: int = 999,
    noise_std: float | None = None,
    alpha: float = 0.05,
    rng: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> FitTestResult:
    """Test whether a Laplacian smoothing fit finds anything in `y` that a null does not explain.

    The statistic at one `rho` is the mean square of the fit to the null's residuals (3.3). By
    default the test takes the smallest p-value over a grid of `rho`, from near neighbours to the
    whole graph, and calibrates that minimum on the same resamples.

    Parameters
    ----------
    G_or_X : graph, or points of shape (n_samples, n_features)
        Points get a weighted 10-nearest-neighbour graph, each column over a robust spread, so units
        do not matter. Repeats and near repeats share a node.
    y : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_columns)
        The response: numbers, or any two labels if `null` is a classifier. Each column is tested
        on its own, without the rows where it is NaN or cannot be a measurement, as -9999.
    null : None, float, array-like, callable or scikit-learn model, default=None
        - None: y does not depend on X.
        - A number, an array, or a function of X: the mean of y is that. An array may have a
          column for each of y.
        - A linear, log-linear or logistic model: the mean of y lies in its family, whatever its
          penalty and solver.
        - Another regressor, or classifier with ``predict_proba``: its held-out fit misses nothing.
    features : array-like with n_samples rows, optional
        What a function or model `null` is given in place of X. A graph needs it.
    groups : array-like of shape (n_samples,), optional
        A label for each row. Rows with the same label may share their noise. So may, by default,
        the rows at one site, unless the sites are a few evenly spaced levels.
    rho : float or "auto", default="auto"
        A number fixes the penalty on the unscaled Laplacian, as in `smooth`.
    method : {"auto", "resample", "moments", "threshold"}, default="auto"
        - "auto" is "resample" for one column of y, and "moments" for several.
        - "resample" counts among `n_resamples` resamples.
        - "moments", for large data, matches three moments of a few resamples. It is conservative,
          and its p-values have no floor, so they can rank many columns.
        - "threshold" is the conservative bound of section 3.4. It needs `noise_std`, a fixed
          `rho` and Gaussian noise.
    n_resamples : int, default=999
        At least 19. The smallest p-value is ``1 / (1 + n_resamples)``.
    noise_std : float, optional
        The known standard deviation of the noise, for ``method="threshold"``.
    alpha : float, default=0.05
        The level of the result's ``threshold``, for ``method="threshold"``.
    rng : int or numpy.random.Generator, optional
        The source of the resamples. None is a fixed seed, so that results repeat.
    n_jobs : int, optional
        Threads, and joblib workers for held-out fits; by default every core the process may use.
    progress : bool, default=False
        Whether to show a bar.

    Returns
    -------
    FitTestResult
        The p-value, the question that it answers, and the departure with its size and scale.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((500, 2))
    >>> y = np.sin(9 * X[:, 0]) + rng.standard_normal(500)
    >>> smoothing_test(X, y).pvalue
    0.001
    """
    fixed = None if is_auto(rho, "rho", method) else as_number(rho, "rho")
    request = read_data(G_or_X, y, null, features, groups, rng, n_jobs)
    count, threshold = read_method(method, n_resamples, noise_std, alpha, request)

    def bands(design: Design) -> list[Band]:
        return rho_grid(design) if fixed is None else [one_rho(design, fixed)]

    def by_threshold(design: Design) -> Callable[[Null], FitTestResult]:
        assert fixed is not None and threshold is not None
        second, fourth = smoother_traces(design, fixed, request.rng)
        scale = Scale(second, partial(design.smooth, rho=fixed), rho=fixed)
        return partial(threshold_test, scale, fourth, *threshold)

    return run(request, Plan(bands, fixed is None, count, threshold and by_threshold), progress)


def eigenmaps_test(
    G_or_X: Graph | ArrayLike,
    y: Any,
    *,
    null: Any = None,
    features: Any = None,
    groups: ArrayLike | None = None,
    n_components: int | Literal["auto"] = "auto",
    method: Method = "auto",
    n_resamples: int = 999,
    noise_std: float | None = None,
    alpha: float = 0.05,
    rng: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> FitTestResult:
    """Test whether the smoothest eigenvectors find anything in `y` that a null does not explain.

    The statistic at one K is the mean square of the projection of the null's residuals on the
    first K eigenvectors of the Laplacian (4.6). By default the test takes the smallest p-value
    over a grid of K, and calibrates that minimum on the same resamples. Scales that would need
    hundreds of eigenvectors are covered by smoothing fits, as in `smoothing_test`.

    Parameters
    ----------
    G_or_X, y, null, features, groups
        As in `smoothing_test`.
    n_components : int or "auto", default="auto"
        A number fixes K. It is raised to the end of a repeated eigenvalue, and so to the number
        of connected components at least.
    method : {"auto", "resample", "moments", "threshold"}, default="auto"
        As in `smoothing_test`. "threshold" is the bound of section 4.3, for a fixed K.
    n_resamples, noise_std, alpha, rng, n_jobs, progress
        As in `smoothing_test`.

    Returns
    -------
    FitTestResult
        The p-value, the question that it answers, and the departure with its size and scale.
    """
    auto = is_auto(n_components, "n_components", method)
    fixed = None if auto else as_count(n_components, "n_components")
    request = read_data(G_or_X, y, null, features, groups, rng, n_jobs)
    count, threshold = read_method(method, n_resamples, noise_std, alpha, request)

    def bands(design: Design) -> list[Band]:
        return component_grid(design) if fixed is None else [one_count(design, fixed)]

    def by_threshold(design: Design) -> Callable[[Null], FitTestResult]:
        assert threshold is not None
        scale = bands(design)[0].scales[0]
        return partial(threshold_test, scale, scale.degrees_of_freedom, *threshold)

    return run(request, Plan(bands, auto, count, threshold and by_threshold), progress)
