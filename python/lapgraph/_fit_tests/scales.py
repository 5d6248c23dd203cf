"""The scales at which a test looks, and how their statistics are computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lapgraph._input import Floats


@dataclass(frozen=True)
class Scale:
    """A linear smoother S, whose degrees of freedom are the trace of S squared."""

    degrees_of_freedom: float
    #: Applies S to a block.
    fit: Callable[[Floats], Floats]
    rho: float | None = None
    n_components: int | None = None


@dataclass(frozen=True)
class Band:
    """Scales whose statistics come from one computation, finest first."""

    scales: Sequence[Scale]
    #: For a block, the sum of squares of each vector's fit: a row a vector, a column a scale.
    statistics: Callable[[Floats], Floats]
    #: The relative difference below which two statistics are tied.
    ties: float = 1e-9
    #: Ties are relative to the typical statistic, or to this if it is larger.
    floor: float = 1.0
    #: Only for a statistic that is no sum of squares: its value if the residuals are all signal.
    ceiling: float | None = None
