"""What a fold's held-out points are predicted from."""

import numpy as np

from lapgraph._extend.extension import extension_mass
from lapgraph._graphs import Indices, KDTree
from lapgraph._input import Floats
from lapgraph._regress.geometry import nearest
from lapgraph._regress.holdout import Fold
from lapgraph._regress.nodes import Nodes

_SURROUNDINGS = (40, 160, 512)  # Nodes around each query.
_MANY_NODES = 100_000


class FoldFit:
    """A fold's queries, and the fit that was made without it."""

    def __init__(self, whole: Nodes, fold: Fold, fitted: Floats) -> None:
        self.whole, self.nodes, self.fitted = whole, fold.nodes, fitted
        self.queries = fold.nodes.points[fold.node]
        self.emptied = fold.node[fold.nodes.mass[fold.node] == 0]
        # Among many nodes, the queries' surroundings are a small part, and spare a second big tree.
        many = whole.size > _MANY_NODES and whole.mass.all()
        self._most = whole.size / (3 * len(self.queries)) if many else 0
        self._sources: dict[int | None, tuple[KDTree, Floats, Floats]] = {}

    def source(self, k: float) -> tuple[KDTree, Floats, Floats]:
        """A tree with each query's k nearest nodes, their fits and residuals, and their masses."""
        count = next((count for count in _SURROUNDINGS if 1.6 * k <= count < self._most), None)
        if count not in self._sources:
            tree, kept = self._tree(count)
            fitted, mass = self.fitted.take(kept, axis=0), self.nodes.mass.take(kept)
            residuals = self.nodes.values.take(kept, axis=0) - fitted
            residuals[mass == 0] = 0
            self._sources[count] = tree, np.hstack([fitted, residuals]), extension_mass(mass)
        return self._sources[count]

    def _tree(self, count: int | None) -> tuple[KDTree, Indices]:
        """The `count` nodes around each query, or all nodes, but for those that are held out."""
        present = np.full(self.nodes.size, count is None)
        if count is not None:
            present[nearest(self.whole.tree, self.queries, count, self.nodes.threads)[1]] = True
        present[self.emptied] = False
        return self.whole.tree._subset(present, self.nodes.threads)
