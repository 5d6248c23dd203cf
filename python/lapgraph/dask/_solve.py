"""Conjugate gradients over the tiles, driven from the client.

The preconditioner is a rough solve on each tile with its overlap, blended across the faces
(restricted additive Schwarz), then a coarse solve for what that leaves (A-DEF2 of Tang, Nabben,
Vuik and Erlangga). It is not symmetric, so each direction is made conjugate to the last one
explicitly, and each step minimises the error along it. An iteration takes one round trip: the
inner products of the corrected vector z = u + Zc are assembled here, from the tiles' reports on u.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lapgraph._errors import ConvergenceError
from lapgraph._input import Floats
from lapgraph._resources import resolve_threads
from lapgraph._solve import make_solver
from lapgraph.dask import _steps
from lapgraph.dask._placement import Futures
from lapgraph.dask._tile import Tile
from lapgraph.dask._tiled_graph import TiledGraph

_COARSE_RTOL = 1e-10
#: Iterations past the tolerance that the lightest nodes may take to settle.
_PATIENCE = 30


@dataclass(frozen=True)
class Stopping:
    rtol: float
    maxiter: int
    #: Told the relative residual after each iteration.
    observe: Callable[[float], object]


class TiledSystem:
    """The matrix M + rho L on a tiled graph. A vector is a list with a future for each tile."""

    def __init__(self, graph: TiledGraph, mass: Futures, rho: float) -> None:
        self._graph, self._workers, self._threads = graph, graph.workers, resolve_threads(None)
        self._blocks = self._workers.map(_steps.make_block, graph.tiles, mass, rho)
        self._rows = (graph.tiles, graph.links, self._blocks)
        self._coarse_mass = graph.join(self._workers.collect(Tile.restrict, graph.tiles, mass))
        self._coarse_mass[0] = 1  # The spare node.
        self._coarse_solver = make_solver(graph.coarse, rho, self._coarse_mass, self._threads)

    def solve(self, b: Futures, stopping: Stopping) -> Futures:
        """The recurrence drifts from the true residual, so start again from that while it helps."""
        workers = self._workers
        norm = self._norm(b)
        x, residual, relative = workers.map(np.zeros_like, b), b, float(norm > 0)
        iterations, before = 0, math.inf
        while stopping.rtol < relative <= before / 2:
            state, iterations = self._iterate(residual, norm, iterations, stopping)
            x = workers.map(_steps.corrected, x, state)
            residual = workers.map(_steps.residual_of, self._graph.tiles, self._blocks, b, x)
            before, relative = relative, self._norm(residual) / norm
        return x

    def _norm(self, vector: Futures) -> float:
        return math.hypot(*self._workers.collect(_steps.norm_of, self._graph.links, vector))

    def _iterate(
        self, b: Futures, norm: float, iterations: int, stopping: Stopping
    ) -> tuple[Futures, int]:
        """From zero until the recurrence claims convergence. Returns the state and the count."""
        graph, workers = self._graph, self._workers
        state, rtol = workers.map(_steps.start, *self._rows, b), max(stopping.rtol, 1e-15)
        patience, curvature, restricted_s = _PATIENCE, 0.0, np.zeros(graph.coarse.n_nodes)
        for step in itertools.count():
            parts = graph.from_neighbors(workers.map(_steps.shared_u, graph.tiles, state))
            blended = workers.map(_steps.blend, *self._rows, state, parts)
            total = self._total(workers.collect(getattr, blended, "report"))
            relative = math.sqrt(total.r_r) / norm
            if step > 0:
                iterations += 1
                stopping.observe(relative)
            if step > 0 and relative <= rtol:
                # A light or loosely tied node hardly shows in the residual, but it does in u.
                patience -= 1
                if total.largest_u <= 100 * rtol * total.largest_x or patience == 0:
                    break
            elif iterations >= stopping.maxiter or not math.isfinite(relative):
                raise ConvergenceError(
                    f"The relative residual is {relative:.1e} after {iterations} iterations, above "
                    f"rtol={stopping.rtol:g}. Raise maxiter, or rtol."
                )

            # Choose c so that Z'Az = Z'r. Then z.Az and the rest need no second pass.
            z_r, z_a_u, z_m_u = total.restricted
            c = self._coarse_correction(z_r - z_a_u, z_m_u)
            z_s = total.u_s + c @ restricted_s
            beta = -z_s / curvature if curvature > 0 else 0.0
            curvature = total.u_a_u + c @ (z_a_u + z_r) + beta * z_s
            alpha = (total.r_u + c @ z_r) / curvature if curvature > 0 else 0.0
            restricted_s = z_r + beta * restricted_s

            workers.follow(graph.tiles)
            coarse = graph.linked_parts(c)
            state = workers.map(_steps.advance, *self._rows, state, blended, coarse, alpha, beta)
        return state, iterations

    def _coarse_correction(self, residual: Floats, z_m_u: Floats) -> Floats:
        """Its constants are set so that u + Zc has a weighted mean of zero on each component."""
        rows = self._coarse_solver.solve(residual[None], _COARSE_RTOL, 1000, self._threads)[0]
        c: Floats = rows[0]
        component, mass = self._graph.coarse.components, self._coarse_mass
        means = np.bincount(component, mass * c + z_m_u) / np.bincount(component, mass)
        c -= means[component]
        return c

    def _total(self, reports: list[_steps.Report]) -> _steps.Report:
        parts, *sums, largest_u, largest_x = zip(*reports, strict=True)
        restricted = self._graph.join(parts)
        return _steps.Report._make(
            [restricted, *map(math.fsum, sums), *map(max, (largest_u, largest_x))]
        )
