"""A fitted surface, in the model's units: the trend, and the kriging of what it leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from lapgraph._core import kriging as core
from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._input.arrays import aligned
from lapgraph._kriging.geometry import Geometry
from lapgraph._kriging.learning import Learned, averaged_design, pools, selection
from lapgraph._kriging.levelling import levelled
from lapgraph._kriging.parameters import Parameters
from lapgraph._kriging.sites import Blocks, Sites
from lapgraph._kriging.terms import Terms
from lapgraph._kriging.trend import Posterior, Trend

_BLUR, _AROUND_A_PEAK = 0.04, 128  # See `pools`.
_LEAST_BLOCKS = 600  # Enough for several patches, which can then adapt to a peak.


def fit_trend(sites: Sites, learned: Learned, numeric: int, groups: int = 0) -> Trend:
    """By generalised least squares. The last offsets are those of this many groups."""
    average, white, table = _whitened(sites, learned, numeric)
    values, priors = white @ (average @ sites.values), learned.parameters.priors
    found = Posterior.of((table.T @ table).toarray(), table.T @ values, priors)
    return Trend.of(levelled(found, table, values, priors, groups) if groups else found, numeric)


def trend_weights(sites: Sites, learned: Learned, numeric: int) -> sp.csr_array:
    """The matrix that takes the sites' values to the trend's coefficients."""
    average, white, table = _whitened(sites, learned, numeric)
    normal = (table.T @ table).toarray()
    root = Posterior.of(normal, normal[:, :1], learned.parameters.priors).root
    return sp.csr_array(root @ root.T) @ (table.T @ white @ average)


def _whitened(sites: Sites, learned: Learned, numeric: int) -> tuple[sp.csr_array, ...]:
    """Two matrices that take the sites' values to independent errors, and the design after them.

    A sample of the sites settles the slopes, but each offset needs its own.
    """
    terms, average, model = learned.all_terms, learned.average, learned.parameters
    if sites.indicators.shape[1] and learned.terms.size < sites.size - 1:
        terms = Terms.of(learned.blocks, sites.size)
        average = selection(terms.used, sites.size)
    differences, variance = terms.differences(model.variogram, model.noise)
    differences.data /= np.sqrt(variance).repeat(terms.members.shape[1])
    return average, differences, differences @ averaged_design(sites, average, numeric)


@dataclass(frozen=True)
class Surface:
    parameters: Parameters
    trend: Trend
    blocks: Blocks
    #: At the blocks: each output less its trend, and then the directions of the trend's error.
    table: Floats
    rough: bool = False  # Whether small patches will do, which do not adapt the model.

    @classmethod
    def of(
        cls,
        sites: Sites,
        blocks: Blocks,
        parameters: Parameters,
        trend: Trend,
        least: int = _LEAST_BLOCKS,
    ) -> tuple[Self, Indices]:
        """The surface, and the block of each site."""
        outputs = sites.values.shape[1]
        table = np.ascontiguousarray(trend.at(sites.columns, sites.indicators, with_errors=True))
        table[:, :outputs] = sites.values - table[:, :outputs]
        block = pools(blocks, table[:, :outputs], parameters, _BLUR, least, _AROUND_A_PEAK)
        if block.max() < 0.8 * blocks.size:
            blocks, average = blocks.pooled(block)
            return cls(parameters, trend, blocks, average @ table), block
        return cls(parameters, trend, blocks, table), np.arange(blocks.size, dtype=np.int32)

    @property
    def outputs(self) -> int:
        return int(self.trend.mean.shape[1])

    @cached_property
    def engine(self) -> core.Kriging:
        return self.kriging_of(self.table, 0 if self.rough else self.outputs)

    def kriging_of(self, table: Floats, outputs: int = 0) -> core.Kriging:
        """Of any values at the blocks. The patches adapt to the first `outputs` columns."""
        model = self.parameters
        return core.Kriging(
            self.blocks.cells, table, outputs, model.variogram, model.noise, self.rough
        )

    def parts(self, count: int) -> Iterator[slice]:
        """Queries go in parts, so that the memory they need beyond the result is bounded."""
        size = max(2**23 // (self.table.shape[1] + self.blocks.points.shape[1] + 3), 1)
        return (slice(start, start + size) for start in range(0, count, size))

    def mean(self, columns: Floats, indicators: sp.csr_array, threads: int) -> Floats:
        kriged = self.engine.predict(self.parameters.geometry.coordinates(columns), threads)
        return self.trend.at(columns, indicators) + kriged[:, : self.outputs]

    def mean_and_variance(
        self, columns: Floats, indicators: sp.csr_array, threads: int
    ) -> tuple[Floats, Floats]:
        """The variance, which the outputs share, includes the trend's."""
        points, outputs = self.parameters.geometry.coordinates(columns), self.outputs
        kriged, trend = (
            self.engine.predict(points, threads),
            self.trend.at(columns, indicators, True),
        )
        variance = self.engine.variances(points, threads)[:, 0]
        for column in range(outputs, trend.shape[1]):
            variance += (trend[:, column] - kriged[:, column]) ** 2
        return trend[:, :outputs] + kriged[:, :outputs], variance

    def held_out(
        self,
        columns: Floats,
        indicators: sp.csr_array,
        values: Floats,
        weight: Floats,
        block: Indices,
        threads: int,
    ) -> Floats:
        """The errors of predicting readings, each without itself, from their leverages."""
        points, outputs = self.parameters.geometry.coordinates(columns), self.outputs
        kriged, trend = (
            self.engine.predict(points, threads),
            self.trend.at(columns, indicators, True),
        )
        own = self.engine.leverages(points, block.astype(np.int32), threads)[:, 0]
        rest = np.maximum(1 - own * weight / self.blocks.weight[block], 1e-14)
        of_trend = ((trend - kriged)[:, outputs:] ** 2).sum(axis=1) * weight / self.parameters.noise
        rest = np.maximum(rest - of_trend, rest / 10)
        return np.asarray((values - (trend + kriged)[:, :outputs]) / rest[:, None])

    def state(self) -> dict[str, Any]:
        """Plain data, from which `restore` makes the same surface."""
        blocks = self.blocks
        return {
            "parameters": vars(self.parameters) | {"geometry": vars(self.parameters.geometry)},
            "trend": vars(self.trend),
            "blocks": (blocks.points, blocks.weight, blocks.spread),
            "table": self.table,
            "rough": self.rough,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        state = aligned(state)
        parameters = state["parameters"] | {"geometry": Geometry(**state["parameters"]["geometry"])}
        parts = Parameters(**parameters), Trend(**state["trend"]), Blocks(*state["blocks"])
        return cls(*parts, state["table"], state["rough"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.state(),)
