"""ARPACK on the shifted inverse, applied by the factor where that is small, or by the solver."""

import inspect
from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from lapgraph._errors import ConvergenceError
from lapgraph._spectrum.problem import Problem, block_width
from lapgraph._spectrum.search import coarse_start
from lapgraph._spectrum.subspace import Subspace
from lapgraph._spectrum.workers import Floats, Workers

#: Given a shift and a tolerance, the map from b to the solution of (S + shift) x = b.
Inverter = Callable[[float, float], Callable[[Floats], Floats]]

MOST_RESTARTS = 300
_TAKES_RNG = "rng" in inspect.signature(eigsh).parameters


def arpack_pairs(
    problem: Problem,
    count: int,
    known: Floats,
    rtol: float,
    workers: Workers,
    report: Callable[[float], None],
    inverter: Inverter,
) -> tuple[Floats, Floats]:
    """The ``count`` smallest pairs past zero, given the vectors of the ``known`` first ones.

    One Krylov sequence sees a single copy of a repeated eigenvalue, and no residual shows the loss.
    So the search is repeated beside all that was found, from a fresh vector, until it turns up
    nothing below the last value.
    """
    rng = np.random.default_rng(known.shape[1])
    estimate = coarse_start(problem, block_width(count), workers, rng).values[count - 1]
    shift, n = max(estimate / 20, problem.rounding(0)), problem.size
    # Up to this size, a solve with the factor costs less than three cycles.
    factor = problem.pencil.invert(shift, 128 * n, 1e5 * n, workers.threads)
    solve = inverter(shift, rtol / 1000) if factor is None else factor.solve

    found, wanted = known, count - known.shape[1]
    last: Floats = np.full(count, np.inf)
    while True:
        fresh = _search(problem, solve, found, wanted, rtol / 100, rng)
        space = _ritz_pairs(problem, np.hstack([found, fresh]), workers, rng)
        found = space.vectors[:, :count]
        report(0.9)
        values = space.values[:count]
        if (last - values <= 1e-10 * values[-1] + problem.rounding(0)).all():
            break
        wanted = 1 if np.isinf(last).all() else min(2 * wanted, count)
        last = values

    for _ in range(5):
        if space.goals(count, rtol).min() >= 1:
            return space.values[:count], found
        # A small residual in the inverse can hide rough noise, which one more solve removes.
        space = _ritz_pairs(problem, np.column_stack([solve(x) for x in found.T]), workers, rng)
        found = space.vectors[:, :count]
    raise ConvergenceError(
        f"ARPACK's eigenvectors did not reach rtol={rtol:g}. Use a larger rtol, or solver='block'."
    )


def _search(
    problem: Problem,
    solve: Callable[[Floats], Floats],
    found: Floats,
    wanted: int,
    tolerance: float,
    rng: np.random.Generator,
) -> Floats:
    """The next ``wanted`` eigenvectors that ARPACK sees beside those ``found``."""
    deflated = np.column_stack([problem.null, found])

    def beside(x: Floats) -> Floats:
        inside: Floats = deflated @ (x @ deflated)
        return x - inside

    n = problem.size
    operator = LinearOperator((n, n), lambda x: beside(solve(beside(x))), dtype=np.float64)
    start = operator.matvec(rng.standard_normal(n))
    seeding = {"rng": rng} if _TAKES_RNG else {}
    try:
        vectors: Floats = eigsh(
            operator, wanted, which="LA", v0=start, tol=tolerance, maxiter=MOST_RESTARTS, **seeding
        )[1]
    except ArpackError as error:
        raise ConvergenceError(f"{error}. Use a larger rtol, or solver='block'.") from error
    return vectors


def _ritz_pairs(
    problem: Problem, vectors: Floats, workers: Workers, rng: np.random.Generator
) -> Subspace:
    """The best pairs in the span of ``vectors``. Noise pads the block, and sorts to its end."""
    count = vectors.shape[1]
    padded = np.hstack([vectors, problem.noise(rng, block_width(count) - count)])
    space = Subspace(problem, np.ascontiguousarray(padded), np.zeros(padded.shape[1]), workers)
    space.rayleigh_ritz(rng)
    return space
