"""What every estimator on a graph shares: building it, extending from it, and pickling."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from lapgraph._blas import one_blas_thread
from lapgraph._extend.extension import Params, blocks, extend, extension_mass
from lapgraph._input import Floats, as_count, as_number, check_format
from lapgraph._regress.geometry import GraphOptions
from lapgraph._regress.inputs import check_per_column
from lapgraph._regress.near_repeats import merge_near_repeats
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.scales import learn_scales
from lapgraph._resources import resolve_threads


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


class GraphEstimator(BaseEstimator):  # type: ignore[misc]
    """A subclass stores the parameters below, and keeps only plain data in its attributes."""

    _FORMAT = 1

    radius: float | None
    n_neighbors: int
    kernel: str | None
    metric: str | None
    boxsize: Any
    column_scales: Any
    random_state: Any
    n_jobs: int | None
    progress: bool

    extension_: str
    extension_params_: Params

    @contextmanager
    def _refitting(self) -> Iterator[Self]:
        """A copy to fit, which takes the place of this estimator only if nothing goes wrong."""
        draft = copy.copy(self)
        with one_blas_thread:
            yield draft
        self.__dict__ = draft.__dict__

    def _build_graph(self, *rows: Any) -> Nodes:
        """Takes the arguments of `_build_nodes`."""
        nodes = self._build_nodes(*rows)
        self.graph_ = nodes.graph
        return nodes

    def _build_nodes(
        self,
        X: NDArray[Any],
        y: Floats | None = None,
        weights: Floats | None = None,
        X_unlabeled: NDArray[Any] | None = None,
    ) -> Nodes:
        """Turns checked rows into nodes. `y` is two-dimensional and of the order of 1."""
        options, self._seed = self._graph_options(), self._draw_seed()
        weights = np.ones(len(X)) if weights is None else weights
        y = np.empty((len(X), 0)) if y is None else y
        kept = weights > 0
        if not kept.all():
            X, y, weights = X[kept], y[kept], weights[kept]
        points, labeled = X.astype(np.float64, copy=False), len(X)
        if X_unlabeled is not None:
            points, extra = np.vstack([points, X_unlabeled]), (0, len(X_unlabeled))
            y, weights = np.pad(y, (extra, (0, 0))), np.pad(weights, extra)

        self.column_scales_, learn = self._given_scales(X.shape[1])
        learn = learn and y.size > 0
        nodes, node = Nodes.of_rows(self._scaled(points), y, weights, options, self._seed)
        search = self._merges_near_repeats()
        if learn:
            # Until the scales are known, a narrow column may matter as much as a wide one.
            nodes, node = merge_near_repeats(nodes, node, self._seed, any_units=True)
            self.column_scales_ = learn_scales(nodes)
            if (self.column_scales_ != 1).any():
                rows = self._scaled(nodes.points), nodes.values, nodes.mass
                nodes, moved = Nodes.of_rows(*rows, options, self._seed)
                node = moved[node]
            elif nodes.extents.max() < 4 * nodes.extents.min():
                search = False  # It would be the same search again.
        if search:
            nodes, node = merge_near_repeats(nodes, node, self._seed)

        self.node_of_row_ = np.full(len(kept), -1)
        self.node_of_row_[kept] = node[:labeled]
        self._node_of_unlabeled = node[labeled:].copy()
        self._mass, self._extension_mass = nodes.mass, extension_mass(nodes.mass)
        self._tree = nodes.tree
        return nodes

    def _merges_near_repeats(self) -> bool:
        return self.radius is None

    def _graph_options(self) -> GraphOptions:
        return GraphOptions(
            radius=None if self.radius is None else as_number(self.radius, "radius"),
            n_neighbors=as_count(self.n_neighbors, "n_neighbors"),
            kernel=self.kernel,
            metric="euclidean" if self.metric is None else self.metric,
            boxsize=self.boxsize,
            threads=resolve_threads(self.n_jobs),
        )

    def _draw_seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(4))
        return 0 if state is None else as_count(state, "random_state", 0)

    def _given_scales(self, n_columns: int) -> tuple[Floats, bool]:
        """The scales to start from, and whether better ones may be learned."""
        if self.column_scales is None:
            return np.ones(n_columns), False
        if is_auto(self.column_scales):
            free = self.radius is None and self.metric is None and self.boxsize is None
            return np.ones(n_columns), free
        if self.metric == "great_circle" or self.boxsize is not None:
            raise ValueError("column_scales cannot be combined with a globe or a periodic box.")
        return check_per_column(self.column_scales, n_columns, "column_scales"), False

    def _scaled(self, X: NDArray[Any]) -> NDArray[Any]:
        return X if (self.column_scales_ == 1).all() else X * self.column_scales_

    def _extend(self, X: NDArray[Any], node_values: Floats) -> Floats:
        """The (n_nodes, m) values at checked points. C order spares a copy on each call."""
        result = np.empty((len(X), node_values.shape[1]))
        for block in blocks(len(X), self._tree):
            result[block] = extend(
                self._tree,
                node_values,
                self._extension_mass,
                self._scaled(X[block]),
                self.extension_,
                self.extension_params_,
                self.n_jobs,
            )
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {"format": self._FORMAT, "attributes": dict(self.__dict__)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(check_format(state, self._FORMAT, type(self).__name__)["attributes"])
