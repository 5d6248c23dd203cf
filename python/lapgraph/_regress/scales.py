"""Learning one scale for each column.

The scales minimise the leave-one-out error of a weighted average of neighbours. With the neighbours
held fixed that error has a cheap gradient, so many columns cost little more than a few.
"""

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from lapgraph._graphs import Indices, tempered
from lapgraph._input import Floats
from lapgraph._regress.geometry import nearest
from lapgraph._regress.nodes import FEW_NODES, Nodes

_MAX_NODES = 10_000
_MAX_QUERIES = 1000  # In each half.
_NEIGHBORS = 30
_MAX_ROUNDS = 8
_WILD = 50  # Times the usual distance from a column's median.


def learn_scales(nodes: Nodes) -> Floats:
    """The given geometry, unless other scales clearly predict better.

    A constant column gets 0 either way. Another value in it would put a query far from every node.
    """
    varies = nodes.extents > 0
    given = varies.astype(np.float64) if varies.any() else np.ones(len(varies))
    if np.count_nonzero(varies) < 2 or np.count_nonzero(nodes.mass) < 2 * FEW_NODES:
        return given
    nodes = nodes.labeled().sample(_MAX_NODES)
    points = nodes.points / 4  # Sums and differences stay finite.
    points -= np.median(points, axis=0)
    points /= np.abs(points).max()
    spread = points.std(axis=0)
    if np.count_nonzero(spread) < 2:
        return given
    # Far values may be errors, or the tail of a skewed column. Only the fit can tell.
    tame = np.array([_tame_spread(column) for column in points.T])
    spreads = [spread] if np.allclose(tame, spread, atol=0) else [spread, tame]

    queries = np.arange(min(nodes.size, 2 * int(np.clip(50_000 / len(given), 100, _MAX_QUERIES))))
    halves = queries[::2], queries[1::2]
    given_errors = _LeaveOneOut(nodes, points, queries).least_errors()
    standard, standard_errors = min(
        (
            (scales, _LeaveOneOut(nodes, points * scales, queries).least_errors())
            for scales in map(_equalizing, spreads)
        ),
        key=lambda candidate: candidate[1].sum(),
    )
    start = standard if standard_errors.sum() < given_errors.sum() else given * (spread > 0)

    # Scales learned on either half are judged on the other.
    learned = [start * _improve(nodes, points * start, half) for half in halves]
    learned_errors = np.empty_like(given_errors)
    for scales, other in zip(learned, halves[::-1], strict=True):
        learned_errors[other] = _LeaveOneOut(nodes, points * scales, other).least_errors()

    best, errors = min(
        (standard, standard_errors),
        (np.sqrt(learned[0] * learned[1]), learned_errors),
        key=lambda candidate: candidate[1].sum(),
    )
    gains = given_errors - errors
    clear = gains.mean() > max(0.05 * given_errors.mean(), 2 * gains.std() / np.sqrt(len(gains)))
    return best / best.max() if clear else given


def _tame_spread(centred: Floats) -> float:
    """The standard deviation without wild values, such as -9999 for a missing one."""
    sizes = np.abs(centred)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    return float(centred[sizes <= _WILD * usual].std())


def _equalizing(spread: Floats) -> Floats:
    return np.asarray(np.divide(spread.max(), spread, out=np.zeros_like(spread), where=spread > 0))


def _improve(nodes: Nodes, points: Floats, queries: Indices) -> Floats:
    """Alternates between short descents and finding the neighbours anew."""
    scales = np.ones(points.shape[1])
    problem = _LeaveOneOut(nodes, points, queries)
    for _ in range(_MAX_ROUNDS):
        trial = scales * problem.descend()
        moved = _LeaveOneOut(nodes, points * trial, queries)
        if moved.least_errors().sum() >= 0.998 * problem.least_errors().sum():
            break
        scales, problem = trial, moved
    return scales


class _LeaveOneOut:
    """Predicts some nodes from fixed neighbours, weighted by mass / (distance**2 + softening)**2.

    Squared distances are in units of their mean over each query's neighbours.
    """

    def __init__(self, nodes: Nodes, points: Floats, queries: Indices) -> None:
        count = min(_NEIGHBORS + 1, nodes.size)
        found = nearest(nodes.options.tree(points), points[queries], count, nodes.threads)[1]
        self.squared_steps = (points[found] - points[queries, None]) ** 2
        self.mass = nodes.mass[found] / nodes.mass.max() * (found != queries[:, None])
        self.differences = nodes.values[found] - nodes.values[queries, None]
        self.query_mass = tempered(nodes.mass[queries])
        self.query_mass /= self.query_mass.mean()

        self.squared = self._relative(self.squared_steps.sum(axis=2))[0]
        self.log_softening = minimize_scalar(
            lambda log: self._errors(self._average(self.squared + np.exp(log))[1]).sum(),
            bounds=(-7, 3),
            options={"xatol": 0.5},
        ).x

    def least_errors(self) -> Floats:
        """The squared error at each query, with the best softening."""
        return self._errors(self._average(self.squared + np.exp(self.log_softening))[1])

    def descend(self) -> Floats:
        """Better factors for the columns, near enough to 1 that the neighbours stay relevant."""
        start = np.append(np.zeros(self.squared_steps.shape[2]), self.log_softening)
        result = minimize(
            self._log_error,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(value - 0.5, value + 0.5) for value in start],
            options={"maxiter": 4, "maxfun": 8},
        )
        # Rounded, so that the last bits of the data cannot grow into a different geometry.
        return np.asarray(np.exp(np.round(result.x[:-1], 2)))

    def _log_error(self, logs: Floats) -> tuple[float, Floats]:
        """The log of the total error and its gradient, in the logs of the factors and softening."""
        factors, softening = np.exp(2 * logs[:-1]), np.exp(logs[-1])
        squared, unit = self._relative(self.squared_steps @ factors)
        weights, residuals = self._average(squared + softening)
        total = self._errors(residuals).sum() + 1e-300

        pull = np.einsum("qkm,qm->qk", self.differences - residuals[:, None], residuals)
        by_squared = -4 * self.query_mass[:, None] * pull * weights / (squared + softening)
        by_steps = (by_squared - (by_squared * squared).mean(axis=1, keepdims=True)) / unit
        by_factors = 2 * factors * np.tensordot(by_steps, self.squared_steps)
        return np.log(total), np.append(by_factors, softening * by_squared.sum()) / total

    def _average(self, softened: Floats) -> tuple[Floats, Floats]:
        weights = self.mass / softened**2
        weights /= weights.sum(axis=1, keepdims=True)
        return weights, np.einsum("qk,qkm->qm", weights, self.differences)

    def _errors(self, residuals: Floats) -> Floats:
        return np.asarray(self.query_mass * (residuals**2).sum(axis=1))

    @staticmethod
    def _relative(squared: Floats) -> tuple[Floats, Floats]:
        unit = squared.mean(axis=1, keepdims=True) + 1e-200
        return squared / unit, unit
