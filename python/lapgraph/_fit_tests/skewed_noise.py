"""Allowing for skewed noise, which sign flips take to be symmetric."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lapgraph._fit_tests.design import Design
from lapgraph._input import Floats

#: The noise level is taken on about this many patches, each pulled to the mean by so many rows.
_MOST_PATCHES, _PRIOR_ROWS = 24, 8
#: The samples that mislead are those that missed the long tail, and they understate its skewness.
_UNSEEN_SKEWNESS = 1.5


def skew_correction(design: Design, residuals: Floats) -> Callable[[Floats], Floats]:
    """A map of blocks that takes out of each vector the offset that its skewness explains.

    Most samples of skewed noise hold too little of the long tail. They then lie to the other side
    of zero, by a multiple of the local noise level, and their spread is too small as well. No flip
    of signs mimics that. The map depends on the residuals only through their sizes, and resamples
    go through it as the data do, so the level stays exact for symmetric noise.
    """
    patch = next((p for p in design.patches if p.max() < _MOST_PATCHES), design.patches[-1])
    roots = np.sqrt(np.abs(residuals))  # A mean of roots is hardly moved by the long tail.
    totals = np.bincount(patch, roots) + _PRIOR_ROWS * roots.mean()
    level = np.square(totals / (np.bincount(patch) + _PRIOR_ROWS))[patch]
    return partial(_shrink_offsets, level / np.sqrt(np.mean(level**2)))


def _shrink_offsets(level: Floats, block: Floats) -> Floats:
    """Hall's cubic transformation of the t statistic along `level`, wherever that lessens it."""
    terms = block * level
    offset = terms.mean(axis=1)
    terms -= offset[:, None]
    second = np.einsum("ij,ij->i", terms, terms) / len(level)
    third = np.einsum("ij,ij,ij->i", terms, terms, terms) / len(level)
    pull = -_UNSEEN_SKEWNESS * third * offset / np.maximum(3 * second**2, 1e-30)
    pull = np.clip(pull, 0.0, 1.0)
    np.multiply.outer(offset * (pull - pull**2 / 3), level, out=terms)
    return np.subtract(block, terms, out=terms)
