"""Telling whether y varies with position inside tight clumps of points, or is only noise there."""

import numpy as np

from lapgraph._graphs import SAME_VALUE, Indices, KDTree, mean_by
from lapgraph._input import Floats
from lapgraph._regress.geometry import nearest

_NEIGHBORS = 4
# Both are low, since merging real detail costs far more than leaving repeats apart.
_CLEAR = 3.0  # Standard deviations.
_EXCESS = 4.0  # A ratio of variances.


def has_detail(clump: Indices, points: Floats, values: Floats, threads: int) -> bool:
    """Rows come clump by clump, in the order of a tree. A lone point is a clump of one."""
    return values.size > 0 and (
        _scatter_exceeds_noise(clump, values) or _neighbors_agree(clump, points, values, threads)
    )


def _scatter_exceeds_noise(clump: Indices, values: Floats) -> bool:
    """Noise would show between one clump and the next, as much as it does within them."""
    clump = np.cumsum(np.diff(clump, prepend=clump[0]) > 0)
    sizes, means = mean_by(clump, values, np.ones(len(clump)), clump[-1] + 1)
    if not 1 < len(sizes) < len(clump):
        return False
    within = ((values - means[clump]) ** 2).sum(axis=0) / (len(clump) - len(sizes))
    between = np.mean(np.diff(means, axis=0) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])[:, None], 0)
    return bool((within > _EXCESS * between + SAME_VALUE**2).any())


def _neighbors_agree(clump: Indices, points: Floats, values: Floats, threads: int) -> bool:
    """Whether, within the clumps, close points have values that are more alike than others.

    Rows are averaged in ever longer runs, to bring out a faint trend.
    """
    # A clump needs three points for some to be closer than others.
    while (kept := np.bincount(clump)[clump] > 2).any():
        points, values = points[kept], values[kept]
        _, first, clump, sizes = np.unique(
            clump[kept], return_index=True, return_inverse=True, return_counts=True
        )
        residuals = values - mean_by(clump, values, np.ones(len(clump)), len(sizes))[1][clump]
        edges = _close_pairs(clump, sizes, points, threads)
        agreement = (residuals[edges[0]] * residuals[edges[1]]).sum(axis=0)
        mean, spread = _agreement_by_chance(first, sizes, edges, residuals)
        if (agreement > mean + _CLEAR * spread + len(edges[0]) * SAME_VALUE**2).any():
            return True
        place = np.arange(len(clump)) - first[clump]
        even = np.flatnonzero((place % 2 == 0) & (place + 1 < sizes[clump]))
        points, values = ((each[even] + each[even + 1]) / 2 for each in (points, values))
        clump = clump[even]
    return False


def _close_pairs(
    clump: Indices, sizes: Indices, points: Floats, threads: int
) -> tuple[Indices, Indices]:
    """Each point with a few of the nearest in its clump, but under half of them. No pair twice."""
    n = len(points)
    found = nearest(KDTree(points, n_jobs=threads), points, min(_NEIGHBORS + 1, n), threads)[1]
    near = 3 * np.arange(found.shape[1]) <= sizes[clump, None]
    near &= (clump[found] == clump[:, None]) & (found != np.arange(n)[:, None])
    one, other = np.nonzero(near)[0], found[near]
    pairs = np.sort(np.minimum(one, other) * n + np.maximum(one, other))
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], n)


def _agreement_by_chance(
    first: Indices, sizes: Indices, edges: tuple[Indices, Indices], residuals: Floats
) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the sum of products on edges, if clumps are shuffled."""
    degrees = np.bincount(np.concatenate(edges), minlength=len(residuals))[:, None]
    n_edges = np.add.reduceat(degrees, first) / 2
    touching = np.add.reduceat(degrees * (degrees - 1), first)
    apart = n_edges * (n_edges - 1) - touching

    n, squares = sizes[:, None].astype(np.float64), residuals**2
    second, fourth = np.add.reduceat(squares, first), np.add.reduceat(squares**2, first)
    mean = -n_edges * second / (n * (n - 1))
    # Two edges are the same one, share one point, or share none.
    mean_square = (
        n_edges * (second**2 - fourth)
        + (touching - 3 * apart / np.maximum(n - 3, 1)) * (2 * fourth - second**2) / (n - 2)
    ) / (n * (n - 1))
    return mean.sum(axis=0), np.sqrt(np.maximum(mean_square - mean**2, 0).sum(axis=0))
