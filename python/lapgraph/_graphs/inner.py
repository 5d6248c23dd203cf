"""What the rest of the package needs of a tree or a graph, and users do not."""

from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from lapgraph._core import graph as core
from lapgraph._core import spatial
from lapgraph._core.solve import Laplacian
from lapgraph._graphs.graph import Graph
from lapgraph._graphs.space import COORDINATE_LIMIT
from lapgraph._graphs.tree import KDTree
from lapgraph._input import Floats, as_number


@overload
def core_of(built: KDTree) -> spatial.KdTree: ...
@overload
def core_of(built: Graph) -> core.Graph: ...
def core_of(built: KDTree | Graph) -> spatial.KdTree | core.Graph:
    return built._core


def wrap_graph(graph: core.Graph) -> Graph:
    return Graph._wrap(graph)


def laplacian_of(graph: Graph) -> Laplacian:
    """It keeps the multigrid hierarchy from one solve to the next."""
    return graph._laplacian


def core_points(tree: KDTree, X: Any, name: str = "X") -> Floats:
    """The core's coordinates, before wrapping, of new points."""
    return tree._units.read(X, name)


def query_tree(tree: KDTree, X: Any, threads: int) -> spatial.KdTree:
    """New points in a tree of their own, so that they can be searched a leaf at a time."""
    return tree._units.index(core_points(tree, X), 0.0, threads)


def core_length(tree: KDTree, length: float, name: str = "radius") -> float:
    """A length in the core's units."""
    length = as_number(length, name)
    converted = float(tree._units.to_core(length))
    if length > 0 and converted < 1 / COORDINATE_LIMIT:
        raise ValueError(
            f"{name}={length!r} is too small for these coordinates: it must be 0, or in the "
            f"range from {1 / COORDINATE_LIMIT / tree._units.scale:.0e} up."
        )
    return converted


def is_new_place(tree: KDTree) -> NDArray[np.bool_]:
    """In tree order, which keeps equal points together, whether each is the first of them."""
    is_new = np.zeros(tree.n_points, dtype=bool)
    is_new[0] = True
    for column in tree._core.points.T:
        is_new[1:] |= column[1:] != column[:-1]
    return is_new


def places(tree: KDTree) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """One row for each distinct point, and for each row the number of its point among those.

    The numbering follows the tree, so it does not depend on the order of the rows.
    """
    is_new = is_new_place(tree)
    place = np.cumsum(is_new, dtype=np.int32) - 1
    return tree._core.order[is_new], place[tree._core.rank]


def draw(tree: KDTree, seed: int, threads: int) -> NDArray[np.int32]:
    """Each row's rank in a random order that does not depend on the order of the rows."""
    return spatial.draw(tree._core, seed % 2**64, threads)


def points_of(tree: KDTree) -> Floats:
    """The rows that a Euclidean or great-circle tree was built on, up to rounding and wrapping."""
    points = tree._core.points[tree._core.rank]
    if tree.metric != "great_circle":
        return points / tree._units.scale
    x, y, z = points.T
    return np.asarray(np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T)
