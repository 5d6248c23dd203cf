"""The groups of nodes that valleys part, from the core's merge tree."""

import heapq
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from lapgraph._cluster.merging import roots
from lapgraph._core import local as core
from lapgraph._graphs import Affinities, Graph, Indices, core_of
from lapgraph._input import Floats

#: A valley's logarithmic depth must exceed ``_DEPTH + _FLATNESS / dimension``, and a term for
#: chance that `_CHANCE` scales. In few dimensions, even points have narrow places too.
_DEPTH, _FLATNESS, _CHANCE = 0.7, 2.4, 2.2
_ISOLATED = 0.01  # Of the median degree: a node with less joins no group.
_PROBES = 200


@dataclass(frozen=True)
class Forest:
    """A tree of merges for each group. The nodes are its leaves, and merge i is ``n + i``."""

    #: For each merge its larger and its smaller side, and the normalized cut between them.
    sides: Indices
    cuts: Floats
    #: The number of nodes in each leaf and each merge.
    sizes: Indices

    @classmethod
    def of(cls, graph: Graph, affinities: Affinities | None, resolution: float) -> Self:
        if affinities is None:
            dimension, density = _dimension(graph), np.empty(0)
        else:
            # An edge is divided by its ends' mean reach, so a thinning counts as a neck does.
            dimension, reach = affinities.dimension, np.log(affinities.reach)
            density = np.exp(np.clip(np.median(reach) - reach, -100, 100) / 2)
            density[graph.degree < _ISOLATED * np.median(graph.degree)] = 0
        depth = _DEPTH + _FLATNESS / dimension - math.log(resolution) / 2
        columns, cuts = core.merge_tree(core_of(graph), depth, _CHANCE, density)
        table = columns.reshape(-1, 3)
        return cls(table[:, :2], cuts, np.r_[np.ones(graph.n_nodes, np.int64), table[:, 2]])

    @property
    def n_nodes(self) -> int:
        return len(self.sizes) - len(self.sides)

    def groups(self, subtrees: Indices | None = None) -> Indices:
        """For each node, the one of these subtrees that holds it, or else its whole tree."""
        return roots(self.sides, self.n_nodes, subtrees)

    def split(self, subtrees: Indices, count: int) -> Indices | None:
        """At least `count` subtrees, by splitting these at the smallest normalized cuts.

        Outliers that joined above such a cut are left out. None if there are too few cuts.
        """
        queue = [self._best_cut(subtree) for subtree in subtrees.tolist()]
        heapq.heapify(queue)
        while len(queue) < count:
            if not queue or queue[0][0] == math.inf:
                return None
            for side in self.sides[heapq.heappop(queue)[1]].tolist():
                heapq.heappush(queue, self._best_cut(side))
        return np.array([subtree for _, _, subtree in queue])

    def _best_cut(self, subtree: int) -> tuple[float, int, int]:
        """The normalized cut and the number of its last merge but for outliers, and the subtree."""
        merge = last = subtree - self.n_nodes
        while merge >= 0 and self.sizes[self.sides[merge, 1]] < core.FEWEST_IN_A_SIDE:
            merge = int(self.sides[merge, 0]) - self.n_nodes
        if merge >= 0:
            return float(self.cuts[merge]), merge, subtree
        # A normalized cut is at most 2, so cutting off an outlier is the last resort.
        return 3 if last >= 0 else math.inf, last, subtree


def _dimension(graph: Graph) -> float:
    """From how many more nodes lie within two edges of a node than within one.

    That would be 2**dimension, but for the overlap of the neighbours' neighbours. The square
    matches the dimension of points to that of their neighbour graphs, from 1 to 20.
    """
    built = core_of(graph)
    edges = sp.csr_array(
        (np.ones(len(built.columns), bool), built.columns, built.offsets), (graph.n_nodes,) * 2
    )
    near = edges[np.arange(0, graph.n_nodes, graph.n_nodes // _PROBES + 1)]
    ratios = np.maximum(np.diff((near @ edges + near).indptr), 1) / (np.diff(near.indptr) + 1)
    return float(max(math.log2(np.median(ratios)), 1) ** 2)
