"""What the weights of Laplacian smoothing tend to (section 5.3).

A row of the smoother matrix is a spike on its own point, plus a kernel that solves
``(I + rho·Δ)g = δ``.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import integrate, special

from lapgraph._input import as_count, as_number, as_real, choose, largest_magnitude
from lapgraph.theory._formula import formula
from lapgraph.theory._rates import laplacian_scale

Kernel = Literal["boxcar", "epanechnikov", "gaussian"]

_PROFILES: dict[str, Callable[[float], float]] = {
    "boxcar": lambda t: 1.0,
    "epanechnikov": lambda t: 1 - t * t,
    "gaussian": lambda t: math.exp(-t * t / 2),
}


@formula
def equivalent_bandwidth(
    n: int, dim: int, radius: float, rho: float, *, density: float = 1.0, kernel: Kernel = "boxcar"
) -> float:
    """The distance over which Laplacian smoothing averages (Corollary 1).

    It is ``√(rho·p·m/2)``, where rho is on the scale of chapter 5 and m is the second moment of
    the graph's kernel along one axis (K1). The thesis leaves out the factor m/2.

    Parameters
    ----------
    n, dim : int
        Number of points, and their intrinsic dimension.
    radius : float
        The radius of the graph.
    rho : float
        As passed to `lapgraph.smooth`.
    density : float
        The density p of the points at the place of interest.
    kernel : {"boxcar", "epanechnikov", "gaussian"}
        As passed to `lapgraph.radius_graph`.
    """
    scaled_rho = as_number(rho, "rho", closed="left") * laplacian_scale(n, dim, radius)
    density = as_number(density, "density", closed="neither")
    return math.sqrt(scaled_rho * density * _moment(kernel, dim, 2) / (2 * dim))


@formula
def equivalent_kernel(
    distance: ArrayLike,
    n: int,
    dim: int,
    radius: float,
    rho: float,
    *,
    density: float = 1.0,
    kernel: Kernel = "boxcar",
) -> NDArray[np.float64]:
    """The limit of the weight that a fitted value puts on another observation (5.22).

    It holds away from the boundary, where the radius is small beside `equivalent_bandwidth`
    and the density changes little over that bandwidth.

    Parameters
    ----------
    distance : array-like
        Distances from the point whose fit it is.
    n, dim, radius, rho, density, kernel
        As in `equivalent_bandwidth`.

    Returns
    -------
    ndarray
        Weights, which sum to about 1 over the n points.
    """
    rho = as_number(rho, "rho", closed="neither")
    width = equivalent_bandwidth(n, dim, radius, rho, density=density, kernel=kernel)
    shape = bessel_potential(_finite(distance, "distance") / width, dim)
    return shape / (n * density * width**dim)


@formula
def spike_height(
    n: int, dim: int, radius: float, rho: float, *, density: float = 1.0, kernel: Kernel = "boxcar"
) -> float:
    """The extra weight that a fitted value puts on its own observation (5.32).

    It is ``1 / (1 + rho·degree)``, with the expected degree away from the boundary.

    Parameters
    ----------
    n, dim, radius, rho, density, kernel
        As in `equivalent_bandwidth`.
    """
    others = (as_count(n, "n") - 1) * as_number(density, "density", closed="neither")
    degree = (
        others
        * _moment(kernel, dim, 0)
        * math.pow(as_number(radius, "radius", closed="neither"), dim)
    )
    return 1 / (1 + as_number(rho, "rho", closed="left") * degree)


@formula
def bessel_potential(distance: ArrayLike, dim: int) -> NDArray[np.float64]:
    """The shape of the limiting kernel: the solution of ``(I + Δ)κ = δ`` in d dimensions (5.34).

    It integrates to 1. It is the Laplace density on a line, and infinite at 0 otherwise.

    Parameters
    ----------
    distance : array-like
        Distances from the centre, in bandwidths. The sign is ignored.
    dim : int
        The dimension d.
    """
    t = np.abs(_finite(distance, "distance"))
    if as_count(dim, "dim") == 1:
        return np.exp(-t) / 2
    with np.errstate(divide="ignore", over="ignore"):
        radial = special.kv(dim / 2 - 1, t) * t ** (1 - dim / 2)
    return np.asarray(radial / (2 * np.pi) ** (dim / 2))


def spline_kernel(x: ArrayLike, order: int = 1) -> NDArray[np.float64]:
    """Silverman's kernel for a penalty on the s-th derivative, on a line (5.20).

    Parameters
    ----------
    x : array-like
        Offsets from the centre, in bandwidths.
    order : int
        The order s: 1 for the Laplace density, 2 for the cubic smoothing spline.
    """
    order = as_count(order, "order")
    # The residues of 1 / (1 + ω^(2s)) on one side of the real line.
    roots = np.exp(1j * np.pi * (2 * np.arange(order) + 1 - order) / (2 * order))
    waves = roots * np.exp(-np.abs(_finite(x, "x"))[..., None] * roots)
    return np.asarray(waves.real.mean(axis=-1) / 2)


def interval_kernel(
    x: ArrayLike, at: float, bandwidth: float, *, periodic: bool = False
) -> NDArray[np.float64]:
    """The limiting kernel for uniform points on ``[0, 1]``, ends included (5.27, 5.30).

    Parameters
    ----------
    x : array-like
        Points of ``[0, 1]``.
    at : float
        The centre of the kernel.
    bandwidth : float
        See `equivalent_bandwidth`; √rho in the two equations.
    periodic : bool
        Join the ends into a ring, instead of reflecting at them.

    Returns
    -------
    ndarray
        The kernel, which integrates to 1. Divide by n to get weights.
    """
    points = _finite(x, "x")
    if ((points < 0) | (points > 1)).any():
        raise ValueError(f"x runs from {points.min()} to {points.max()}. Rescale it to [0, 1].")
    at = as_number(at, "at", 0, 1)
    h = as_number(bandwidth, "bandwidth", closed="neither")

    # The Laplace density, summed over the images of the centre.
    period, offsets = (1, [points - at]) if periodic else (2, [points - at, points + at])
    images = sum(np.exp(-np.abs(t) / h) + np.exp((np.abs(t) - period) / h) for t in offsets)
    return np.asarray(images / (-2 * h * math.expm1(-period / h)))


def warped_kernel(
    x: ArrayLike, density: ArrayLike, at: float, bandwidth: float
) -> NDArray[np.float64]:
    """The limiting kernel on a line when the density varies (5.33).

    It is the Laplace density in the distance ``∫ p^(-1/2)``, so it dies out sooner where the
    points are sparse. It holds for small bandwidths, away from the boundary.

    Parameters
    ----------
    x : array-like of shape (n_grid,)
        An increasing grid that is fine enough to follow the density.
    density : array-like of shape (n_grid,)
        The density p on the grid, positive.
    at : float
        The centre of the kernel, within the grid.
    bandwidth : float
        `equivalent_bandwidth` at a density of 1.

    Returns
    -------
    ndarray of shape (n_grid,)
        The kernel, whose product with the density integrates to 1. Divide by n to get weights.
    """
    grid, p = _finite(x, "x"), _finite(density, "density")
    if grid.ndim != 1 or len(grid) < 2 or (np.diff(grid) <= 0).any():
        raise ValueError("x must be a 1-D grid of two or more increasing values.")
    if p.shape != grid.shape or (p <= 0).any():
        raise ValueError(f"density must hold one positive value for each of the {len(grid)} x.")
    at = as_number(at, "at", grid[0], grid[-1])
    h = as_number(bandwidth, "bandwidth", closed="neither")

    warped = integrate.cumulative_trapezoid(p**-0.5, grid, initial=0)
    decay = np.exp(-np.abs(warped - np.interp(at, grid, warped)) / h)
    return np.asarray(decay / (2 * h * (p * np.interp(at, grid, p)) ** 0.75))


def _finite(values: ArrayLike, name: str) -> NDArray[np.float64]:
    array = as_real(values, name).astype(np.float64, copy=False)
    largest_magnitude(np.atleast_1d(array), name)
    return array


def _moment(kernel: Kernel, dim: int, power: int) -> float:
    """The integral of ``|z|^power · kernel(|z|)`` over the unit ball."""
    profile = choose(_PROFILES, kernel, "kernel")
    sphere = 2 * math.pi ** (as_count(dim, "dim") / 2) / math.gamma(dim / 2)
    radial, _ = integrate.quad(lambda t: profile(t) * t ** (power + dim - 1), 0, 1)
    return float(sphere * radial)
