"""The offsets of groups, from the crossings that agree.

A track may be far off for part of its length. Least squares would shift all of it, and so draw the
good part onto the map as a ridge. Under Student's distribution the offset follows the majority.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from lapgraph._input import Floats
from lapgraph._kriging.trend import Posterior

_ROUNDS = 10
_FREEDOM = 3
_MEDIAN_SQUARE = 0.455  # Of a standard normal variable.


def levelled(
    posterior: Posterior, design: sp.csr_array, values: Floats, priors: Floats, groups: int
) -> Posterior:
    """With its last `groups` coefficients by reweighted least squares. The others stay means, given
    those. `design` and `values` have independent errors."""
    mean = posterior.mean
    if not len(values):
        return posterior
    for _ in range(_ROUNDS):
        squares = ((values - design @ mean) ** 2).mean(axis=1)
        scale = np.median(squares) / _MEDIAN_SQUARE + 1e-6
        weighted = (sp.diags_array((_FREEDOM + 1) / (_FREEDOM + squares / scale)) @ design).T
        mean = Posterior.of((weighted @ design).toarray(), weighted @ values, priors).mean
    rest, left = design[:, :-groups], values - design[:, -groups:] @ mean[-groups:]
    others = Posterior.of((rest.T @ rest).toarray(), rest.T @ left, priors[:-groups]).mean
    return replace(posterior, mean=np.vstack([others, mean[-groups:]]))
