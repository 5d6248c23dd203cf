"""The cases that find the smallest eigenpairs of a graph that is already built."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from bench import workloads
from bench.case import Case, Contender
from bench.speed import _native, _peers
from bench.workloads import Array, Workload
from lapgraph import Graph, eigenpairs

RTOL = 1e-6


def shift_invert(W: sp.csr_array, k: int, factorize: Callable) -> Array:
    """The first `k` positive eigenvalues."""
    shift = 1e-8 * W.sum() / W.shape[0]
    factor, labels = factorize(_peers.smoothing_matrix(W, 1.0, shift)), connected_components(W)[1]
    sizes = np.bincount(labels)

    def centred(x: Array) -> Array:
        return x - (np.bincount(labels, x) / sizes)[labels]

    inverse = LinearOperator(W.shape, lambda x: centred(factor.solve(centred(x))), dtype=float)
    start = centred(np.random.default_rng(0).standard_normal(W.shape[0]))
    return np.sort(1 / eigsh(inverse, k, v0=start, tol=RTOL)[0] - shift)


def normalized(W: sp.csr_array, k: int) -> Array:
    """The same for the normalised Laplacian of a connected graph, with no factor."""
    scale = sp.diags_array(W.sum(axis=1) ** -0.5)
    start = np.random.default_rng(0).standard_normal(W.shape[0])
    return np.sort(1 - eigsh(scale @ W @ scale, k + 1, which="LA", v0=start, tol=RTOL)[0])[1:]


def _case(
    name: str, k: int, data: Callable, build: Callable, peers: list[Contender], **options: str
) -> Case:
    ours = Contender(
        "lapgraph",
        lambda G, threads: eigenpairs(G, G.n_components + k, n_jobs=threads, **options),
        build,
        answer=lambda pairs: pairs[0][-k:],
        threaded=True,
    )
    title = f"{k} {'normalised ' * bool(options)}eigenpairs, {name}"
    return Case(f"eigenpairs-{name}-{k}", title, data, ours, peers, _agree)


def _agree(ours: Array, theirs: Array) -> bool:
    return bool(np.abs(ours - theirs).max() <= 1e-7 * theirs[-1])


def _on_points(w: Workload, k: int) -> Case:
    def peer(name: str, factorize: Callable) -> Contender:
        return Contender(
            name,
            lambda W, _: shift_invert(W, k, factorize),
            lambda X: w.graph(X[workloads.tree_order(X)]).adjacency(),
        )

    cholmod = peer("eigsh on CHOLMOD", partial(_native.Cholmod, many_solves=True))
    peers = [cholmod] * _native.installed("cholmod") + [peer("SciPy", _peers.symmetric_lu)]
    return _case(w.name, k, w.distinct_points, w.graph, peers)


def _beside_arpack(w: Workload, k: int) -> Case:
    """Our own ARPACK solver, on our own factor, as the peer of the default."""
    case = _case(f"{w.name}, beside our ARPACK", k, w.distinct_points, w.graph, [])
    arpack = replace(
        case.ours,
        name='`solver="arpack"`',
        run=lambda G, _: eigenpairs(G, G.n_components + k, solver="arpack", n_jobs=1),
        threaded=False,
    )
    return replace(case, name=f"arpack-{w.name}", peers=[arpack])


def cases(quick: bool) -> list[Case]:
    n, counts = (2000, [20]) if quick else (100_000, [20, 100])
    lanczos = Contender("SciPy", lambda W, _: normalized(W, 10))
    return [
        *(_on_points(w.resized(n), k) for w in (workloads.plane, workloads.towns) for k in counts),
        _beside_arpack(workloads.towns.resized(n), 20),
        _case(
            "network", 10, partial(workloads.network, n), Graph, [lanczos], laplacian="normalized"
        ),
    ]
