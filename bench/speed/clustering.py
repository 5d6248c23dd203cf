"""Clustering

One push and one sweep on sorted points, against networkit's `PageRankNibble` with the same alpha
and eps. Our time is that of a graph's first query, unless the row says "repeated". The answers
agree if one cluster holds nine tenths of the other and is at most twice as large.

The partitions start from a graph of 15 neighbours, against two iterations of igraph's Leiden on
modularity. Neither is told the number. They agree if each has a purity of 0.9 in the other's
clusters or the other in its own, since Leiden splits even clusters.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench import workloads
from bench.case import Case, Contender
from bench.speed._native import installed
from bench.speed._peers import scipy_pairs
from bench.workloads import Array, Workload
from lapgraph import (
    Cluster,
    Graph,
    KDTree,
    LaplacianClustering,
    knn_graph,
    local_cluster,
    local_clusters,
    radius_graph,
)

networkit = importlib.import_module("networkit") if installed("networkit") else None
igraph = importlib.import_module("igraph") if installed("igraph") else None
Seeded = tuple[Any, int]


def _seeded(workload: Workload) -> Seeded:
    X = workload.points(presorted=True)
    return X, int(np.argmin(((X - 0.5) ** 2).sum(axis=1)))


def _networkit_graph(X: Array, radius: float) -> Any:
    i, j = np.ascontiguousarray(scipy_pairs(X, radius).T)
    graph = networkit.Graph(len(X))
    graph.addEdges((i, j))
    return graph


def _nibble(graph: Any, seed: int, alpha: float, eps: float) -> set[int]:
    return networkit.scd.PageRankNibble(graph, alpha, eps).expandOneCommunity(seed)


def _nested(ours: set[int], theirs: set[int]) -> bool:
    smaller, larger = sorted([len(ours), len(theirs)])
    return len(ours & theirs) >= 0.9 * smaller and larger <= 2 * smaller


def _ours(query: Callable[..., Cluster], build: Callable[[Any], Any]) -> Contender:
    return Contender(
        "lapgraph",
        prepare=lambda data: (build(data[0]), data[1]),
        run=lambda state, threads: query(*state),
        answer=lambda cluster: set(cluster.nodes.tolist()),
        facts=lambda cluster: {"cluster": len(cluster.nodes), "swept": len(cluster.profile.order)},
    )


def _race(
    name: str,
    title: str,
    workload: Workload,
    ours: Contender,
    peer: Contender,
) -> Case:
    return Case(
        name,
        title,
        data=partial(_seeded, workload),
        ours=ours,
        peers=[peer] * bool(networkit),
        agree=_nested,
    )


def _on_a_graph(name: str, workload: Workload, alpha: float, eps: float) -> Case:
    radius = workload.radius
    ours = _ours(partial(local_cluster, alpha=alpha, eps=eps), partial(radius_graph, radius=radius))
    peer = Contender(
        "networkit",
        prepare=lambda data: (_networkit_graph(data[0], radius), data[1]),
        run=lambda state, threads: _nibble(*state, alpha, eps),
        answer=set,
    )
    title = f"push and sweep, plane, n={workload.n:,}, alpha={alpha}, eps={eps}"
    return _race(name, title, workload, ours, peer)


def _from_points(workload: Workload, alpha: float, eps: float) -> Case:
    radius = workload.radius
    ours = _ours(partial(local_cluster, radius=radius, alpha=alpha, eps=eps), lambda X: X)
    peer = Contender(
        "scipy, then networkit",
        run=lambda data, threads: _nibble(_networkit_graph(data[0], radius), data[1], alpha, eps),
        answer=set,
    )
    title = "first cluster, straight from the points, plane"
    return _race("cluster-from-points", title, workload, ours, peer)


def _repeated(name: str, workload: Workload, on_tree: bool, alpha: float, eps: float) -> Case:
    """The cost of a query that is not the first, which must not depend on n."""
    query = partial(
        local_cluster, alpha=alpha, eps=eps, radius=workload.radius if on_tree else None
    )

    def build(X: Array) -> Graph | KDTree:
        built = KDTree(X) if on_tree else radius_graph(X, workload.radius)
        query(built, 0)
        return built

    title = f"repeated query on a {'kept tree' if on_tree else 'graph'}, n={workload.n:,}"
    return Case(name, title, partial(_seeded, workload), _ours(query, build))


def _batch(workload: Workload, n_seeds: int, alpha: float, eps: float) -> Case:
    ours = Contender(
        "lapgraph",
        prepare=partial(radius_graph, radius=workload.radius),
        run=lambda graph, threads: local_clusters(graph, range(n_seeds), alpha=alpha, eps=eps),
        answer=len,
        threaded=True,
    )
    return Case("cluster-batch", f"a batch of {n_seeds} seeds, plane", workload.points, ours)


def _mixture(n: int, dims: int) -> Graph:
    """Twenty round clusters that touch, in a lattice."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, dims))
    X[:, :2] += 6 * np.column_stack(np.divmod(rng.integers(20, size=n), 5))
    return knn_graph(X, 15)


def _one_refines_the_other(ours: Array, theirs: Array) -> bool:
    counts = sp.coo_array((np.ones(len(ours)), (ours + 1, theirs))).toarray()
    return bool(max(counts.max(axis=axis).sum() for axis in (0, 1)) >= 0.9 * len(ours))


def _partition(name: str, n: int, dims: int) -> Case:
    ours = Contender(
        "lapgraph",
        lambda graph, threads: LaplacianClustering(n_jobs=threads).fit_predict(graph),
        facts=lambda labels: {"clusters": int(labels.max()) + 1},
    )
    leiden = Contender(
        "igraph's Leiden",
        prepare=lambda graph: igraph.Graph(n, np.column_stack(sp.triu(graph.adjacency()).coords)),
        run=lambda graph, threads: graph.community_leiden("modularity"),
        answer=lambda found: np.array(found.membership),
    )
    title = f"partition of a graph, {dims} dimensions, n={n:,}"
    data = partial(_mixture, n, dims)
    return Case(name, title, data, ours, [leiden] * bool(igraph), _one_refines_the_other)


def cases(quick: bool) -> list[Case]:
    plane = workloads.plane(quick)
    usual = (0.1, 1e-5) if quick else (0.01, 1e-6)
    sizes = {"small": 2000, "large": 4000} if quick else {"small": 100_000, "large": 10_000_000}
    return [
        _on_a_graph("push-plane", plane, *usual),
        _on_a_graph("push-1000", plane.resized(1000), 0.1, 1e-5),
        _from_points(plane, *usual),
        *(
            _repeated(f"push-{kind}-{label}", plane.resized(n), kind == "tree", *usual)
            for kind in ("graph", "tree")
            for label, n in sizes.items()
        ),
        _batch(plane, 200, *usual),
        *(_partition(f"partition-{d}d", 3000 if quick else 100_000, d) for d in (2, 10)),
    ]
