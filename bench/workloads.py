"""The points and the graphs that the cases share, at full and at quick size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from sklearn.feature_extraction.text import TfidfTransformer

from lapgraph import Graph, knn_graph, radius_graph

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Workload:
    """A recipe for points, with the radius or the neighbour count of their graph."""

    name: str
    n: int
    draw: Callable[[np.random.Generator, int], Array]
    radius: float | None = None
    n_neighbors: int = 10
    intrinsic_dimension: int = 2

    def points(self, presorted: bool = False) -> Array:
        X = self.draw(np.random.default_rng(0), self.n)
        return X[tree_order(X)] if presorted else X

    def distinct_points(self) -> Array:
        X = self.points()
        return X[np.sort(np.unique(X, axis=0, return_index=True)[1])]

    def graph(self, X: Array) -> Graph:
        if self.radius is None:
            return knn_graph(X, self.n_neighbors, kernel="inverse_square")
        return radius_graph(X, self.radius)

    def resized(self, n: int) -> "Workload":
        """The same workload on `n` points, at about the same mean degree."""
        stretch = (self.n / n) ** (1 / self.intrinsic_dimension)
        return replace(self, n=n, radius=self.radius and self.radius * stretch)

    def __call__(self, quick: bool) -> "Workload":
        """The workload at its quick or its full size."""
        return self.resized(min(self.n // 20, 5000)) if quick else self


def tree_order(X: Array) -> NDArray[np.intp]:
    return cKDTree(X, balanced_tree=False, compact_nodes=False).indices


def wave(X: Array) -> Array:
    return np.cos(2 * np.pi * X[:, 0]) * np.cos(2 * np.pi * X[:, 1])


def response(X: Array) -> Array:
    """A smooth wave, plus noise of variance 1."""
    return wave(X) + np.random.default_rng(1).standard_normal(len(X))


def _uniform(rng: np.random.Generator, n: int, d: int) -> Array:
    return rng.random((n, d))


def gaussian(rng: np.random.Generator, n: int, d: int) -> Array:
    return rng.standard_normal((n, d))


def embeddings(n: int, d: int) -> NDArray[np.float32]:
    """100 overlapping Gaussian clusters that fill 16 of the d dimensions, and noise in all."""
    rng = np.random.default_rng(0)
    latent = 1.5 * gaussian(rng, 100, 16)[rng.integers(100, size=n)] + gaussian(rng, n, 16)
    return (latent @ gaussian(rng, 16, d) / 4 + 0.1 * gaussian(rng, n, d)).astype(np.float32)


def _towns(rng: np.random.Generator, n: int) -> Array:
    """200 Gaussian blobs with spreads from 1e-4 to 1e-1. One row in twenty repeats another."""
    centres, spreads = rng.random((200, 2)), 10 ** rng.uniform(-4, -1, (200, 1))
    town = rng.integers(200, size=n - n // 20)
    places = centres[town] + spreads[town] * rng.standard_normal((len(town), 2))
    repeats = places[rng.integers(len(places), size=n // 20)]
    return np.vstack([places, repeats])[rng.permutation(n)]


def documents(n: int) -> sp.csr_array:
    """TF-IDF rows of about 70 words each, drawn from 5,000 by Zipf's law."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(10, 5010)
    words = rng.choice(5000, 90 * n, p=chances / chances.sum()).astype(np.int32)
    counts = sp.csr_array((np.ones(90 * n), (rng.integers(n, size=90 * n, dtype=np.int32), words)))
    return sp.csr_array(TfidfTransformer().fit_transform(counts))


def _joined(i: NDArray, j: NDArray, weights: Array, n: int) -> sp.csr_array:
    upper = sp.csr_array((weights, (i.astype(np.int32), j.astype(np.int32))), shape=(n, n))
    return upper + upper.T


def tree(n: int) -> sp.csr_array:
    """Each node hangs on a random earlier one, by a weight from 0.1 to 10."""
    rng, child = np.random.default_rng(0), np.arange(1, n)
    return _joined(rng.integers(child), child, 10 ** rng.uniform(-1, 1, n - 1), n)


def network(n: int) -> sp.csr_array:
    """Preferential attachment: each node joins the ends of four random earlier edges."""
    source = np.arange(4 * n) // 4
    # End 2e of edge e is its source, and end 2e + 1 copies an earlier end.
    copied = np.random.default_rng(0).integers(np.maximum(8 * source, 1))
    end = copied.copy()
    while (odd := end % 2 == 1).any():
        end[odd] = copied[end[odd] // 2]
    return _joined(end[4:] // 8, source[4:], np.ones(4 * n - 4), n).sign()


def _grid(across: Array, down: Array) -> sp.csr_array:
    node = np.arange(across.size).reshape(across.shape)
    i, j = np.append(node[:, :-1], node[:-1]), np.append(node[:, 1:], node[1:])
    return _joined(i, j, np.append(across[:, :-1], down[:-1]), node.size)


def patches(n: int) -> sp.csr_array:
    """A square grid whose weights, from 1e-3 to 1e3, are constant on 16 by 16 patches."""
    patch = np.arange(round(n**0.5)) // 16
    levels = 10 ** np.random.default_rng(0).uniform(-3, 3, (patch[-1] + 1,) * 2)
    return _grid(*[levels[np.ix_(patch, patch)]] * 2)


def layers(n: int) -> sp.csr_array:
    """A square grid whose weights in one direction are 1e-3 of those in the other."""
    ones = np.ones((round(n**0.5),) * 2)
    return _grid(ones, 1e-3 * ones)


plane = Workload("plane", 1_000_000, partial(_uniform, d=2), radius=0.00309)
cube = Workload("cube", 500_000, partial(_uniform, d=3), radius=0.02673, intrinsic_dimension=3)
small = Workload("small", 100_000, partial(_uniform, d=2), radius=0.00977)
towns = Workload("towns", 1_000_000, _towns)
vectors = Workload("vectors", 20_000, partial(gaussian, d=64), n_neighbors=15)
