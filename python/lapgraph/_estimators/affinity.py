"""What the classifier and the clustering share: the graph that they work on."""

from lapgraph._cluster import affinity_nodes
from lapgraph._estimators.base import Estimator
from lapgraph._graphs import Data, Nodes
from lapgraph._resources import resolve_threads


class AffinityEstimator(Estimator):
    n_neighbors: int | None

    def _join(self, data: Data, n_groups: int, **kernel: float) -> Nodes:
        """Builds `graph_`, and records its nodes and scales. See `affinity_nodes`."""
        nodes, self.graph_ = affinity_nodes(
            data,
            self._space(),
            self.n_neighbors,
            resolve_threads(self.n_jobs),
            learn_scales=self._learns_scales(),
            n_groups=n_groups,
            **kernel,
        )
        self.column_scales_ = self._scales_by_column(nodes.space)
        self._nodes, self.node_of_row_ = nodes, nodes.node_of_row
        return nodes
