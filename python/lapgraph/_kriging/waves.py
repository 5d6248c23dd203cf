"""Random surfaces with a given variogram, as sums of waves with normal amplitudes.

A surface is a function of the point alone, so its cost is linear in the number of points, and its
value at one does not depend on the others.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, ndtri

from lapgraph._input import Floats
from lapgraph._kriging.parameters import semivariances

_WAVES = 256
_ROWS = 128  # Whose waves fit in the cache.


@dataclass(frozen=True)
class Waves:
    frequencies: Floats  # In cycles, with a column for each wave.
    amplitudes: NDArray[Any]  # A row for each cosine and then each sine; a column for each surface.

    @classmethod
    def of(
        cls,
        variogram: Floats,
        dims: int,
        scales: tuple[float, float],
        precision: float,
        surfaces: int,
        rng: np.random.Generator,
    ) -> Self:
        """The variogram is met best between the distances `scales`, and rounding adds less than
        the variance `precision`. Fewer `surfaces` are the first of more."""
        radii, variances = _radii(variogram, dims, scales, rng)
        frequencies = _directions(dims, rng).T * radii / (2 * np.pi)
        amplitudes = rng.standard_normal((surfaces, 2 * _WAVES)) * np.tile(np.sqrt(variances), 2)
        dtype = np.float32 if 1e-12 * variances.sum() < precision else np.float64
        return cls(frequencies, amplitudes.T.astype(dtype, order="C"))

    def at(self, points: Floats) -> NDArray[Any]:
        """A row for each point."""
        dtype = self.amplitudes.dtype
        values = np.empty((len(points), self.amplitudes.shape[1]), dtype)
        scratch, table = np.empty((2, _ROWS, _WAVES)), np.empty((_ROWS, 2 * _WAVES), dtype)
        for start in range(0, len(points), _ROWS):
            own = points[start : start + _ROWS]
            (cycles, whole), waves = scratch[:, : len(own)], table[: len(own)]
            np.matmul(own, self.frequencies, out=cycles)
            cycles -= np.rint(cycles, out=whole)  # While all the digits are there.
            angles = np.multiply(cycles, 2 * np.pi, dtype=dtype, casting="same_kind")
            np.cos(angles, out=waves[:, :_WAVES])
            np.sin(angles, out=waves[:, _WAVES:])
            np.matmul(waves, self.amplitudes, out=values[start : start + _ROWS])
        return values


def _radii(
    variogram: Floats, dims: int, scales: tuple[float, float], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The waves' angular frequencies, ascending, and their variances.

    A component is a mixture of Gaussian covariances. The square of its frequency is 2 e c / range²,
    for a standard exponential e, and a chi-square c with `dims` degrees of freedom. Sampling that
    would spend all the waves on the longest components, which the data pin down anyway. So they
    are drawn, one from each stratum, by how much they add to the variogram at their own scale.
    """
    sills, ranges = variogram
    if not sills.any():
        return np.zeros(_WAVES), np.zeros(_WAVES)
    lowest, highest = 1e-3 / max(ranges[-1], scales[1]), 20 * np.sqrt(dims) / ranges[0]
    edges = np.geomspace(lowest, highest, 1025)
    chi_squares = 2 * gammaincinv(dims / 2, (np.arange(64) + 0.5) / 64)
    exponents = np.multiply.outer(np.outer(edges, ranges) ** 2 / 2, 1 / chi_squares)
    mass = np.maximum(-np.diff(np.exp(-exponents).mean(axis=2), axis=0), 0) @ sills

    radii = np.sqrt(edges[1:] * edges[:-1] / dims)
    distances = np.clip(1 / radii, *scales)
    shares = mass * np.minimum(radii * distances, 1) ** 2 / semivariances(variogram, distances)
    # Errors are mostly at the shortest scales, except in gaps.
    chances = np.sqrt(shares * (scales[0] / distances) ** 0.5)
    chances /= chances.sum()
    strata = (np.arange(_WAVES) + rng.random(_WAVES)) / _WAVES
    places = np.interp(strata, np.r_[0, chances.cumsum()], np.arange(len(edges)))
    band = np.minimum(places.astype(np.intp), len(mass) - 1)
    return lowest * (edges[1] / lowest) ** places, mass[band] / chances[band] / _WAVES


def _directions(dims: int, rng: np.random.Generator) -> Floats:
    """Unit vectors, of which any run is spread evenly."""
    if dims == 2:
        angles = np.pi * (rng.random() + np.arange(_WAVES) * (5**0.5 - 1) / 2)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    from scipy.stats.qmc import Sobol

    steps = ndtri(Sobol(dims, rng=rng).random(_WAVES) + 2.0**-31)
    return np.asarray(steps / np.linalg.norm(steps, axis=1, keepdims=True))
