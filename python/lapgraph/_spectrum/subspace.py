"""A block of approximate eigenvectors, and the Rayleigh-Ritz step that sorts it out."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from lapgraph._errors import ConvergenceError
from lapgraph._spectrum.problem import Problem
from lapgraph._spectrum.workers import Floats, Workers, column_dots

Precision = type[np.floating[Any]]


class Subspace:
    """Vectors in double precision, changed in place, with their values and residuals."""

    def __init__(self, problem: Problem, vectors: Floats, values: Floats, workers: Workers) -> None:
        self.problem, self.vectors, self.values, self.workers = problem, vectors, values, workers
        self.residuals: Floats = np.empty(vectors.shape, np.float32)
        #: The length of each residual, with the problem's emphasis.
        self.errors: Floats = np.full(len(values), np.inf)

    def keep_residuals_in_double(self) -> None:
        """For eigenvalues so far below the largest that single precision cannot see them."""
        if self.residuals.dtype != np.float64:
            self.residuals = np.empty(self.vectors.shape)
            if np.isfinite(self.errors).all():
                self._measure()

    def goals(self, count: int, rtol: float) -> Floats:
        """The factor by which each of the first ``count`` residuals has yet to shrink."""
        allowed = max(rtol * self.values[count - 1], self.problem.rounding(self.values[-1]))
        return allowed / np.maximum(self.errors[:count], allowed / 2)

    def rayleigh_ritz(self, rng: np.random.Generator, *, rough: bool = False) -> None:
        """Turn the vectors into the best orthonormal ones in their span, beside the null vector.

        A ``rough`` step takes half the time, and is right to single precision.
        """
        for _ in range(6):
            gram, energy, along_null = self._project(np.float32 if rough else np.float64)
            found = self.workers.lapack(partial(_eigenpairs, gram, energy), len(gram))
            if found is not None:
                self.values = found[0]
                self._rotate(found[1].astype(np.float32 if rough else np.float64), along_null)
                self._measure()
                return
            if not rough:
                self._orthonormalise(gram, along_null, rng)
            rough = False
        raise ConvergenceError("the eigenvectors would not stay independent")

    def _measure(self) -> None:
        problem, last = self.problem, self.values[-1]
        emphasis = problem.emphasis(last) if problem.stiff_above(last) < problem.bound else None

        def squares(rows: slice) -> Floats:
            self.residuals[rows] = rest = problem.residuals(self.vectors, self.values, rows)
            if emphasis is not None:
                rest *= emphasis[rows]
            return column_dots(rest, rest)

        self.errors = np.sqrt(self.workers.total(squares, self.vectors.shape))

    def _project(self, precision: Precision) -> tuple[Floats, Floats, Floats]:
        """``X'X`` and ``X'SX`` for the vectors X without their null part, and that part."""
        width, null = len(self.values), self.problem.null
        no_shifts = np.zeros(width)

        def products(rows: slice) -> Floats:
            result = np.empty((2 * width + 1, width), precision)
            x = self.vectors[rows].astype(precision, copy=False)
            image = self.problem.residuals(self.vectors, no_shifts, rows)
            np.matmul(x.T, x, out=result[:width])
            np.matmul(x.T, image.astype(precision, copy=False), out=result[width:-1])
            result[-1] = null[rows] @ self.vectors[rows]
            return result

        sums = self.workers.total(products, self.vectors.shape)
        gram, energy, along_null = sums[:width], sums[width:-1], sums[-1]
        return gram - np.outer(along_null, along_null), (energy + energy.T) / 2, along_null

    def _rotate(self, rotation: Floats, along_null: Floats) -> None:
        width = len(rotation)
        with_null = np.vstack([rotation, -along_null @ rotation]).astype(rotation.dtype)

        def rotate(rows: slice) -> None:
            x = np.empty((rows.stop - rows.start, width + 1), rotation.dtype)
            x[:, :width], x[:, width] = self.vectors[rows], self.problem.null[rows]
            self.vectors[rows] = x @ with_null

        self.workers.each(rotate, self.vectors.shape)

    def _orthonormalise(self, gram: Floats, along_null: Floats, rng: np.random.Generator) -> None:
        """Restore a nearly dependent block. Directions that are lost start again from noise."""
        unit = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        sizes, axes = self.workers.lapack(
            lambda: np.linalg.eigh(gram * np.outer(unit, unit)), len(gram)
        )
        lost = sizes < 1e-13 * sizes[-1]
        self._rotate(unit[:, None] * axes / np.sqrt(np.where(lost, np.inf, sizes)), along_null)
        self.vectors[:, lost] = self.problem.noise(rng, int(lost.sum()))


def _eigenpairs(gram: Floats, energy: Floats) -> tuple[Floats, Floats] | None:
    """Solve ``energy c = value gram c``, unless a vector is nearly in the span of the others."""
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    inverse = solve_triangular(factor, np.eye(len(gram)), lower=True, check_finite=False)
    if not (inverse**2 @ gram.diagonal()).max() < 1e4:
        return None
    values, axes = np.linalg.eigh(inverse @ energy @ inverse.T)
    return np.maximum(values, 0), inverse.T @ axes
