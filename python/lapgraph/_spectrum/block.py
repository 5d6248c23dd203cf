"""The block solver: all wanted vectors at once, started from the multigrid levels.

A block cannot lose one copy of a repeated eigenvalue, as a single Krylov sequence does. Nor does it
miss an eigenvector that the coarse levels do not see. Every column starts with noise, corrections
never damp what lies below a column's value, and so residuals stay large until that has a column.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lapgraph._errors import ConvergenceError
from lapgraph._spectrum.corrections import chebyshev, conjugate_gradients, filter_is_faster
from lapgraph._spectrum.dense import dense_pairs
from lapgraph._spectrum.problem import Problem, block_width, speckle
from lapgraph._spectrum.subspace import Subspace
from lapgraph._spectrum.workers import Floats, Workers

MOST_ROUNDS = 100


def width_for(count: int) -> int:
    """The extra columns set the gap on which the speed of the last wanted one depends."""
    return block_width(1.3 * count + 4)


def block_pairs(
    problem: Problem,
    count: int,
    known: Floats,
    rtol: float,
    workers: Workers,
    report: Callable[[float], None],
) -> tuple[Floats, Floats]:
    """The ``count`` smallest eigenvalues past zero, and a block that starts with their vectors.

    ``known`` is the block of an earlier call; those of its columns that have converged are not
    corrected again. ``report`` is told what share of the digits has been reached.
    """
    rng = np.random.default_rng(known.shape[1])
    width = max(width_for(count), block_width(known.shape[1]))
    widest = min(4 * width + 256, problem.size // 2)
    search = _Search(problem, count, width, known, workers, rng)
    excess, slow_rounds = math.inf, 0
    for _ in range(MOST_ROUNDS):
        goals = search.space.goals(count, rtol)
        excess, before = 1 / goals.min(), excess
        if excess <= 1 and not search.rough:
            return search.space.values[:count], search.space.vectors
        report(min(1 + math.log(excess) / math.log(rtol), 1))
        # A cluster of eigenvalues that runs past the end of the block leaves no gap to work with.
        slow_rounds = slow_rounds + 1 if excess > before / 3 else 0
        if slow_rounds >= 3 and block_width(1.5 * width) <= widest:
            width, slow_rounds, excess = block_width(1.5 * width), 0, math.inf
            search = _Search(problem, count, width, search.space.vectors, workers, rng)
        else:
            search.improve(np.where(goals < 1, goals / 2, 1))
    raise ConvergenceError(
        f"The eigenvectors did not converge: after {MOST_ROUNDS} rounds a residual is {excess:.1e} "
        f"times what rtol={rtol:g} allows. Use a larger rtol, or solver='arpack'."
    )


class _Search:
    """A subspace of one width on one level, between Rayleigh-Ritz steps."""

    def __init__(
        self,
        problem: Problem,
        count: int,
        width: int,
        known: Floats,
        workers: Workers,
        rng: np.random.Generator,
    ) -> None:
        self.count, self.rng = count, rng
        values, vectors = coarse_start(problem, width, workers, rng)
        self.space = Subspace(problem, vectors, values, workers)
        #: An upper bound on the last eigenvalue that the block has room for.
        self.cut = math.inf
        #: Whether the vectors are still so far off that single precision will do for them.
        self.rough = True
        self._lower_cut()
        if self.filtering:
            first = np.where(np.arange(width) < known.shape[1], 1, 1e-30)
            chebyshev(self.space, self.cut, first, rough=True)
        reused = vectors[:, : known.shape[1]]
        workers.each(lambda rows: np.copyto(reused[rows], known[rows]), known.shape)
        self.rough &= known.shape[1] == 0
        self.space.rayleigh_ritz(rng, rough=self.rough)
        self._lower_cut()

    def improve(self, goals: Floats) -> None:
        """Try to shrink each wanted residual by its factor in ``goals``."""
        space, problem = self.space, self.space.problem
        if self.filtering:
            cut = max(self.cut, 1.05 * space.values[self.count - 1])
            self.rough = chebyshev(space, cut, goals, rough=self.rough)
        else:
            conjugate_gradients(space, self.cut, goals)
        space.rayleigh_ritz(self.rng, rough=self.rough)
        if self.filtering and space.values[-1] > problem.top:
            problem.top = problem.bound  # The filter has blown up what the estimate missed.
        self._lower_cut()

    def _lower_cut(self) -> None:
        space, problem = self.space, self.space.problem
        self.cut = max(min(self.cut, float(space.values[-1])), problem.rounding(0))
        self.filtering = filter_is_faster(problem, len(space.values), self.cut)
        self.rough &= self.filtering
        if self.cut < 1e-5 * problem.bound:
            space.keep_residuals_in_double()


def coarse_start(
    problem: Problem, width: int, workers: Workers, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Estimates, from above, of the first ``width`` eigenvalues past zero, and noisy vectors."""
    coarsening = problem.coarsen(workers.threads)
    if coarsening is None or coarsening.problem.size < width + 2:
        return np.full(width, problem.bound / 2), problem.noise(rng, width)

    coarse = coarsening.problem
    if coarse.size <= max(120, 4 * width):
        values, guesses = dense_pairs(coarse, workers)
    else:
        search = _Search(coarse, 3 * width // 4, width, np.empty((coarse.size, 0)), workers, rng)
        search.improve(np.full(search.count, 0.05))
        values, guesses = search.space.values, search.space.vectors

    vectors = np.empty((problem.size, width))
    noise, loudness = speckle(rng, *vectors.shape), 0.03 * problem.loudness

    def prolong(rows: slice) -> None:
        np.multiply(noise[rows], loudness[rows], out=vectors[rows])
        vectors[rows] += guesses[coarsening.parent[rows], :width] * coarsening.share[rows, None]

    workers.each(prolong, vectors.shape)
    return values[:width].copy(), vectors
