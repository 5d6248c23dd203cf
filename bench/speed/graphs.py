"""Graphs

Every time starts from the points and includes the tree. The peers are scipy's `cKDTree`, vesin's
cell list, pykdtree and scikit-learn. On plane and cube they build a CSR matrix, as we build a
graph. On roll, and for nearest neighbours, they stop at the lists of neighbours, while we go on
to a symmetric graph.
"""

from functools import partial

import numpy as np
import pykdtree.kdtree
import scipy.sparse as sp
from sklearn.neighbors import NearestNeighbors, radius_neighbors_graph

from bench import workloads
from bench.case import Case, Contender
from bench.speed import _peers
from bench.workloads import Workload
from lapgraph import Graph, knn_graph, radius_graph


def fingerprint(matrix: sp.sparray) -> np.ndarray:
    """Each row's sum of random integers, one for each column: exact, and changed by any edge."""
    labels = np.random.default_rng(0).integers(1, 2**40, matrix.shape[0])
    return matrix @ labels.astype(float)


def graph_fingerprint(graph: Graph) -> np.ndarray:
    return fingerprint(graph.adjacency())


def _pairs_fingerprint(n: int, pairs: np.ndarray) -> np.ndarray:
    directed = sp.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(n, n))
    return fingerprint(directed.maximum(directed.T))


def _lists_fingerprint(neighbors: np.ndarray) -> np.ndarray:
    """For lists that begin with the point itself."""
    n, width = neighbors.shape
    pairs = np.column_stack([np.repeat(np.arange(n), width - 1), neighbors[:, 1:].ravel()])
    return _pairs_fingerprint(n, pairs)


def _case(w: Workload, name: str, title: str, **fields) -> Case:
    presorted = partial(w.points, presorted=True) if w.name != "vectors" else None
    return Case(f"{name}-{w.name}", title, w.points, presorted=presorted, **fields)


def _our_radius_graph(w: Workload) -> Contender:
    return Contender(
        "lapgraph",
        lambda X, threads: radius_graph(X, w.radius, n_jobs=threads),
        answer=graph_fingerprint,
        threaded=True,
    )


def _radius_case(w: Workload, export: bool) -> Case:
    matrix_builder = partial(Contender, answer=fingerprint, threaded=True)
    exported = matrix_builder(
        "lapgraph",
        lambda X, threads: radius_graph(X, w.radius, n_jobs=threads).adjacency(),
    )
    vesin = matrix_builder(
        "vesin",
        lambda X, threads: _peers.vesin_radius_graph(X, w.radius, threads, sort=export),
    )
    scipy = matrix_builder(
        "scipy", lambda X, _: _peers.scipy_radius_graph(X, w.radius), threaded=False
    )
    sklearn = matrix_builder(
        "scikit-learn",
        lambda X, threads: radius_neighbors_graph(X, w.radius, n_jobs=threads),
    )
    return _case(
        w,
        "csr" if export else "radius",
        f"radius graph{' as sorted CSR' * export}, {w.name}",
        ours=exported if export else _our_radius_graph(w),
        peers=[vesin, scipy],
        slower_peers=[] if export else [sklearn],
        targets=(3, 5) if export else (8, 12),
    )


def _roll_case(w: Workload) -> Case:
    scipy = Contender(
        "scipy",
        lambda X, _: _peers.scipy_pairs(X, w.radius),
        answer=partial(_pairs_fingerprint, w.n),
    )
    ours = _our_radius_graph(w)
    return _case(w, "radius", "radius graph, roll", ours=ours, peers=[scipy], targets=(1, 4))


def _knn_case(w: Workload, peers: list[Contender], targets: tuple[float | None, float]) -> Case:
    ours = Contender(
        "lapgraph",
        lambda X, threads: knn_graph(X, w.n_neighbors, n_jobs=threads),
        answer=graph_fingerprint,
        threaded=True,
    )
    title = f"kNN graph, {w.name}, k={w.n_neighbors}"
    return _case(w, "knn", title, ours=ours, peers=peers, targets=targets)


def cases(quick: bool) -> list[Case]:
    plane, cube, vectors = (
        workloads.plane(quick),
        workloads.cube(quick),
        workloads.vectors(quick),
    )
    k = plane.n_neighbors + 1
    searcher = partial(Contender, answer=_lists_fingerprint, threaded=True)
    trees = [
        searcher(
            "pykdtree",
            lambda X, _: pykdtree.kdtree.KDTree(X).query(X, k, sqr_dists=True)[1],
        ),
        searcher(
            "scipy",
            lambda X, threads: _peers.scipy_tree(X).query(X, k, workers=threads)[1],
        ),
    ]
    brute = NearestNeighbors(n_neighbors=vectors.n_neighbors + 1, algorithm="brute")
    brute_force = searcher(
        "scikit-learn", lambda X, _: brute.fit(X).kneighbors(X, return_distance=False)
    )
    return [
        *(_radius_case(w, export) for export in (False, True) for w in (plane, cube)),
        _roll_case(workloads.roll(quick)),
        _knn_case(plane, trees, (4, 7)),
        _knn_case(vectors, [brute_force], (None, 1.5)),
    ]
