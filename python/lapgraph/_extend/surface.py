"""A fitted surface: its predictions, their standard errors, and their intervals."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from lapgraph._extend.extension import blocks
from lapgraph._extend.geometry import Geometry
from lapgraph._extend.model import Model
from lapgraph._extend.sites import Sites
from lapgraph._graphs import KDTree, query_tree
from lapgraph._input import Floats

LEVELS = np.linspace(0, 1, 201)
_NOTHING_HELD_OUT = np.empty(0, np.int32), np.empty(0), np.empty(0)


@dataclass(frozen=True)
class Calibration:
    """What ties a model to the data's units and to its real errors. Arrays have an entry an output.

    The variances are in the model's units.
    """

    centre: Floats
    spread: Floats
    weight: float  # The usual one.
    limit: Floats  # The size beyond which an error is a surprise.
    level: Floats  # The mean of the squared errors over their variances under the model.
    noise: Floats  # The variance of a reading of the usual weight about the surface.
    near: float  # The model's usual variance of the surface among the data.
    quantiles: Floats  # Of the errors' sizes over their standard errors, at `LEVELS`.

    @property
    def noise_std(self) -> Floats:
        """Of a reading of unit weight, in the units of y."""
        return np.asarray(self.spread * np.sqrt(self.noise * self.weight))


class Surface:
    """Kriging from sites whose points are in the model's coordinates. It is immutable."""

    def __init__(
        self, model: Model, calibration: Calibration, sites: Sites, threads: int = 1
    ) -> None:
        self.model, self.calibration, self.sites = model, calibration, sites
        self._tree = KDTree(sites.points, n_jobs=threads)
        self._kriging = model.kriging(sites, self._tree)

    def predict(
        self, points: Floats, threads: int, *, include_noise: bool = True
    ) -> tuple[Floats, Floats, Floats]:
        """The (q, m) predictions and their standard errors, in the units of y, and the share of
        each variance that is like those of the errors among the data."""
        known = self.calibration
        mean, variance = np.empty((2, len(points), len(known.centre)))
        familiar = np.empty_like(mean)
        for block in blocks(len(points), self._tree):
            queries = query_tree(self._tree, self.model.geometry.embed(points[block]), threads)
            found, surface = self._kriging.predict(queries, *_NOTHING_HELD_OUT, threads)
            mean[block], level, surface = found[:, :-1], found[:, -1:], surface[:, None]
            near = np.minimum(surface, known.near)
            familiar[block] = level * (known.level * near + include_noise * known.noise)
            # Across a gap, the errors at its edge say less, and never that the model is too wide.
            far = np.maximum(known.level, 1) * np.sqrt(level) * (surface - near)
            variance[block] = familiar[block] + far
        familiar /= variance + 1e-300
        return known.centre + known.spread * mean, known.spread * np.sqrt(variance), familiar

    def half_width(self, coverage: float, familiar: Floats) -> Floats:
        """In standard errors. Errors among the data need not be normal; across gaps they are."""
        normal, quantiles = ndtri((1 + coverage) / 2), self.calibration.quantiles
        seen = np.array([np.interp(coverage, LEVELS, column) for column in quantiles.T])
        seen = np.maximum(seen, normal) if coverage > LEVELS[-2] else seen
        return np.asarray(np.sqrt(familiar * seen**2 + (1 - familiar) * normal**2))

    def weights(self, points: Floats, threads: int) -> Floats:
        """The weight of each site in each prediction."""
        queries = query_tree(self._tree, self.model.geometry.embed(points), threads)
        return self._kriging.weights(queries, threads)

    def through(self, points: Floats, values: Floats, threads: int) -> Self:
        """A surface of this shape that passes close by values which have been denoised already."""
        known = self.calibration
        values = (values / 2 - known.centre / 2) / (known.spread / 2)
        sites = Sites.of(self.model.geometry.embed(points), values, np.ones(len(points)))
        return type(self)(replace(self.model, noise=self.model.noise / 100), known, sites, threads)

    def state(self) -> dict[str, Any]:
        """Plain data, from which `restore` makes the same surface."""
        model = vars(self.model) | {"geometry": vars(self.model.geometry)}
        return {"model": model, "calibration": vars(self.calibration), "sites": vars(self.sites)}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        model = Model(**state["model"] | {"geometry": Geometry(**state["model"]["geometry"])})
        return cls(model, Calibration(**state["calibration"]), Sites(**state["sites"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.state(),)
