"""A tile's share of each step of the solve. No step changes its inputs, so any can be rerun.

The matrix is A = M + rho L. Its solution has a weighted mean of zero on each component, and so
does every step. Under a stiff penalty, rounding would otherwise feed the constants, which A hardly
sees, until they swamp it.

Dask has its workers hand freed memory straight back to the system, so that a temporary costs more
in page faults than in arithmetic. Hence the updates in place.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lapgraph._core.solve import Preconditioner, Solver
from lapgraph._graphs import core_of
from lapgraph._input import Floats
from lapgraph._solve import make_solver
from lapgraph.dask._tile import Indices, Links, Parts, Tile, totals_by

_MOST_ITERATIONS = 1000


@dataclass
class Block:
    """A tile's rows of A."""

    rho: float
    mass: Floats
    #: The nodes of the components that the tile sees whole, and a number for each component.
    whole: Indices
    component: Indices
    _solver: Solver | None = field(default=None, repr=False)

    def times(self, tile: Tile, x: Floats, scratch: Floats | None = None) -> Floats:
        product = core_of(tile.graph).laplacian_times(x, 1)
        product *= self.rho
        product += np.multiply(self.mass, x, out=scratch)
        return product

    def correction(self, tile: Tile, links: Links, residual: Floats) -> Floats:
        """The tile's share of a rough solve on the tile alone. The residual is zero on the rim."""
        if self._solver is None:
            # Mass on the rim stands for the graph beyond it, as if that were held at zero about
            # half an overlap further out. The iterations hardly depend on the factor.
            mass, degrees = self.mass.copy(), core_of(tile.graph).degrees
            mass[tile.rim] += self.rho * degrees[tile.rim] / (4 * tile.overlap + 1)
            self._solver = make_solver(tile.graph, self.rho, mass, 1, Preconditioner.multigrid)
        # The wider the overlap, the more of the error a tile can remove by itself.
        rtol = 1 / (2 * tile.overlap + 2)
        u: Floats = self._solver.solve(residual[None], rtol, _MOST_ITERATIONS, 1)[0][0]
        mass = self.mass[self.whole]
        means = totals_by(self.component, mass * u[self.whole]) / totals_by(self.component, mass)
        u[self.whole] -= means[self.component]
        u *= links.share
        return u

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solver": None}

    def __sizeof__(self) -> int:
        return 4 * self.mass.nbytes


class State(NamedTuple):
    """Conjugate gradients on one tile, paused where it needs its neighbours' corrections."""

    x: Floats
    residual: Floats
    direction: Floats
    direction_product: Floats
    #: The tile's correction for the residual, times its share.
    u: Floats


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


class Blend(NamedTuple):
    """The sum of the tiles' corrections."""

    u: Floats
    u_product: Floats
    report: Report


def make_block(tile: Tile, mass: Floats, rho: float) -> Block:
    labels = core_of(tile.graph).labels
    whole = np.flatnonzero(~np.isin(labels, labels[tile.rim], kind="table"))
    return Block(rho, mass, whole, np.unique(labels[whole], return_inverse=True)[1])


def norm_of(links: Links, vector: Floats) -> float:
    return math.sqrt(np.einsum("i,i,i", links.share, vector, vector))


def residual_of(tile: Tile, block: Block, b: Floats, x: Floats) -> Floats:
    return b - block.times(tile, x)


def start(tile: Tile, links: Links, block: Block, b: Floats) -> State:
    residual, zero = b.copy(), np.zeros(len(b))
    residual[tile.rim] = 0
    return State(zero, residual, zero, zero, block.correction(tile, links, residual))


def shared_u(tile: Tile, state: State) -> Parts:
    return tile.parts(state.u)


def blend(tile: Tile, links: Links, block: Block, state: State, others: list[Parts]) -> Blend:
    r, u = state.residual, tile.summed(state.u, others)
    scratch = np.empty_like(u)
    product = block.times(tile, u, scratch)
    restricted = np.array([tile.restrict(v) for v in (r, product, scratch)])
    # The terms of u add up to u over the tiles, so each node is counted once.
    sums = (np.einsum("i,i", state.u, v) for v in (r, product, state.direction_product))
    largest = (max(v.max(), -v.min()) for v in (u, state.x))
    report = Report(restricted, norm_of(links, r) ** 2, *map(float, (*sums, *largest)))
    return Blend(u, product, report)


def advance(
    tile: Tile,
    links: Links,
    block: Block,
    state: State,
    blended: Blend,
    coarse: Floats,
    alpha: float,
    beta: float,
) -> State:
    """Step by `alpha` along u + Z coarse + `beta` times the last direction."""
    direction = coarse.take(links.column)
    scratch = block.mass * direction
    product = links.stiffness @ (block.rho * coarse)
    product += scratch
    product += blended.u_product
    product += np.multiply(beta, state.direction_product, out=scratch)
    direction += blended.u
    direction += np.multiply(beta, state.direction, out=scratch)

    x = state.x + np.multiply(alpha, direction, out=scratch)
    residual = np.subtract(state.residual, np.multiply(alpha, product, out=scratch), out=scratch)
    residual[tile.rim] = 0
    return State(x, residual, direction, product, block.correction(tile, links, residual))
