"""Smoothing

Solving `(M + rho L) f = M y` to a relative residual of 1e-8. We start from a new graph, so our
time includes the multigrid set-up. The peers are handed the assembled matrix, and their time is
their own set-up and the solve: scipy's `cg` with a Jacobi, a pyamg or an approx-chol
preconditioner, and scipy's `splu`. pyamg runs smoothed aggregation on the unweighted graphs and
classical coarsening on towns, whichever is faster there. No peer uses threads.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from bench import workloads
from bench.case import Case, Contender, close
from bench.speed import _peers
from bench.workloads import Array, Workload
from lapgraph import Graph, knn_graph, radius_graph, smooth


@dataclass(frozen=True)
class Problem:
    """A response on points. Repeated rows are merged into one, whose mass is their count."""

    workload: Workload
    X: Array
    y: Array
    masses: Array | None

    @classmethod
    def of(cls, workload: Workload, presorted: bool = False) -> "Problem":
        X, masses = workload.points(presorted), None
        if workload.radius is None:
            _, first, counts = np.unique(X.view(complex), return_index=True, return_counts=True)
            as_drawn = np.argsort(first)
            X, masses = X[first[as_drawn]], counts[as_drawn].astype(float)
        return cls(workload, X, workloads.response(X), masses)

    def graph(self) -> Graph:
        if self.workload.radius is None:
            return knn_graph(self.X, self.workload.n_neighbors, kernel="inverse_square")
        return radius_graph(self.X, self.workload.radius)


@dataclass(frozen=True)
class System:
    """A problem at one rho, with the matrix and the right-hand side that the peers take."""

    problem: Problem
    A: sp.csr_array
    b: Array

    @classmethod
    def of(cls, workload: Workload, rho: float, presorted: bool = False) -> "System":
        problem = Problem.of(workload, presorted)
        masses = 1.0 if problem.masses is None else problem.masses
        A = _peers.smoothing_matrix(problem.graph().adjacency(), rho, masses)
        return cls(problem, A, masses * problem.y)


def peer(name: str, solver: _peers.Solver) -> Contender:
    return Contender(name, lambda system, _: solver(system.A, system.b))


def smoothing_case(w: Workload, rho: float, peers: list[Contender], **fields) -> Case:
    def run(state: tuple[Graph, Problem], threads: int) -> Array:
        graph, problem = state
        return smooth(graph, problem.y, rho, weights=problem.masses, rtol=_peers.RTOL)

    return Case(
        name=f"smooth-{w.name}-{rho:g}",
        title=f"{w.name}, rho={rho:,g}",
        data=partial(System.of, w, rho),
        presorted=partial(System.of, w, rho, presorted=True),
        ours=Contender("lapgraph", run, lambda s: (s.problem.graph(), s.problem), threaded=True),
        peers=peers,
        agree=close(1e-6),
        **fields,
    )


def cases(quick: bool) -> list[Case]:
    plane, cube, towns = (
        workloads.plane(quick),
        workloads.cube(quick),
        workloads.towns(quick),
    )
    jacobi = peer("Jacobi cg", _peers.jacobi_cg)
    aggregation = peer("pyamg", _peers.aggregation_cg)
    classical = peer("pyamg", _peers.classical_cg)
    cholesky = peer("approx-chol", _peers.approx_chol_cg)
    lu = peer("splu", _peers.sparse_lu)
    # The workload, rho, the peers in the running, the peers well behind, and the targets.
    # splu fills in far too much on cube to be worth starting.
    plan = [
        (plane, 1, [jacobi], [aggregation, cholesky], (2.5, 5)),
        (plane, 100, [aggregation, cholesky], [jacobi], (15, 30)),
        (plane, 10_000, [aggregation, cholesky], [jacobi, lu], (15, 30)),
        (cube, 1, [jacobi], [aggregation, cholesky], (5, 10)),
        (cube, 100, [aggregation, jacobi], [cholesky], (5, 10)),
        (cube, 10_000, [aggregation, jacobi], [cholesky], (5, 10)),
        (towns, 1, [jacobi, classical], [cholesky], (5, 10)),
        (towns, 100, [classical, cholesky], [jacobi], (5, 10)),
        (towns, 10_000, [classical, cholesky], [lu], (5, 10)),
    ]
    return [
        smoothing_case(w, rho, peers, slower_peers=slower, targets=targets)
        for w, rho, peers, slower, targets in plan
    ]
