"""Standard errors and prediction intervals, calibrated on held-out residuals.

The variance of a prediction's error is modelled as base * (1 + (gap / reach) ** power), where the
gap is the distance to the data. Held-out points seldom lie in wide gaps, so beyond theirs the
variance grows at least as it does when the data are thinned. A calibration is a dict of arrays.
"""

import itertools
import sys

import numpy as np
from scipy.special import ndtri

from lapgraph._graphs import KDTree
from lapgraph._input import Floats
from lapgraph._regress.geometry import nearest
from lapgraph._regress.nodes import Nodes

Calibration = dict[str, Floats]

_LEVELS = np.linspace(0, 1, 1001)


def gaps(tree: KDTree, X: Floats, threads: int) -> Floats:
    """How far each point is from the data: the mean distance to its three nearest nodes."""
    return _mean_distance(nearest(tree, X, min(3, tree.n_points), threads)[0])


def _mean_distance(distances: Floats) -> Floats:
    return np.asarray((distances / distances.shape[1]).sum(axis=1))  # The plain sum may overflow.


def calibrate(
    residuals: Floats, weights: Floats, gaps: Floats, nodes: Nodes, fitted: Floats
) -> Calibration:
    """Fits the variance by maximum likelihood, to residuals in units of the spread of y."""
    weights = weights / weights.sum()
    squares = residuals**2
    typical = float(np.quantile(gaps, 0.95)) or float(gaps.max()) or 1.0
    # The longest reach is finite: far enough from the data, the error bars always widen.
    reaches = min(typical, sys.float_info.max / 8) * 2.0 ** np.arange(3, -9, -1)
    shapes = np.array(list(itertools.product(reaches, (1, 2, 3))))
    growth = 1 + (gaps / shapes[:, :1]) ** shapes[:, 1:]
    base = (weights / growth) @ squares + 1e-30
    best = np.argmin(np.log(base) + np.log(growth) @ weights[:, None], axis=0)
    calibration = {
        "base": base[best, range(len(best))],
        "reach": shapes[best, 0],
        "power": shapes[best, 1],
        "count": np.array(1 / (weights @ weights)),
        **_wide_gaps(nodes, fitted, start=max(float(np.quantile(gaps, 0.99)), typical)),
    }
    scores = np.abs(residuals) / standard_error(calibration, gaps)
    quantiles = np.quantile(scores, _LEVELS, axis=0, weights=weights, method="inverted_cdf")
    return {**calibration, "quantiles": quantiles}


def _wide_gaps(nodes: Nodes, fitted: Floats, start: float) -> Calibration:
    """The variance that gaps wider than `start` add, when ever fewer nodes predict the fit."""
    probes = np.flatnonzero(nodes.draw >= nodes.size - min(1000, nodes.size // 2))
    widths, errors = [0.0], [np.zeros(fitted.shape[1])]
    kept = np.flatnonzero(nodes.draw < min(nodes.size // 4, 2**16))
    kept = kept[np.argsort(nodes.draw[kept])]
    while len(kept) >= 3:
        tree = nodes.options.tree(nodes.points[kept])
        distances, found = nearest(tree, nodes.points[probes], 3, nodes.threads)
        widths.append(float(np.quantile(_mean_distance(distances), 0.5)))
        errors.append(np.mean((fitted[kept[found]].mean(axis=1) - fitted[probes]) ** 2, axis=0))
        kept = kept[: len(kept) // 4]
    wider, larger = np.maximum.accumulate(widths), np.maximum.accumulate(errors)
    grid = np.append(start, wider[wider > start])
    extra = np.column_stack([np.interp(grid, wider, column) for column in larger.T])
    return {"gaps": grid, "extra": extra - extra[0]}


def standard_error(calibration: Calibration, gaps: Floats) -> Floats:
    """It levels off where a prediction is no better than another observation drawn at random."""
    base = calibration["base"]
    distance = gaps[:, None] / np.maximum(calibration["reach"], gaps[:, None] / 1e30)
    variance = base * (1 + distance ** calibration["power"])
    for column, extra in enumerate(calibration["extra"].T):
        least = base[column] + np.interp(gaps, calibration["gaps"], extra)
        variance[:, column] = np.maximum(variance[:, column], least)
    return np.asarray(np.sqrt(np.minimum(variance, 2 * np.maximum(base, 1))))


def half_width(calibration: Calibration, coverage: float) -> Floats:
    """The multiple of the standard error that covers this share of new observations."""
    level = coverage * (1 + 1 / calibration["count"])  # Split conformal prediction.
    quantiles = calibration["quantiles"]
    if level > 1:  # Too few residuals to see this far into the tail.
        return np.asarray(np.maximum(quantiles[-1], ndtri((1 + coverage) / 2)))
    return np.asarray(quantiles[np.searchsorted(_LEVELS, level)])
