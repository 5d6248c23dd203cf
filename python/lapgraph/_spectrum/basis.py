"""Repeated eigenvalues, and one fixed choice of signs and bases."""

import numpy as np
from numpy.typing import NDArray

from lapgraph._spectrum.workers import Floats, Workers

#: Entries this close, relative to the larger, count as equally large. The first row wins.
_TIED = 1e-3


def group_ends(values: Floats, slack: Floats | float) -> NDArray[np.intp]:
    """Where each run of equal values ends, in ascending ``values`` that are right to ``slack``."""
    reach = 1e-9 * values + slack
    apart = np.diff(values) > np.maximum(reach[1:], reach[:-1])
    return np.flatnonzero(np.append(apart, len(values) > 0)) + 1


def signs(vectors: Floats, rows: NDArray[np.integer], workers: Workers) -> Floats:
    """The factors that make the largest entry of each column positive."""
    extremes = workers.map(
        lambda r: (vectors[r].max(axis=0), -vectors[r].min(axis=0)), vectors.shape
    )
    highest, lowest = np.max(list(extremes), axis=0)
    result = np.where(highest >= lowest, 1.0, -1.0)
    for column in np.flatnonzero(
        np.minimum(highest, lowest) > (1 - _TIED) * np.maximum(highest, lowest)
    ):
        result[column] = np.sign(vectors[_first_largest(vectors[:, column] ** 2, rows), column])
    return result


def standard_basis(vectors: Floats, count: int, rows: NDArray[np.integer]) -> Floats:
    """The first ``count`` vectors of a basis that depends only on the span of ``vectors``.

    The first vector is the one with the largest entry that any can have. The next is the same among
    those orthogonal to it, and so on: a pivoted Cholesky factor of ``vectors @ vectors.T``.
    """
    axes, left = np.empty((count, vectors.shape[1])), np.einsum("ij,ij->i", vectors, vectors)
    for done in range(count):
        axis = vectors[_first_largest(left, rows)]
        for _ in range(2):
            axis = axis - (axes[:done] @ axis) @ axes[:done]
        axes[done] = axis / np.linalg.norm(axis)
        left -= (vectors @ axes[done]) ** 2
    return vectors @ axes.T


def _first_largest(squares: Floats, rows: NDArray[np.integer]) -> int:
    tied = np.flatnonzero(squares >= (1 - _TIED) ** 2 * squares.max())
    return int(tied[np.argmin(rows[tied])])
