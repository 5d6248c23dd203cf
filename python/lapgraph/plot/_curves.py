"""Pictures of how a result was reached: tuning, spectrum, sweep and null distribution."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from lapgraph._cluster import Cluster
from lapgraph._fit_tests import FitTestResult
from lapgraph._input import as_real
from lapgraph.plot._axes import CHOSEN, axes_or_new

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def tuning_curve(estimator: "BaseEstimator", *, ax: Axes | None = None) -> Axes:
    """Draw the estimated error against the tuning parameter, and mark the value chosen.

    Parameters
    ----------
    estimator : fitted LaplacianSmoothing, LaplacianEigenmaps or KernelSmoother
        One whose parameter was left at ``"auto"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    curve = _fitted(estimator, "tuning_curve_")
    name, values = curve["parameter"], curve["values"]
    if len(values) == 0:
        raise ValueError(f'estimator has no tuning curve: {name} was not tuned. Use "auto".')
    # A choice of 0 or infinity is marked at that end of the logarithmic axis.
    shown, chosen = (values > 0) & np.isfinite(values), getattr(estimator, f"{name}_")
    values, errors = values[shown], curve["errors"][shown]
    mark = np.clip(chosen, values.min(), values.max()) if shown.any() else 1.0

    ax = axes_or_new(ax)
    ax.plot(values, errors, marker="." if len(values) <= 50 else None)
    ax.axvline(mark, color=CHOSEN, linestyle="--", label=f"{name} = {chosen:.4g}")
    ax.set(xscale="log", xlabel=name, ylabel=f"estimated error ({curve['criterion']})")
    # Over a short range the default labels run into each other.
    if np.ptp(np.log10(ax.get_xlim())) < 2:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend()
    return ax


def spectrum(eigenvalues: "ArrayLike | BaseEstimator", *, ax: Axes | None = None) -> Axes:
    """Draw eigenvalues against their rank. A gap after the first k suggests k clusters.

    Parameters
    ----------
    eigenvalues : array-like, or a fitted LaplacianEigenmaps or LaplacianEmbedding
        The values from `lapgraph.eigenpairs`, or an estimator with ``eigenvalues_``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    given = _fitted(eigenvalues, "eigenvalues_") if hasattr(eigenvalues, "fit") else eigenvalues
    values = as_real(given, "eigenvalues")
    if values.ndim != 1:
        raise ValueError(f"eigenvalues has shape {values.shape}. Give the values, not the vectors.")

    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(values) + 1), np.sort(values), ".")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="rank", ylabel="eigenvalue")
    return ax


def sweep_profile(cluster: Cluster, *, ax: Axes | None = None) -> Axes:
    """Draw the normalized cut of each sweep set against its size, and mark the cluster.

    Parameters
    ----------
    cluster : Cluster
        The result of `lapgraph.local_cluster` or `lapgraph.sweep_cut`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _require(cluster, Cluster, "cluster")
    sizes, cuts = cluster.profile.size, cluster.profile.normalized_cut
    ax = axes_or_new(ax)
    ax.plot(sizes, cuts)
    size = len(cluster.nodes)
    ax.plot(size, cluster.normalized_cut, "o", color=CHOSEN, label=f"cluster of {size:,}")
    ax.set(xscale="log", xlabel="nodes in the sweep set", ylabel="normalized cut")
    if cluster.normalized_cut > 0 and (cuts > 0).all():
        ax.set_yscale("log")
    else:
        # A whole component has a cut of 0, which a logarithmic axis would hide.
        least = 10 ** np.floor(np.log10(cuts[cuts > 0].min(initial=1.0)))
        ax.set_yscale("symlog", linthresh=least, linscale=0.3)
        ax.set_ylim(-0.3 * least, 1.3)
    ax.legend()
    return ax


def null_distribution(result: FitTestResult, *, ax: Axes | None = None) -> Axes:
    """Draw the resampled statistics of a test of fit, and mark the observed one.

    Parameters
    ----------
    result : FitTestResult
        The result of `lapgraph.smoothing_test` or `lapgraph.eigenmaps_test`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _require(result, FitTestResult, "result")
    null = result.null_distribution
    if len(null) == 0:
        raise ValueError('result holds no resamples. Test one column, with method="resample".')

    # Statistics that differ only by rounding, as at rho=0, leave no room for bins.
    low, high = null.min(), null.max()
    margin = 0.5 * abs(high) if high - low <= 1e-12 * abs(high) else 0.0

    ax = axes_or_new(ax)
    bins = math.isqrt(len(null) - 1) + 1
    ax.hist(null, bins, range=(low - margin, high + margin), label="under the null")
    ax.axvline(result.statistic, color=CHOSEN, label=f"p = {result.pvalue:.2g}")
    ax.set(xlabel="statistic", ylabel="count")
    ax.legend()
    return ax


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")


def _fitted(estimator: object, attribute: str) -> Any:
    if not hasattr(estimator, attribute):
        raise ValueError(
            f"This {type(estimator).__name__} has no {attribute}. Pass a fitted lapgraph "
            "estimator; of a pipeline, pass its last step."
        )
    return getattr(estimator, attribute)
