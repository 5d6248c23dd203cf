"""Draws of a model's errors: the truth less the prediction, with the right correlations.

A random surface with the model's variogram is read, with noise, where the data are, and kriged as
they were. What that misses is a draw of the error (Journel's conditioning by kriging).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lapgraph._core import kriging as core
from lapgraph._input import Floats
from lapgraph._kriging.model import Model
from lapgraph._kriging.waves import Waves


def batch_size(model: Model) -> int:
    """How many draws are made together. They share their waves and the patches' factors."""
    return int(np.clip(2**24 // model.surface.blocks.size, 32, 128))


def bytes_needed(model: Model, count: int) -> int:
    """For the tables of a batch of draws at the data, and for the patches that are kept."""
    return 40 * count * model.surface.blocks.size


@dataclass(frozen=True)
class Draws:
    """Each has one stream of random numbers for each of its parts, so that fewer draws are the
    first of more."""

    model: Model
    output: int
    waves: Waves
    kriging: core.Kriging  # Of the waves and the trend's error, as the data would show them.
    trend: Floats  # The multiples of the directions of the trend's error.
    beyond: Floats  # The multiples of the error at outliers and far beyond the data.
    noise: list[np.random.Generator]

    @classmethod
    def of(
        cls, model: Model, output: int, count: int, rng: np.random.Generator, threads: int
    ) -> Self:
        surface, blocks = model.surface, model.surface.blocks
        variogram, noise = surface.parameters.variogram, surface.parameters.noise
        of_waves, of_data, of_trend, *of_noise = rng.spawn(3 + count)
        scales = model.spacing / 4, max(float(np.ptp(blocks.points, axis=0).max()), model.spacing)
        waves = Waves.of(variogram, blocks.points.shape[1], scales, noise / 100, count, of_waves)
        directions = surface.table[:, surface.outputs :]
        multiples = of_trend.standard_normal((count, directions.shape[1] + 1)).T

        table = waves.at(blocks.points, threads)
        table += (of_data.standard_normal((count, blocks.size)) * np.sqrt(noise / blocks.weight)).T
        table += np.einsum("ij,jk->ik", directions, multiples[1:])
        return cls(
            model, output, waves, surface.kriging_of(table), multiples[1:], multiples[0], of_noise
        )

    def at(self, rows: Floats, threads: int, *, include_noise: bool) -> Floats:
        """A row for each of the rows, in the model's units. The noise is new in each call."""
        model, output, trend = self.model, self.output, self.model.surface.trend
        columns, errors = model.scaling.columns(rows), model.errors
        points = model.surface.parameters.geometry.coordinates(columns)
        found = self.waves.at(points, threads)
        found -= self.kriging.predict(points, threads)

        directions = trend.at(columns, model.scaling.indicators(rows), True)
        found += np.einsum("ij,jk->ik", directions[:, model.surface.outputs :], self.trend)
        zeros = np.zeros(len(rows))
        of_surface = errors.variances(columns, zeros + 1, False, threads)[:, output]
        found *= np.sqrt(of_surface)[:, None]

        beyond = trend.levelled_off(columns)[:, output]
        under, _, unsure = model.bumps.at(columns, threads)
        beyond[under] += unsure[:, output]
        own = np.flatnonzero(beyond)
        found[own] += np.outer(np.sqrt(beyond[own]), self.beyond)
        if include_noise:
            std = np.sqrt(errors.variances(columns, zeros, True, threads)[:, output])
            found += (np.array([each.standard_normal(len(rows)) for each in self.noise]) * std).T
        return found
