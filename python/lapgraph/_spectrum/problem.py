"""The eigenproblem of one connected graph, in the form that every solver works on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.spectrum import Pencil
from lapgraph._spectrum.workers import Floats

#: The number of columns in a block is a multiple of this.
BLOCK_STEP = 8
#: What rounding leaves in a product with the matrix, relative to its diagonal.
ROUNDING = 16 * float(np.finfo(np.float64).eps)


def block_width(columns: float) -> int:
    return BLOCK_STEP * int(np.ceil(columns / BLOCK_STEP))


def speckle(rng: np.random.Generator, rows: int, columns: int) -> NDArray[np.int8]:
    """Uniform integers with a standard deviation of 74, at a byte each."""
    words = rng.bit_generator.random_raw(rows * columns // 8 + 1)
    return words.view(np.int8)[: rows * columns].reshape(rows, columns)


class Problem:
    """The symmetric matrix ``S = M^-1/2 L M^-1/2 / scale``, on vectors in node order.

    Its null space is known, so solvers look for pairs in the complement of ``null``.
    """

    def __init__(self, pencil: Pencil) -> None:
        self.pencil = pencil
        self.size = len(pencil.mass)
        self.null: Floats = np.sqrt(pencil.mass / pencil.mass.sum())
        self.diagonal = pencil.diagonal_bounds()
        #: No eigenvalue is above this.
        self.bound = 2 * float(self.diagonal.max())
        #: The mean of the diagonal by mass, which very light nodes do not move.
        self.mean = float(self.diagonal @ self.null**2)
        #: Nor do a few very heavy edges move this.
        self.typical = min(
            self.mean, float(np.partition(self.diagonal, self.size // 2)[self.size // 2])
        )

    def stiff_above(self, value: float) -> float:
        """The diagonal past which a node just follows its neighbours, in vectors to ``value``."""
        return min(self.bound, 100 * max(self.typical, value))

    def emphasis(self, value: float) -> Floats:
        """A column that scales down the stiff nodes, whose rounding would drown the other rows."""
        return np.sqrt(np.minimum(self.stiff_above(value) / self.diagonal, 1))[:, None]

    def rounding(self, value: float) -> float:
        """The least residual that can be asked of a vector up to ``value``, given the emphasis."""
        stiff = self.stiff_above(value)
        return ROUNDING * float(np.sqrt(stiff) * np.sqrt(max(stiff, self.mean)))

    def suits_single(self, value: float) -> bool:
        """Whether single precision can hold the matrix, and tell ``value`` from zero beside it."""
        in_range = self.bound > 1e-10 and self.pencil.mass.min() > 1e-24
        return bool(in_range and value >= 1e-5 * self.bound)

    def loudness(self, value: float) -> Floats:
        """A column that turns ``speckle`` into noise of length about 1, for pairs to ``value``."""
        emphasis = self.emphasis(value)
        return emphasis / (74 * float(np.linalg.norm(emphasis)))

    def noise(self, rng: np.random.Generator, columns: int, value: float = 0) -> Floats:
        return speckle(rng, self.size, columns) * self.loudness(value)

    def coarsen(self, threads: int) -> Coarsening | None:
        found = self.pencil.coarsen(threads)
        return None if found is None else Coarsening(Problem(found[0]), found[1], found[2])

    def residuals(self, vectors: Floats, values: Floats, rows: slice, first: int = 0) -> Floats:
        """Some rows of ``S @ x - x * values``, for the columns x of ``vectors`` from ``first``."""
        return self.pencil.product(vectors, values, rows.start, rows.stop, first)

    @cached_property
    def top(self) -> float:
        """A little more than the largest eigenvalue, which is often half of ``bound``.

        Lanczos steps on a block, taken as one long vector. It starts on the nodes of largest
        degree, where the top eigenvectors live.
        """
        steps, everything = 12, slice(0, self.size)
        weights = ((self.diagonal / self.diagonal.max()) ** 8 + 1e-3).astype(np.float32)
        vector = speckle(np.random.default_rng(0), self.size, BLOCK_STEP) * weights[:, None]
        vector /= np.linalg.norm(vector)
        previous, shifts = np.zeros_like(vector), np.zeros(BLOCK_STEP, np.float32)
        tridiagonal, length = np.zeros((steps + 1, steps)), np.float32(0)
        for step in range(steps):
            following = self.residuals(vector, shifts, everything)
            tridiagonal[step, step] = along = np.vdot(following, vector)
            following -= np.multiply(previous, length, out=previous)
            following -= np.multiply(vector, along, out=previous)
            tridiagonal[step + 1, step] = length = np.linalg.norm(following)
            if length < 1e-4 * self.bound:
                return self.bound
            previous, vector = vector, np.divide(following, length, out=following)
        values, vectors = np.linalg.eigh(tridiagonal[:steps])
        return min(self.bound, float(1.02 * values[-1] + abs(length * vectors[-1, -1])))


@dataclass(frozen=True)
class Coarsening:
    """A coarse vector ``u`` stands for the fine one ``share * u[parent]``, of the same length."""

    problem: Problem
    parent: NDArray[np.int32]
    share: Floats
