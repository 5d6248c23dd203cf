"""How the size of the errors varies from place to place: their squares, smoothed on a graph."""

import numpy as np

from lapgraph._extend.observations import even_draw
from lapgraph._graphs import Nodes, mean_by
from lapgraph._input import Floats
from lapgraph._solve import Smoother

_LARGEST_SQUARE = 25  # Times the mean. One heavy-tailed error does not make a noisy place.
_EVIDENCE = 4  # In twice the log likelihood, for the level to vary at all.
_RHOS = 4.0 ** np.arange(3, -4, -1)


def local_levels(
    points: Floats, squares: Floats, counts: Floats, everywhere: Floats, threads: int
) -> tuple[Floats, Floats]:
    """The mean of the squares, which is 1 overall, around the points `everywhere`; and around each
    of their own points, from the others. Either half of them chooses the smoothing of the other."""
    squares = np.minimum(squares, _LARGEST_SQUARE)
    flat = np.ones(len(everywhere)), np.ones(len(squares))
    if len(squares) < 2 * _LARGEST_SQUARE or not squares.any():
        return flat
    nodes = Nodes.of(points, resolution=0, threads=threads)
    if nodes.size < 2:
        return flat
    node, half = nodes.node_of_row, even_draw(len(squares), 1) < 0.5

    def smooth(rho: float, used: Floats) -> Floats:
        mass, means = mean_by(node, squares[:, None], used, nodes.size)
        smoother = Smoother(nodes.graph, mass, rho, 1, threads, rtol=1e-3)
        return np.asarray(np.maximum(smoother.smooth(means)[:, 0], 1e-4))

    tried = [(float(counts @ squares) - _EVIDENCE, np.inf, np.ones(len(squares)))]
    for rho in _RHOS:
        held_out = np.where(
            half, smooth(rho, counts * ~half)[node], smooth(rho, counts * half)[node]
        )
        tried.append((float(counts @ (np.log(held_out) + squares / held_out)), rho, held_out))
        if len(tried) > 2 and tried[-1][0] > tried[-2][0] + _EVIDENCE:
            break
    _, rho, held_out = min(tried, key=lambda each: each[0])
    if rho == np.inf:
        return flat
    nearest = nodes.tree.query(everywhere, n_jobs=threads)[1]
    # From the neighbours alone, or light smoothing would give each point its own square.
    around = nodes.graph.adjacency(n_jobs=threads) @ smooth(rho, counts) / nodes.graph.degree
    return around[nearest], held_out
