"""Corrections by multigrid, for wide spectra on graphs that have no cheap factor."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lapgraph._core.spectrum import DoubleCycle, SingleCycle
from lapgraph._spectrum.subspace import Subspace
from lapgraph._spectrum.workers import Floats, column_dots

_MOST_STEPS = 30
#: The shifts and the block are only so good, and so a more exact correction would be wasted.
_BEST_GAIN = 3e-3


def conjugate_gradients(space: Subspace, cut: float, goals: Floats, first: int) -> None:
    """Add to columns from ``first`` the t beside the block with ``(S - shift) t ~ -residual``.

    This is Jacobi-Davidson for all columns at once, with a multigrid cycle as the preconditioner,
    so its speed does not depend on how wide the spectrum is. ``cut`` estimates the first
    eigenvalue that the block does not hold, and each residual should shrink by its goal.
    """
    precision = np.float32 if space.problem.suits_single(cut) else np.float64
    residuals = space.residuals(precision, slice(first, len(space.values)))
    wanted, values, floor = len(goals) - first, space.values[first:], cut / 4
    system = _Correction(space, residuals, first, floor)

    # The energy estimates how far each value is above its eigenvalue. A shift that stays below the
    # eigenvalue keeps the system positive.
    energy = system.precondition()
    margins = 2 * np.sqrt((values + floor) * np.maximum(energy, 0))
    shifts = np.clip(values - margins, 0, values[wanted - 1])
    factors = np.append(
        np.maximum(goals[first:], _BEST_GAIN), np.full(len(values) - wanted, _BEST_GAIN)
    )
    enough = np.maximum(energy, 0) * factors**2

    moving, previous = energy > enough, np.full(len(values), np.inf)
    for _ in range(_MOST_STEPS):
        curvature = system.turn(np.where(moving, energy / previous, 0), shifts)
        previous = np.where(moving, energy, np.inf)
        # Next to no curvature means that a lower eigenvector lies outside the block. One long step
        # takes it in.
        least = 1e-3 * previous
        system.advance(energy / np.maximum(curvature, least))
        energy = system.precondition()
        moving &= (curvature > least) & (energy > enough)
        if not moving[:wanted].any():
            break


class _Correction:
    """Conjugate gradients for the columns from ``first`` on, kept beside the block."""

    def __init__(self, space: Subspace, residuals: Floats, first: int, floor: float) -> None:
        self.problem, self.workers, self.precision = space.problem, space.workers, residuals.dtype
        self.vectors = space.vectors[:, first:]
        self.basis = np.empty((self.problem.size, len(space.values) + 1), self.precision)
        self._each(lambda rows: np.copyto(self.basis[rows, :-1], space.vectors[rows]))
        self.basis[:, -1] = self.problem.null
        self.residuals = np.ascontiguousarray(residuals[:, first:])
        self.directions = np.zeros(self.residuals.shape, self.precision)
        make_cycle = SingleCycle if self.precision == np.float32 else DoubleCycle
        self.cycle = make_cycle(
            self.problem.pencil, floor, self.vectors.shape[1], self.workers.threads
        )

        # Rounding leaves a little of the residuals in the block, and the cycle would magnify it.
        self.spare = self.residuals
        self._overlap(self.residuals)
        self._each(lambda rows: np.copyto(self.residuals[rows], self._beside(rows)))
        self.spare = np.empty_like(self.residuals)

    def precondition(self) -> Floats:
        """Apply the cycle to the residuals. Returns their energies."""
        self.cycle.apply(self.residuals, self.spare, self.workers.threads)
        return self._overlap(self.residuals)

    def turn(self, kept: Floats, shifts: Floats) -> Floats:
        """Add the cycle's result to ``kept`` times the directions. Returns their curvatures."""
        kept, shifts = kept.astype(self.precision), shifts.astype(self.precision)
        directions = self.directions
        self._each(
            lambda rows: np.add(self._beside(rows), kept * directions[rows], out=directions[rows])
        )
        self._each(
            lambda rows: np.copyto(
                self.spare[rows], self.problem.residuals(directions, shifts, rows)
            )
        )
        return self._overlap(directions)

    def advance(self, lengths: Floats) -> None:
        lengths = lengths.astype(self.precision)

        def step(rows: slice) -> None:
            self.vectors[rows] -= lengths * self.directions[rows]
            self.residuals[rows] -= lengths * self._beside(rows)

        self._each(step)

    def _overlap(self, other: Floats) -> Floats:
        """Find the part of ``spare`` in the block. Returns its columns' products with ``other``."""

        def products(rows: slice) -> Floats:
            part = self.spare[rows]
            return np.vstack([self.basis[rows].T @ part, column_dots(other[rows], part)])

        sums = self.workers.total(products, self.vectors.shape)
        self.along = sums[:-1].astype(self.precision)
        dots: Floats = sums[-1]
        return dots

    def _beside(self, rows: slice) -> Floats:
        inside = self.basis[rows] @ self.along
        return np.subtract(self.spare[rows], inside, out=inside)

    def _each(self, work: Callable[[slice], object]) -> None:
        self.workers.each(work, self.vectors.shape)
