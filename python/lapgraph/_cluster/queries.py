"""Running a batch of local queries: pushes in the core, and a solve for those that give up."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapgraph._cluster.arguments import MIN_ALPHA, Limits, Seeds, as_alpha, as_eps
from lapgraph._cluster.domain import Domain
from lapgraph._cluster.results import Cluster, read_sweep
from lapgraph._cluster.vectors import push_budget, solve_pagerank
from lapgraph._core import local as core
from lapgraph._graphs import Graph, core_of
from lapgraph._resources import resolve_threads

_SMALL_GRAPH = 2**26  # As many edges as a query on the tree may keep anyway.


@dataclass(frozen=True)
class Search:
    alphas: list[float | None]  # None is "auto".
    eps: float | None
    limits: Limits
    n_jobs: int | None

    @classmethod
    def checked(cls, alpha: Any, eps: Any, limits: Limits, n_jobs: int | None) -> "Search":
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
        by_alpha = [self._for_alpha(domain, batch, alpha) for alpha in self.alphas]
        best = []
        for seeds, *clusters in zip(batch, *by_alpha, strict=True):
            if not (found := [cluster for cluster in clusters if cluster is not None]):
                raise self.limits.unmet(f"seed {seeds.rows[0]}")
            cluster, size = min(found, key=lambda one: one.normalized_cut), self.limits.size
            best.append(cluster if size is None else domain.ranked(cluster, seeds, size))
        return best

    def _for_alpha(
        self, domain: Domain, batch: list[Seeds], alpha: float | None
    ) -> list[Cluster | None]:
        graph, copies = domain.graph, domain.copies
        batch = [domain.to_nodes(seeds) for seeds in batch]
        limits = self.limits.to_core(None if copies is None else copies.counts)
        judged = alpha is None and self.limits.size is None
        sweeps: list[Any] = [None] * len(batch)
        if self.eps != 0:
            sweeps = core.clusters(
                core_of(graph) if isinstance(graph, Graph) else graph.implicit,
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
                # The levels must not vanish along a chain, nor all tie in a tightly knit network.
                teleport = alpha or max(whole.n_nodes**-1.5, MIN_ALPHA)
                rows, values = solve_pagerank(whole, seeds, teleport, self.n_jobs)
                sweep = core.sweep(core_of(whole), rows, values, limits, by_valley=judged)
                sweeps[i] = (teleport, *sweep[1:])
        return [read_sweep(sweep, copies, judged=judged) for sweep in sweeps]

    def _max_visits(self, domain: Domain, alpha: float | None) -> float:
        """When pushes give way to a solve. A search with bounds never builds a large graph."""
        graph = domain.graph
        bounded = alpha is not None or self.limits.max_size or self.limits.size
        if bounded and not isinstance(graph, Graph) and graph.n_edges > _SMALL_GRAPH:
            return math.inf
        return push_budget(graph.n_edges)
