"""How many readings the rows at one place stand for."""

from fractions import Fraction

import numpy as np

from lapgraph._graphs.groups import Indices
from lapgraph._input import Floats

_FEW_COPIES = 5  # Of the average row.
_MOST_COPIES = 10_000  # Of the lightest row in a table of counts.


def count_readings(site: Indices, values: Floats, weights: Floats) -> Floats:
    """For each row. It is one reading, whose weight is its precision, but in two cases.

    If no site's rows differ, they are copies of one reading, and say nothing of the noise, unless
    they are many and y takes few values. And whole weights count equal readings if they are small,
    or if y takes few values and each is listed once for a site, as in a table of frequencies.
    """
    member = np.empty(site.max() + 1, dtype=np.intp)
    member[site] = np.arange(len(site))
    ones = np.ones(len(site))
    if (values == values[member[site]]).all():
        many = len(site) > 2 * _FEW_COPIES * len(member) and _kinds(values) is not None
        return ones if many else np.asarray(weights / np.bincount(site, weights)[site])
    if (counts := _as_counts(weights)) is None or counts.mean() <= _FEW_COPIES:
        return ones if counts is None else counts
    kind = _kinds(values)
    is_table = kind is not None and len(np.unique(site * (kind.max() + 1) + kind)) == len(site)
    return counts if is_table else ones


def _kinds(values: Floats) -> Indices | None:
    """The number of each row's values, if they are few."""
    kinds, kind = np.unique(values, axis=0, return_inverse=True)
    return kind.ravel() if len(kinds) ** 2 <= np.clip(len(values), 100, 10_000) else None


def _as_counts(weights: Floats) -> Floats | None:
    """The weights as whole multiples of one unit, if they are."""
    if weights.min() < 1e-12 * weights.max():
        return None
    counts, lightest = weights / weights.min(), 1
    while (broken := np.abs(counts - counts.round()) > 1e-9 * counts).any():
        parts = Fraction(counts[broken].min()).limit_denominator(_MOST_COPIES).denominator
        counts, lightest = counts * parts, lightest * parts
        if parts == 1 or lightest > _MOST_COPIES:
            return None
    return np.asarray(counts.round())
