from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.graph import Graph

class Preconditioner:
    __members__: ClassVar[dict[str, Preconditioner]]
    automatic: ClassVar[Preconditioner]
    jacobi: ClassVar[Preconditioner]
    multigrid: ClassVar[Preconditioner]

class Laplacian:
    def __init__(self, graph: Graph) -> None: ...
    def sliced_product(self, x: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]: ...

class _Solves:
    def solve(
        self, rows: NDArray[np.float64], rtol: float, max_iterations: int, threads: int
    ) -> tuple[NDArray[np.float64], int, float]: ...
    def smooth(
        self, rows: NDArray[np.float64], rtol: float, max_iterations: int, threads: int
    ) -> tuple[NDArray[np.float64], int, float]: ...

class Solver(_Solves):
    def __init__(
        self,
        laplacian: Laplacian,
        rho: float,
        mass: NDArray[np.float64],
        preconditioner: Preconditioner,
        threads: int,
    ) -> None: ...
    def precondition(self, rows: NDArray[np.float64], threads: int) -> NDArray[np.float64]: ...

class PowerSolver(_Solves):
    def __init__(
        self, laplacian: Laplacian, rho: float, order: int, mass: NDArray[np.float64], threads: int
    ) -> None: ...

def matrix_graph(
    offsets: NDArray[np.integer],
    columns: NDArray[np.integer],
    values: NDArray[np.float64],
    tolerance: float,
    threads: int,
) -> Graph: ...
def row_sums(
    offsets: NDArray[np.integer],
    columns: NDArray[np.integer],
    values: NDArray[np.float64],
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64], bool]: ...
