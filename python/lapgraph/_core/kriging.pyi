from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.spatial import KdTree

_Reals: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.int32]

class Kriging:
    def __init__(
        self,
        tree: KdTree,
        precision: _Reals,
        spread: _Reals,
        detail: _Reals,
        values: _Reals,
        variogram: _Reals,
        n_sites: int,
        n_cells: int,
    ) -> None: ...
    def predict(
        self,
        queries: KdTree,
        rows: _Rows,
        precision: _Reals,
        values: _Reals,
        threads: int,
    ) -> tuple[_Reals, _Reals]: ...
    def weights(self, queries: KdTree, threads: int) -> _Reals: ...

def semivariance(variogram: _Reals, squared: _Reals) -> _Reals: ...
def terms(
    features: _Reals,
    factor: _Reals,
    axis: _Rows,
    spread: _Reals,
    noise: _Reals,
    values: _Reals,
    variogram: _Reals,
    members: _Rows,
    free_factors: int,
    threads: int,
) -> tuple[_Reals, _Reals, _Reals, _Reals]: ...
def earlier(tree: KdTree, keys: _Reals, rows: _Rows, k: int, threads: int) -> _Rows: ...
def pools(
    tree: KdTree,
    precision: _Reals,
    spread: _Reals,
    detail: _Reals,
    variogram: _Reals,
    blur: float,
    most: int,
    tiny: float,
) -> _Rows: ...
