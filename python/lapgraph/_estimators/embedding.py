"""The eigenvectors of a graph's Laplacian as features."""

import warnings
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from lapgraph._denoise import DEFAULTS, blocks, check_extension, extend, extension_mass
from lapgraph._estimators.base import Estimator, is_auto
from lapgraph._estimators.stored import upgrade_attributes, without_local_spline
from lapgraph._graphs import (
    Data,
    Graph,
    GraphOptions,
    Kernel,
    Nodes,
    count_rows,
    embedding_graph,
    in_like_units,
)
from lapgraph._input import Floats, as_count, choose, read_weights
from lapgraph._resources import require_memory, resolve_threads
from lapgraph._spectrum import Spectrum

_WEIGHS_BY_DEGREE = {"combinatorial": False, "random_walk": True}


class LaplacianEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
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
    solver : str, default="auto"
        The eigensolver, such as "arpack"; see `eigenpairs`.
    radius : float, optional
        Join the rows that are at most this far apart. By default, rows that are equal up to
        rounding are merged into one node, and each node is joined to its nearest neighbours.
    n_neighbors : int, optional
        The neighbours of a node, if there is no `radius`: by default 10, fewer for under 150
        nodes, and up to 160 where the points lie along curves.
    kernel : {"boxcar", "epanechnikov", "gaussian", "inverse_square"} or callable, optional
        The weights of the edges: by default "boxcar" with a `radius`, and else "inverse_square".
    metric : {"euclidean", "great_circle", "cosine", "precomputed"}, optional
        With "great_circle", two columns are longitude and latitude in degrees. With "precomputed",
        X holds distances to the training rows: all of them, or a sparse matrix of the nearest.
    boxsize : float or array-like of shape (d,), optional
        The sides of a periodic box.
    column_scales : "auto", None or array-like of shape (d,), default="auto"
        Factors on the columns, applied before distances are measured. "auto" evens out the spreads
        of columns that seem to be in unlike units. None, a `radius`, a `metric` or a `boxsize`
        keeps the units.
    extension : {"local_linear", "kernel", "nearest"}, default="local_linear"
        How `transform` places new dense points. Others get an average of their neighbours, as
        these do in place of "local_linear" where `neighbor_recall_` is below 1.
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
    neighbor_recall_ : float
        1 if the neighbours are exact; if approximate, the share of the true ones that were found.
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

    _FORMAT = 4
    _KEEPS_FLOAT32 = True
    _STORED = (
        *("embedding_", "eigenvalues_", "graph_", "node_of_row_", "column_scales_"),
        *("extension_", "extension_params_", "_n_features_out", "_coordinates", "_extension_mass"),
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        laplacian: str = "combinatorial",
        solver: str = "auto",
        radius: float | None = None,
        n_neighbors: int | None = None,
        kernel: Kernel | None = None,
        metric: str | None = None,
        boxsize: ArrayLike | None = None,
        column_scales: ArrayLike | Literal["auto"] | None = "auto",
        extension: str = "local_linear",
        extension_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.laplacian = laplacian
        self.solver = solver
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

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coordinates. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d), or graph
            The points, or a graph whose nodes are to be embedded.
        y : ignored
        sample_weight : array-like of shape (n,), optional
            The masses of the rows. A row of weight 0 is left out, and placed like a new point.

        Returns
        -------
        self
        """
        with self._refitting() as draft:
            draft._fit(draft._read_training(X, sample_weight=sample_weight), sample_weight)
        return self

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Call `fit`, and return a copy of `embedding_`."""
        return np.array(self.fit(X, y, sample_weight).embedding_)

    def transform(self, X: Any) -> Floats:
        """Place points in the embedding.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (q, d), or graph
            The points, or the graph that was fitted.

        Returns
        -------
        ndarray of shape (q, n_components)
        """
        return self._place(self._read(X))

    def _fit(self, data: Data, sample_weight: ArrayLike | None) -> None:
        n_rows = count_rows(data)
        weights = read_weights(sample_weight, n_rows)
        count = self._n_features_out = as_count(self.n_components, "n_components")
        by_degree = choose(_WEIGHS_BY_DEGREE, self.laplacian, "laplacian")
        self.extension_ = "local_linear" if is_auto(self.extension) else self.extension
        fixed = check_extension(self.extension_, self.extension_params)
        self.extension_params_ = {**DEFAULTS[self.extension_], **fixed}
        what = f"An embedding of {n_rows:,} rows in n_components={count:,}"
        require_memory(24 * n_rows * count, what, "Ask for fewer.")

        threads, kept = resolve_threads(self.n_jobs), weights > 0
        nodes, graph = self._nodes, self.graph_ = self._join(data, kept, threads)
        self.node_of_row_ = nodes.node_of_row
        self.column_scales_ = self._scales_by_column(nodes.space)
        mass = np.bincount(nodes.node_of_row[kept], weights[kept], nodes.size).astype(np.float64)
        if mass.min() < 1e-100 * mass.max():
            raise ValueError(
                "The positive entries of sample_weight must be within a factor of 1e100 of each "
                "other. Set the smallest to 0, unless X is a graph, whose nodes all need a weight."
            )
        self._extension_mass = extension_mass(mass)
        degree, zeros = graph.degree, graph.n_components
        mass = mass * np.where(degree > 0, degree, 1) if by_degree else mass
        if count < zeros < nodes.size:
            warnings.warn(
                f"The graph has {zeros:,} components, so n_components={count} puts each of them at "
                "one point. Raise n_components, or n_neighbors or radius, or embed each alone.",
                stacklevel=3,
            )
        spectrum = Spectrum(
            graph, masses=mass, solver=self.solver, n_jobs=threads, progress=self.progress
        )
        values, vectors = spectrum.smallest(min(count + 1, nodes.size), null_space=False)
        contrasts = _contrasts(nodes, graph, mass, min(count, zeros - 1))
        spare = count - contrasts.shape[1] - len(values)
        self.eigenvalues_ = np.r_[np.zeros(contrasts.shape[1]), values, np.full(spare, np.inf)]
        padding = np.zeros((nodes.size, spare))
        self._coordinates = np.hstack([contrasts, vectors * np.sqrt(mass.sum()), padding])

        self.embedding_ = self._coordinates[self.node_of_row_]
        if not (isinstance(data, Graph) or kept.all()):
            self.embedding_[~kept] = self._place(data[np.flatnonzero(~kept)])

    def _join(self, data: Data, kept: NDArray[np.bool_], threads: int) -> tuple[Nodes, Graph]:
        space, options = self._space(), GraphOptions(self.radius, kernel=self.kernel)
        if self.n_neighbors is not None:
            options = replace(options, n_neighbors=self.n_neighbors)
        if self.radius is None and self._learns_scales() and isinstance(data, np.ndarray):
            space = in_like_units(data[kept], space, threads)
        nodes = Nodes.of(data, space, options, kept=kept, threads=threads, progress=self.progress)
        if isinstance(data, Graph) or self.radius is not None or self.n_neighbors is not None:
            return nodes, nodes.graph
        return nodes, embedding_graph(nodes)

    def _place(self, data: Any) -> Floats:
        nodes, values = self._nodes, self._coordinates
        if nodes.has_coordinates and not (
            nodes.is_approximate and self.extension_ == "local_linear"
        ):
            result = np.empty((len(data), values.shape[1]))
            rule = self.extension_, self.extension_params_, self.n_jobs
            for block in blocks(len(data), nodes.tree):
                queries = nodes.locate(data[block])
                result[block] = extend(nodes.tree, values, self._extension_mass, queries, *rule)
        else:
            result = nodes.average(data, values, self._extension_mass)
        # A local fit need not pass through the nodes, but a pipeline must see the same features
        # for a row in training and in prediction.
        node = nodes.find(data)
        result[node >= 0] = values[node[node >= 0]]
        return result

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        upgraded = upgrade_attributes(type(self), state) if "attributes" in state else state
        if "_reach" in state.get("attributes", {}):
            upgraded["nodes"]["reach"] += state["attributes"]["_reach"]
        return without_local_spline(upgraded, "local_linear")


def _contrasts(nodes: Nodes, graph: Graph, mass: Floats, count: int) -> Floats:
    """Standardised vectors of the null space, of which even the first tells all components apart.

    They are cosines of the components' ranks, heaviest first, made orthogonal under the masses.
    """
    labels = graph.components
    shares = np.bincount(labels, mass) / mass.sum()
    first_draw = np.full(len(shares), nodes.size)
    np.minimum.at(first_draw, labels, nodes.draw(0))
    ranks = np.argsort(np.lexsort((first_draw, -shares.round(12))))
    waves = np.cos(np.pi * np.outer(ranks + 0.5, np.arange(count + 1)) / len(shares))
    Q, R = np.linalg.qr(np.sqrt(shares)[:, None] * waves)
    return np.asarray((Q * np.copysign(1, R.diagonal()) / np.sqrt(shares)[:, None])[labels, 1:])
