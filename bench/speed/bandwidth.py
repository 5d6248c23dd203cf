"""Memory bandwidth

How near the two passes that move the most bytes come to what the memory can do, measured in the
same run. The limit for the product `L @ x` is NumPy's rate of reading a 512 MB array; its bytes
are the graph's arrays, x and the result. The limit for building a graph from a tree is NumPy's rate
of filling a new array, page faults included; its bytes are the edges written.

A product "on rows" is in float64. One "on slices" is the multigrid's, in float32 on a compact copy
of the graph. A solve makes all its products but the last on slices if the graph is unweighted, and
otherwise all but one an iteration.
"""

from functools import partial
from pathlib import Path

import numpy as np

from bench import tables, workloads
from bench.case import Case, Contender, close
from bench.results import CaseResult
from bench.workloads import Array, Workload
from lapgraph import Graph, KDTree, knn_graph, radius_graph


def _graph(w: Workload) -> Graph:
    if w.radius is None:
        return knn_graph(w.points(), w.n_neighbors, kernel="inverse_square")
    return radius_graph(w.points(), w.radius)


def _edge_bytes(graph: Graph) -> float:
    return graph._core.offsets.nbytes + graph._core.columns.nbytes + graph._core.weights.nbytes


def _graph_and_vector(w: Workload) -> tuple[Graph, Array]:
    graph = _graph(w)
    return graph, np.random.default_rng(0).random(graph.n_nodes)


def _scipy_product(dtype: type) -> Contender:
    """Every contender works in the graph's inner order, as a solver does."""

    def prepare(state: tuple[Graph, Array]):
        graph, x = state
        L = graph.laplacian()[graph._core.order][:, graph._core.order].sorted_indices()
        return L.astype(dtype), x.astype(dtype)

    return Contender("scipy", lambda state, _: state[0] @ state[1], prepare)


def _product(w: Workload) -> Case:
    ours = Contender(
        "lapgraph",
        lambda state, threads: (state[0], state[0]._core.laplacian_times(state[1], threads)),
        answer=lambda result: result[1],
        facts=lambda result: {"bytes": _edge_bytes(result[0]) + 2 * result[1].nbytes},
    )
    data, peers = partial(_graph_and_vector, w), [_scipy_product(np.float64)]
    return Case(
        f"product-{w.name}", f"product on rows, {w.name}", data, ours, peers, agree=close(1e-12)
    )


def _sliced_product(w: Workload) -> Case:
    def prepare(state: tuple[Graph, Array]):
        laplacian, x = state[0]._laplacian, np.pad(state[1].astype(np.float32), (0, 16))
        laplacian.sliced_product(x)  # which builds the slices
        return laplacian, x

    ours = Contender(
        "lapgraph",
        lambda state, _: state[0].sliced_product(state[1]),
        prepare,
        answer=lambda result: result[0] / result[1],
        facts=lambda result: {"bytes": result[2] + 2 * result[0].nbytes},
    )
    data, peers = partial(_graph_and_vector, w), [_scipy_product(np.float32)]
    title = f"product on slices, {w.name}"
    rounding = 1e-6 if w.radius else 0.1  # A weight is cut to a byte.
    return Case(f"product-slices-{w.name}", title, data, ours, peers, agree=close(rounding))


def _output(w: Workload) -> Case:
    ours = Contender(
        "lapgraph",
        lambda tree, _: radius_graph(tree, w.radius),
        prepare=KDTree,
        answer=lambda graph: graph.n_edges,
        facts=lambda graph: {"bytes": _edge_bytes(graph)},
    )
    return Case(f"output-{w.name}", f"edge output, {w.name}", w.points, ours)


def _limits(n_bytes: int) -> list[Case]:
    def limit(run) -> Contender:
        return Contender("NumPy", run, answer=lambda _: None, facts=lambda _: {"bytes": n_bytes})

    ones = partial(np.ones, n_bytes // 4, np.int32)
    return [
        Case("limit-read", "reading", ones, limit(lambda array, _: array.max())),
        Case("limit-write", "filling new memory", tuple, limit(lambda *_: ones())),
    ]


def cases(quick: bool) -> list[Case]:
    plane, cube, towns = workloads.plane(quick), workloads.cube(quick), workloads.towns(quick)
    limits = _limits(2**20 if quick else 2**29)
    products = [case(w) for case in (_product, _sliced_product) for w in (towns, plane)]
    return [*limits, *products, _output(plane), _output(cube)]


def report(results: dict[str, CaseResult], docs: Path) -> str:
    def rate(name: str) -> float:
        timing = results[name].ours()
        return timing.facts["bytes"] / timing.seconds / 1e9

    rows = []
    for name, result in results.items():
        limit = {"product": "limit-read", "output": "limit-write"}.get(name.partition("-")[0])
        share = f"{rate(name) / rate(limit):.0%}" if limit in results else ""
        peer = tables.duration(best) if (best := result.best_peer()) else ""
        rows.append(
            [result.title, tables.duration(result.ours()), f"{rate(name):.1f}", share, peer]
        )
    return tables.table(["Pass", "One thread", "GB/s", "Of the limit", "scipy, same order"], rows)
