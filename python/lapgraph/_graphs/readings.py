"""How many readings the rows at one place stand for."""

from fractions import Fraction

import numpy as np

from lapgraph._graphs.groups import Indices
from lapgraph._input import Floats

_FEW_COPIES = 5  # Of the average row.
_MOST_COPIES = 10_000  # Of the lightest row in a table of counts.


def count_readings(site: Indices, values: Floats, weights: Floats) -> Floats:
    """For each row. It is one reading, whose weight is its precision, but in two cases.

    If no site's rows differ, they are copies of one reading, and say nothing of the noise. And if y
    takes few values, whole weights count equal readings, as in a table of successes and failures.
    """
    member = np.empty(site.max() + 1, dtype=np.intp)
    member[site] = np.arange(len(site))
    if (values == values[member[site]]).all():
        return np.asarray(weights / np.bincount(site, weights)[site])
    if weights.min() == weights.max() or weights.min() < 1e-12 * weights.max():
        return np.ones(len(site))
    kinds, kind = np.unique(values, axis=0, return_inverse=True)
    counts = _as_counts(weights)
    if counts is None or len(kinds) ** 2 > np.clip(len(site), 100, 10_000):
        return np.ones(len(site))
    is_table = len(np.unique(site * len(kinds) + kind.ravel())) == len(site)
    return counts if is_table or counts.mean() <= _FEW_COPIES else np.ones(len(site))


def _as_counts(weights: Floats) -> Floats | None:
    """The weights as whole multiples of one unit, if they are."""
    counts, lightest = weights / weights.min(), 1
    while (broken := np.abs(counts - counts.round()) > 1e-9 * counts).any():
        parts = Fraction(counts[broken].min()).limit_denominator(_MOST_COPIES).denominator
        counts, lightest = counts * parts, lightest * parts
        if parts == 1 or lightest > _MOST_COPIES:
            return None
    return np.asarray(counts.round())
