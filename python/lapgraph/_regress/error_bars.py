"""Standard errors and prediction intervals, calibrated on held-out residuals.

The variance of a prediction's error is modelled as base * (1 + (gap / reach) ** power), where the
gap is the distance to the data. A calibration is a dict of arrays whose last axis is the output.
"""

import itertools

import numpy as np
from scipy.special import ndtri

from lapgraph._validation import Floats

Calibration = dict[str, Floats]

_LEVELS = np.linspace(0, 1, 1001)


def calibrate(residuals: Floats, weights: Floats, gaps: Floats) -> Calibration:
    """Fits the variance by maximum likelihood, to residuals in units of the spread of y."""
    weights = weights / weights.sum()
    squares = residuals**2
    typical = float(np.quantile(gaps, 0.95)) or float(gaps.max()) or 1.0
    # The longest reach is finite: far enough from the data, the error bars always widen.
    shapes = np.array(list(itertools.product(typical * 2.0 ** np.arange(3, -9, -1), (1, 2, 3))))
    growth = 1 + (gaps / shapes[:, :1]) ** shapes[:, 1:]
    base = (weights / growth) @ squares + 1e-30
    best = np.argmin(np.log(base) + np.log(growth) @ weights[:, None], axis=0)
    calibration = {
        "base": base[best, range(len(best))],
        "reach": shapes[best, 0],
        "power": shapes[best, 1],
        "count": np.full(len(best), 1 / (weights @ weights)),
    }
    scores = np.abs(residuals) / standard_error(calibration, gaps)
    quantiles = np.quantile(scores, _LEVELS, axis=0, weights=weights, method="inverted_cdf")
    return {**calibration, "quantiles": quantiles}


def standard_error(calibration: Calibration, gaps: Floats) -> Floats:
    """It levels off where a prediction is no better than another observation drawn at random."""
    base = calibration["base"]
    distance = np.minimum(gaps[:, None], 1e30 * calibration["reach"]) / calibration["reach"]
    variance = base * (1 + distance ** calibration["power"])
    return np.asarray(np.sqrt(np.minimum(variance, 2 * np.maximum(base, 1))))


def half_width(calibration: Calibration, coverage: float) -> Floats:
    """The multiple of the standard error that covers this share of new observations."""
    level = coverage * (1 + 1 / calibration["count"][0])  # Split conformal prediction.
    quantiles = calibration["quantiles"]
    if level > 1:  # Too few residuals to see this far into the tail.
        return np.asarray(np.maximum(quantiles[-1], ndtri((1 + coverage) / 2)))
    return np.asarray(quantiles[np.searchsorted(_LEVELS, level)])
