"""The classical variogram models, as sums of this library's components."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import nnls

from lapgraph._core.kriging import COMPONENTS
from lapgraph._input import Floats, as_values, choose

#: Each has the sill 1 and the range 1.
MODELS: dict[str, Callable[[Floats], Floats]] = {
    "exponential": lambda d: -np.expm1(-3 * d),
    "spherical": lambda d: np.where(d < 1, 1.5 * d - 0.5 * d**3, 1),
    "gaussian": lambda d: -np.expm1(-3 * d * d),
}


def components_of(model: Any) -> tuple[Floats, Floats]:
    """The sills and ranges with the least relative error from a thousandth of the range to three
    times it. The ranges are evenly spaced in their logarithm, and the longest is searched for."""
    distances = np.geomspace(1e-3, 3, 200)
    shape = model if callable(model) else choose(MODELS, model, "model")
    wanted = as_values(shape(distances.copy()), len(distances), "The result of model")
    if wanted.ndim != 1 or not (wanted > 0).all():
        raise ValueError("model must give one positive semivariance for each positive distance.")

    def fit(longest: float) -> tuple[float, Floats, Floats]:
        ranges = np.geomspace(1e-3, longest, COMPONENTS)
        shapes = 1 / (1 + (ranges / distances[:, None]) ** 2)
        sills, misfit = nnls(shapes / wanted[:, None], np.ones(len(wanted)))
        return misfit, sills, ranges

    _, sills, ranges = min(map(fit, np.geomspace(0.1, 10, 61)), key=lambda found: found[0])
    return sills[sills > 0], ranges[sills > 0]
