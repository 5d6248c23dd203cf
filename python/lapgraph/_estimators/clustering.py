"""Spectral clustering, with a tree of merges."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from lapgraph._cluster import partition
from lapgraph._estimators.affinity import AffinityEstimator
from lapgraph._graphs import Graph, Indices
from lapgraph._input import as_count


class LaplacianClustering(ClusterMixin, AffinityEstimator):  # type: ignore[misc]
    """Partition points, or the nodes of a graph, into clusters of any shape and size.

    The Laplacian's eigenvectors split the data into about three parts for each cluster, and the
    most strongly joined parts are merged until `n_clusters` remain. Clusters of even sizes that
    touch are found directly, and are then the only parts.

    Parameters
    ----------
    n_clusters : int, default=8
        At most the number of distinct rows.
    n_neighbors : int, optional
        The neighbours of a point: by default 20, or up to 160 where the points lie along curves.
        Repeated rows are merged first.
    metric : {"euclidean", "great_circle", "cosine", "precomputed"}, optional
        With "great_circle", two columns are longitude and latitude in degrees. With "precomputed",
        X holds distances to the training rows: all of them, or a sparse matrix of the nearest.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : "auto", None or array-like of shape (d,), default="auto"
        Factors on the columns, applied before distances are measured. "auto" evens out the spreads
        of columns that seem to be in unlike units. None, a `metric` or a `boxsize` keeps the units.
    random_state : int, Generator or RandomState, optional
        For k-means. None is the same as 0, so that a fit can be repeated.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool, default=False
        Show a progress bar during `fit`.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        The cluster of each row. Cluster 0 has the most distinct rows.
    linkage_ : ndarray of shape (m - 1, 4)
        How the m parts merge, in the format of `scipy.cluster.hierarchy.linkage`.
    parts_ : ndarray of shape (n,)
        Each row's leaf in that tree: ``fcluster(linkage_, k, "maxclust")[parts_]`` has k clusters.
    column_scales_ : ndarray of shape (d,)
        The factors that were applied.
    graph_ : Graph
        Its nodes are the distinct rows, in order of first appearance.
    neighbor_recall_ : float
        1 if the neighbours are exact; if approximate, the share of the true ones that were found.
    node_of_row_ : ndarray of shape (n,)
        Each row's node in `graph_`.

    Examples
    --------
    >>> import numpy as np, lapgraph as lg
    >>> X = np.r_[np.arange(50), np.arange(100, 200)].reshape(-1, 1)
    >>> np.bincount(lg.LaplacianClustering(2).fit_predict(X)).tolist()
    [100, 50]
    """

    __module__ = "lapgraph"

    _FORMAT = 1
    _STORED = (
        *("labels_", "linkage_", "parts_", "column_scales_", "graph_", "node_of_row_"),
        "_node_labels",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_neighbors: int | None = None,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | Literal["auto"] | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.boxsize = boxsize
        self.column_scales = column_scales
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d), or graph
            The points, or a graph whose nodes are to be clustered.
        y : ignored

        Returns
        -------
        self
        """
        with self._refitting() as draft:
            draft._fit(X)
        return self

    def predict(self, X: Any) -> Indices:
        """The cluster of the nearest training row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (q, d), or graph
            The points, or the graph that was fitted.

        Returns
        -------
        ndarray of shape (q,)
        """
        data = self._read(X)
        nodes = self._nodes
        found = nodes.find(data) if isinstance(data, Graph) else nodes.nearest(data, 1)[1][:, 0]
        return self._node_labels[found]

    def _fit(self, X: Any) -> None:
        count, seed = as_count(self.n_clusters, "n_clusters"), self._draw_seed()
        nodes = self._join(self._read_training(X), count)
        if count > nodes.size:
            raise ValueError(
                f"n_clusters={count} is more than the {nodes.size:,} distinct rows or nodes of X "
                f"(n_samples={len(nodes.node_of_row)}). Ask for fewer."
            )
        found = partition(nodes, self.graph_, count, seed, self.progress)
        self._node_labels, self.linkage_ = found.labels, found.linkage
        self.labels_ = found.labels[nodes.node_of_row]
        self.parts_ = found.parts[nodes.node_of_row].astype(np.intp)
