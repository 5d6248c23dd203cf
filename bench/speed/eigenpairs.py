"""Eigenpairs

The smallest eigenpairs of a graph that is already built, in each contender's own format. `eigsh`
runs in shift-invert mode at our `rtol` of 1e-6, and "tuned" gives it a symmetric `splu` with
minimum degree ordering. Its residuals usually end far below that tolerance, and ours just below.
The factor has its own ordering, so sorting the points first does not help it. On plane the
factor alone takes minutes, so that row stops it early and gives a bound.
`SpectralEmbedding` is for the normalised Laplacian only, so that row uses it too. Its amg solver
stops after 20 iterations, converged or not, so that row asks for agreement to 2% only.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyamg  # noqa: F401  (SpectralEmbedding would import it while timed)
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from sklearn.manifold import SpectralEmbedding

from bench import workloads
from bench.case import Case, Contender
from lapgraph import Graph, eigenpairs, knn_graph, radius_graph

RTOL = 1e-6


def graph_of(workload: workloads.Workload, X: np.ndarray) -> Graph:
    if workload.radius is None:
        return knn_graph(np.unique(X, axis=0), workload.n_neighbors, kernel="inverse_square")
    return radius_graph(X, workload.radius)


def shift_invert(L: sp.csc_array, k: int, tuned: bool) -> np.ndarray:
    shift = 1e-6 * L.diagonal().mean()
    inverse = None
    if tuned:
        factors = splu(
            (L + shift * sp.eye_array(L.shape[0])).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        inverse = LinearOperator(L.shape, factors.solve, dtype=float)
    start = np.random.default_rng(0).standard_normal(L.shape[0])
    return np.sort(eigsh(L, k, sigma=-shift, OPinv=inverse, v0=start, tol=RTOL)[0])


def embed(W: sp.csr_array, k: int, solver: str) -> tuple[sp.csr_array, np.ndarray]:
    tolerance = RTOL if solver == "arpack" else "auto"
    model = SpectralEmbedding(
        k - 1, affinity="precomputed", eigen_solver=solver, eigen_tol=tolerance, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        return W, model.fit_transform(W)


def embedding_values(result: tuple[sp.csr_array, np.ndarray]) -> np.ndarray:
    """The Rayleigh quotients of an embedding, and the zero that it leaves out."""
    W, V = result
    weighted = W.sum(axis=1)[:, None] * V
    return np.sort(np.append(0, 1 - (V * (W @ V)).sum(axis=0) / (V * weighted).sum(axis=0)))


def agree_to(rtol: float) -> Callable[[np.ndarray, np.ndarray], bool]:
    return lambda ours, theirs: bool(np.abs(ours - theirs).max() <= rtol * theirs[-1])


def ours(workload: workloads.Workload, k: int, threaded: bool = False, **options: Any) -> Contender:
    return Contender(
        "lapgraph",
        run=lambda G, threads: eigenpairs(G, k, n_jobs=threads, **options),
        prepare=partial(graph_of, workload),
        answer=lambda pairs: pairs[0],
        threaded=threaded,
    )


def scipy_eigsh(workload: workloads.Workload, k: int, tuned: bool) -> Contender:
    return Contender(
        "eigsh, tuned" if tuned else "eigsh",
        run=lambda L, _: shift_invert(L, k, tuned),
        prepare=lambda X: graph_of(workload, X).laplacian().tocsc(),
    )


def combinatorial(
    name: str, workload: workloads.Workload, k: int, threaded: bool = False, **settings: Any
) -> Case:
    return Case(
        name=f"eigenpairs-{name}",
        title=f"{k} eigenpairs, {workload.name}, n={workload.n:,}",
        data=workload.points,
        ours=ours(workload, k, threaded),
        agree=agree_to(1e-8),
        peers=[scipy_eigsh(workload, k, True)],
        **settings,
    )


def cases(quick: bool) -> list[Case]:
    small = workloads.small.resized(2000) if quick else workloads.small
    plane = workloads.plane.resized(3000) if quick else workloads.plane
    towns = workloads.towns.resized(2000 if quick else 100_000)
    many = 30 if quick else 100
    embeddings = [
        Contender(
            f"SpectralEmbedding, {solver}",
            run=lambda W, _, solver=solver: embed(W, many, solver),
            prepare=lambda X: graph_of(small, X).adjacency(),
            answer=embedding_values,
        )
        for solver in ("arpack", "amg")
    ]
    return [
        combinatorial(
            "small",
            small,
            many,
            threaded=True,
            slower_peers=[scipy_eigsh(small, many, False)],
            targets=(3, 10),
        ),
        Case(
            name="eigenpairs-normalized",
            title=f"{many} eigenpairs, small, normalised",
            data=small.points,
            ours=ours(small, many, laplacian="random_walk"),
            peers=embeddings,
            agree=agree_to(0.02),
        ),
        # SuperLU reserves far more address space than it fills.
        combinatorial("plane", plane, 20, repeats=1, time_cap=100, memory_cap=20),
        combinatorial("towns", towns, 100, threaded=True),
        combinatorial("tiny", workloads.small.resized(1000), 6),
    ]
