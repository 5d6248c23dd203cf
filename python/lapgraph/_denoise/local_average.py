"""The Nadaraya-Watson kernel average of values at the points of a tree."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._core import local_average as core
from lapgraph._graphs import KERNELS, KDTree, core_length, core_of, query_tree
from lapgraph._input import Floats, as_count, choose
from lapgraph._resources import resolve_threads


def window(
    tree: KDTree,
    bandwidth: float = 0.0,
    n_neighbors: int = 1,
    kernel: str = "epanechnikov",
    order: int = 2,
) -> core.Window:
    """The ball of radius `bandwidth`, widened wherever it holds fewer than `n_neighbors` points."""
    if (order := as_count(order, "order", 2)) % 2 or order > core.MAX_ORDER:
        raise ValueError(f"order must be even and at most {core.MAX_ORDER}, but order={order}.")
    return core.Window(
        core_length(tree, bandwidth, "bandwidth"),
        min(as_count(n_neighbors, "n_neighbors"), tree.n_points),
        choose(KERNELS, kernel, "kernel"),
        order,
    )


def local_average(
    tree: KDTree,
    values: Floats,
    mass: Floats,
    queries: ArrayLike,
    *,
    n_jobs: int | None = None,
    **settings: Any,
) -> Floats:
    """The (n, m) `values`, averaged around each query. The settings are those of `window`."""
    threads, shape = resolve_threads(n_jobs), window(tree, **settings)
    average = core.LocalAverage(core_of(tree), mass, values, threads)
    return average.predict(query_tree(tree, queries, threads), shape, threads)


def local_average_weights(
    tree: KDTree, mass: Floats, queries: ArrayLike, *, n_jobs: int | None = None, **settings: Any
) -> Floats:
    """The dense matrix that `local_average` applies to the values."""
    threads, shape = resolve_threads(n_jobs), window(tree, **settings)
    average = core.LocalAverage(core_of(tree), mass, np.empty((tree.n_points, 0)), threads)
    return average.weights(query_tree(tree, queries, threads), shape, threads)
