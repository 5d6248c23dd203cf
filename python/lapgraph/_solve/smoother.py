"""Smoothing with the penalty f' L^s f, for any order s."""

import numpy as np

from lapgraph._core.solve import PowerSolver, Solver
from lapgraph._graphs import Graph, core_of, laplacian_of
from lapgraph._input import Floats
from lapgraph._solve.smooth import make_solver

_MAX_ITERATIONS = 2000
MAX_ORDER = 4


def laplacian_power(graph: Graph, vector: Floats, power: int, threads: int) -> Floats:
    """L^power @ vector."""
    core = core_of(graph)
    vector = vector[core.order]
    for _ in range(power):
        vector = core.laplacian_times(vector, threads)
    return vector[core.rank]


class Smoother:
    """The matrix S = (M + rho L^s)^-1 M, applied to the columns of an array.

    Up to eight columns share each pass over the graph, so pass them together.
    """

    def __init__(
        self, graph: Graph, mass: Floats, rho: float, order: int, threads: int, rtol: float
    ) -> None:
        self.graph, self.threads, self.rtol = graph, threads, rtol
        self.unit = float(mass.max())
        self.mass = mass / self.unit
        # rho = 0 stands for its limit, which also fills in the unlabelled nodes.
        least = 1e-20 * np.min(self.mass, where=mass > 0, initial=1)
        self.rho = max(rho / self.unit, float(least))
        self.order = order if self.rho < 1e200 and graph.n_edges else 1
        self.iterations = 0  # Of the last call of `smooth`.
        self.solver: Solver | PowerSolver = (
            make_solver(graph, self.rho, self.mass, threads)
            if self.order == 1
            else PowerSolver(laplacian_of(graph), self.rho, self.order, self.mass, threads)
        )

    def smooth(self, values: Floats) -> Floats:
        rows, self.iterations, _ = self.solver.smooth(
            values.T, self.rtol, _MAX_ITERATIONS, self.threads
        )
        return rows.T

    def smooth_transposed(self, vectors: Floats) -> Floats:
        # S keeps each component's mean, so that part of S' is known, and the rest is well scaled.
        components, mass = self.graph.components, self.mass[:, None]
        totals = np.bincount(components, self.mass)[:, None]
        sums = np.column_stack([np.bincount(components, vector) for vector in vectors.T])
        levels = np.divide(sums, totals, out=np.zeros_like(sums), where=totals > 0)[components]
        overall = np.sum(sums, axis=0, where=totals == 0) / totals.sum()
        rest = np.where(totals[components] > 0, vectors - mass * levels, 0)
        solved = self._solve(rest)
        if self.order > 1 and not self.mass.all():
            # With a small rho the unlabelled nodes dwarf the others, whose digits are wanted.
            penalties = [laplacian_power(self.graph, x, self.order, self.threads) for x in solved.T]
            solved += self._solve(rest - mass * solved - self.rho * np.transpose(penalties))
        return np.asarray(mass * (overall + levels + solved))

    def _solve(self, b: Floats) -> Floats:
        return self.solver.solve(b.T, self.rtol, _MAX_ITERATIONS, self.threads)[0].T
