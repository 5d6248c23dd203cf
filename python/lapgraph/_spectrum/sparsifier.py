"""Dropping edges while keeping the Laplacian's quadratic form (sections 4.3.4 and 5.1.2)."""

import math
from typing import Any

import numpy as np

from lapgraph._core import spectrum as core
from lapgraph._graphs import Graph, as_graph, laplacian_of, wrap_graph
from lapgraph._input import as_count, as_number, choose
from lapgraph._progress import progress_bar
from lapgraph._resources import require_memory, resolve_threads

_PROBES = 24
_FAILURE_CHANCE = 0.01


def sparsify(
    G: Any,
    factor: float | None = None,
    *,
    n_edges: int | None = None,
    method: str = "resistance",
    rng: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Graph:
    """A random subgraph, reweighted so that its Laplacian is close to that of `G`.

    Each edge is kept with a probability p that grows with its importance, and its weight is
    divided by p. If that splits a component, the most important edges that rejoin it are put back
    at their own weight.

    Parameters
    ----------
    G : Graph or sparse matrix
    factor : float, default 2
        Above 1. Keeps enough edges that ``f @ L @ f`` changes by at most this factor, up or down,
        for every f at once; so does each eigenvalue. With exact resistances that has a chance of
        99%. A graph that has no edges to spare comes back whole.
    n_edges : int, optional
        In place of `factor`, the number of edges to keep on average, before any are put back.
    method : {"resistance", "degree", "uniform"}
        An edge's importance is its weight times its effective resistance, estimated from 24
        solves; or times ``1 / degree[i] + 1 / degree[j]``, which needs none but overlooks
        bottlenecks; or the same for all. The last two meet `factor` only as far as they resemble
        the first.
    rng : int or numpy.random.Generator, optional
        By default a fixed seed, so that a call repeats.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool
        Show a bar for the solves.

    Returns
    -------
    Graph
        With the same nodes and components.
    """
    graph = as_graph(G)
    sampling = choose(core.Sampling.__members__, method, "method")
    threads = resolve_threads(n_jobs)
    if n_edges is None:
        factor = as_number(2 if factor is None else factor, "factor", 1, closed="neither")
        rate, n_edges = _rate(factor, graph.n_nodes), 0
    elif factor is not None:
        raise ValueError(f"Pass factor or n_edges, not both: {factor=}, {n_edges=}.")
    else:
        rate, n_edges = 0, as_count(n_edges, "n_edges")
        if n_edges < (forest := graph.n_nodes - graph.n_components):
            raise ValueError(
                f"It takes {forest:,} edges to keep the components whole, but {n_edges=}."
            )
    generator = np.random.default_rng(0 if rng is None else rng)
    seeds = int(generator.integers(2**63)), int(generator.integers(2**63))
    if graph.n_edges <= n_edges:
        return graph
    require_memory(
        56 * graph.n_edges, f"Sampling {graph.n_edges:,} edges", "Build a sparser graph."
    )
    with progress_bar(progress and method == "resistance", "solve", _PROBES) as bar:
        sample = core.sparsify(
            laplacian_of(graph), sampling, rate, n_edges, _PROBES, *seeds, bar.advance, threads
        )
    return wrap_graph(sample)


def _rate(factor: float, n: int) -> float:
    """The samples per unit of leverage at which the matrix Chernoff bound meets ``factor``.

    Falling short by the factor is likelier than exceeding it, and sets the exponent.
    """
    exponent = 1 - (1 + math.log(factor)) / factor
    return math.log(2 * n / _FAILURE_CHANCE) / max(exponent, 1e-100)
