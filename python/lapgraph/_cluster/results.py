"""What a sweep returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import Indices
from lapgraph._input import Floats

if TYPE_CHECKING:
    from lapgraph._core.local import _Sweep


@dataclass(frozen=True, eq=False, repr=False)
class SweepProfile:
    """The nested sets of a sweep, from the smallest. Set ``i`` is ``order[:size[i]]``.

    Attributes
    ----------
    order : ndarray of int
        The rows of positive PageRank, by falling PageRank over degree.
    size, cut, volume, normalized_cut : ndarray
        One entry for each set. Tied rows enter together, and the whole graph is left out.
    level : ndarray
        The smallest PageRank over degree in each set.
    valleys : ndarray of int
        The sets that are candidates for the cluster.
    """

    __module__ = "lapgraph"

    order: NDArray[np.int64]
    size: NDArray[np.int64]
    level: Floats
    cut: Floats
    volume: Floats
    normalized_cut: Floats
    valleys: NDArray[np.int64]

    def __repr__(self) -> str:
        return f"<SweepProfile of {len(self.size):,} sets over {len(self.order):,} rows>"


@dataclass(frozen=True, eq=False)
class Cluster:
    """A set of rows, and the sweep from which it was chosen.

    Attributes
    ----------
    nodes : ndarray of int
        The members, in ascending order; or best first, if a `size` was asked for.
    normalized_cut : float
        ``cut / min(volume, volume of the rest)``. Smaller is better, and a component has 0.
    cut : float
        The weight of the edges that leave it.
    volume : float
        The sum of its members' degrees.
    alpha : float or None
        The teleport probability of the PageRank that was swept. None from `sweep_cut`.
    profile : SweepProfile
    distinct : bool or None
        Whether a clear boundary sets it apart. If False, there is no cluster around the seeds, and
        `nodes` is only a best guess. None if nothing was judged: with `size` or a given `alpha`.
    """

    __module__ = "lapgraph"

    nodes: NDArray[np.int64]
    normalized_cut: float
    cut: float
    volume: float
    alpha: float | None
    profile: SweepProfile = field(repr=False)
    distinct: bool | None = None

    @property
    def candidates(self) -> tuple["Cluster", ...]:
        """The nested clusters at the valleys of the profile, from the smallest, and this one."""
        return tuple(cluster_at(self.profile, i, self.alpha) for i in self.profile.valleys)


def cluster_at(
    profile: SweepProfile, i: int, alpha: float | None, distinct: bool | None = None
) -> Cluster:
    return Cluster(
        nodes=np.sort(profile.order[: profile.size[i]]),
        normalized_cut=float(profile.normalized_cut[i]),
        cut=float(profile.cut[i]),
        volume=float(profile.volume[i]),
        alpha=alpha,
        profile=profile,
        distinct=distinct,
    )


@dataclass(frozen=True)
class Copies:
    """The rows of the user's points that each node of a graph stands for."""

    node_of_row: Indices
    counts: NDArray[np.int64]
    rows_by_node: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def of(cls, node_of_row: Indices) -> "Copies":
        counts = np.bincount(node_of_row)
        return cls(node_of_row, counts, np.argsort(node_of_row, kind="stable"), np.cumsum(counts))

    def expand(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows of the nodes, and the number of rows up to and including each node."""
        counts = self.counts[nodes]
        sizes = np.cumsum(counts)
        places = np.repeat(self.ends[nodes] - sizes, counts) + np.arange(sizes[-1])
        return self.rows_by_node[places], sizes


def read_sweep(
    sweep: "_Sweep", copies: Copies | None = None, *, judged: bool = False
) -> Cluster | None:
    """The core's result as a Cluster, or None if it chose no set."""
    alpha, distinct, length, order, valleys, sizes, columns = sweep
    if length == 0:
        return None
    chosen = int(np.searchsorted(sizes, length))
    if copies is not None:
        order, sizes_by_node = copies.expand(order)
        sizes = sizes_by_node[sizes - 1]
    level, cut, volume, normalized_cut = columns.reshape(4, -1)
    profile = SweepProfile(order, sizes, level, cut, volume, normalized_cut, valleys)
    return cluster_at(profile, chosen, alpha or None, distinct if judged else None)
