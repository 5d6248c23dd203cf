import numpy as np
from numpy.typing import NDArray

from lapgraph._core.graph import Graph

def lanczos(
    graph: Graph,
    nodes: NDArray[np.int32],
    mass: NDArray[np.float64],
    vectors: NDArray[np.float64],
    steps: int,
    single: bool,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def neighbor_agreement(
    graph: Graph,
    nodes: NDArray[np.int32],
    mass: NDArray[np.float64],
    vectors: NDArray[np.float64],
    knee: float,
    single: bool,
    threads: int,
) -> NDArray[np.float64]: ...
def coarsen(graph: Graph, threads: int) -> tuple[Graph, NDArray[np.int32]]: ...
