"""Merging rows that are repeats but for rounding.

No fixed tolerance can find them: a second in a timestamp is real, and a metre in a float32
longitude is not. What gives them away is a valley in the distances between neighbours: many are
tiny, and almost none are a few times longer. Lengths here are fractions of the data's extent.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._graphs import SAME_VALUE, Indices, KDTree, radius_graph
from lapgraph._input import Floats
from lapgraph._regress.detail import has_detail
from lapgraph._regress.nodes import FEW_NODES, Nodes

Octaves: TypeAlias = NDArray[np.uint8]

_OCTAVES = 64  # Lengths are counted by powers of two, from 2**-64 up.
_LONGEST = _OCTAVES - 10
_LONGEST_BY_ROUNDING = _OCTAVES - 16
_CROWD = 9  # So many points in one clump leave each other hardly another neighbour.


def merge_near_repeats(
    nodes: Nodes, node_of_row: Indices, seed: int, *, any_units: bool = False
) -> tuple[Nodes, Indices]:
    """Moves the nodes of each clump onto one of them, which makes them exact repeats.

    With `any_units`, a clump must be tight in every column, measured by that column's own extent.
    """
    while nodes.size > FEW_NODES:
        extents = nodes.extents
        units = np.where(any_units & (extents > 0), extents, extents.max())
        steps = _steps(nodes.tree._core.points, units)
        for radius, least in sorted(_proposals(nodes, units, steps)):
            leaders = _leaders(nodes, units, steps, radius, least)
            if leaders is not None:
                break
        else:
            break
        rows = nodes.points[leaders], nodes.values, nodes.mass
        nodes, moved = Nodes.of_rows(*rows, nodes.options, seed)
        node_of_row = moved[node_of_row]
    return nodes, node_of_row


def _steps(points: Floats, units: Floats) -> Octaves:
    """The distances between consecutive points."""
    octaves = np.empty(len(points) - 1, dtype=np.uint8)
    rows = max(2**15 // len(units), 256)  # Blocks stay in the cache.
    for start in range(0, len(octaves), rows):
        steps = np.diff(points[start : start + rows + 1].T) / units[:, None]
        octaves[start : start + rows] = _octaves(np.einsum("ij,ij->j", steps, steps))
    return octaves


def _octaves(squares: Floats) -> Octaves:
    """For each squared length, the b that puts the length near 2**(b - _OCTAVES)."""
    return ((squares.astype(np.float32).view(np.int32) >> 24) + 1).astype(np.uint8)


def _proposals(nodes: Nodes, units: Floats, steps: Octaves) -> set[tuple[float, int]]:
    """Radii within which points may be repeats, each with the least size of a clump."""
    # Small clumps matter only if they are common, so a sample shows them.
    centres = np.flatnonzero(nodes.draw < np.clip(20_000 // len(units), 200, 2000))
    members, offsets = nodes.neighborhoods(centres, FEW_NODES + 1)
    octaves = _octaves(((offsets[:, 1:] / units) ** 2).sum(axis=2))
    differences = np.abs(nodes.values[members[:, 1:]] - nodes.values[centres, None])
    same = (differences <= SAME_VALUE).all(axis=2) & (nodes.mass[centres, None] > 0)
    pairs = _valleys(octaves, octaves, _LONGEST_BY_ROUNDING)
    # Where y repeats too, the valley shows even among real neighbours that are nearly as close.
    pairs += _valleys(octaves[same], octaves, _LONGEST)
    # In any dense region the distances stop at the last neighbour's. That is no valley.
    first, last = octaves.min(axis=1), octaves.max(axis=1)
    lows = [low for low, _ in pairs if np.median(last[first <= low]) > low + 2]

    # A single crowd can cut itself off from the graph. The tree keeps its points together.
    longest = steps
    for shift in (1, 2, 4):  # The longest of each _CROWD - 1 steps in a row.
        longest = np.maximum(longest[shift:], longest[:-shift])
    crowds = _valleys(longest, longest, _LONGEST)
    return {(2.0 ** (low + 2 - _OCTAVES), 2) for low in lows} | {
        (2.0 ** ((low + high) // 2 + 2 - _OCTAVES), _CROWD) for low, high in crowds
    }


def _valleys(octaves: Octaves, among: Octaves, longest: int) -> list[tuple[int, int]]:
    """The ranges of octaves that have many lengths below them, and few in the next three.

    `among` holds these lengths and maybe others, which must be the minority below a valley.
    """
    below = np.bincount(octaves.ravel(), minlength=2 * _OCTAVES).cumsum()
    all_below = below
    if among is not octaves:
        all_below = np.bincount(among.ravel(), minlength=2 * _OCTAVES).cumsum()
    octave = np.arange(longest + 1)
    count, above = below[octave], among.size - all_below[octave + 3]
    # By chance, the count at least doubles with each octave. Few lengths need a wider valley.
    width = np.maximum(np.ceil(28 / np.maximum(count, 1)).astype(int), 3)
    found = (
        (below[octave + width] - count < 0.1 * count)
        & (below[octave + 3] - count < 0.1 * above)
        & (2 * count > all_below[octave + 2])
    )
    edges = np.flatnonzero(np.diff(found, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def _leaders(
    nodes: Nodes, units: Floats, steps: Octaves, radius: float, least: int
) -> Indices | None:
    """For each node, the one that stands for its clump. None if the clumps are real detail."""
    tree = nodes.tree
    points, order = tree._core.points, tree._core.order
    # The origin stays if it is within the data, or tiny values around it would become equal.
    points = (points - np.clip(0, points.min(axis=0), points.max(axis=0))) / units
    # Runs of close points are joined first, or a large clump would have too many edges.
    is_start = np.append(True, steps >= _OCTAVES + np.log2(radius))
    runs = KDTree(points[is_start], n_jobs=nodes.threads)
    clump = radius_graph(runs, radius, n_jobs=nodes.threads).components[np.cumsum(is_start) - 1]

    position = np.arange(nodes.size)
    leader = np.unique(clump, return_index=True)[1][clump]
    loose = np.bincount(clump, np.linalg.norm(points - points[leader], axis=1) > 4 * radius) > 0
    leader = np.where((loose | (np.bincount(clump) < least))[clump], position, leader)

    sizes = np.bincount(leader)
    # Beside a few far values, or other clusters, all the rest of the data looks like a clump.
    if not FEW_NODES <= np.count_nonzero(sizes) < nodes.size or 2 * sizes.max() > nodes.size:
        return None
    labeled = np.flatnonzero(nodes.mass[order])
    labeled = labeled[np.argsort(leader[labeled], kind="stable")]
    if has_detail(leader[labeled], points[labeled], nodes.values[order[labeled]], nodes.threads):
        return None
    leaders = np.empty_like(order)
    leaders[order] = order[leader]
    return leaders
