"""Smoothing with the penalty f' L^s f, for any order s."""

import numpy as np

from lapgraph._errors import ConvergenceError
from lapgraph._graphs import Graph, mean_by
from lapgraph._input import Floats
from lapgraph._solve.smooth import make_solver

_MAX_ITERATIONS = 2000
# By order. Each inner solve magnifies the error that the one before it left.
_INNER_RTOL = {2: 1e-2, 3: 1e-4, 4: 1e-7}
MAX_ORDER = max(_INNER_RTOL)


def laplacian_power(graph: Graph, vector: Floats, power: int, threads: int) -> Floats:
    """L^power @ vector."""
    core = graph._core
    vector = vector[core.order]
    for _ in range(power):
        vector = core.laplacian_times(vector, threads)
    return vector[core.rank]


class Smoother:
    """The matrix S = (M + rho L^s)^-1 M, applied to the columns of an array.

    A higher order is solved by conjugate gradients, preconditioned with s solves of the first
    order: (m^(1/s) + rho^(1/s) L)^s. If every mass is m, the two matrices have the same
    eigenvectors, and eigenvalues 1 + t^s and (1 + t)^s, so the condition number is at most 2^(s-1)
    whatever the graph and rho. Otherwise m is an average, and a diagonal scaling makes up the rest.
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
        self.iterations = 0  # Of the last solve of a higher order.
        if self.order == 1:
            self.solver = make_solver(graph, self.rho, self.mass, threads)
            return
        # A mass far above a node's stiffness pins that node, and adds no more to the average.
        stiffness = self.rho * np.where(graph.degree > 0, graph.degree, 1) ** order
        average = np.average(self.mass, weights=stiffness / (self.mass + stiffness))
        self.scaling = np.sqrt((average + stiffness) / (self.mass + stiffness))
        uniform = np.full(len(mass), average ** (1 / order))
        self.solver = make_solver(graph, self.rho ** (1 / order), uniform, threads)

    def smooth(self, values: Floats) -> Floats:
        if self.order == 1:
            return self.solver.smooth(values.T, self.rtol, _MAX_ITERATIONS, self.threads)[0].T
        components = self.graph.components
        totals, means = mean_by(components, values, self.mass, self.graph.n_components)
        means[totals == 0] = np.average(means, axis=0, weights=totals)
        means = means[components]
        centred = np.where(self.mass[:, None] > 0, values - means, 0)
        return means + np.column_stack([self._smooth_centred(column) for column in centred.T])

    def rough_response(self, forces: Floats) -> Floats:
        """(M + rho L)^-1 @ forces to about one digit, from one cycle. Only for the first order."""
        return self.solver.precondition(forces.T, self.threads).T / self.unit

    def smooth_transposed(self, vectors: Floats) -> Floats:
        # S keeps each component's mean, so that part of S' is known, and the rest is well scaled.
        components, mass = self.graph.components, self.mass[:, None]
        totals = np.bincount(components, self.mass)[:, None]
        sums = np.column_stack([np.bincount(components, vector) for vector in vectors.T])
        levels = np.divide(sums, totals, out=np.zeros_like(sums), where=totals > 0)[components]
        overall = np.sum(sums, axis=0, where=totals == 0) / totals.sum()
        rest = np.where(totals[components] > 0, vectors - mass * levels, 0).T
        if self.order == 1:
            solved = self.solver.solve(rest, self.rtol, _MAX_ITERATIONS, self.threads)[0]
        else:
            solved = np.array([self._solve(row) for row in rest])
            if not self.mass.all():
                # With a small rho the unlabelled nodes dwarf the others, whose digits are wanted.
                for x, b in zip(solved, rest, strict=True):
                    x += self._solve(b - self.mass * x - self._penalty(x))
        return np.asarray(mass * (overall + levels + solved.T))

    def _smooth_centred(self, y: Floats) -> Floats:
        """Starts from y or from 0, whichever is better: the tolerance is relative to the start."""
        penalty = self._penalty(y)
        if y @ penalty < y @ (self.mass * y):
            return y - self._solve(penalty)
        return self._solve(self.mass * y)

    def _penalty(self, x: Floats) -> Floats:
        return self.rho * laplacian_power(self.graph, x, self.order, self.threads)

    def _precondition(self, residual: Floats) -> Floats:
        row = (self.scaling * residual)[None]
        for _ in range(self.order):
            row = self.solver.solve(row, _INNER_RTOL[self.order], _MAX_ITERATIONS, self.threads)[0]
        return np.asarray(self.scaling * row[0])

    def _solve(self, b: Floats) -> Floats:
        """(M + rho L^s)^-1 b, by conjugate gradients that allow for inexact inner solves."""
        x, residual = np.zeros(len(b)), b.copy()
        direction = z = self._precondition(residual)
        # residual @ z is close to the squared error in the norm of the matrix.
        goal = self.rtol**2 * abs(residual @ z)
        for iteration in range(_MAX_ITERATIONS):
            if abs(residual @ z) <= goal:
                self.iterations = iteration
                return x
            image = self.mass * direction + self._penalty(direction)
            curvature = direction @ image
            step = (residual @ direction) / curvature
            x += step * direction
            residual -= step * image
            z = self._precondition(residual)
            direction = z - (z @ image) / curvature * direction
        raise ConvergenceError(
            f"The smoother of order={self.order} did not converge in {_MAX_ITERATIONS} iterations. "
            "Use a lower order."
        )
