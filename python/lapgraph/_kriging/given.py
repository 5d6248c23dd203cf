"""A given variogram, in the model's units."""

from dataclasses import replace

import numpy as np

from lapgraph._core.kriging import COMPONENTS
from lapgraph._kriging.learning import Problem
from lapgraph._kriging.scaling import Scaling
from lapgraph._kriging.variogram import Variogram

_MOST = 1e30  # Of a sill over the variance of y, and of a range over the extent of X.


def with_variogram(problem: Problem, given: Variogram, scaling: Scaling, spread: float) -> Problem:
    with np.errstate(all="ignore"):
        geometry, unit = given._anisotropy.geometry(scaling)
        sills, ranges = given.sills / spread / spread, given.ranges * unit
    if not (sills.max() < _MOST and 1 / _MOST < ranges[-1] < _MOST):
        raise ValueError(
            f"variogram does not suit the data: its largest sill is {sills.max():.1e} times the "
            f"variance of y, and its longest range {ranges[-1]:.1e} times the extent of X. "
            "Give it in their units."
        )
    spare = np.arange(COMPONENTS - len(sills), 0, -1)
    variogram = np.array([np.r_[0 * spare, sills], np.r_[ranges[0] / 1.5**spare, ranges]])
    return replace(problem, geometry=geometry, variogram=variogram)
