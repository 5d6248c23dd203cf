"""What a test of fit returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Question = Literal["dependence", "mean", "family", "held-out fit"]


@dataclass(frozen=True, eq=False, kw_only=True)
class FitTestResult:
    """The outcome of `smoothing_test` or `eigenmaps_test`.

    If y has several columns, each number below is an array with an entry for each, unless it is
    None for all. `departure` and `null_distribution` are then empty: test a column alone for them.

    Attributes
    ----------
    statistic : float
        Larger is stronger evidence against the null. At a fixed ``rho`` or ``n_components``, the
        mean square of `departure`. Over a grid, ``-log10`` of the smallest p-value on the grid.
    pvalue : float
        The p-value of the whole test, the search over the grid included.
    null_distribution : ndarray
        The statistic of each resample. Empty with ``method="threshold"``.
    departure : ndarray of shape (n_samples,)
        The fit to the residuals at the scale found, in the units of y. It is positive where y lies
        above what the null says, and NaN where y is missing.
    degrees_of_freedom : float
        The scale found, as the number of patterns that the fit can follow: a few for a trend, a
        large share of the rows for a departure that only near neighbours share.
    rho : float or None
        The scale found, if `departure` is a Laplacian smoothing fit.
    n_components : int or None
        The scale found, if `departure` is a projection on eigenvectors.
    threshold : float or None
        With ``method="threshold"``, the value above which `statistic` rejects at level ``alpha``.
    question : {"dependence", "mean", "family", "held-out fit"}
        What was tested: whether y depends on X, whether its mean is the one given, whether that
        lies in a model's linear family, or whether a model's held-out fit leaves any structure.
    explained : float
        The departure's size: the share of residual variance that the graph explains, beyond chance.
    """

    __module__ = "lapgraph"

    statistic: Any
    pvalue: Any
    null_distribution: NDArray[np.float64] = field(repr=False)
    departure: NDArray[np.float64] = field(repr=False)
    degrees_of_freedom: Any
    rho: Any = None
    n_components: Any = None
    threshold: Any = None
    question: Question | None = None
    explained: Any = None


class Summary(NamedTuple):
    """What is kept of the result for one of several columns."""

    statistic: float
    pvalue: float
    degrees_of_freedom: float
    rho: float | None
    n_components: int | None
    threshold: float | None
    explained: float


def summarize(result: FitTestResult) -> Summary:
    return Summary(*(getattr(result, name) for name in Summary._fields))


def side_by_side(summaries: list[Summary], question: Question) -> FitTestResult:
    arrays: dict[str, Any] = {
        name: np.array(values) if any(value is not None for value in values) else None
        for name, values in zip(Summary._fields, zip(*summaries, strict=True), strict=True)
    }
    empty = np.empty((0, len(summaries)))
    return FitTestResult(**arrays, null_distribution=empty, departure=empty, question=question)
