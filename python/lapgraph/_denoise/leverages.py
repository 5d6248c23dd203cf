"""The diagonal of a smoother: the weight of each node in its own fitted value."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import matrix_power

from lapgraph._graphs import Graph, Indices
from lapgraph._input import Floats

_DENSE_NODES = 4000
_DENSE_CONDITION = 1e7  # A dense factor then keeps nine digits.


def dense_leverages(graph: Graph, mass: Floats, rho: float, order: int) -> Floats | None:
    """The exact diagonal from a dense factor, or None where that is too large or too inexact."""
    stiffness = rho * (2 * graph.degree.max()) ** order
    if graph.n_nodes > _DENSE_NODES or not mass.all() or stiffness > _DENSE_CONDITION * mass.min():
        return None
    laplacian = graph.laplacian()
    matrix = rho * matrix_power(laplacian, order).toarray(order="F")
    matrix[np.diag_indices_from(matrix)] += mass
    factor = lapack.dpotrf(matrix, overwrite_a=True)[0]
    inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
    return np.asarray(mass * np.einsum("ij,ij->i", inverse, inverse))


def probed_leverages(
    smooth: Callable[[Floats], Floats], mass: Floats, position: Indices, n_probes: int
) -> Floats:
    """An unbiased estimate of the diagonal, and exact when there is a probe for each node.

    `position` is a permutation of the nodes. Those whose positions are equal modulo `n_probes`
    share a probe, with random signs, and the error is the sum of their effects on one another.
    """
    size = len(mass)
    n_probes = min(n_probes, size)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size)[position]
    # Dividing by the root of the mass probes the symmetric form, which has the least variance.
    root = np.sqrt(mass)
    entries = np.divide(signs, root, out=np.zeros(size), where=mass > 0)
    probe = position % n_probes
    leverages = np.empty(size)
    width = min(max(2**22 // size, 1), n_probes)
    for first in range(0, n_probes, width):
        nodes = np.flatnonzero((probe >= first) & (probe < first + width))
        columns = probe[nodes] - first
        block = np.zeros((size, columns.max() + 1))
        block[nodes, columns] = entries[nodes]
        leverages[nodes] = (signs * root)[nodes] * smooth(block)[nodes, columns]
    return leverages
