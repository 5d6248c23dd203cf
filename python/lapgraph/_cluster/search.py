"""The cluster around a seed, from a graph or from points."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._cluster.arguments import (
    MIN_ALPHA,
    Limits,
    Seeds,
    SeedsLike,
    as_alpha,
    as_eps,
    as_seed_batch,
    as_seeds,
)
from lapgraph._cluster.domain import Domain, as_source, count_rows, make_domain, seeds_at
from lapgraph._cluster.results import Cluster, read_sweep
from lapgraph._cluster.vectors import push_budget, solve_pagerank
from lapgraph._core import local as core
from lapgraph._graphs import Graph, KDTree
from lapgraph._input import as_real
from lapgraph._progress import progress_bar
from lapgraph._resources import resolve_threads

AlphaLike: TypeAlias = Literal["auto"] | float | Sequence[float]

_SMALL_GRAPH = 2**26  # As many edges as a query on the tree may keep anyway.


def local_cluster(
    G_or_X: Graph | KDTree | ArrayLike,
    seeds: SeedsLike | None = None,
    *,
    location: ArrayLike | None = None,
    alpha: AlphaLike = "auto",
    eps: float | None = None,
    radius: float | None = None,
    kernel: str = "boxcar",
    sweep_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    n_jobs: int | None = None,
) -> Cluster:
    """Find the cluster around a seed with personalized PageRank.

    Parameters
    ----------
    G_or_X : Graph, sparse matrix, KDTree or array-like of shape (n, d)
        A dense array means points. Without `radius`, points are joined to their 12 nearest
        neighbours, and repeated rows are merged. A `KDTree` keeps that graph for the next query.
    seeds : int, collection of int, boolean mask, or dict
        The rows from which the walk starts, or a dict from rows to weights.
    location : array-like of shape (d,), optional
        In place of `seeds`: start from the row nearest to these coordinates.
    alpha : "auto", float or list of float, default="auto"
        ``"auto"`` widens the search until the sweep has a clear valley, at a cost that follows the
        size of the cluster. A number gives Algorithm 1 of the thesis: the sweep set of the smallest
        normalized cut, for that teleport probability. A list gives the best of several.
    eps : float, optional
        With a given `alpha`, the accuracy of the PageRank, as in `pagerank`. 0 solves exactly, on
        the whole graph.
    radius : float, optional
        Join the points within this distance, as `radius_graph` does, but find the edges only where
        the walk goes. The graph is built only for ``eps=0``, or once the pushes have cost as much
        as a solve on all of it. With `max_size` or a given `alpha`, pushes never build a large one.
    kernel : str, default="boxcar"
        The weights within `radius`, as in `radius_graph`.
    sweep_range : (float, float), optional
        With a given `alpha`, the range (L, U) of Algorithm 1, as in `sweep_cut`.
    min_size, max_size : int, optional
        Bounds on the number of rows; ``"auto"`` looks for at least 10 by default. A component below
        `min_size` is returned whole. `max_size` also bounds the cost of ``"auto"``.
    n_jobs : int, optional
        Threads for building a tree or a graph; by default every core the process may use.

    Returns
    -------
    Cluster
        With the sweep's `profile`, and smaller and larger `candidates`.

    Examples
    --------
    >>> X = np.r_[np.arange(50), np.arange(100, 200)].reshape(-1, 1)
    >>> len(local_cluster(X, 7).nodes)
    50
    """
    if (seeds is None) == (location is None):
        raise TypeError("Give either seeds or location.")
    search = _Search.checked(alpha, eps, Limits(sweep_range, min_size, max_size), n_jobs)
    source = as_source(G_or_X, n_jobs)
    if seeds is not None:
        batch = [as_seeds(seeds, count_rows(source))]
    else:
        point = np.atleast_2d(as_real(location, "location"))  # type: ignore[arg-type]
        if len(point) != 1:
            raise ValueError(f"location has {len(point)} rows. For several, use local_clusters.")
        batch = seeds_at(source, point)
    return search.run(make_domain(source, radius, kernel, n_jobs), batch)[0]


def local_clusters(
    G_or_X: Graph | KDTree | ArrayLike,
    seeds: Iterable[SeedsLike] | None = None,
    *,
    locations: ArrayLike | None = None,
    alpha: AlphaLike = "auto",
    eps: float | None = None,
    radius: float | None = None,
    kernel: str = "boxcar",
    sweep_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> list[Cluster]:
    """Find the cluster around each of many seeds, on threads.

    Each is what `local_cluster` returns, which describes the other parameters.

    Parameters
    ----------
    seeds : iterable
        For each cluster a row, a collection of rows, or a dict from rows to weights.
    locations : array-like of shape (m, d), optional
        In place of `seeds`.
    progress : bool, default=False
        Show a bar.

    Returns
    -------
    list of Cluster
    """
    if (seeds is None) == (locations is None):
        raise TypeError("Give either seeds or locations.")
    search = _Search.checked(alpha, eps, Limits(sweep_range, min_size, max_size), n_jobs)
    source = as_source(G_or_X, n_jobs)
    if seeds is not None:
        batch = as_seed_batch(seeds, count_rows(source))
    else:
        batch = seeds_at(source, locations)  # type: ignore[arg-type]
    domain = make_domain(source, radius, kernel, n_jobs)

    clusters: list[Cluster] = []
    step = 64 * resolve_threads(n_jobs)
    with progress_bar(progress, "seed", len(batch)) as bar:
        for first in range(0, len(batch), step):
            clusters += search.run(domain, batch[first : first + step])
            bar.advance(len(clusters) - first)
    return clusters


@dataclass(frozen=True)
class _Search:
    alphas: list[float | None]  # None is "auto".
    eps: float | None
    limits: Limits
    n_jobs: int | None

    @classmethod
    def checked(cls, alpha: Any, eps: Any, limits: Limits, n_jobs: int | None) -> "_Search":
        limits.to_core()
        if not isinstance(alpha, str):
            if np.size(alpha) == 0:
                raise ValueError("alpha is an empty list.")
            alphas = alpha if np.ndim(alpha) else [alpha]
            return cls([as_alpha(one) for one in alphas], as_eps(eps), limits, n_jobs)
        if alpha != "auto":
            raise ValueError(f"alpha must be 'auto', a number or a list of them, not {alpha!r}.")
        if eps is not None or limits.sweep_range is not None:
            raise ValueError("alpha='auto' sets eps and sweep_range itself. Give a numeric alpha.")
        return cls([None], None, limits, n_jobs)

    def run(self, domain: Domain, batch: list[Seeds]) -> list[Cluster]:
        nodes = [domain.to_nodes(seeds) for seeds in batch]
        by_alpha = [self._for_alpha(domain, nodes, alpha) for alpha in self.alphas]
        best = []
        for seeds, *clusters in zip(batch, *by_alpha, strict=True):
            if not (found := [cluster for cluster in clusters if cluster is not None]):
                raise self.limits.unmet(f"seed {seeds.rows[0]}")
            best.append(min(found, key=lambda cluster: cluster.normalized_cut))
        return best

    def _for_alpha(
        self, domain: Domain, batch: list[Seeds], alpha: float | None
    ) -> list[Cluster | None]:
        graph, copies = domain.graph, domain.copies
        limits = self.limits.to_core(None if copies is None else copies.counts)
        sweeps: list[Any] = [None] * len(batch)
        if self.eps != 0:
            sweeps = core.clusters(
                graph._core,
                np.cumsum([0, *(len(seeds.rows) for seeds in batch)]),
                np.concatenate([seeds.rows for seeds in batch]),
                np.concatenate([seeds.shares for seeds in batch]),
                alpha or 0,
                self.eps or 0,
                limits,
                self._max_visits(domain, alpha),
                resolve_threads(self.n_jobs) if len(batch) > 1 else 1,
            )
        for i, seeds in enumerate(batch):
            if sweeps[i] is None:
                whole = graph if isinstance(graph, Graph) else graph.built
                # "auto" takes the alpha that its widening would reach on the whole graph.
                teleport = alpha or max(0.5 / whole.n_nodes, MIN_ALPHA)
                rows, values = solve_pagerank(whole, seeds, teleport, self.n_jobs)
                sweep = core.sweep(whole._core, rows, values, limits, by_valley=alpha is None)
                sweeps[i] = (teleport, *sweep[1:])
        return [read_sweep(sweep, copies) for sweep in sweeps]

    def _max_visits(self, domain: Domain, alpha: float | None) -> float:
        """When pushes give way to a solve. A search with bounds never builds a large graph."""
        graph = domain.graph
        bounded = alpha is not None or self.limits.max_size is not None
        if bounded and not isinstance(graph, Graph) and graph.n_edges > _SMALL_GRAPH:
            return math.inf
        return push_budget(graph.n_edges)
