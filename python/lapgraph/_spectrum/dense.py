"""The whole spectrum of a small problem, from LAPACK."""

import numpy as np

from lapgraph._spectrum.problem import Problem, block_width
from lapgraph._spectrum.workers import Floats, interruptibly


def dense_pairs(problem: Problem) -> tuple[Floats, Floats]:
    """Every eigenpair but the null one, ascending."""
    graded = problem.bound > 1e4 * problem.mean
    solve = _by_inverse if graded else _directly
    return interruptibly(lambda: solve(problem), problem.size)


def _matrix(problem: Problem) -> Floats:
    n, width = problem.size, block_width(problem.size)
    return problem.residuals(np.eye(n, width), np.zeros(width), slice(0, n))[:, :n]


def _directly(problem: Problem) -> tuple[Floats, Floats]:
    # Moving the null vector to the top keeps it from mixing with eigenvalues that are nearly zero.
    matrix = _matrix(problem)
    matrix += np.outer(2 * problem.bound * problem.null, problem.null)
    values, vectors = np.linalg.eigh(matrix)
    return values[:-1], vectors[:, :-1]


def _by_inverse(problem: Problem) -> tuple[Floats, Floats]:
    """For matrices with a few huge rows, from very light nodes.

    LAPACK's errors are relative to the largest eigenvalue, so the small ones are taken from the
    inverse, and then the huge ones from the matrix itself within the span that is left.
    """
    matrix, shift = _matrix(problem), problem.mean
    balance = np.outer(*[1 / np.sqrt(problem.diagonal + shift)] * 2)
    inverse = np.linalg.inv((matrix + shift * np.eye(problem.size)) * balance) * (shift * balance)
    inverse -= np.outer(2 * problem.null, problem.null)
    reciprocals, vectors = np.linalg.eigh(inverse)
    reciprocals, vectors = reciprocals[:0:-1], vectors[:, :0:-1]
    small = np.count_nonzero(reciprocals > max(np.sqrt(shift / problem.bound), 1e-8))
    # The entries at light nodes are tiny. One more product makes them right relative to their size.
    clear = np.count_nonzero(reciprocals[:small] > 1e-4)
    vectors[:, :clear] = inverse @ vectors[:, :clear] / reciprocals[:clear]
    rest = vectors[:, small:]
    huge, rotation = np.linalg.eigh(rest.T @ matrix @ rest)
    values = np.concatenate([shift / reciprocals[:small] - shift, huge])
    return np.maximum.accumulate(values), np.hstack([vectors[:, :small], rest @ rotation])
