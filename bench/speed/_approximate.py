"""The kNN graph at a recall of 0.98, beside the approximate indexes."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

import numpy as np
from sklearn.neighbors import NearestNeighbors

from bench import workloads
from bench.case import Case, Contender
from bench.speed import _native
from bench.workloads import Array
from lapgraph import knn_graph

K, RECALL = 15, 0.98
#: The recall is measured on so many rows, the first.
_SAMPLE = 1000


def _recall(found: list | np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([np.isin(*pair) for pair in zip(truth, found, strict=False)]))


def _least_effort(
    search: Callable[[Array, int], np.ndarray], X: Array, truth: np.ndarray, effort: int
) -> np.ndarray:
    """Every row's neighbours, at the least effort that gives the sample its recall."""
    while _recall(search(X[:_SAMPLE], effort), truth) < RECALL:
        effort += effort // 5 + 1
    return search(X, effort)


def _ivf(X: Array, truth: np.ndarray) -> np.ndarray:
    import faiss

    faiss.omp_set_num_threads(1)
    index = faiss.index_factory(X.shape[1], f"IVF{int(3 * len(X) ** 0.5)},Flat")
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 3, 20, 1
    index.train(X)
    index.add(X)

    def search(queries: Array, effort: int) -> np.ndarray:
        index.nprobe = effort
        return index.search(queries, K + 1)[1]

    return _least_effort(search, X, truth, 4)


def _faiss_hnsw(X: Array, truth: np.ndarray) -> np.ndarray:
    import faiss

    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.hnsw.efConstruction = 40
    index.add(X)

    def search(queries: Array, effort: int) -> np.ndarray:
        index.hnsw.efSearch = effort
        return index.search(queries, K + 1)[1]

    return _least_effort(search, X, truth, K + 1)


def _hnswlib(X: Array, truth: np.ndarray) -> np.ndarray:
    import hnswlib

    index = hnswlib.Index("l2", X.shape[1])
    index.init_index(len(X), M=16, ef_construction=40)
    index.add_items(X, num_threads=1)

    def search(queries: Array, effort: int) -> np.ndarray:
        index.set_ef(effort)
        return index.knn_query(queries, K + 1, num_threads=1)[0]

    return _least_effort(search, X, truth, K + 1)


def _pynndescent(X: Array, truth: np.ndarray) -> np.ndarray:
    """Its lists count the row itself, and any shorter fall short of the recall."""
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=K + 2, random_state=0, n_jobs=1).neighbor_graph[0]


def _case(n: int, dims: int, quick: bool) -> Case:
    @cache
    def data() -> tuple[Array, np.ndarray]:
        X = workloads.embeddings(n, dims)
        exact = NearestNeighbors(n_neighbors=K + 1, algorithm="brute").fit(X.astype(float))
        return X, exact.kneighbors(X[:_SAMPLE].astype(float), return_distance=False)[:, 1:]

    def peer(name: str, module: str, build: Callable) -> list[Contender]:
        def prepare(given: tuple) -> tuple:
            import_module(module)
            if module == "pynndescent":  # It compiles itself during its first run of this size.
                build(*given)
            return given

        def recall(found: np.ndarray) -> float:
            return _recall(found, data()[1])

        return [
            Contender(name, lambda given, _: build(*given), prepare, recall)
        ] * _native.installed(module)

    ours = Contender(
        "lapgraph",
        lambda given, threads: knn_graph(given[0], K, recall=RECALL, n_jobs=threads),
        answer=lambda graph: _recall(graph.adjacency()[:_SAMPLE].tolil().rows, data()[1]),
        threaded=True,
    )
    peers = peer("faiss IVF", "faiss", _ivf) + peer("faiss HNSW", "faiss", _faiss_hnsw)
    peers += peer("hnswlib", "hnswlib", _hnswlib)
    if not quick:  # Compiling takes over a minute.
        peers += peer("pynndescent", "pynndescent", _pynndescent)
    title = f"{K}-NN graph at recall {RECALL}, {dims} dimensions, n={n:,}"
    return Case(f"recall-{dims}", title, data, ours, peers, agree=lambda *both: min(both) >= RECALL)


def cases(quick: bool) -> list[Case]:
    return [_case(6000 if quick else 100_000, dims, quick) for dims in (50, 384)]
