"""The point sets that the cases share, at full and at quick size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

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


def _gaussian(rng: np.random.Generator, n: int, d: int) -> Array:
    return rng.standard_normal((n, d))


def _swiss_roll(rng: np.random.Generator, n: int) -> Array:
    """The usual roll, 21 wide, rotated into 32 dimensions, with noise in each of them."""
    angle = 1.5 * np.pi * (1 + 2 * rng.random(n))
    sheet = np.column_stack([angle * np.cos(angle), 21 * rng.random(n), angle * np.sin(angle)])
    frame, _ = np.linalg.qr(rng.standard_normal((32, 3)))
    return sheet @ frame.T + 0.01 * rng.standard_normal((n, 32))


def _towns(rng: np.random.Generator, n: int) -> Array:
    """200 Gaussian blobs with spreads from 1e-4 to 1e-1. One row in twenty repeats another."""
    centres, spreads = rng.random((200, 2)), 10 ** rng.uniform(-4, -1, (200, 1))
    town = rng.integers(200, size=n - n // 20)
    places = centres[town] + spreads[town] * rng.standard_normal((len(town), 2))
    repeats = places[rng.integers(len(places), size=n // 20)]
    return np.vstack([places, repeats])[rng.permutation(n)]


plane = Workload("plane", 1_000_000, partial(_uniform, d=2), radius=0.00309)
cube = Workload("cube", 500_000, partial(_uniform, d=3), radius=0.02673, intrinsic_dimension=3)
small = Workload("small", 100_000, partial(_uniform, d=2), radius=0.00977)
roll = Workload("roll", 100_000, _swiss_roll, radius=0.414)
towns = Workload("towns", 1_000_000, _towns)
vectors = Workload("vectors", 30_000, partial(_gaussian, d=64), n_neighbors=15)
