from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.graph import Graph, Kernel

class Index:
    def __init__(self, points: NDArray[Any], cosine: bool, threads: int) -> None: ...
    def reach_for(self, k: int, recall: float, threads: int) -> float: ...
    def nearest(
        self, queries: NDArray[Any], k: int, reach: float, threads: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]: ...
    def own_lists(
        self,
        k: int,
        both_ways: bool,
        recall: float,
        max_work: float,
        max_edges: float,
        report: Callable[[int], None],
        threads: int,
    ) -> (
        tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64], NDArray[np.int32], float]
        | None
    ): ...
    def graph(
        self,
        k: int,
        kernel: Kernel,
        one_way_weight: float,
        recall: float,
        max_work: float,
        max_edges: float,
        report: Callable[[int], None],
        threads: int,
    ) -> tuple[Graph, float] | None: ...
