"""The empirical variogram of what a model's trend leaves, beside the model's own."""

from dataclasses import dataclass

import numpy as np

from lapgraph._input import Floats
from lapgraph._kriging.anisotropy import Anisotropy
from lapgraph._kriging.likelihood import semivariances
from lapgraph._kriging.training import Training

_ALL_PAIRS = 2000  # More rows give a sample of as many pairs as these have.
_ANISOTROPIC = 0.8  # The ratio of the ranges below which two directions are shown.


@dataclass(frozen=True)
class Curve:
    """In the user's units. The arrays have distances above semivariances."""

    name: str
    model: Floats
    seen: Floats
    pairs: Floats  # The number behind each point that was seen.


def empirical_variograms(
    data: Training, output: int, reach: float | None, bins: int
) -> list[Curve]:
    """Matheron's estimator, for each direction that is worth showing."""
    model, scaling, found = data.model, data.model.scaling, data.model.surface.parameters
    columns = scaling.columns(data.rows)
    trend = model.surface.trend.at(columns, scaling.indicators(data.rows, data.groups))
    values = (model.units.to_model(data.y) - trend)[:, output]
    first, second = _pairs(len(values))
    halves = (values[first] - values[second]) ** 2 / 2

    anisotropy, unit = Anisotropy.of(found.geometry, scaling, ())
    (major, minor), directions, plane = anisotropy.on_map()
    counted = anisotropy.linear is not None and anisotropy.linear.any(axis=0).sum()
    on_globe = scaling.metric == "great_circle"
    is_map = counted == 2 + on_globe and not anisotropy.categories.any()
    if is_map and not on_globe and major < _ANISOTROPIC * minor:
        places = data.rows[:, scaling.source[plane]] @ directions.T
        along, across = np.abs(places[first] - places[second]).T
        distances, slope = np.hypot(along, across), np.tan(np.pi / 8)
        series = [
            ("major axis", across <= slope * along, major),
            ("minor axis", along <= slope * across, minor),
        ]
    else:
        squares = (
            (axis[first] - axis[second]) ** 2 for axis in found.geometry.coordinates(columns).T
        )
        distances = np.sqrt(sum(squares, 0 * halves)) / unit
        is_plain = counted <= 1 or (is_map and major > (1 - 1e-9) * minor)
        series = [("model" if is_plain else "model, after anisotropy", distances >= 0, 1)]

    reach = reach or (float(np.median(distances)) if distances.any() else 0) or 1.0
    steps, size = np.linspace(0, reach, 300), model.units.spread[output] ** 2
    nugget = model.errors.noise[output] * np.mean(model.units.weight / data.weights)
    curves = []
    for name, chosen, stretch in series:
        own = np.flatnonzero(chosen & (distances <= reach))
        band = np.minimum(distances[own] / reach * bins, bins - 1).astype(np.intp)
        pairs = np.bincount(band).astype(np.float64)
        sums = np.array([np.bincount(band, each[own]) for each in (distances, halves)])
        seen = sums[:, pairs > 0] / pairs[pairs > 0] * [[1], [size]]
        rise = semivariances(found.variogram, np.minimum(steps * stretch * unit, 1e100))
        line = size * (nugget + model.errors.level[output] * rise)
        curves.append(Curve(name, np.array([steps, line]), seen, pairs[pairs > 0]))
    return curves


def _pairs(count: int) -> tuple[np.ndarray, ...]:
    if count <= _ALL_PAIRS:
        return np.triu_indices(count, 1)
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=_ALL_PAIRS**2 // 2)
    return first, (first + rng.integers(1, count, len(first))) % count
