"""Choosing the extension and its settings by held-out error."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lapgraph._extend.extension import DEFAULTS, Params, extend
from lapgraph._input import Floats
from lapgraph._regress.error_bars import gaps
from lapgraph._regress.fold_fit import FoldFit
from lapgraph._regress.holdout import Fold
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.search import descend

_GRIDS: dict[str, dict[str, Sequence[float]]] = {
    "local_linear": {"n_neighbors": (5, 10, 20, 40, 80, 160, 320)},
    "local_spline": {
        "nugget": (1e-7, 1e-5, 1e-4, 1e-3, 0.006, 0.03, 0.1, 0.3, 1.0, 3.0),
        "smoothness": (0.0, 1.0),
        "reach": (0.5, 2.0, 8.0),
        "n_neighbors": (25, 50, 100),
    },
    "kernel": {"n_neighbors": (1, 2, 3, 5, 10, 20, 40, 80, 160, 320)},
    "nearest": {},
}
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
# By what fraction the squared error must fall to be worth a unit of work in each prediction (about
# a microsecond), and to be worth leaving the fitted values for the raw ones.
_PRICE_OF_WORK = 0.0003
_PRICE_OF_SHARE = 0.001
_AGREEMENT = 1e-4  # The squared difference of two predictions, as a share of their error.


@dataclass(frozen=True)
class Choice:
    kind: str
    params: Params
    share: float  # Of the residuals, added back to the fitted values before they are extended.
    residuals: Floats  # At the held-out observations.
    cost: float


class HeldOut:
    """Held-out observations, each with the fit that was made without it."""

    def __init__(
        self, whole: Nodes, folds: Iterable[Fold], smooth: Callable[[Fold], Floats]
    ) -> None:
        self._fits, self._threads = [], whole.threads
        values, weights = [], []
        for fold in folds:
            self._fits.append(FoldFit(whole, fold, smooth(fold)))
            values.append(fold.values)
            weights.append(fold.weights)
        self.values, self.weights = np.vstack(values), np.concatenate(weights)

    def gaps(self) -> Floats:
        return np.concatenate(
            [gaps(fit.source(3)[0], fit.queries, self._threads) for fit in self._fits]
        )

    def choose(self, kind: str, fixed: Params, share: float | None) -> Choice:
        """The best settings among those that the user left open."""
        shares = _SHARES if share is None else [share]
        if kind != "auto":
            return self._search(kind, fixed, shares)
        linear, spline = (
            self._score(each, DEFAULTS[each], shares) for each in ("local_linear", "local_spline")
        )
        # If they agree, the fit is smooth across many nodes, and held-out errors can decide
        # nothing. What is left to gain is to average away each node's trace of its own noise.
        if np.mean((spline.residuals - linear.residuals) ** 2) < _AGREEMENT * linear.cost:
            stiff = {**spline.params, "nugget": _GRIDS["local_spline"]["nugget"][-1]}
            return self._score("local_spline", stiff, shares)
        linear, spline = (self._search(each.kind, {}, shares, each) for each in (linear, spline))
        # The spline is the better bet, so on few observations the plane must win by a margin.
        return linear if linear.cost * (1 + 5 / len(self.values)) < spline.cost else spline

    def _search(
        self, kind: str, fixed: Params, shares: Sequence[float], default: Choice | None = None
    ) -> Choice:
        grid = {name: values for name, values in _GRIDS[kind].items() if name not in fixed}
        defaults = DEFAULTS[kind]

        @functools.cache
        def trial(position: tuple[int, ...]) -> Choice:
            if default is not None and list(position) == start:
                return default
            tried = {name: grid[name][at] for name, at in zip(grid, position, strict=True)}
            return self._score(kind, {**defaults, **fixed, **tried}, shares)

        start = [values.index(defaults[name]) for name, values in grid.items()]
        ranges = [range(len(values)) for values in grid.values()]
        return trial(descend(lambda position: trial(position).cost, start, ranges))

    def _score(self, kind: str, params: Params, shares: Sequence[float]) -> Choice:
        k = params.get("n_neighbors", 1)
        reach = np.inf if params.get("bandwidth") else k
        extended = [
            extend(*fit.source(reach), fit.queries, kind, params, self._threads)
            for fit in self._fits
        ]
        fitted, residuals = np.hsplit(np.vstack(extended), 2)
        work = k**2 / 200 if kind == "local_spline" else k / 30

        def choice(share: float) -> Choice:
            errors = self.values - fitted - share * residuals
            error = np.average(errors**2, axis=0, weights=self.weights).mean() + 1e-20
            return Choice(
                kind,
                params,
                share,
                errors,
                error * (1 + _PRICE_OF_WORK * work + _PRICE_OF_SHARE * share),
            )

        return min(map(choice, shares), key=lambda c: c.cost)
