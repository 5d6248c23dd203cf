"""The cluster around a seed, from a graph or from points."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._cluster.arguments import Limits, SeedsLike, as_seed_batch, as_seeds
from lapgraph._cluster.domain import as_source, make_domain, seeds_at, size_of
from lapgraph._cluster.queries import Search
from lapgraph._cluster.results import Cluster
from lapgraph._graphs import Graph, KDTree
from lapgraph._input import as_one_row, in_memory, is_table
from lapgraph._progress import progress_bar
from lapgraph._resources import resolve_threads

AlphaLike: TypeAlias = Literal["auto"] | float | Sequence[float]


def local_cluster(
    G_or_X: Graph | KDTree | ArrayLike,
    seeds: SeedsLike | None = None,
    *,
    location: ArrayLike | None = None,
    size: int | None = None,
    alpha: AlphaLike = "auto",
    eps: float | None = None,
    radius: float | None = None,
    kernel: str = "boxcar",
    sweep_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    n_jobs: int | None = None,
) -> Cluster:
    """Find the cluster around a seed with personalized PageRank.

    Parameters
    ----------
    G_or_X : graph, KDTree, or array-like or sparse matrix of shape (n, d)
        A square sparse matrix is a graph. Without `radius`, points are joined to their 12 nearest
        neighbours, or more along curves; repeated rows are merged, and columns in unlike units are
        evened out, as in `LaplacianClustering`. A `KDTree` keeps that graph for the next query.
    seeds : int, collection of int, boolean mask, or dict
        The rows from which the walk starts, or a dict from rows to weights.
    location : array-like of shape (d,), optional
        In place of `seeds`: start from the row nearest to these coordinates.
    size : int, optional
        Look for no boundary, and give this many rows: those most like the seeds, best first. With
        a graph or a `radius`, no more than the seeds' components hold.
    alpha : "auto", float or list of float, default="auto"
        ``"auto"`` widens the search until the sweep has a clear valley, at a cost that follows the
        size of the cluster. A number gives Algorithm 1 of the thesis: the sweep set of the smallest
        normalized cut, for that teleport probability. A list gives the best of several.
    eps : float, optional
        With a given `alpha`, the accuracy of the PageRank, as in `pagerank`. 0 solves exactly, on
        the whole graph.
    radius : float, optional
        Join the points within this distance, as `radius_graph` does, but find the edges only where
        the walk goes. The graph is built only for ``eps=0``, or once the pushes have cost as much
        as a solve on all of it. With `max_size` or a given `alpha`, pushes never build a large one.
    kernel : str, default="boxcar"
        The weights within `radius`, as in `radius_graph`.
    sweep_range : (float, float), optional
        With a given `alpha`, the range (L, U) of Algorithm 1, as in `sweep_cut`.
    min_size, max_size : int, optional
        Bounds on the number of rows; ``"auto"`` looks for at least 10 by default. A component below
        `min_size` is returned whole. `max_size` also bounds the cost of ``"auto"``.
    n_jobs : int, optional
        Threads for building a tree or a graph; by default every core the process may use.

    Returns
    -------
    Cluster
        Its `distinct` is False if there is no cluster around the seed. It holds the sweep's
        `profile`, and smaller and larger `candidates`.

    Examples
    --------
    >>> X = np.r_[np.arange(50), np.arange(100, 200)].reshape(-1, 1)
    >>> len(local_cluster(X, 7).nodes)
    50
    """
    if (seeds is None) == (location is None):
        raise TypeError("Give either seeds or location.")
    search = Search.checked(alpha, eps, Limits(sweep_range, min_size, max_size, size), n_jobs)
    source = as_source(G_or_X, n_jobs)
    batch = [] if seeds is None else [as_seeds(seeds, size_of(source))]
    domain = make_domain(source, radius, kernel, n_jobs)
    if seeds is None:
        point = as_one_row(in_memory(location, "location"))
        batch = seeds_at(source, domain, point if is_table(point) else np.atleast_2d(point))
        if len(batch) != 1:
            raise ValueError(f"location has {len(batch)} rows. For several, use local_clusters.")
    return search.run(domain, batch)[0]


def local_clusters(
    G_or_X: Graph | KDTree | ArrayLike,
    seeds: Iterable[SeedsLike] | None = None,
    *,
    locations: ArrayLike | None = None,
    size: int | None = None,
    alpha: AlphaLike = "auto",
    eps: float | None = None,
    radius: float | None = None,
    kernel: str = "boxcar",
    sweep_range: tuple[float, float] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> list[Cluster]:
    """Find the cluster around each of many seeds, on threads.

    Each is what `local_cluster` returns, which describes the other parameters.

    Parameters
    ----------
    seeds : iterable
        For each cluster a row, a collection of rows, or a dict from rows to weights.
    locations : array-like of shape (m, d), optional
        In place of `seeds`.
    progress : bool, default=False
        Show a bar.

    Returns
    -------
    list of Cluster
    """
    if (seeds is None) == (locations is None):
        raise TypeError("Give either seeds or locations.")
    search = Search.checked(alpha, eps, Limits(sweep_range, min_size, max_size, size), n_jobs)
    source = as_source(G_or_X, n_jobs)
    batch = [] if seeds is None else as_seed_batch(seeds, size_of(source))
    domain = make_domain(source, radius, kernel, n_jobs)
    if locations is not None:
        batch = seeds_at(source, domain, locations)

    clusters: list[Cluster] = []
    step = 64 * resolve_threads(n_jobs)
    with progress_bar(progress, "seed", len(batch)) as bar:
        for first in range(0, len(batch), step):
            clusters += search.run(domain, batch[first : first + step])
            bar.advance(len(clusters) - first)
    return clusters
