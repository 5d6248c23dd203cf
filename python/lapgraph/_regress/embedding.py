"""The eigenvectors of a graph's Laplacian as features."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lapgraph._denoise.projection import weighted_spectrum
from lapgraph._graphs import Indices
from lapgraph._input import Floats, as_count, choose
from lapgraph._regress.base import GraphEstimator, is_auto
from lapgraph._regress.extension import DEFAULTS, blocks, check_extension
from lapgraph._regress.geometry import nearest
from lapgraph._regress.inputs import check_points, check_weights
from lapgraph._regress.nodes import Nodes
from lapgraph._resources import require_memory, resolve_threads

_WEIGHS_BY_DEGREE = {"combinatorial": False, "random_walk": True}


class LaplacianEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator):  # type: ignore[misc]
    """Coordinates from the smoothest eigenvectors of a neighbourhood graph's Laplacian.

    The constant eigenvector is left out. The others are uncorrelated, with mean 0 and variance 1
    under the weights. `transform` extends them to new points by a local fit, and gives a training
    point its own coordinates.

    In a graph of c components, the first c - 1 coordinates are constant on each component. If that
    leaves none to vary within them, `fit` warns.

    Parameters
    ----------
    n_components : int, default=2
        The number of coordinates. Those beyond the number of distinct rows less one are 0.
    laplacian : {"combinatorial", "random_walk"}, default="combinatorial"
        "random_walk" also weighs each node by its degree, as Belkin and Niyogi's embedding and
        scikit-learn's ``SpectralEmbedding`` do.
    radius : float, optional
        Join the rows that are at most this far apart. By default, rows that are equal up to
        rounding are merged into one node, and each node is joined to its nearest neighbours.
    n_neighbors : int, default=10
        The neighbours of a node, if there is no `radius`; all the others, if there are fewer.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"}, optional
        The weights of the edges: by default "boxcar" with a `radius`, and else "inverse_square".
    metric : {"euclidean", "great_circle"}, optional
        With "great_circle" the columns are longitude and latitude in degrees.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : array-like of shape (d,), optional
        Factors on the columns, applied before distances are measured.
    extension : {"local_linear", "local_spline", "kernel", "nearest"}, default="local_linear"
        How `transform` places new points.
    extension_params : dict, optional
        Settings of the extension, in place of its defaults.
    n_jobs : int, optional
        Threads; by default every core the process may use. The result does not depend on it.
    progress : bool, default=False
        Show a progress bar during `fit`.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, n_components)
        The coordinates of the training rows.
    eigenvalues_ : ndarray of shape (n_components,)
        One for each coordinate, ascending; ``inf`` for a coordinate that is 0 throughout.
    graph_ : Graph
        Its nodes are the distinct rows in order of first appearance, or all rows with a `radius`.
    node_of_row_ : ndarray of shape (n,)
        Each row's node in `graph_`, or -1 for a row of weight 0.

    Examples
    --------
    >>> import numpy as np, lapgraph as lg
    >>> t = np.linspace(0, 10, 500)
    >>> spiral = np.c_[(2 + t) * np.cos(t), (2 + t) * np.sin(t)]
    >>> unrolled = lg.LaplacianEmbedding(1).fit(spiral[::2]).transform(spiral[1::2])
    >>> round(abs(float(np.corrcoef(unrolled[:, 0], t[1::2])[0, 1])), 2)
    0.99
    """

    __module__ = "lapgraph"

    _FORMAT = 2

    random_state = None  # Nothing is tuned.

    def __init__(
        self,
        n_components: int = 2,
        *,
        laplacian: str = "combinatorial",
        radius: float | None = None,
        n_neighbors: int = 10,
        kernel: str | None = None,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | None = None,
        extension: str = "local_linear",
        extension_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.laplacian = laplacian
        self.radius = radius
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.metric = metric
        self.boxsize = boxsize
        self.column_scales = column_scales
        self.extension = extension
        self.extension_params = extension_params
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coordinates. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The points.
        y : ignored
        sample_weight : array-like of shape (n,), optional
            The masses of the rows. A row of weight 0 is left out, and placed like a new point.

        Returns
        -------
        self
        """
        with self._refitting() as draft:
            points = check_points(draft, X, reset=True)
            draft._fit(points, check_weights(sample_weight, len(points)))
        return self

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Call `fit`, and return a copy of `embedding_`."""
        return np.array(self.fit(X, y, sample_weight).embedding_)

    def transform(self, X: ArrayLike) -> Floats:
        """Place points in the embedding.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points.

        Returns
        -------
        ndarray of shape (q, n_components)
        """
        check_is_fitted(self)
        return self._place(check_points(self, X, reset=False))

    def _fit(self, X: NDArray[Any], weights: Floats) -> None:
        count = self._n_features_out = as_count(self.n_components, "n_components")
        by_degree = choose(_WEIGHS_BY_DEGREE, self.laplacian, "laplacian")
        self.extension_ = "local_linear" if is_auto(self.extension) else self.extension
        fixed = check_extension(self.extension_, self.extension_params)
        self.extension_params_ = {**DEFAULTS[self.extension_], **fixed}
        what = f"An embedding of {len(X):,} rows in n_components={count:,}"
        require_memory(24 * len(X) * count, what, "Ask for fewer.")

        nodes = self._build_graph(X, None, weights)
        degree, zeros = nodes.graph.degree, nodes.graph.n_components
        mass = nodes.mass * np.where(degree > 0, degree, 1) if by_degree else nodes.mass
        if count < zeros < nodes.size:
            warnings.warn(
                f"The graph has {zeros:,} components, so n_components={count} puts each of them at "
                "one point. Raise n_components, or n_neighbors or radius, or embed each alone.",
                stacklevel=3,
            )
        spectrum = weighted_spectrum(nodes, mass, self.progress)
        values, vectors = spectrum.smallest(min(count + 1, nodes.size), null_space=False)
        contrasts = _contrasts(nodes, mass, min(count, zeros - 1))
        spare = count - contrasts.shape[1] - len(values)
        self.eigenvalues_ = np.r_[np.zeros(contrasts.shape[1]), values, np.full(spare, np.inf)]
        padding = np.zeros((nodes.size, spare))
        self._coordinates = np.hstack([contrasts, vectors * np.sqrt(mass.sum()), padding])

        self.embedding_ = self._coordinates[self.node_of_row_]
        left_out = self.node_of_row_ < 0
        self._reach = self._reach_of(nodes, X[~left_out], self.node_of_row_[~left_out])
        self.embedding_[left_out] = self._place(X[left_out])

    def _reach_of(self, nodes: Nodes, X: NDArray[Any], node: Indices) -> Floats:
        """How far from each node its near repeats lie."""
        points, reach = self._scaled(X), np.zeros(nodes.size)
        if (moved := (points != nodes.points[node]).any(axis=1)).any():
            gaps, found = nearest(nodes.tree, points[moved], 1, nodes.threads)
            np.maximum.at(reach, found, gaps)
        return reach

    def _place(self, X: NDArray[Any]) -> Floats:
        result = self._extend(X, self._coordinates)
        # A local fit need not pass through the nodes, but a pipeline must see the same features
        # for a row in training and in prediction.
        for block in blocks(len(X), self._tree):
            gaps, found = nearest(
                self._tree, self._scaled(X[block]), 1, resolve_threads(self.n_jobs)
            )
            known = gaps[:, 0] <= self._reach[found[:, 0]]
            result[block][known] = self._coordinates[found[known, 0]]
        return result

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state["format"] == 1 and hasattr(self, "embedding_"):
            self._reach = np.zeros(self._tree.n_points)


def _contrasts(nodes: Nodes, mass: Floats, count: int) -> Floats:
    """Standardised vectors of the null space, of which even the first tells all components apart.

    They are cosines of the components' ranks, heaviest first, made orthogonal under the masses.
    """
    labels = nodes.graph.components
    shares = np.bincount(labels, mass) / mass.sum()
    first_draw = np.full(len(shares), nodes.size)
    np.minimum.at(first_draw, labels, nodes.draw)
    ranks = np.argsort(np.lexsort((first_draw, -shares.round(12))))
    waves = np.cos(np.pi * np.outer(ranks + 0.5, np.arange(count + 1)) / len(shares))
    Q, R = np.linalg.qr(np.sqrt(shares)[:, None] * waves)
    return np.asarray((Q * np.copysign(1, R.diagonal()) / np.sqrt(shares)[:, None])[labels, 1:])
