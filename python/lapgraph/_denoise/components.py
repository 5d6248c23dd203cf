"""Choosing the number of eigenvectors, from one decomposition that grows until the error turns."""

import bisect
import warnings
from dataclasses import dataclass

import numpy as np

from lapgraph._denoise.node_values import NodeValues
from lapgraph._denoise.projection import Projection, weighted_spectrum
from lapgraph._denoise.tuning import Estimate, distance_from
from lapgraph._errors import TooLargeError
from lapgraph._graphs import Indices, filled
from lapgraph._input import Floats
from lapgraph._resources import format_bytes
from lapgraph._spectrum import Spectrum

# Costs are Spectrum's estimates for one core. They come from sizes alone, so fits are repeatable.
_MOST_SECONDS = 120.0
_FREE_SECONDS = 0.3  # A spectrum this cheap is searched whole.
_FIRST_COUNT = 32
_PATCHES, _PATCH_NODES = 5, 500


@dataclass(frozen=True)
class Criterion:
    """Generalised cross-validation, or Mallows' Cp if the variance of the noise is known.

    Observations that share a node add their `scatter` to every fit's squared residuals.
    """

    scatter: float = 0.0
    scatter_dof: float = 0.0
    noise_variance: float | None = None

    @property
    def name(self) -> str:
        return "GCV" if self.noise_variance is None else "Cp"

    def readings(self, data: NodeValues) -> float:
        return np.count_nonzero(data.mass) + self.scatter_dof

    def most_freedom(self, data: NodeValues) -> int:
        """GCV is erratic where few degrees of freedom are left to the residuals."""
        labeled, total = int(np.count_nonzero(data.mass)), self.readings(data)
        spare = max(0.1 * total, min(5, total / 2)) if self.noise_variance is None else 0
        return min(labeled, int(total - spare))

    def errors(self, data: NodeValues, squares: Floats, freedom: Indices) -> Floats:
        squares = squares + self.scatter
        if self.noise_variance is not None:
            return np.asarray((squares + 2 * self.noise_variance * freedom) / data.mass.sum())
        total = self.readings(data)
        return np.asarray(squares / data.mass.sum() * (total / np.maximum(total - freedom, 1)) ** 2)


@dataclass(frozen=True)
class Search:
    """The error of every number of eigenvectors so far that does not cut a repeated eigenvalue."""

    values: Floats  # These and the vectors leave out the null space.
    vectors: Floats
    counts: Indices
    errors: Floats
    residuals: Floats  # Of the fit with all the vectors.

    @property
    def best(self) -> int:
        # Below the floor, errors are those of the eigenvectors and not of the fit.
        return int(self.counts[np.argmax(self.errors <= self.errors.min() * (1 + 1e-9) + 1e-14)])


def choose_components(
    data: NodeValues,
    spectrum: Spectrum,
    criterion: Criterion,
    max_components: int | None,
    estimate: Estimate | None,
) -> Search:
    """Without `max_components`, the search has a budget.

    It raises if it can tell beforehand that the budget is too small, and warns if only later.
    """
    zeros = data.nodes.graph.n_components
    end = max(criterion.most_freedom(data) + _unlabeled_components(data), zeros)
    if max_components is None:
        limit = max(bisect.bisect(range(1, end + 1), _MOST_SECONDS, key=spectrum.cost), zeros)
        local = Criterion(noise_variance=criterion.noise_variance)
        guessing = limit < end and data.nodes.has_coordinates
        if (
            guessing
            and (wanted := _guess_count(data.take(np.flatnonzero(data.mass)), local)) > limit
        ):
            raise TooLargeError(_too_costly(data, "roughly", wanted, limit))
    else:
        limit = end = max(min(end, max_components), zeros)

    distance = None if estimate is None else distance_from(estimate, data)
    k = limit if spectrum.cost(limit) <= _FREE_SECONDS else min(zeros + _FIRST_COUNT, limit)
    while True:
        search = _search(data, spectrum, criterion, k)
        if k == end:
            return search
        used, ahead = (
            (search.best - zeros) / max(k - zeros, 1),
            _signal_left(data, search.residuals),
        )
        # A band of signal further on lowers the error only if it outweighs the noise on the way.
        if k > zeros and used <= 0.5 and ahead <= 2 * k / data.size:
            return search
        # Twice the vectors bring twice the noise, which may already exceed all the fit's error.
        if distance is not None:
            away, variance = distance(data.values - search.residuals)
            if away <= 2 * k / criterion.readings(data) * variance:
                return search
        if k == limit:
            if k == zeros or used > 0.8 or ahead > 0.1:
                outcome = f" This fit takes {search.best:,}, and is too smooth."
                warnings.warn(_too_costly(data, "more than", k, limit) + outcome, stacklevel=5)
            return search
        k = min(2 * k - zeros, limit)


