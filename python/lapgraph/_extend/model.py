"""The model: a random surface with a variogram in some geometry, observed with noise."""

from dataclasses import dataclass

import numpy as np

from lapgraph._core import kriging as core
from lapgraph._extend.geometry import Geometry
from lapgraph._extend.sites import Sites
from lapgraph._graphs import Indices, KDTree, core_of
from lapgraph._input import Floats

RUNGS = 12  # The ranges in a variogram.
LONGEST_RANGE = 8  # In extents of the data.
_LEAST_POOLS = 300
_NEGLIGIBLE = 0.1  # A semivariance, as a share of the noise.


def neighbor_counts(dims: int) -> tuple[int, int, int]:
    """The sites that a term of the likelihood takes, and a prediction's sites and cells."""
    return (20, 40, 18) if dims <= 3 else (30, 64, 18)


def power_law(ranges: Floats) -> Floats:
    """The variogram on these ranges that reaches 1 at the extent of the data, smoothly."""
    squares = (LONGEST_RANGE * ranges / ranges[-1]) ** 2
    return np.array([squares / np.sum(squares / (1 + squares)), ranges])


@dataclass(frozen=True)
class Model:
    """In units of the spread of y, and of the usual weight."""

    geometry: Geometry
    variogram: Floats  # The weights of the rungs, above their ranges.
    noise: float
    least_pools: int = _LEAST_POOLS  # Fewer for a part of the sites.

    @property
    def ceiling(self) -> Floats:
        """The weights at which each rung alone would vary several times as much as the data."""
        return np.asarray(2 + 10 * (LONGEST_RANGE * self.variogram[1] / self.variogram[1, -1]) ** 2)

    def swings(self) -> bool:
        """Whether the surface dwarfs the data, as a smooth one must to pass through contradictions,
        such as those of a bad track that crosses good ones. Trends get the most slack."""
        return bool((self.variogram[0] > 3 * self.ceiling**2).any())

    def resolution(self) -> float:
        """The distance below which the surface does not change, as far as the noise lets us see."""
        ranges = self.variogram[1]
        distances = np.geomspace(ranges[0] / 1e3, ranges[-1], 200)
        rise = core.semivariance(self.variogram, distances**2)
        return float(np.interp(_NEGLIGIBLE * self.noise + 1e-6, rise, distances))

    def pools(self, sites: Sites, tree: KDTree, blur: float) -> Indices:
        """Each site's pool. In one, the surface varies about a plane by at most `blur` times the
        noise of their mean."""
        most, tiny = sites.size // self.least_pools, (self.variogram[1, -1] / _LEAST_POOLS / 8) ** 2
        arrays = sites.mass / self.noise, sites.spread, sites.detail, self.variogram
        return core.pools(core_of(tree), *arrays, blur, most, tiny)

    def kriging(self, sites: Sites, tree: KDTree) -> core.Kriging:
        """Its last column is the sites' level."""
        arrays = sites.mass / self.noise, sites.spread, sites.detail
        columns = np.column_stack([sites.values, sites.level])
        return core.Kriging(
            core_of(tree), *arrays, columns, self.variogram, *neighbor_counts(tree.n_features)[1:]
        )
