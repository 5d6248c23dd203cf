"""A tile's share of each step of the solve. No step changes its inputs, so any can be rerun.

The matrix is A = M + rho L. Its solution has a weighted mean of zero on each component, and so
does every step. Under a stiff penalty, rounding would otherwise feed the constants, which A hardly
sees, until they swamp it.

Dask has its workers hand freed memory straight back to the system, so that a temporary costs more
in page faults than in arithmetic. Hence the updates in place, and vectors allocated together: a
large array gets huge pages.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lapgraph._core.solve import Solver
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
    #: To and from the solver's order, as the type of index that NumPy need not convert.
    rank: Indices
    order: Indices
    _solver: Solver | None = field(default=None, repr=False)

    def times(self, tile: Tile, x: Floats, scratch: Floats | None = None) -> Floats:
        product = core_of(tile.graph).laplacian_times(x, 1)
        product *= self.rho
        product += np.multiply(self.mass, x, out=scratch)
        return product

    def correct(self, tile: Tile, links: Links, residual: Floats, u: Floats) -> None:
        """Writes to `u` the tile's share of a rough solve on the tile alone."""
        if self._solver is None:
            # Mass on the rim stands for the graph beyond it, as if that were held at zero about
            # half an overlap further out. The iterations hardly depend on the factor.
            mass = self.mass.copy()
            mass[tile.rim] += (
                self.rho * core_of(tile.graph).degrees[tile.rim] / (4 * tile.overlap + 1)
            )
            self._solver = make_solver(tile.graph, self.rho, mass[self.rank], 1)
        # The wider the overlap, the more of the error a tile can remove by itself.
        rtol = 1 / (2 * tile.overlap + 2)
        residual[tile.rim] = 0
        _take(residual, self.rank, u)
        _take(self._solver.solve(u[None], rtol, _MOST_ITERATIONS, 1)[0][0], self.order, u)
        mass = self.mass[self.whole]
        means = totals_by(self.component, mass * u[self.whole]) / totals_by(self.component, mass)
        u[self.whole] -= means[self.component]
        u *= links.share

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solver": None}

    def __sizeof__(self) -> int:
        return 6 * self.mass.nbytes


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
    graph = core_of(tile.graph)
    whole = np.flatnonzero(~np.isin(graph.labels, graph.labels[tile.rim], kind="table"))
    component = np.unique(graph.labels[whole], return_inverse=True)[1]
    return Block(rho, mass, whole, component, *np.array([graph.rank, graph.order], np.intp))


def norm_of(links: Links, vector: Floats) -> float:
    return math.sqrt(np.einsum("i,i,i", links.share, vector, vector))


def residual_of(tile: Tile, block: Block, b: Floats, x: Floats) -> Floats:
    return b - block.times(tile, x)


def corrected(x: Floats, state: State) -> Floats:
    return x + state.x


def start(tile: Tile, links: Links, block: Block, b: Floats) -> State:
    state = State(*np.zeros((len(State._fields), len(b))))
    state.residual[:] = b
    block.correct(tile, links, state.residual, state.u)
    return state


def shared_u(tile: Tile, state: State) -> Parts:
    return tile.parts(state.u)


def blend(tile: Tile, links: Links, block: Block, state: State, others: list[Parts]) -> Blend:
    r, (u, scratch) = state.residual, np.empty((2, len(state.u)))
    tile.summed(state.u, others, out=u)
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
    x, residual, direction, product, u = np.empty((len(state), len(state.x)))
    _take(coarse, links.column, direction)
    np.multiply(block.mass, direction, out=product)
    product += links.stiffness @ (block.rho * coarse)
    product += blended.u_product
    product += np.multiply(beta, state.direction_product, out=u)
    direction += blended.u
    direction += np.multiply(beta, state.direction, out=u)

    np.add(state.x, np.multiply(alpha, direction, out=x), out=x)
    np.subtract(state.residual, np.multiply(alpha, product, out=residual), out=residual)
    block.correct(tile, links, residual, u)
    return State(x, residual, direction, product, u)


def _take(values: Floats, indices: Indices, out: Floats) -> None:
    values.take(indices, out=out, mode="clip")  # The default mode goes through a temporary.
