from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.graph import Graph
from lapgraph._core.solve import Laplacian

class Pencil:
    def __init__(self, graph: Graph, mass: NDArray[Any], scale: float, threads: int) -> None: ...
    @property
    def mass(self) -> NDArray[np.float64]: ...
    @property
    def n_terms(self) -> int: ...
    @property
    def n_edges(self) -> int: ...
    def diagonal_bounds(self) -> NDArray[np.float64]: ...
    def coarsen(
        self, threads: int
    ) -> tuple[Pencil, NDArray[np.int32], NDArray[np.float64]] | None: ...
    def product(
        self, x: NDArray[Any], shifts: NDArray[Any], begin: int, end: int, first: int = 0
    ) -> NDArray[Any]: ...
    def filter(
        self,
        x: NDArray[Any],
        residuals: NDArray[Any] | None,
        values: NDArray[Any],
        degrees: NDArray[np.intc],
        low: float,
        high: float,
        threads: int,
    ) -> None: ...
    def correct(
        self,
        x: NDArray[Any],
        residuals: NDArray[Any],
        values: NDArray[Any],
        goals: NDArray[Any],
        first: int,
        cut: float,
        threads: int,
    ) -> None: ...
    def invert(
        self, shift: float, entries: float, work: float, threads: int
    ) -> InverseFilter | None: ...

class InverseFilter:
    def solve(self, b: NDArray[Any]) -> NDArray[np.float64]: ...
    def apply(
        self,
        x: NDArray[Any],
        values: NDArray[Any],
        degrees: NDArray[np.intc],
        cut: float,
        threads: int,
    ) -> None: ...

class Sampling(Enum):
    resistance = 0
    degree = 1
    uniform = 2

def run_tasks(task: Callable[[int], object], count: int, threads: int) -> None: ...
def split(graph: Graph, threads: int) -> list[tuple[Graph, NDArray[np.int32]]]: ...
def sparsify(
    laplacian: Laplacian,
    sampling: Sampling,
    rate: float,
    n_edges: float,
    probes: int,
    probe_seed: int,
    sample_seed: int,
    after_probe: Callable[[], object],
    threads: int,
) -> Graph: ...
