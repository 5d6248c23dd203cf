"""A model's variogram, beside the empirical one."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from lapgraph._input import as_count, as_number
from lapgraph.plot._axes import axes_or_new

if TYPE_CHECKING:
    from lapgraph import Kriging

_MOST_BINS = 1000


def variogram(
    model: "Kriging",
    max_distance: float | None = None,
    *,
    n_bins: int = 15,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the model's variogram as a line, and that of the data less their trend as dots.

    An anisotropic plane has a line for its major axis and one for its minor axis, each with the
    quarter of the pairs that point most nearly along it. Otherwise there is one line, against the
    distance after the anisotropy.

    Parameters
    ----------
    model : fitted Kriging
    max_distance : float, optional
        By default that within which half of the pairs lie.
    n_bins : int, default=15
        Of the empirical variogram.
    output : int, default=0
        The column of y.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    from sklearn.utils.validation import check_is_fitted

    from lapgraph import Kriging
    from lapgraph._kriging.empirical import empirical_variograms

    if not isinstance(model, Kriging):
        raise TypeError(
            f"model must be a fitted Kriging, not a {type(model).__name__}. Of a pipeline, pass "
            "its last step."
        )
    check_is_fitted(model)
    if max_distance is not None:
        max_distance = as_number(max_distance, "max_distance", closed="neither")
    as_number(as_count(n_bins, "n_bins"), "n_bins", 1, _MOST_BINS)
    as_number(as_count(output, "output", 0), "output", 0, len(model._models.of_output) - 1)
    outputs, data = next(each[1:] for each in model._training() if output in each[1])
    curves = empirical_variograms(data, list(outputs).index(output), max_distance, n_bins)

    ax = axes_or_new(ax)
    for curve in curves:
        (line,) = ax.plot(*curve.model, label=curve.name)
        sizes = 10 + 40 * np.sqrt(curve.pairs / curve.pairs.max(initial=1))
        ax.scatter(curve.seen[0], curve.seen[1], sizes, color=line.get_color())
    logs = " of log y" * (model._log_bias is not None)
    ax.set(xlabel="distance", ylabel=f"semivariance{logs}", xlim=(0, None), ylim=(0, None))
    ax.legend()
    return ax
