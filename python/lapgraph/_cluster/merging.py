"""Merging the parts of a graph into a tree, the most strongly joined pair first."""

import heapq
import math

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lapgraph._graphs import Indices
from lapgraph._input import Floats


def merge_tree(cuts: sp.csr_array, sizes: Indices, n_clusters: int) -> Floats:
    """The linkage matrix of parts with these numbers of nodes, and this weight between them.

    The bond between two parts is their cut over ``size**0.6 * boundary**0.3`` of each, where the
    boundary is all the weight that leaves a part. By size alone, a small group that is tight but
    attached would outlast a large cluster. A merge has the height ``log(1 + 1 / bond)``, with the
    bond relative to that of the whole graph with itself, or just above the merge before it.
    """
    tree = _Tree(cuts, sizes)
    strays = [
        i for i, small in enumerate(is_stray(sizes, n_clusters)) if small and not tree.cuts[i]
    ]
    if len(sizes) - len(strays) >= n_clusters:
        host = int(sizes.argmax())
        for stray in strays:
            host = tree.merge(host, stray, 0)

    queue = [pair for a in tree.sizes for pair in tree.bonds(a)]
    heapq.heapify(queue)
    while queue:
        negated, a, b = heapq.heappop(queue)
        if a in tree.sizes and b in tree.sizes:
            for pair in tree.bonds(tree.merge(a, b, math.log1p(1 / max(-negated, 1e-300)))):
                heapq.heappush(queue, pair)

    # Nothing joins what is left. Taking the smallest first keeps the large components apart.
    apart, height = sorted((size, a) for a, size in tree.sizes.items()), 2 * tree.height + 1
    while len(apart) > 1:
        merged = tree.merge(heapq.heappop(apart)[1], heapq.heappop(apart)[1], height)
        heapq.heappush(apart, (tree.sizes[merged], merged))
    return np.array(tree.rows, dtype=np.float64).reshape(-1, 4)


def is_stray(sizes: Indices, n_clusters: int) -> NDArray[np.bool_]:
    """Which of these components are too small to take a cluster from a large one."""
    return sizes < math.sqrt(sizes.sum() / n_clusters) / 2


def attachment(cuts: sp.csr_array, sizes: Indices) -> float:
    """The sum of each group's strongest bond."""
    tree, strongest = _Tree(cuts, sizes), np.zeros(len(sizes))
    for group in tree.sizes:
        for negated, *pair in tree.bonds(group):
            strongest[pair] = np.maximum(strongest[pair], -negated)
    return float(strongest.sum())


def cut_tree(linkage: Floats, n_clusters: int) -> Indices:
    """For each leaf, its root when that many are left. scipy's takes quadratic time."""
    n_leaves = len(linkage) + 1
    roots = np.arange(2 * n_leaves)
    for step in reversed(range(n_leaves - n_clusters)):
        roots[linkage[step, :2].astype(np.intp)] = roots[n_leaves + step]
    return roots[:n_leaves]


class _Tree:
    """The groups that are left, under scipy's numbers, and the merges that made them."""

    def __init__(self, cuts: sp.csr_array, sizes: Indices) -> None:
        lists = sp.lil_array(cuts / (cuts.sum() or 1))
        self.cuts = {
            a: {b: cut for b, cut in zip(*row, strict=True) if b != a and cut > 0}
            for a, row in enumerate(zip(lists.rows, lists.data, strict=True))
        }
        self.sizes = dict(enumerate((sizes / sizes.sum()).tolist()))
        self.rows: list[tuple[int, int, float, int]] = []
        self.height = 0.0
        self._leaves = [1] * len(sizes)
        self._bulks = [self._bulk(a) for a in self.sizes]

    def bonds(self, a: int) -> list[tuple[float, int, int]]:
        """Those with older groups, negated for a heap."""
        bulks = self._bulks
        return [(-cut / bulks[a] / bulks[b], b, a) for b, cut in self.cuts[a].items() if b < a]

    def merge(self, a: int, b: int, height: float) -> int:
        merged = len(self._leaves)
        joint = self.cuts[merged] = {}
        for old in (a, b):
            for other, cut in self.cuts.pop(old).items():
                if other not in (a, b):
                    del self.cuts[other][old]
                    joint[other] = self.cuts[other][merged] = joint.get(other, 0) + cut
        self.sizes[merged] = self.sizes.pop(a) + self.sizes.pop(b)
        self._leaves.append(self._leaves[a] + self._leaves[b])
        self._bulks.append(self._bulk(merged))
        self.height = max(height, math.nextafter(self.height, math.inf))
        self.rows.append((min(a, b), max(a, b), self.height, self._leaves[merged]))
        return merged

    def _bulk(self, a: int) -> float:
        return float(self.sizes[a] ** 0.6 * sum(self.cuts[a].values()) ** 0.3)
