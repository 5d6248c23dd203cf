"""What models say of y, when they were fitted to y itself or to its logarithm."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from lapgraph._input import Floats
from lapgraph._kriging.draws import Draws, batch_size, bytes_needed
from lapgraph._kriging.model import Model
from lapgraph._kriging.outputs import Models
from lapgraph._progress import progress_bar
from lapgraph._resources import require_memory

_ROWS = 2**15  # For each step of a bar.
_BATCHES_FOR_AREAS = 4


def bounded_exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(logs, 700))


@dataclass(frozen=True)
class Response:
    """Results have a column for each output.

    Under logarithms the surface is the mean of the readings at a point, not their median.
    """

    models: Models
    #: Under logarithms, what each output's lognormal mean lacks: see `Training.log_bias`.
    bias: Floats | None
    threads: int

    def mean(self, rows: Floats) -> Floats:
        if self.bias is None:
            return self.models.mean(rows, self.threads)
        return self.mean_and_std(rows, False)[0]

    def mean_and_std(self, rows: Floats, include_noise: bool) -> tuple[Floats, Floats]:
        if self.bias is None:
            return self.models.mean_and_std(rows, self.threads, include_noise=include_noise)
        logs, std = self.models.mean_and_std(rows, self.threads, include_noise=False)
        noise = self._noise(rows)
        logs += self.bias + (std**2 + noise) / 2
        variance = std**2 + include_noise * noise
        return bounded_exp(logs), bounded_exp(logs + variance / 2) * np.sqrt(-np.expm1(-variance))

    def interval(self, rows: Floats, coverage: float, include_noise: bool) -> tuple[Floats, Floats]:
        mean, std = self.models.mean_and_std(rows, self.threads, include_noise=include_noise)
        std *= self.models.half_width(coverage, include_noise)
        if self.bias is None:
            return mean - std, mean + std
        if not include_noise:
            mean += self.bias + self._noise(rows) / 2
        return bounded_exp(mean - std), bounded_exp(mean + std)

    def draws(
        self, rows: Floats, count: int, seed: int, include_noise: bool, progress: bool
    ) -> Floats:
        """Of shape (rows, outputs, count)."""
        shape = len(rows), len(self.models.of_output), count
        require_memory(
            8.0 * shape[0] * shape[1] * count + self._bytes_needed(count),
            f"n_samples={count:,} at {len(rows):,} points",
            "Draw fewer at a time, each with its own random_state.",
        )
        found, mean = np.empty(shape), self.models.mean(rows, self.threads)
        if self.bias is not None:
            mean += self.bias + (0 if include_noise else self._noise(rows) / 2)
        with progress_bar(progress, "value", found.size) as bar:
            for output, model, own in self.models.outputs():
                size = batch_size(model)
                for first in range(0, count, size):
                    rng = np.random.default_rng([seed, output, first])
                    draws = Draws.of(model, own, min(size, count - first), rng, self.threads)
                    for part in _parts(len(rows)):
                        values = draws.at(rows[part], self.threads, include_noise=include_noise)
                        values *= model.units.spread[own]
                        values += mean[part, output, None]
                        found[part, output, first : first + size] = (
                            values if self.bias is None else bounded_exp(values)
                        )
                        bar.advance(values.size)
        return found

    def std_of_means(
        self, rows: Floats, std: Floats, average: sp.csc_array, progress: bool
    ) -> Floats:
        """Of ``average @ surface``, where the surface has the errors `std` at the rows. The draws
        give only the correlations, so the error of one point is exact."""
        size = max(map(batch_size, self.models.each))
        require_memory(
            self._bytes_needed(size) + 24.0 * size * average.shape[0],
            f"The errors of {average.shape[0]:,} areas",
            "Pass fewer at a time.",
        )
        found = np.zeros((average.shape[0], std.shape[1]))
        with progress_bar(progress, "point", _BATCHES_FOR_AREAS * std.size) as bar:
            for output, model, own in self.models.outputs():
                for batch in range(_BATCHES_FOR_AREAS):
                    rng, count = np.random.default_rng(batch), batch_size(model)
                    draws = Draws.of(model, own, count, rng, self.threads)
                    means = np.zeros((len(found), count))
                    for part in _parts(len(rows)):
                        errors = draws.at(rows[part], self.threads, include_noise=False)
                        if self.bias is not None:
                            errors *= model.units.spread[own]
                            errors = np.exp(errors - errors.max(axis=1, keepdims=True))
                            errors -= errors.mean(axis=1, keepdims=True)
                        errors /= np.linalg.norm(errors, axis=1, keepdims=True) + 1e-300
                        means += average[:, part] @ (errors * std[part, output, None])
                        bar.advance(len(errors))
                    found[:, output] = np.hypot(found[:, output], np.hypot.reduce(means, axis=1))
        return np.asarray(found / np.sqrt(_BATCHES_FOR_AREAS))

    def _bytes_needed(self, count: int) -> int:
        return max(bytes_needed(each, min(count, batch_size(each))) for each in self.models.each)

    def _noise(self, rows: Floats) -> Floats:
        """The variance of a new reading about the surface."""

        def variance(model: Model) -> Floats:
            columns, zeros = model.scaling.columns(rows), np.zeros(len(rows))
            return (
                model.errors.variances(columns, zeros, True, self.threads) * model.units.spread**2
            )

        return np.asarray(self.models.gather(variance))


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS) for start in range(0, count, _ROWS))
