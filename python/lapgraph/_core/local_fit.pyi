import numpy as np
from numpy.typing import NDArray

from lapgraph._core.spatial import KdTree

class _Rule:
    def predict(
        self,
        tree: KdTree,
        mass: NDArray[np.float64],
        values: NDArray[np.float64],
        queries: KdTree,
        k: int,
        threads: int,
    ) -> NDArray[np.float64]: ...
    def weights(
        self, tree: KdTree, mass: NDArray[np.float64], queries: KdTree, k: int, threads: int
    ) -> NDArray[np.float64]: ...

class LocalMean(_Rule): ...

class LocalLinear(_Rule):
    def __init__(self, ridge: float) -> None: ...

def leaf_starts(tree: KdTree) -> NDArray[np.int32]: ...
