"""Choosing rho and the order of the penalty.

rho minimises Mallows' Cp, an unbiased estimate of how far the fitted values are from the truth.
A large problem is tuned on a smaller one that wants the same amount of smoothing: a few patches
of it if the smoothing is light, and a coarse copy if it reaches across the patches.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lapgraph._denoise.probing import probed_leverages
from lapgraph._graphs import tempered
from lapgraph._input import Floats
from lapgraph._regress.nodes import Nodes
from lapgraph._regress.search import descend
from lapgraph._solve import Smoother

_RTOL = 1e-4
_HIGHER_ORDER_RTOL = 1e-3  # In the norm of the matrix, which is stricter.
_STEPS_A_DECADE = 4
_EXACT_TRACE_NODES = 64
_LEAST_PATCH_FREEDOM = 0.04  # Degrees of freedom a node; with fewer, a patch is too small to tell.
_CLEAR_GAIN = 0.01  # In held-out squared error, for a higher order to be worth its cost.


@dataclass(frozen=True)
class Tuning:
    order: int
    rho: float
    freedom: float  # Degrees of freedom for each node.
    rhos: Floats
    risks: Floats  # The mean squared distance of the fit from the truth, for each of `rhos`.


def tune(nodes: Nodes, noise_variance: Floats, orders: Sequence[int]) -> Tuning:
    """Takes the orders in turn, for as long as held-out error favours the next."""
    patches = nodes.patches
    poolable = patches.size < nodes.size and nodes.options.radius is None
    best = _tune_rho(patches, noise_variance, orders[0], least=poolable * _LEAST_PATCH_FREEDOM)
    if patches.size < nodes.size and best.freedom < _LEAST_PATCH_FREEDOM:
        return _tune_heavy(nodes, noise_variance, best)
    for order in orders[1:]:
        # The rho that smooths over the same distance is close enough to the best one to judge by.
        mass = _usual_mass(patches)
        rho = mass * (best.rho / mass) ** (order / best.order)
        error = _held_out_error(patches, best.rho, best.order)
        if _held_out_error(patches, rho, order) >= (1 - _CLEAR_GAIN) * error:
            break
        best = _tune_rho(patches, noise_variance, order, near=best)
    return best


def _tune_heavy(nodes: Nodes, noise_variance: Floats, light: Tuning) -> Tuning:
    # Only a graph of nearest neighbours keeps its character when the points are pooled.
    pooled = nodes.pooled() if nodes.options.radius is None else nodes
    if pooled.size > nodes.size / 2:
        return _tune_rho(nodes, noise_variance, light.order, near=light)
    coarse = tune(pooled, noise_variance, [light.order])
    # On a smooth function L acts as spacing**2 times the continuum Laplacian.
    factor = (pooled.spacing / nodes.spacing) ** (2 * light.order) * pooled.size / nodes.size
    freedom = coarse.freedom * pooled.size / nodes.size
    return replace(coarse, rho=coarse.rho * factor, rhos=coarse.rhos * factor, freedom=freedom)


def _tune_rho(
    nodes: Nodes, noise_variance: Floats, order: int, near: Tuning | None = None, least: float = 0
) -> Tuning:
    """The search goes no further than the first rho that leaves less than the `least` freedom."""
    labeled = int(np.count_nonzero(nodes.mass))
    degrees = nodes.graph.degree[nodes.graph.degree > 0]
    degree = float(np.median(degrees)) if degrees.size else 1.0
    mass, mean_mass = _usual_mass(nodes), nodes.mass.sum() / labeled
    n_probes = nodes.size if nodes.size <= _EXACT_TRACE_NODES else 1 + min(8000 // labeled, 7)
    tried: dict[float, tuple[float, float]] = {}

    def rho_at(position: tuple[int, ...]) -> float:
        return float(mass * (10 ** (position[0] / _STEPS_A_DECADE) / degree) ** order)

    @functools.cache
    def cp(position: tuple[int, ...]) -> float:
        if any(rho < rho_at(position) and left < least for rho, (_, left) in tried.items()):
            return np.inf
        smoother = _smoother(nodes, nodes.mass, rho_at(position), order)
        squares = nodes.mass @ (smoother.smooth(nodes.values) - nodes.values) ** 2
        freedom = probed_leverages(smoother.smooth, nodes.mass, nodes.draw, n_probes).sum()
        error = np.mean(squares + 2 * noise_variance * freedom) / nodes.mass.sum()
        tried[rho_at(position)] = error - noise_variance.mean() / mean_mass, freedom / nodes.size
        return float(error)

    allowed = range(-4 * _STEPS_A_DECADE // order, 10 * _STEPS_A_DECADE)
    start, steps = 0, [4, 2, 1]
    if near is not None:
        start = round(_STEPS_A_DECADE * np.log10(degree * (near.rho / mass) ** (1 / near.order)))
        start, steps = int(np.clip(start, allowed[0], allowed[-1])), [1]
    rho = rho_at(descend(cp, [start], [allowed], steps))
    rhos = sorted(tried)
    return Tuning(order, rho, tried[rho][1], np.array(rhos), np.array([tried[r][0] for r in rhos]))


def _usual_mass(nodes: Nodes) -> float:
    return float(tempered(nodes.mass[nodes.mass > 0]).mean())


def _smoother(nodes: Nodes, mass: Floats, rho: float, order: int) -> Smoother:
    rtol = _RTOL if order == 1 else _HIGHER_ORDER_RTOL
    return Smoother(nodes.graph, mass, rho, order, nodes.threads, rtol)


def _held_out_error(nodes: Nodes, rho: float, order: int) -> float:
    """The squared error at nodes whose labels are hidden, a tenth at a time."""
    total, say = 0.0, np.minimum(nodes.mass, tempered(nodes.mass[nodes.mass > 0]).max())
    for fold in range(min(1 + 20_000 // nodes.size, 10)):
        hidden = nodes.draw % 10 == fold
        mass = np.where(hidden, 0, nodes.mass)
        if mass.any():
            smoother = _smoother(nodes, mass, rho, order)
            errors = (smoother.smooth(nodes.values) - nodes.values)[hidden] ** 2
            total += float(np.sum(say[hidden] @ errors))
    return total
