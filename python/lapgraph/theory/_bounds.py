"""When PageRank recovers a cluster: the tuning and the bounds of sections 2.1 and 2.2."""

import math
from dataclasses import dataclass

from lapgraph._input import as_count, as_number
from lapgraph.theory._formula import formula


@dataclass(frozen=True)
class DensityClusterBounds:
    """What the shape of a density cluster guarantees about its population functionals.

    Attributes
    ----------
    normalized_cut : float
        An upper bound (2.29).
    conductance : float
        A lower bound (2.30).
    local_spread : float
        A lower bound (2.28).
    """

    __module__ = "lapgraph.theory"

    normalized_cut: float
    conductance: float
    local_spread: float


def mixing_time_bound(conductance: float, local_spread: float) -> float:
    """The upper bound (2.16) on `mixing_time`, which does not grow with the number of points.

    It is proved for unweighted graphs with ``16·max(degree) <= min(degree)²``.

    Parameters
    ----------
    conductance : float
        The graph's conductance, or a lower bound on it; see `conductance`.
    local_spread : float
        Its least degree, squared, over its volume; see `lapgraph.local_spread`.
    """
    conductance = as_number(conductance, "conductance", 0, 1)
    spread = as_number(local_spread, "local_spread", 0, 1)
    if conductance == 0 or spread == 0:
        return math.inf
    return 13 / math.log(2) * (math.log(8 / spread) / conductance) ** 2


def alpha_range(
    conductance: float, local_spread: float, *, delta: float = 0.1
) -> tuple[float, float]:
    """The teleportation parameters that are well-initialised for a cluster (2.22, 2.23).

    Parameters
    ----------
    conductance, local_spread : float
        The cluster's population functionals, or lower bounds on them.
    delta : float
        The allowance for sampling error, between 0 and 1/4.

    Returns
    -------
    low, high : float
    """
    alpha = _population_alpha(conductance, local_spread, delta)
    return (1 - 4 * delta) ** 2 * alpha / 2, (1 - 2 * delta) ** 2 * alpha / 2


def sweep_range(n: int, volume: float, *, delta: float = 0.1) -> tuple[float, float]:
    """The levels (L, U) of ``p / degree`` that are well-initialised for a cluster (2.22).

    Parameters
    ----------
    n : int
        Number of points in the whole sample.
    volume : float
        The cluster's population volume; see `population_functionals`.
    delta : float
        As in `alpha_range`.

    Returns
    -------
    low, high : float
        For the `sweep_range` argument of `lapgraph.local_cluster`.
    """
    n = as_count(n, "n", 2)
    delta = as_number(delta, "delta", 0, 0.25, closed="neither")
    level = 1 / (5 * n * (n - 1) * as_number(volume, "volume", 0, 1, closed="right"))
    return level / (1 + 2 * delta), level / (1 + delta)


@formula
def condition_number(
    normalized_cut: float, conductance: float, local_spread: float, *, delta: float = 0.1
) -> float:
    """The condition number κ of a cluster (2.24).

    With well-initialised parameters and enough points, the volume that PageRank gets wrong is
    at most ``60·κ`` times the cluster's (Theorem 3).

    Parameters
    ----------
    normalized_cut, conductance, local_spread : float
        The cluster's population functionals, or the bounds of `density_cluster_bounds`.
    delta : float
        As in `alpha_range`.
    """
    alpha = _population_alpha(conductance, local_spread, delta)
    slack = (1 + 3 * delta) * (1 + 2 * delta) / ((1 - 4 * delta) ** 2 * (1 - delta))
    return slack * as_number(normalized_cut, "normalized_cut", closed="left") / alpha


@formula
def density_cluster_bounds(
    radius: float,
    dim: int,
    *,
    thickness: float,
    diameter: float,
    level: float,
    drop: float,
    drop_exponent: float = 0.0,
    min_density: float | None = None,
    max_density: float | None = None,
    lipschitz: float = 1.0,
) -> DensityClusterBounds:
    """Bound the functionals of a density cluster from its shape (2.28 to 2.30).

    The cluster is a component of ``{density >= level}``, thickened by `thickness` on all sides,
    and has at most half the volume of the graph.

    Parameters
    ----------
    radius : float
        The radius r of the graph, at most ``thickness / (4·dim)``.
    dim : int
        The dimension d.
    thickness : float
        The thickening sigma.
    diameter, lipschitz : float
        The thickened cluster is the image of a convex set of diameter rho under a map that
        keeps volume and has the Lipschitz constant L (A5).
    level : float
        The level lambda.
    drop, drop_exponent : float
        At a distance t outside, the density is lower by at least ``theta·t^gamma`` (A4).
    min_density, max_density : float, optional
        The range of the density on the thickened cluster (A3); `level` by default.

    Returns
    -------
    DensityClusterBounds
    """
    dim = as_count(dim, "dim")
    thickness = as_number(thickness, "thickness", closed="neither")
    radius = as_number(radius, "radius", 0, thickness / (4 * dim), closed="right")
    diameter = as_number(diameter, "diameter", thickness, closed="left")
    lipschitz = as_number(lipschitz, "lipschitz", 1, closed="left")
    level = as_number(level, "level", closed="neither")
    low = level if min_density is None else min_density
    high = level if max_density is None else max_density
    low = as_number(low, "min_density", 0, level, closed="right")
    high = as_number(high, "max_density", level, closed="left")
    gamma = as_number(drop_exponent, "drop_exponent", 0, 1)
    drop = as_number(drop, "drop", 0, low / radius**gamma)

    outside = low - drop * radius**gamma / (gamma + 1)
    evenness = (low / high) ** 2
    boundary_loss = 1 - radius / thickness * math.sqrt((dim + 2) / (2 * math.pi))
    step = radius / (diameter * lipschitz)
    isoperimetry = math.sqrt(2 * math.pi / (dim + 2)) / 36 * step * (1 - step / 4)
    return DensityClusterBounds(
        normalized_cut=16 / 9 * dim * radius / thickness * level * outside / low**2,
        conductance=isoperimetry * boundary_loss**2 * evenness,
        local_spread=(2 * radius / diameter) ** dim / 4 * boundary_loss * evenness,
    )


def _population_alpha(conductance: float, local_spread: float, delta: float) -> float:
    """(2.23): one over the bound on the mixing time."""
    delta = as_number(delta, "delta", 0, 0.25, closed="neither")
    conductance = as_number(conductance, "conductance", 0, 1, closed="right")
    spread = as_number(local_spread, "local_spread", 0, 1, closed="right")
    return 1 / mixing_time_bound(conductance, (1 - 4 * delta) * spread)
