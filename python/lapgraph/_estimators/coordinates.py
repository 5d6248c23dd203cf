"""Between an estimator's space and the Euclidean coordinates that the model works in."""

from dataclasses import replace

import numpy as np

from lapgraph._extend import Model
from lapgraph._graphs import Indices, Space, as_boxsize
from lapgraph._input import Floats


def euclidean(space: Space, data: Floats) -> Floats:
    """A periodic column becomes a circle, as the globe becomes a sphere."""
    points: Floats = space.embed(data)
    if (box := as_boxsize(space.boxsize, data.shape[1])) is None:
        return points
    periodic = np.isfinite(box)
    radius = box[periodic] / (2 * np.pi)
    angles = points[:, periodic] % box[periodic] / radius
    return np.hstack([points[:, ~periodic], radius * np.cos(angles), radius * np.sin(angles)])


def scale_groups(space: Space, n_columns: int) -> Indices:
    """Each coordinate has a scale of its own, but for the three of a place on the globe."""
    if space.metric == "great_circle":
        return np.append([0, 0], np.arange(n_columns - 1))
    return np.arange(n_columns)


def learned_space(space: Space, model: Model, with_scales: bool) -> tuple[Space, float]:
    """The space with the model's scales, the largest being 1, and the model's resolution in it."""
    scales = model.geometry.scales()
    if not scales.any():
        return space, 0.0
    resolution = model.resolution() / float(scales.max())
    scales = scales[1:] if space.metric == "great_circle" else scales
    return replace(space, scales=scales / scales.max()) if with_scales else space, resolution
