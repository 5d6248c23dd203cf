import numpy as np
from numpy.typing import NDArray

from lapgraph._core.graph import Graph

def group_laplacian(
    graph: Graph, group: NDArray[np.int32], n_groups: int
) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...
