"""A tile's share of each step of the solve. No step changes its inputs, so any can be rerun.

The matrix is A = M + rho L. On one tile it is the tile's own Laplacian, with the edges that leave
the tile counted as mass, less those edges times the halo.

The solution has a weighted mean of zero on each component, and so does every step. Under a stiff
penalty, rounding would otherwise feed the constants, which A hardly sees, until they swamp it.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lapgraph._core.solve import Preconditioner, Solver
from lapgraph._input import Floats
from lapgraph._solve import make_solver
from lapgraph.dask._tile import Links, Tile


@dataclass
class Block:
    """A tile's rows of A."""

    rho: float
    mass: Floats
    #: rho times the weight of the edges that leave the tile, for each node of the border.
    leak: Floats
    #: The mass of each group, or 1 where that is zero.
    group_mass: Floats
    _solver: Solver | None = field(default=None, repr=False)

    def inner_product(self, tile: Tile, x: Floats) -> Floats:
        """A x, with a halo of zeros."""
        product = tile.graph._core.laplacian_times(x, 1)
        product *= self.rho
        product += self.mass * x
        product[tile.border_nodes] += self.leak * x[tile.border_nodes]
        return product

    def pull(self, links: Links, halo: list[Floats]) -> Floats:
        """What the halo takes from the inner product, at the nodes of the border."""
        pulled: Floats = self.rho * (links.cut @ np.concatenate([np.empty(0), *halo]))
        return pulled

    def precondition(self, tile: Tile, residual: Floats) -> Floats:
        """One multigrid cycle on the tile alone."""
        if self._solver is None:
            mass = self.mass.copy()
            mass[tile.border_nodes] += self.leak
            self._solver = make_solver(tile.graph, self.rho, mass, 1, Preconditioner.multigrid)
        correction: Floats = self._solver.precondition(residual[None], 1)[0]
        if len(self.group_mass) > tile.n_aggregates:
            means = np.bincount(tile.group, self.mass * correction) / self.group_mass
            means[: tile.n_aggregates] = 0  # Only the coarse problem sees those components whole.
            correction -= means[tile.group]
        return correction

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solver": None}

    def __sizeof__(self) -> int:
        return 4 * self.mass.nbytes


class State(NamedTuple):
    """Conjugate gradients on one tile, paused where it needs the halo of `u`."""

    x: Floats
    residual: Floats
    direction: Floats
    direction_product: Floats
    #: The tile's own correction for the residual, and its inner product.
    u: Floats
    u_product: Floats


class Report(NamedTuple):
    """A tile's terms of the sums that set the next step. `s` is A times the last direction."""

    #: Z'r, Z'Au and Z'Mu, as rows.
    restricted: Floats
    r_r: float
    r_u: float
    u_a_u: float
    u_s: float
    largest_u: float
    largest_x: float


def make_block(tile: Tile, links: Links, mass: Floats, rho: float) -> Block:
    totals = np.bincount(tile.group, mass)
    return Block(rho, mass, rho * links.cut.sum(axis=1), np.where(totals > 0, totals, 1))


def on_border(tile: Tile, vector: Floats) -> Floats:
    return vector[tile.border_nodes]


def u_on_border(tile: Tile, state: State) -> Floats:
    return state.u[tile.border_nodes]


def residual_of(
    tile: Tile, links: Links, block: Block, b: Floats, x: Floats, halo: list[Floats]
) -> Floats:
    residual = b - block.inner_product(tile, x)
    residual[tile.border_nodes] += block.pull(links, halo)
    return residual


def start(residual: Floats) -> State:
    """With no correction from the tiles, the first step solves the coarse problem alone."""
    zero = np.zeros_like(residual)
    return State(zero, residual, zero, zero, zero, zero)


def report(tile: Tile, links: Links, block: Block, state: State, halo: list[Floats]) -> Report:
    r, u, border, pull = state.residual, state.u, tile.border_nodes, block.pull(links, halo)
    restricted = np.array([tile.restrict(v) for v in (r, state.u_product, block.mass * u)])
    np.subtract.at(restricted[1], tile.group[border], pull)
    sums = (r @ r, r @ u, u @ state.u_product - u[border] @ pull, u @ state.direction_product)
    largest = (max(v.max(), -v.min()) for v in (u, state.x))
    return Report(restricted, *map(float, (*sums, *largest)))


def advance(
    tile: Tile,
    links: Links,
    block: Block,
    state: State,
    halo: list[Floats],
    coarse: Floats,
    alpha: float,
    beta: float,
) -> State:
    """Step by `alpha` along u + Z coarse + `beta` times the last direction."""
    # Dask has its workers hand freed memory straight back to the system, so that a temporary
    # costs more in page faults than in arithmetic. Hence the updates in place.
    direction = tile.prolong(coarse[: tile.n_aggregates])
    scratch = block.mass * direction
    product = links.stiffness @ (block.rho * coarse)
    product += scratch
    product += state.u_product
    product[tile.border_nodes] -= block.pull(links, halo)
    product += np.multiply(beta, state.direction_product, out=scratch)
    direction += state.u
    direction += np.multiply(beta, state.direction, out=scratch)

    x = state.x + np.multiply(alpha, direction, out=scratch)
    residual = np.subtract(state.residual, np.multiply(alpha, product, out=scratch), out=scratch)
    u = block.precondition(tile, residual)
    return State(x, residual, direction, product, u, block.inner_product(tile, u))
