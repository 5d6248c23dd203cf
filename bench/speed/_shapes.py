"""Data of shapes that nothing was tuned to, at any size."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from bench import workloads
from bench.workloads import Array
from lapgraph import KDTree, knn_graph


def _lines(rng: np.random.Generator, n: int) -> Array:
    return np.c_[rng.random(n), rng.integers(20, size=n) / 20 + rng.normal(0, 1e-4, n)]


def _globe(rng: np.random.Generator, n: int) -> Array:
    return np.c_[rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))]


POINTS = {
    "series": lambda rng, n: np.cumsum(rng.exponential(size=(n, 1)), axis=0),
    "grid": lambda rng, n: np.c_[np.divmod(np.arange(n), round(n**0.5))].astype(float),
    "lines": _lines,
    "globe": _globe,
    "8-d": lambda rng, n: rng.normal(size=(n, 8)),
    "50-d": lambda rng, n: rng.normal(size=(n, 50)),
    "one-hot": lambda rng, n: np.eye(6)[rng.integers(6, size=(n, 6))].reshape(n, -1),
    "repeats": lambda rng, n: rng.random((n // 25, 2))[rng.integers(n // 25, size=n)],
}
NETWORKS = {"tree": workloads.tree, "network": workloads.network}


@dataclass(frozen=True)
class Sample:
    """A graph with a noisy response, and unless it is a network, its points."""

    W: sp.csr_array
    y: Array
    X: Array | None = None
    metric: str | None = None
    radius: float = 0.0
    #: The points in straight coordinates, with the radius there, for peers that know no sphere.
    flat: Array | None = None
    flat_radius: float = 0.0

    @functools.cached_property
    def side(self) -> np.ndarray:
        return self.y > np.median(self.y)

    @property
    def labels(self) -> np.ndarray:
        """Two classes on one row in twenty, and -1 elsewhere."""
        return np.where(np.arange(len(self.y)) % 20 == 0, self.side, -1)


@functools.cache
def sample(shape: str, n: int) -> Sample:
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.3, n)
    if shape in NETWORKS:
        W = NETWORKS[shape](n)
        return Sample(W, np.log(W.sum(axis=1)) + noise)
    X = flat = POINTS[shape](rng, n)
    metric = "great_circle" if shape == "globe" else "euclidean"
    if shape == "globe":
        lon, lat = np.radians(X.T)
        flat = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]

    def tenth(tree: KDTree, points: Array) -> float:
        return float(np.median(tree.query(points[:50], 11)[0][:, -1])) * (1 + 1e-9) + 1e-12

    signal = np.sin(2 * (flat[:, :3] / flat[:, :3].std(axis=0)).sum(axis=1) / 3**0.5)
    W = knn_graph(X, 10, metric=metric).adjacency()
    radius = tenth(KDTree(X, metric=metric), X)
    return Sample(W, signal + noise, X, metric, radius, flat, tenth(KDTree(flat), flat))
