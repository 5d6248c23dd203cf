"""What the classifier and the clustering share: the graph that they work on."""

from lapgraph._estimators.base import Estimator
from lapgraph._graphs import (
    SHARPNESS,
    Data,
    GraphOptions,
    Nodes,
    affinity_graph,
    default_neighbors,
    in_like_units,
)
from lapgraph._resources import resolve_threads


class AffinityEstimator(Estimator):
    _KEEPS_FLOAT32 = True

    n_neighbors: int | None
    progress: bool

    def _join(self, data: Data, n_groups: int = 1, sharpness: float = SHARPNESS) -> Nodes:
        """Builds `graph_`, and records its nodes and scales. See `affinity_graph`."""
        space, threads, k = self._space(), resolve_threads(self.n_jobs), self.n_neighbors
        if self._learns_scales():
            space = in_like_units(data, space, threads)
        options = GraphOptions() if k is None else GraphOptions(n_neighbors=k)
        nodes = Nodes.of(data, space, options, threads=threads, progress=self.progress)
        self.graph_ = affinity_graph(nodes, k or default_neighbors(nodes, n_groups), sharpness)
        self.column_scales_ = self._scales_by_column(nodes.space)
        self._nodes, self.node_of_row_ = nodes, nodes.node_of_row
        return nodes
