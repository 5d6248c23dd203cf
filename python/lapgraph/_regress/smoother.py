"""Smoothing with the penalty f' L^s f, for any order s."""

import numpy as np

from lapgraph._errors import ConvergenceError
from lapgraph._graph import Graph
from lapgraph._regress.nodes import mean_by
from lapgraph._smooth import make_solver
from lapgraph._validation import Floats

_MAX_ITERATIONS = 1000
_INNER_RTOL = 1e-2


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
    order: (M^(1/s) + rho^(1/s) L)^s. For equal masses the two matrices have the same eigenvectors,
    and eigenvalues 1 + t^s and (1 + t)^s, so the condition number is at most 2^(s-1) whatever the
    graph and rho.
    """

    def __init__(
        self, graph: Graph, mass: Floats, rho: float, order: int, threads: int, rtol: float
    ) -> None:
        self.graph, self.mass, self.threads, self.rtol = graph, mass, threads, rtol
        self.order = order if rho < np.inf else 1
        # Dividing through by the unit keeps every number near 1. rho = 0 stands for its limit,
        # which also fills in the unlabelled nodes.
        unit = float(mass.max())
        self.relative_mass = mass / unit
        self.rho = max(rho / unit, 1e-30 * float(self.relative_mass[mass > 0].min()))
        root = 1 / self.order
        self.solver = make_solver(graph, self.rho**root, self.relative_mass**root, threads)
        self.iterations = 0  # Of the last solve of a higher order.

    def smooth(self, values: Floats) -> Floats:
        if self.order == 1:
            return self.solver.smooth(values.T, self.rtol, _MAX_ITERATIONS, self.threads)[0].T
        components = self.graph.components
        totals, means = mean_by(components, values, self.mass, self.graph.n_components)
        means[totals == 0] = np.average(means, axis=0, weights=totals)
        means = means[components]
        return means + self._solve(self.relative_mass[:, None] * (values - means))

    def smooth_transposed(self, vectors: Floats) -> Floats:
        # S keeps each component's mean, so that part of S' is known, and the rest is well scaled.
        components, mass = self.graph.components, self.relative_mass
        totals = np.bincount(components, mass)
        sums = np.column_stack([np.bincount(components, vector) for vector in vectors.T])
        labeled = (totals > 0)[:, None]
        levels = np.divide(sums, totals[:, None], out=np.zeros_like(sums), where=labeled)[
            components
        ]
        rest = np.where(labeled[components], vectors - mass[:, None] * levels, 0)
        overall = np.sum(sums, axis=0, where=~labeled) / totals.sum()
        return np.asarray(mass[:, None] * (overall + levels + self._solve(rest)))

    def _solve(self, columns: Floats) -> Floats:
        """(M + rho L^s)^-1 on columns that sum to zero on each component."""
        if self.order == 1:
            return self.solver.solve(columns.T, self.rtol, _MAX_ITERATIONS, self.threads)[0].T
        return np.column_stack([self._conjugate_gradients(column) for column in columns.T])

    def _precondition(self, residual: Floats) -> Floats:
        row = residual[None]
        for _ in range(self.order):
            row = self.solver.solve(row, _INNER_RTOL, _MAX_ITERATIONS, self.threads)[0]
        return np.asarray(row[0])

    def _conjugate_gradients(self, b: Floats) -> Floats:
        """The flexible variant, since the inner solves are inexact."""
        x, residual = np.zeros(len(b)), b.copy()
        direction = z = self._precondition(residual)
        # residual @ z is close to the squared error in the norm of the matrix.
        goal = self.rtol**2 * abs(residual @ z)
        for iteration in range(_MAX_ITERATIONS):
            if abs(residual @ z) <= goal:
                self.iterations = iteration
                return x
            penalty = laplacian_power(self.graph, direction, self.order, self.threads)
            image = self.relative_mass * direction + self.rho * penalty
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