def _search(data: NodeValues, spectrum: Spectrum, criterion: Criterion, k: int) -> Search:
    values, vectors = spectrum.smallest(k, null_space=False)
    projection = Projection(
        data.nodes.graph, vectors, filled(data.mass), data.mass, data.nodes.threads
    )
    squares, residuals = projection.residual_curve(data.values)
    counts = spectrum.boundaries(k)
    freedom = counts - _unlabeled_components(data)
    errors = criterion.errors(data, squares[counts - counts[0]], freedom)
    return Search(values, vectors, counts, errors, residuals)


def _unlabeled_components(data: NodeValues) -> int:
    return int(np.count_nonzero(np.bincount(data.nodes.graph.components, data.mass) == 0))


def _signal_left(data: NodeValues, residuals: Floats) -> float:
    """The correlation between neighbours' residuals, less three of its standard errors.

    The error rises at first under a fast wave, just as under pure noise. This tells them apart.
    """
    edges = data.nodes.graph.adjacency()
    edges.data[:] = 1
    labeled = (data.mass > 0).astype(np.float64)
    degree = labeled * (edges @ labeled)
    residuals = np.sqrt(data.mass / data.mass.max())[:, None] * residuals
    squares = float(np.sum(degree @ residuals**2))
    if squares <= 1e-14 * degree.sum():
        return 0.0
    return float(np.sum(residuals * (edges @ residuals)) / squares - 3 * np.sqrt(2 / degree.sum()))


def _guess_count(data: NodeValues, criterion: Criterion) -> int:
    """A quick guess: fine detail shows in small patches, and the rest in a coarse copy."""
    if data.size <= 3 * _PATCH_NODES:
        return _best_count(data, criterion)
    patches = data.patches(_PATCHES, _PATCH_NODES)
    count = np.median([_best_count(data.take(members), criterion) for members in patches])
    if count < _PATCH_NODES / 20 and (coarse := data.pooled()).size <= data.size / 2:
        guess = _guess_count(coarse, criterion)
        # The whole needs no fewer than a patch does, unless pooling has blurred the detail away.
        if guess >= count or count < 5:
            return guess
    return int(round(count / _PATCH_NODES * data.size, -1))


def _best_count(data: NodeValues, criterion: Criterion) -> int:
    """Past the null space, and among the first half of the eigenvectors."""
    spectrum, zeros = weighted_spectrum(data.nodes, data.mass), data.nodes.graph.n_components
    return _search(data, spectrum, criterion, max(data.size // 2, zeros)).best - zeros


def _too_costly(data: NodeValues, about: str, count: int, limit: int) -> str:
    return (
        f"n_components='auto' is too costly here: these data call for {about} {count:,} "
        f"eigenvectors of {data.size:,} nodes ({format_bytes(8 * data.size * count)}), and it "
        f"stops at {limit:,}, about {_MOST_SECONDS / 60:.0f} minutes on one core. Use "
        "LaplacianSmoothing, which needs no eigenvectors, or set max_components or n_components."
    )
