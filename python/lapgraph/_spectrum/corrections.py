"""Two ways to move a block towards the eigenvectors between Rayleigh-Ritz steps.

Both take ``cut``, an estimate of the first eigenvalue that the block does not hold, and ``goals``,
the factor by which each residual should shrink.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lapgraph._core.spectrum import DoubleCycle, SingleCycle
from lapgraph._spectrum.problem import BLOCK_STEP, Problem
from lapgraph._spectrum.subspace import Subspace
from lapgraph._spectrum.workers import Floats, column_dots

_MOST_STEPS = 30
#: The shifts and the block are only so good, and so a more exact correction would be wasted.
_BEST_GAIN = 3e-3


def filter_is_faster(problem: Problem, width: int, cut: float) -> bool:
    """Compares the nanoseconds that each entry of a block takes to gain a factor of e."""
    product = 0.4 + 0.06 * problem.pencil.n_terms / problem.size
    by_filter = product * 0.4 * np.sqrt(problem.bound / cut)
    return bool(by_filter < 10 * product + 22 + 0.25 * width and cut >= 1e-5 * problem.bound)


def chebyshev(space: Subspace, cut: float, goals: Floats, *, rough: bool) -> bool:
    """Damp the spectrum above ``cut`` with a polynomial of the matrix.

    If ``rough``, it may round the vectors to single precision unless it expects to meet the goals.
    Returns whether it did.
    """
    problem = space.problem
    top = max(problem.top, 1.1 * cut)
    values = np.append(space.values, 0)  # The null vector grows too.
    rates = np.arccosh(np.maximum((top + cut - 2 * values) / (top - cut), 1 + 1e-12))
    # The lower eigenvectors grow faster, and what is still unknown of them must not swamp the rest.
    unknown = np.append(space.errors / np.maximum(cut - space.values, 1e-30), 0).clip(1e-7, 1)
    most = max(2.0, (np.log(2000 / unknown) / rates).min())

    count = len(goals)
    needed = np.arccosh(np.maximum(1 / goals, 1)) / rates[:count]
    degrees = np.append(needed, np.full(len(space.values) - count, 0.8 * needed.max()))
    degrees = np.ceil(np.minimum(degrees, most)).astype(np.intc)
    rough = rough and needed.max() > most and space.errors[:count].max() > 1e-5 * top
    residuals = None if rough else space.residuals
    problem.pencil.filter(
        space.vectors, residuals, space.values, degrees, cut, top, space.workers.threads
    )
    return bool(rough)


def conjugate_gradients(space: Subspace, cut: float, goals: Floats) -> None:
    """Add to each vector x the t beside the block with ``(S - shift) t = -residual``, roughly.

    This is Jacobi-Davidson for all columns at once, with a multigrid cycle as the preconditioner,
    so its speed does not depend on how wide the spectrum is. It uses up ``space.residuals``.
    """
    first = int(np.argmax(goals < 1)) // BLOCK_STEP * BLOCK_STEP
    wanted, values, floor = len(goals) - first, space.values[first:], cut / 4
    system = _Correction(space, first, floor)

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

    def __init__(self, space: Subspace, first: int, floor: float) -> None:
        self.problem, self.workers, self.precision = (
            space.problem,
            space.workers,
            space.residuals.dtype,
        )
        self.vectors = space.vectors[:, first:]
        self.basis = np.empty((self.problem.size, len(space.values) + 1), self.precision)
        self._each(lambda rows: np.copyto(self.basis[rows, :-1], space.vectors[rows]))
        self.basis[:, -1] = self.problem.null
        self.residuals = np.ascontiguousarray(space.residuals[:, first:])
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
