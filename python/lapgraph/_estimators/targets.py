"""A regressor's observations: which rows count for each output, and in what units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lapgraph._denoise import NodeValues
from lapgraph._extend import fill_values
from lapgraph._graphs import Indices, Nodes, mean_by
from lapgraph._input import Floats


@dataclass(frozen=True)
class Targets:
    """Outputs that are missing in the same rows form a group. The best observed group is first."""

    y: Floats  # (n, m), with NaN where unlabelled.
    group: Indices  # Of each output.
    weights: Floats  # (groups, n), with 0 where unlabelled.

    @classmethod
    def of(cls, y: Floats, weights: Floats, *, with_codes: bool = False) -> Self:
        """`with_codes`, a fill value such as -9999 counts as missing."""
        known = ~np.isnan(y.T) & (weights > 0)
        for column, labeled in zip(y.T, known, strict=True) if with_codes else ():
            labeled &= ~np.isin(column, fill_values(column[labeled]))
        if not (counts := known.sum(axis=1)).all():
            where = f"Column {counts.argmin()} of y" if len(counts) > 1 else "y"
            raise ValueError(f"{where} has no observation: each is missing, or has weight 0.")
        first: dict[bytes, int] = {}
        for output in np.argsort(-counts, kind="stable"):
            first.setdefault(known[output].tobytes(), output)
        group = np.array([list(first).index(pattern.tobytes()) for pattern in known])
        return cls(y, group, known[list(first.values())] * weights)

    def without(self, left_out: NDArray[np.bool_]) -> Self:
        return replace(self, weights=self.weights * ~left_out)

    def labeled(self, group: int) -> tuple[Indices, Floats, Floats]:
        """The rows that count for a group, with their values and weights."""
        rows = np.flatnonzero(self.weights[group])
        return rows, self.y.take(rows, axis=0)[:, self.group == group], self.weights[group, rows]

    def on_nodes(self, nodes: Nodes, seed: int) -> tuple[list[NodeValues], Floats, Floats]:
        """Each group's means at the nodes, and the centre and spread that each output had."""
        groups, (centre, spread) = [], np.empty((2, len(self.group)))
        for group in range(len(self.weights)):
            rows, y, weights = self.labeled(group)
            own = self.group == group
            values, centre[own], spread[own] = _standardize(y, weights)
            means = mean_by(nodes.node_of_row[rows], values, weights, nodes.size)
            groups.append(NodeValues(nodes, *means, seed))
        return groups, centre, spread


def _standardize(y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns with weighted mean 0 and variance 1, and their means and spreads."""
    origin = y[np.argmax(weights)]
    shares = weights / weights.max()
    shares /= shares.sum()
    # Halved, so that the difference of two finite numbers is finite.
    shifted = y / 2
    shifted -= origin / 2
    extent = np.maximum(shifted.max(axis=0), -shifted.min(axis=0))
    extent[extent == 0] = 0.5
    shifted /= extent  # Now the squares neither overflow nor vanish.
    mean = shares @ shifted
    shifted -= mean
    spread = np.sqrt(np.einsum("i,ij,ij->j", shares, shifted, shifted))
    spread[spread == 0] = 1
    shifted /= spread
    return shifted, 2 * (origin / 2 + mean * extent), 2 * spread * extent
