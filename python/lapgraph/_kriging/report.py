"""What a model has learned, in the user's units and under the user's names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapgraph._input import Floats
from lapgraph._kriging.anisotropy import Anisotropy
from lapgraph._kriging.model import Model
from lapgraph._kriging.scaling import Scaling
from lapgraph._kriging.variogram import Variogram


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
    if not np.isfinite([*sills, *ranges, nugget]).all():
        raise ValueError("The variogram overflows in the units of X and y. Rescale them.")
    variogram = Variogram(sills, ranges, float(nugget))
    variogram._anisotropy = anisotropy
    return variogram


def trend_names(
    scaling: Scaling, names: Sequence[str], categories: Mapping[int, Sequence[Any]]
) -> tuple[str, ...]:
    offsets = (f"{names[j]}={each}" for j in sorted(categories) for each in categories[j])
    return (*_numeric_names(scaling, names), *offsets)


def coefficients_of(model: Model) -> Floats:
    """The slopes, the categories' offsets and the groups', above their standard errors.

    The data cannot tell a factor's mean offset from the level of the surface. So the offsets are
    given about that mean, and without the variance that the prior leaves in it.
    """
    scaling, trend = model.scaling, model.surface.trend
    levels = scaling.levels[scaling.levels > 0]
    levels = np.append(levels, len(trend.std) - trend.numeric - levels.sum())
    variance = trend.std**2
    variance[trend.numeric :] -= model.surface.parameters.priors[trend.numeric :] / levels.repeat(
        levels
    )
    std = np.sqrt(np.outer(np.maximum(variance, 0), model.errors.level * model.errors.inflation))
    rates = np.append(scaling.rates, np.ones(levels.sum()))
    return np.asarray(np.array([trend.mean, std]) * rates[:, None] * model.units.spread)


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
