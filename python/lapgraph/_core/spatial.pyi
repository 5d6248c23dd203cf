import numpy as np
from numpy.typing import NDArray

class KdTree:
    def __init__(
        self,
        points: NDArray[np.float64] | NDArray[np.float32],
        period: NDArray[np.float64],
        sphere: bool,
        magnitude: float,
        threads: int,
    ) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def dims(self) -> int: ...
    @property
    def magnitude(self) -> float: ...
    @property
    def order(self) -> NDArray[np.int32]: ...
    @property
    def rank(self) -> NDArray[np.int32]: ...
    @property
    def points(self) -> NDArray[np.float64]: ...
