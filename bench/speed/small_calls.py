"""Small calls

On 1,000 points in the plane at a mean degree of 30. The push is beside an exact solve. Imports
include the start of a new interpreter.
"""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from bench import workloads
from bench.case import Case, Contender
from bench.speed import _peers
from bench.speed._graphs import fingerprint, graph_fingerprint
from bench.speed._solves import peer, smoothing_case
from bench.workloads import Array
from lapgraph import Graph, pagerank, radius_graph

POINTS = workloads.plane.resized(1000)
ALPHA, EPS = 0.1, 1e-7


def _graph_case() -> Case:
    r = POINTS.radius
    return Case(
        "small-graph",
        "radius graph",
        POINTS.points,
        Contender("lapgraph", lambda X, _: radius_graph(X, r), answer=graph_fingerprint),
        [Contender("scipy", lambda X, _: _peers.scipy_radius_graph(X, r), answer=fingerprint)],
    )


def _solve_case(rho: float) -> Case:
    peers = [peer("Jacobi cg", _peers.jacobi_cg), peer("splu", _peers.sparse_lu)]
    case = smoothing_case(POINTS, rho, peers)
    return replace(case, name=f"small-solve-{rho:g}", title=f"solve, rho={rho:g}")


def _walk_system(graph: Graph) -> tuple[sp.csr_array, Array, Array]:
    """PageRank is the degree times the solution of (D + rho L) u = the seed's indicator."""
    A = _peers.smoothing_matrix(graph.adjacency(), (1 - ALPHA) / (2 * ALPHA), graph.degree)
    return A, np.eye(1, graph.n_nodes)[0], graph.degree


def _push_case() -> Case:
    push = Contender(
        "lapgraph", lambda G, _: pagerank(G, 0, ALPHA, eps=EPS), answer=lambda p: p.toarray()
    )
    exact = Contender("Jacobi cg", lambda s, _: s[2] * _peers.jacobi_cg(s[0], s[1]), _walk_system)
    return Case(
        "small-push",
        f"push, alpha={ALPHA}, eps={EPS}",
        lambda: radius_graph(POINTS.points(), POINTS.radius),
        push,
        [exact],
        agree=lambda ours, theirs: bool(np.abs(ours - theirs).max() <= 60 * EPS),  # eps * degree
    )


def _run_python(code: str, data: None, threads: int) -> int:
    return subprocess.run([sys.executable, "-c", code], check=True).returncode


def _import_case() -> Case:
    ours = partial(_run_python, "from lapgraph import radius_graph, smooth")
    theirs = partial(_run_python, "import scipy.sparse.linalg, scipy.spatial")
    return Case(
        "small-import",
        "import",
        lambda: None,
        Contender("lapgraph", ours),
        [Contender("scipy", theirs)],
        wall_clock=True,
    )


def cases(quick: bool) -> list[Case]:
    calls = [_graph_case(), _solve_case(1), _solve_case(100), _push_case()]
    return calls if quick else [*calls, _import_case()]
