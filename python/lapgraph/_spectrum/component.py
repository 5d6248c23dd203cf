"""The pairs found so far in one component, and the choice of a solver to find more."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapgraph._core import graph as core_graph
from lapgraph._core.solve import Laplacian, Preconditioner, Solver
from lapgraph._core.spectrum import Pencil
from lapgraph._spectrum.arpack import arpack_pairs
from lapgraph._spectrum.basis import group_ends, signs, standard_basis
from lapgraph._spectrum.block import block_pairs
from lapgraph._spectrum.dense import dense_pairs
from lapgraph._spectrum.problem import ROUNDING, Problem
from lapgraph._spectrum.workers import Floats, Workers


class Component:
    """A connected graph whose row i is row ``rows[i]`` of the whole. Its null pair is left out."""

    def __init__(
        self, graph: core_graph.Graph, rows: NDArray[np.integer], masses: Floats, threads: int
    ) -> None:
        self.graph, self.rows, self.size = graph, rows, len(rows)
        self.masses = masses[rows]
        # Units in which the masses are at most 1 and the spectrum ends near 1.
        self.relative = self.masses / self.masses.max()
        self.scale = 2 * float((graph.degrees / self.relative[graph.order]).max())
        self.unit = self.scale / float(self.masses.max())
        self.problem = Problem(Pencil(graph, self.relative[graph.order], self.scale, threads))
        self.values: Floats = np.empty(0)
        #: How far the values may be from the truth.
        self.slack = 0.0
        self._block: Floats = np.empty((self.size, 0))

    @property
    def exhausted(self) -> bool:
        return len(self.values) == self.size - 1

    def find(
        self,
        count: int,
        solver: str,
        rtol: float,
        workers: Workers,
        report: Callable[[float], None],
    ) -> Component:
        """A copy that holds at least ``count`` pairs."""
        problem = self.problem
        slack = ROUNDING * min(problem.bound, 100 * problem.mean)
        if solver == "dense":
            values, block = dense_pairs(problem)
        else:
            if solver == "block":
                values, block = block_pairs(problem, count, self._block, rtol, workers, report)
            else:
                known, inverter = (
                    self._block[:, : len(self.values)],
                    self._inverter(workers.threads),
                )
                values, block = arpack_pairs(problem, count, known, rtol, workers, report, inverter)
            slack += 100 * rtol**2 * values[-1]
        more = copy.copy(self)
        more.values, more.slack = np.maximum(values, 0) * self.unit, slack * self.unit
        more._block = block
        return more

    def write(
        self, out: Floats, columns: NDArray[np.intp], symmetric: bool, workers: Workers
    ) -> None:
        """Put the first eigenvectors in these ``columns``, and in the component's rows."""
        count, order = len(columns), self.graph.order
        rows, ends = self.rows[order], group_ends(self.values, self.slack)
        block = self._block[:, : ends[np.searchsorted(ends, count)]]
        if not (symmetric or (self.masses == 1).all()):
            block = block / np.sqrt(self.masses[order, None])
        vectors = block[:, :count]
        flips, together = signs(vectors, rows, workers), columns[-1] - columns[0] < count

        def fill(nodes: slice) -> None:
            places = np.s_[rows[nodes], columns[0] : columns[-1] + 1]
            out[places if together else np.ix_(rows[nodes], columns)] = vectors[nodes] * flips

        workers.each(fill, vectors.shape)
        for first, end in zip(np.append(0, ends[:-1]), ends, strict=True):
            if end - first > 1 and first < count:
                basis = standard_basis(block[:, first:end], min(end, count) - first, rows)
                out[np.ix_(rows, columns[first:end])] = basis

    def saved(self) -> dict[str, Any]:
        """The pairs found, with the rows ascending, so that the order of the nodes may change."""
        vectors = self._block[self._nodes_by_row(), : len(self.values)]
        return {"values": self.values, "slack": float(self.slack), "vectors": vectors}

    def restore(self, saved: dict[str, Any]) -> None:
        values, vectors = (np.asarray(saved[name], np.float64) for name in ("values", "vectors"))
        if (
            values.ndim != 1
            or len(values) >= self.size
            or vectors.shape != (self.size, len(values))
        ):
            raise ValueError("This pickled Spectrum is damaged: its pairs do not fit its graph.")
        self.values, self.slack, self._block = (
            values,
            float(saved["slack"]),
            np.empty(vectors.shape),
        )
        self._block[self._nodes_by_row()] = vectors

    def _nodes_by_row(self) -> NDArray[np.int32]:
        return self.graph.rank[np.argsort(self.rows)]

    def _inverter(self, threads: int) -> Callable[[float, float], Callable[[Floats], Floats]]:
        root, order, rank = np.sqrt(self.relative), self.graph.order, self.graph.rank

        def invert(shift: float, rtol: float) -> Callable[[Floats], Floats]:
            rho = 1 / (shift * self.scale)
            solver = Solver(
                Laplacian(self.graph), rho, self.relative, Preconditioner.automatic, threads
            )
            return lambda b: (
                root * solver.solve((root * b[rank])[None], rtol, 1000, threads)[0][0]
            )[order]

        return invert
