"""The two tests of fit."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._fit_tests.eigenmaps_scales import component_grid, one_count
from lapgraph._fit_tests.procedure import threshold_test
from lapgraph._fit_tests.request import read_request
from lapgraph._fit_tests.result import FitTestResult
from lapgraph._fit_tests.scales import Scale, with_finest_scale
from lapgraph._fit_tests.smoothing_scales import one_rho, rho_grid
from lapgraph._fit_tests.traces import smoother_traces
from lapgraph._graphs import Graph
from lapgraph._input import as_count, as_number

Method = Literal["resample", "moments", "threshold"]


def smoothing_test(
    G_or_X: Graph | ArrayLike,
    y: ArrayLike,
    *,
    null: Any = None,
    features: Any = None,
    rho: float | Literal["auto"] = "auto",
    method: Method = "resample",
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
    G_or_X : Graph, sparse adjacency matrix or array-like of shape (n_samples, n_features)
        Points get a weighted 10-nearest-neighbour graph, on which repeated rows share a node.
        Their columns should be in comparable units.
    y : array-like of shape (n_samples,)
        The response.
    null : None, float, array-like, callable or scikit-learn regressor, default=None
        - None: y does not depend on X. Calibrated by permutation, which assumes that the noise
          has one distribution everywhere.
        - A number, an array, or a function of X: the mean of y is that. Calibrated by flipping
          the signs of the residuals, with an allowance for skewed noise. The noise level may vary
          with X.
        - A regressor: the mean of y lies in its family. A copy is fitted to y and refitted to
          each resample of a wild bootstrap. The noise level may vary with X. The bias of a penalty
          is no departure: the copy's penalty is dropped if it is linear, or else weakened.
    features : array-like with n_samples rows, optional
        What a function or regressor `null` is given in place of X. A graph needs it.
    rho : float or "auto", default="auto"
        A number fixes the penalty on the unscaled Laplacian, as in `smooth`.
    method : {"resample", "moments", "threshold"}, default="resample"
        - "resample" counts among `n_resamples` resamples.
        - "moments" matches three moments of 31 resamples. It is for large data, and errs on the
          safe side.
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
        Threads, and joblib workers for refits; by default every core the process may use.
    progress : bool, default=False
        Whether to show a bar.

    Returns
    -------
    FitTestResult
        The p-value, the scale at which the departure is clearest, and the fitted departure.

    See Also
    --------
    eigenmaps_test : The same test with projections on eigenvectors.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((500, 2))
    >>> y = np.sin(9 * X[:, 0]) + rng.standard_normal(500)
    >>> smoothing_test(X, y).pvalue
    0.001
    """
    fixed = None if _is_auto(rho, "rho", method) else as_number(rho, "rho")
    request = read_request(
        G_or_X, y, null, features, method, n_resamples, noise_std, alpha, rng, n_jobs, progress
    )
    design = request.design
    if fixed is None:
        return request.resample(with_finest_scale(design, rho_grid(design)))
    if request.threshold is None:
        return request.resample([one_rho(design, fixed)])
    traces = smoother_traces(design, fixed, request.rng)
    scale = Scale(traces[0], partial(design.smooth, rho=fixed), rho=fixed)
    return threshold_test(scale, traces[1], request.null, *request.threshold)


def eigenmaps_test(
    G_or_X: Graph | ArrayLike,
    y: ArrayLike,
    *,
    null: Any = None,
    features: Any = None,
    n_components: int | Literal["auto"] = "auto",
    method: Method = "resample",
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
    G_or_X, y, null, features
        As in `smoothing_test`.
    n_components : int or "auto", default="auto"
        A number fixes K. It is raised to the end of a repeated eigenvalue, and so to the number
        of connected components at least.
    method : {"resample", "moments", "threshold"}, default="resample"
        As in `smoothing_test`. "threshold" is the bound of section 4.3, for a fixed K.
    n_resamples, noise_std, alpha, rng, n_jobs, progress
        As in `smoothing_test`.

    Returns
    -------
    FitTestResult
        The p-value, the scale at which the departure is clearest, and the fitted departure.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((500, 2))
    >>> y = np.sin(9 * X[:, 0]) + rng.standard_normal(500)
    >>> eigenmaps_test(X, y).pvalue
    0.001
    """
    auto = _is_auto(n_components, "n_components", method)
    fixed = None if auto else as_count(n_components, "n_components")
    request = read_request(
        G_or_X, y, null, features, method, n_resamples, noise_std, alpha, rng, n_jobs, progress
    )
    design = request.design
    if fixed is None:
        return request.resample(with_finest_scale(design, component_grid(design)))
    if fixed > design.graph.n_nodes:
        raise ValueError(
            f"n_components={fixed} exceeds the {design.graph.n_nodes} nodes of the graph, on "
            "which repeated rows count once. Use fewer."
        )
    band = one_count(design, fixed)
    if request.threshold is None:
        return request.resample([band])
    scale = band.scales[0]
    return threshold_test(scale, scale.degrees_of_freedom, request.null, *request.threshold)


def _is_auto(value: object, name: str, method: str) -> bool:
    if not isinstance(value, str):
        return False
    if value != "auto":
        raise ValueError(f'{name} must be a number or "auto", not {value!r}.')
    if method == "threshold":
        raise ValueError(f'method="threshold" holds at one scale only. Pass a number as {name}.')
    return True
