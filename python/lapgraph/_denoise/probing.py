"""The diagonal of a smoother that can only be applied to vectors."""

from collections.abc import Callable

import numpy as np

from lapgraph._graphs import Indices
from lapgraph._input import Floats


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
