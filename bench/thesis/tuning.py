"""Laplacian smoothing at its best radius and rho, for samples too large for a grid.

The search runs on pilot samples and the error is measured on fresh ones, so it is not flattered
by the choice. It moves over the mean degree and over rho times that degree, which vary slowly
with n, and so starts each size from the optimum of the one before.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

import lapgraph as lg
from bench.thesis.findings import Array, Results, padded
from lapgraph.datasets import RegressionData

STEP = math.sqrt(2)


def cube_radius(n: int, dim: int, degree: float) -> float:
    """The radius that gives an inner point of ``[-1, 1]^dim`` this many neighbours."""
    ball = math.pi ** (dim / 2) / math.gamma(dim / 2 + 1)
    return 2 * (degree / (n * ball)) ** (1 / dim)


def descend(loss: Callable[[int], float], start: int) -> int:
    """Walk from `start` to an integer at which a cached `loss` has a local minimum."""
    for direction in (1, -1):
        position = start
        while loss(position + direction) < loss(position):
            position += direction
        if position != start:
            return position
    return start


def tuned_smoothing(
    make: Callable[[int], RegressionData], sizes: Sequence[int], repeats: Sequence[int]
) -> Results:
    """The in-sample error of each run at each size, with the degree and strength chosen."""
    optimum, errors, chosen = (8, 6), [], []
    for n, count in zip(sizes, repeats, strict=True):
        optimum = _search([make(n) for _ in range(max(1, count // 4))], *optimum)
        degree, strength = STEP ** np.array(optimum)
        fresh = (make(n) for _ in range(count))
        errors.append([_error(data, _graph(data, degree), strength / degree) for data in fresh])
        chosen.append((degree, strength))
    degrees, strengths = np.transpose(chosen)
    return {"errors": padded(errors), "degree": degrees, "strength": strengths}


def _search(pilots: list[RegressionData], degree_step: int, strength_step: int) -> tuple[int, int]:
    best_strength: dict[int, int] = {}

    @functools.cache
    def least_error(i: int) -> float:
        graphs = [_graph(data, STEP**i) for data in pilots]

        @functools.cache
        def error(j: int) -> float:
            return sum(_error(*run, STEP ** (j - i)) for run in zip(pilots, graphs, strict=True))

        best_strength[i] = descend(error, best_strength.get(degree_step, strength_step))
        return error(best_strength[i])

    least_error(degree_step)
    best = descend(least_error, degree_step)
    return best, best_strength[best]


def _graph(data: RegressionData, degree: float) -> lg.Graph:
    return lg.radius_graph(data.X, cube_radius(*data.latent.shape, degree))


def _error(data: RegressionData, graph: lg.Graph, rho: float) -> float:
    return float(np.mean((lg.smooth(graph, data.y, rho, rtol=1e-4) - data.signal) ** 2))


def stacked(results: Sequence[Results]) -> dict[str, Array]:
    """Results with the same keys, joined along a new first axis."""
    return {key: np.stack([result[key] for result in results]) for key in results[0]}
