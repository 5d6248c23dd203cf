from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.spatial import KdTree

_Reals: TypeAlias = NDArray[np.float64]
_Numbers: TypeAlias = NDArray[np.integer[Any]]

COMPONENTS: int

def conditionals(
    points: _Reals,
    spread: _Reals,
    noise: _Reals,
    members: _Numbers,
    variogram: _Reals,
    threads: int,
) -> tuple[_Reals, _Reals]: ...
def slopes(
    points: _Reals,
    spread: _Reals,
    noise: _Reals,
    members: _Numbers,
    variogram: _Reals,
    values: _Reals,
    features: _Reals,
    axis: _Numbers,
    threads: int,
) -> tuple[_Reals, _Reals]: ...
def earlier(
    tree: KdTree, keys: _Reals, rows: _Numbers, k: int, threads: int
) -> NDArray[np.int32]: ...

class Cells:
    def __init__(self, tree: KdTree, weight: _Reals, spread: _Reals, threads: int) -> None: ...
    def pool(
        self, values: _Reals, variogram: _Reals, noise: float, blur: float, most: int, around: int
    ) -> NDArray[np.int32]: ...

class Kriging:
    def __init__(
        self,
        cells: Cells,
        values: _Reals,
        outputs: int,
        variogram: _Reals,
        noise: float,
        rough: bool,
    ) -> None: ...
    def predict(self, points: _Reals, threads: int) -> _Reals: ...
    def variances(self, points: _Reals, threads: int) -> _Reals: ...
    def weights(self, points: _Reals, threads: int) -> _Reals: ...
    def leverages(self, points: _Reals, rows: _Numbers, threads: int) -> _Reals: ...
