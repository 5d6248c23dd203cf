"""What a model has learned, in the user's units and under the user's names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._input import Floats
from lapgraph._kriging.anisotropy import Anisotropy
from lapgraph._kriging.model import Model
from lapgraph._kriging.scaling import Scaling
from lapgraph._kriging.sites import Blocks, Rows
from lapgraph._kriging.terms import Terms
from lapgraph._kriging.training import Training
from lapgraph._kriging.trend import Posterior, design
from lapgraph._kriging.variogram import Variogram

_MOST_TERMS = 20_000  # For slopes alone. Each offset needs its own rows.
_VAGUE = 1e6  # A prior variance, in that of y.


@dataclass(frozen=True, eq=False, repr=False)
class Coefficients:
    """Slopes or offsets, with their standard errors. It prints as a table.

    ``coefficients[name]`` is one value, and ``numpy.asarray(coefficients)`` is all of them.

    Attributes
    ----------
    names : tuple
        Columns, or categories as ``"column=category"``, or groups.
    values, std : ndarray of shape (k,), or (k, m) for several outputs
    """

    __module__ = "lapgraph"

    names: tuple[Any, ...]
    values: Floats
    std: Floats

    def __getitem__(self, name: Any) -> Any:
        if name not in self.names:
            raise KeyError(name)
        return self.values[self.names.index(name)]

    def __contains__(self, name: Any) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        width = max((len(str(name)) for name in self.names), default=0)
        lines = [
            f"{name!s:<{width}}"
            + "".join(f"  {v:>10.4g} ± {s:<8.2g}" for v, s in np.broadcast(value, std)).rstrip()
            for name, value, std in zip(self.names, self.values, self.std, strict=True)
        ]
        return "\n".join(lines) or "No coefficients"


def variogram_of(model: Model, output: int, names: Sequence[str]) -> Variogram:
    """Of one of the model's outputs. `names` are those of the rows' columns."""
    scaling, found = model.scaling, model.surface.parameters
    categorical = np.unique(scaling.source[scaling.numeric :])
    labels = (*_numeric_names(scaling, names), *(names[j] for j in categorical))
    with np.errstate(all="ignore"):
        anisotropy, unit = Anisotropy.of(found.geometry, scaling, labels)
        sills = found.variogram[0] * model.errors.level[output] * model.units.spread[output] ** 2
        ranges, nugget = found.variogram[1] / unit, model.noise_std[output] ** 2
    if not np.isfinite([*sills, *ranges, nugget]).all() or model.units.spread[output] ** 2 == 0:
        raise ValueError(
            "In the units of X and y, float64 cannot hold the variogram. Rescale them."
        )
    variogram = Variogram(sills, ranges, float(nugget))
    variogram._anisotropy = anisotropy
    return variogram


def trend_names(
    scaling: Scaling, names: Sequence[str], categories: Mapping[int, Sequence[Any]]
) -> tuple[str, ...]:
    offsets = (f"{names[j]}={each}" for j in sorted(categories) for each in categories[j])
    return (*_numeric_names(scaling, names), *offsets)


def trend_of(data: Training) -> Floats:
    """The slopes and the categories' offsets, above their standard errors.

    They are by generalised least squares. The model's own are drawn towards 0, to which one that it
    has switched off would seem to be equal beyond doubt.
    """
    model, scaling, found = data.model, data.model.scaling, data.model.surface.parameters
    columns, indicators = scaling.columns(data.rows), scaling.indicators(data.rows, data.groups)
    rows = Rows.of(columns, indicators, data.weights / model.units.weight, data.threads)
    sites = rows.sites(model.units.to_model(data.y[rows.order]))
    points = found.geometry.coordinates(sites.columns)
    blocks = Blocks(points, np.maximum(sites.weight, 1e-100), np.zeros(sites.size), data.threads)
    terms = Terms.of(blocks, sites.size if indicators.shape[1] else _MOST_TERMS)
    differences, variance = terms.differences(found.variogram, found.noise)
    white, sites = sp.diags_array(variance**-0.5) @ differences, sites.take(terms.used)
    table = white @ design(sites.columns[:, : scaling.numeric], sites.indicators)

    levels = scaling.levels[scaling.levels > 0]
    count = scaling.numeric + levels.sum()
    priors = np.append(np.full(count, _VAGUE), found.priors[count:])
    posterior = Posterior.of((table.T @ table).toarray(), table.T @ (white @ sites.values), priors)
    mean, root = posterior.mean[:count], posterior.root[:count]
    for end, size in zip(scaling.numeric + levels.cumsum(), levels, strict=True):
        for each in mean, root:  # The data cannot tell a factor's mean from the surface's.
            each[end - size : end] -= each[end - size : end].mean(axis=0)
    rates = np.append(scaling.rates, np.ones(levels.sum()))
    return np.asarray(_in_units(model, mean, (root**2).sum(axis=1)) * rates[:, None])


def offsets_of(model: Model, groups: int) -> Floats:
    """Those that the map leaves out, above their standard errors about their mean."""
    trend, prior = model.surface.trend, model.surface.parameters.priors[-1]
    variance = np.maximum(trend.std[-groups:] ** 2 - prior / groups, 0)
    return _in_units(model, trend.mean[-groups:], variance)


def _in_units(model: Model, mean: Floats, variance: Floats) -> Floats:
    std = np.sqrt(np.outer(variance, model.errors.level * model.errors.inflation))
    return np.asarray(np.array([mean, std]) * model.units.spread)


def _numeric_names(scaling: Scaling, names: Sequence[str]) -> list[str]:
    """Of the scaled columns."""
    source = scaling.source[: scaling.numeric]
    labels = [names[j] for j in source]
    if scaling.metric == "great_circle":
        labels[:3] = "east", "north", "up"
    elif scaling.metric == "cosine":
        labels[-1] = "all zero"
    elif circles := len(source) - len(set(source)):
        labels[-2 * circles :] = [f"{f}({x})" for f in ("cos", "sin") for x in labels[-circles:]]
    return labels
