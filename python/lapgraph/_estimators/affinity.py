"""What the classifier and the clustering share: the graph that they work on."""

from typing import Any

from lapgraph._estimators.base import Estimator
from lapgraph._graphs import SHARPNESS, Affinities, Data, Graph, GraphOptions, Nodes, in_like_units
from lapgraph._resources import resolve_threads


class AffinityEstimator(Estimator):
    _KEEPS_FLOAT32 = True

    n_neighbors: int | None
    progress: bool

    def _join(
        self, data: Data, n_groups: int = 1, sharpness: float = SHARPNESS, kept: Any = None
    ) -> Nodes:
        """Builds `graph_` on the `kept` rows, and records its nodes and scales."""
        self._affinities(data, sharpness, kept)
        return self._nodes

    def _affinities(
        self, data: Data, sharpness: float = SHARPNESS, kept: Any = None
    ) -> Affinities | None:
        """As `_join`, but returns the edges behind `graph_`, unless the data are a graph."""
        space, threads, k = self._space(), resolve_threads(self.n_jobs), self.n_neighbors
        if self._learns_scales() and not isinstance(data, Graph):
            space = in_like_units(data if kept is None else data[kept], space, threads)
        options = GraphOptions() if k is None else GraphOptions(n_neighbors=k)
        nodes = self._nodes = Nodes.of(
            data, space, options, kept=kept, threads=threads, progress=self.progress
        )
        self.column_scales_ = self._scales_by_column(nodes.space)
        self.node_of_row_ = nodes.node_of_row
        if isinstance(data, Graph):
            self.graph_ = data
            return None
        affinities = Affinities.of(nodes, k)
        self.graph_ = affinities.graph(sharpness)
        return affinities
