"""The clustering models of chapter 2."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from lapgraph._input import as_count, as_number, as_points

_MOON_RADIUS = 0.5


@dataclass(frozen=True, eq=False)
class ClusterData:
    """Points drawn from a density that has two clusters.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    labels : ndarray of shape (n_samples,)
        0 or 1 in a cluster, and -1 in the background.
    density : ndarray of shape (n_samples,)
        The true density at each point.
    """

    __module__ = "lapgraph.datasets"

    X: NDArray[np.float64]
    labels: NDArray[np.int64]
    density: NDArray[np.float64]


def make_rectangles(
    n_samples: int = 8000,
    *,
    width: float = 0.25,
    height: float = 0.5,
    density_ratio: float = 0.12,
    rng: int | np.random.Generator | None = None,
) -> ClusterData:
    """Two dense rectangles on a uniform background in ``[-1, 1]²`` (A.89).

    The rectangles are centred at ``(-0.5, 0)`` and ``(0.5, 0)``.

    Parameters
    ----------
    n_samples : int
        Number of points.
    width, height : float
        The sides of a rectangle, sigma and rho in the thesis: below 1, and at most 2.
    density_ratio : float
        The density of the background over that of the rectangles, from 0 to 1.
    rng : int or numpy.random.Generator, optional
        Source of randomness.

    Returns
    -------
    ClusterData
    """
    n = as_count(n_samples, "n_samples")
    width = as_number(width, "width", 0, 1, closed="neither")
    height = as_number(height, "height", 0, 2, closed="right")
    ratio = as_number(density_ratio, "density_ratio", 0, 1)
    generator = np.random.default_rng(rng)

    # A uniform layer over the whole square, and the rest of the mass on the rectangles.
    area = 2 * width * height
    peak = 1 / (area + ratio * (4 - area))
    half_sides = np.array([width, height]) / 2
    X = generator.uniform(-1, 1, (n, 2))
    raised = generator.random(n) >= 4 * ratio * peak
    X[raised] *= half_sides
    X[raised, 0] += generator.choice([-0.5, 0.5], raised.sum())

    inside = raised | (np.abs(np.abs(X) - [0.5, 0]) <= half_sides).all(axis=1)
    return ClusterData(X, np.where(inside, X[:, 0] > 0, -1), np.where(inside, peak, ratio * peak))


def make_hard_case(
    n_samples: int = 8000,
    *,
    width: float = 0.1,
    height: float = 1.0,
    middle_mass: float = 0.3,
    rng: int | np.random.Generator | None = None,
) -> ClusterData:
    """Two tall strips with a sparser one between them (2.32).

    When the strips are thin and the middle one is not much sparser, it is cheaper to cut
    across all three than between them, and PageRank misses the density clusters.

    Parameters
    ----------
    n_samples : int
        Number of points.
    width, height : float
        The sides of each strip, sigma and rho in the thesis.
    middle_mass : float
        The probability epsilon of the middle strip. Below 1/3 it is the sparsest.
    rng : int or numpy.random.Generator, optional
        Source of randomness.

    Returns
    -------
    ClusterData
        The labels are 0, -1 and 1 from left to right.
    """
    n = as_count(n_samples, "n_samples")
    width = as_number(width, "width", closed="neither")
    height = as_number(height, "height", closed="neither")
    middle = as_number(middle_mass, "middle_mass", 0, 1)
    generator = np.random.default_rng(rng)

    mass = np.array([(1 - middle) / 2, middle, (1 - middle) / 2])
    strip = np.cumsum(mass[:2]).searchsorted(generator.random(n), side="right")
    X = generator.uniform(-0.5, 0.5, (n, 2)) * [width, height]
    X[:, 0] += (strip - 1) * width
    return ClusterData(X, np.array([0, -1, 1])[strip], mass[strip] / (width * height))


def make_two_moons(
    n_samples: int = 800,
    *,
    offset: float = 0.0,
    noise: float = 0.07,
    n_features: int = 2,
    rng: int | np.random.Generator | None = None,
) -> ClusterData:
    """Two interlocking half circles of radius 0.5, with Gaussian noise (A.91).

    Parameters
    ----------
    n_samples : int
        Number of points.
    offset : float
        How far each moon is moved towards the other. They touch at 0.25.
    noise : float
        The standard deviation of the noise, which is added to every column.
    n_features : int
        Number of columns. All but the first two are pure noise.
    rng : int or numpy.random.Generator, optional
        Source of randomness.

    Returns
    -------
    ClusterData
        The label is the moon that a point was drawn from: 0 upper, 1 lower.
    """
    n = as_count(n_samples, "n_samples")
    offset = as_number(offset, "offset", -np.inf, closed="neither")
    noise = as_number(noise, "noise", 1e-3, 1e100)
    d = as_count(n_features, "n_features", 2)
    generator = np.random.default_rng(rng)

    labels = generator.integers(2, size=n)
    X = generator.normal(0, noise, (n, d))
    X[:, :2] += _moon(labels, generator.uniform(0, np.pi, n), offset)
    return ClusterData(X, labels, two_moons_density(X, offset=offset, noise=noise))


def two_moons_density(
    X: ArrayLike, *, offset: float = 0.0, noise: float = 0.07
) -> NDArray[np.float64]:
    """The density that `make_two_moons` draws from, at any points.

    Parameters
    ----------
    X : array-like of shape (n_points, n_features)
        Where to evaluate it; at least two columns.
    offset, noise : float
        As in `make_two_moons`.

    Returns
    -------
    ndarray of shape (n_points,)
    """
    points = as_points(X).astype(np.float64, copy=False)
    offset = as_number(offset, "offset", -np.inf, closed="neither")
    noise = as_number(noise, "noise", 1e-3, 1e100)
    if points.shape[1] < 2:
        raise ValueError(f"X has {points.shape[1]} column, but the moons need at least 2.")

    # Gauss-Legendre quadrature along each arc, with nodes closer together than the noise.
    nodes, weights = np.polynomial.legendre.leggauss(16 + int(2.5 / noise))
    x, y = np.ascontiguousarray(points[:, :2].T)
    planar = np.zeros(len(points))
    for label in (0, 1):
        centres = _moon(np.full(len(nodes), label), (nodes + 1) * np.pi / 2, offset)
        for (cx, cy), weight in zip(centres, weights / 4, strict=True):
            planar += weight * np.exp(((x - cx) ** 2 + (y - cy) ** 2) / (-2 * noise**2))
    across = np.exp(stats.norm.logpdf(points[:, 2:], scale=noise).sum(axis=1))
    return np.asarray(planar / (2 * np.pi * noise**2) * across)


def _moon(
    labels: NDArray[np.int64], angle: NDArray[np.float64], offset: float
) -> NDArray[np.float64]:
    up = 1 - 2 * labels
    x = _MOON_RADIUS * (np.cos(angle) + labels - 1)
    return np.column_stack([x, up * (_MOON_RADIUS * np.sin(angle) - offset)])
