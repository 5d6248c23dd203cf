"""Learning the variogram, the noise, the anisotropy and the trend's priors by Fisher scoring.

The parameters are the logarithms of the sills and of the noise, and the geometry's factors. Their
prior is normal, and weak: it says that the variogram is near a power law, and that the columns
count about alike. The trend's coefficients are integrated out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lapgraph._core import kriging as core
from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._kriging.geometry import Geometry
from lapgraph._kriging.terms import Terms
from lapgraph._kriging.trend import Posterior
from lapgraph._kriging.tune import T

COMPONENTS = core.COMPONENTS
LEAST_NOISE = 1e-11
_MOST_STEPS = 25
STATS = [0, 0]


@dataclass(frozen=True)
class Parameters:
    """In units of the spread of y, and of the usual weight."""

    geometry: Geometry
    variogram: Floats  # The sills of the components, above their ranges.
    noise: float
    priors: Floats  # The prior variance of each of the trend's coefficients.
    learned: float = 0.0  # The degrees of freedom that learning these has added to the fit.


def semivariances(variogram: Floats, distances: Floats) -> Floats:
    squares = distances[..., None] ** 2
    return np.asarray((variogram[0] * squares / (squares + variogram[1] ** 2)).sum(axis=-1))


def power_law(ranges: Floats, power: float) -> Floats:
    """The variogram on these ranges that reaches 1 at the extent of the data."""
    lengths = T("LONG", 4.0) * ranges / ranges[-1]
    return np.array([lengths**power / np.sum(lengths**power / (1 + lengths**2)), ranges])


@dataclass(frozen=True)
class _Errors:
    """Of the terms under some parameters, each over its standard deviation."""

    points: Floats
    variance: Floats
    values: Floats
    design: Floats

    @cached_property
    def equations(self) -> tuple[Floats, Floats]:
        return self.design.T @ self.design, self.design.T @ self.values


@dataclass(frozen=True)
class Likelihood:
    """The tables have a row for each block of the terms."""

    terms: Terms
    values: Floats
    design: sp.csr_array
    factor: Indices  # Columns of the design with one number share their prior.
    numeric: int
    columns: Floats | None  # If the geometry is to be learned.
    scatter: tuple[float, float]  # The variance among the readings at a site, and its freedom.
    centre: Parameters  # Of the prior.
    known: int  # The parameters that stay as they start: none, the noise, or the variogram too.

    def maximize(self, start: Parameters, settled: float) -> tuple[float, Parameters, float]:
        """The cost at the nearest optimum, the parameters there, and the largest score of a sill
        in standard errors. A step that gains less than `settled` is not taken."""
        if not self.terms.size:
            return 0, start, 0
        theta, priors, damping, stretch = self._vector(start), start.priors, 1.0, 1.0
        low, high = self._centre - 30, self._centre + 20
        low[COMPONENTS] = np.log(LEAST_NOISE)
        free = np.ones(len(theta), dtype=bool)
        free[COMPONENTS + 1 - self.known : COMPONENTS + 1] = False
        errors, moved = self._errors(theta, start), True
        for _ in range(_MOST_STEPS):
            if moved:
                for _ in range(T("INNER", 3)):
                    posterior = Posterior.of(*errors.equations, priors)
                    priors = posterior.likelier_prior(self.factor, self.numeric)
                posterior = Posterior.of(*errors.equations, priors)
                cost = self._cost(theta, errors, posterior)
                gradient, information, of_mean, score = self._slopes(
                    theta, start, errors, posterior
                )
            active = free & ((theta > low) | (gradient < 0))
            step, system = np.zeros(len(theta)), information + damping * np.eye(len(theta))
            step[active] = -np.linalg.solve(system[np.ix_(active, active)], gradient[active])
            if -gradient @ step < settled:
                break
            step *= min(stretch, 3 / np.abs(step).max())
            trial = np.where(free, np.clip(theta + step, low, high), theta)
            tried = self._errors(trial, start)
            gain = self._cost(trial, tried, Posterior.of(*tried.equations, priors)) - cost
            gain /= gradient @ step  # It is 1/2 where the cost is quadratic.
            damping = damping / 3 if gain > 0.25 else max(6 * damping, 1)
            # Scoring shrinks a variance by at most e a step, however far it has to go.
            stretch = 2 * stretch if gain > 0.75 else 1.0
            if moved := gain > 0:
                theta, errors = trial, tried
        both = np.ix_(free, free)
        learned = np.trace(
            np.linalg.solve(information[both] + 1e-6 * np.eye(free.sum()), of_mean[both])
        )
        # Rounded, so that the last bits of the data cannot grow into a different model.
        found = self._parameters(np.where(free, theta.round(3), theta), start)
        return (
            cost,
            replace(found, priors=np.exp(np.log(priors).round(3)), learned=float(learned)),
            score,
        )

    @cached_property
    def _first(self) -> Indices:
        """One feature for each parameter of the geometry."""
        first = np.unique(self.centre.geometry.parameter, return_index=True)[1]
        return first[:0] if self.columns is None else first

    @cached_property
    def _sharing(self) -> Floats:
        parameter = self.centre.geometry.parameter
        return np.asarray(1.0 * (parameter[:, None] == parameter[self._first]))

    @cached_property
    def _features(self) -> tuple[Floats, Indices]:
        """Those of the geometry that are learned, and their axes."""
        geometry = self.centre.geometry
        if self.columns is None:
            return np.empty((self.terms.blocks.size, 0)), np.empty(0, np.int32)
        return geometry.features(self.columns), geometry.axis.astype(np.int32)

    @cached_property
    def _at_sources(self) -> tuple[Floats, sp.csr_array, sp.csc_array]:
        """The values and the design at each term's sources, less those at its own block. The
        design has a block of columns for each term, so that one product serves them all."""
        members, width = self.terms.members, self.design.shape[1]
        sources = np.where(members[:, :-1] < 0, members[:, -1:], members[:, :-1])
        own = self.terms.own.repeat(sources.shape[1])
        rows = self.design[sources.ravel()] - self.design[own]
        term = (np.arange(len(own)) // sources.shape[1]).repeat(np.diff(rows.indptr))
        parts = rows.data, rows.indices + width * term, rows.indptr
        design = sp.csr_array(parts, (len(own), len(members) * width))
        return self.values[sources] - self.values[members[:, -1:]], design, design.T

    @cached_property
    def _centre(self) -> Floats:
        return self._vector(self.centre)

    @cached_property
    def _precision(self) -> Floats:
        geometry, ranges = self.centre.geometry, self.centre.variogram[1]
        table = geometry.dims > 2
        scales = np.where(
            geometry.is_shear[self._first],
            T("PTSHEAR", 10.0) if table else T("PSHEAR", 4.0),
            T("PTAB", 0.5) if table else T("PMAP", 4.0),
        )
        precision = np.diag(np.r_[np.zeros(COMPONENTS), T("PNOISE", 0.02), scales])
        spacing = np.log(ranges[1] / ranges[0])
        for order, stiffness in enumerate((T("P0", 1e-3), T("P1", 0.02), T("P2", 0.2))):
            steps = np.diff(np.eye(COMPONENTS, len(precision)), order, axis=0) / spacing**order
            precision += stiffness * spacing * steps.T @ steps
        return precision

    @cached_property
    def _ceiling(self):
        lengths = T("LONG", 4.0) * self.centre.variogram[1] / self.centre.variogram[1, -1]
        return np.log(T("CEIL", 1.0) * (1 + T("CEIL2", 1.0) * lengths**2))

    def _vector(self, parameters: Parameters) -> Floats:
        geometry = parameters.geometry
        factor, shear = geometry.factor[self._first], geometry.is_shear[self._first]
        logs = np.log(np.append(parameters.variogram[0], parameters.noise) + 1e-300)
        return np.append(logs, np.log(factor, where=~shear, out=factor))

    def _parameters(self, theta: Floats, like: Parameters) -> Parameters:
        geometry, rest = like.geometry, theta[COMPONENTS + 1 :]
        if len(rest):
            factor = np.where(geometry.is_shear[self._first], rest, np.exp(rest))
            geometry = replace(geometry, factor=self._sharing @ factor)
        variogram = np.array([np.exp(theta[:COMPONENTS]), like.variogram[1]])
        return Parameters(geometry, variogram, float(np.exp(theta[COMPONENTS])), like.priors)

    def _arrays(
        self, points: Floats, at: Parameters
    ) -> tuple[Floats, Floats, Floats, Indices, Floats]:
        blocks = self.terms.blocks
        return points, blocks.spread, at.noise / blocks.weight, self.terms.members, at.variogram

    def _errors(self, theta: Floats, like: Parameters) -> _Errors:
        STATS[0] += 1
        at, blocks = self._parameters(theta, like), self.terms.blocks
        points = blocks.points if self.columns is None else at.geometry.coordinates(self.columns)
        weights, variance = core.conditionals(*self._arrays(points, at), blocks.threads)
        weights /= -np.sqrt(variance)[:, None]
        values, _, design = self._at_sources
        return _Errors(
            points,
            variance,
            np.einsum("ij,ijk->ik", weights, values),
            (design @ weights.ravel()).reshape(len(weights), -1),
        )

    def _cost(self, theta: Floats, errors: _Errors, posterior: Posterior) -> float:
        """The negative log posterior. Several outputs count as one: they need not be independent."""
        residuals = errors.values - errors.design @ posterior.mean
        away, (variance, freedom) = theta - self._centre, self.scatter
        scatter = freedom * (theta[COMPONENTS] + variance * np.exp(-theta[COMPONENTS]))
        fit = (
            np.log(errors.variance).sum()
            + _huber((residuals**2).mean(axis=1))[0].sum()
            + posterior.penalty
        )
        fit += T("PCEIL", 0.5) * (np.maximum(theta[:COMPONENTS] - self._ceiling, 0) ** 2).sum()
        return float(fit + scatter + away @ self._precision @ away) / 2

    def _slopes(
        self, theta: Floats, like: Parameters, errors: _Errors, posterior: Posterior
    ) -> tuple[Floats, Floats, Floats, float]:
        """The gradient, the Fisher information, its part from the predictions, and the score."""
        STATS[1] += 1
        at, outputs = self._parameters(theta, like), self.values.shape[1]
        residuals = errors.values - errors.design @ posterior.mean
        say = _huber((residuals**2).mean(axis=1))[1]
        unsure = errors.design @ posterior.root  # The trend's error acts as further outputs.
        squares = say * (residuals**2).mean(axis=1) + np.einsum("ij,ij->i", unsure, unsure)
        residuals *= say[:, None]
        slopes = unsure @ posterior.root.T - residuals @ posterior.mean.T / outputs
        values, design, _ = self._at_sources
        along = np.einsum("ijk,ik->ij", values, residuals / outputs)
        along += (design @ slopes.ravel()).reshape(along.shape)
        arrays = *self._arrays(errors.points, at), along, *self._features
        by_mean, by_variance = core.slopes(*arrays, self.terms.blocks.threads)
        if len(self._first):
            chain = self._sharing * np.where(at.geometry.is_shear, 1, at.geometry.factor)[:, None]
            by_mean, by_variance = (
                np.hstack([each[:, : COMPONENTS + 1], each[:, COMPONENTS + 1 :] @ chain])
                for each in (by_mean, by_variance)
            )
        by_variance /= errors.variance[:, None]
        gradient = (1 - squares) @ by_variance / 2 - errors.variance**-0.5 @ by_mean
        by_mean *= np.sqrt(outputs / (errors.variance * squares + 1e-300))[:, None]
        of_mean = by_mean.T @ by_mean
        information = of_mean + by_variance.T @ by_variance / 2
        variance, freedom = self.scatter
        gradient[COMPONENTS] += freedom * (1 - variance / at.noise) / 2
        information[COMPONENTS, COMPONENTS] += freedom * max(1, variance / at.noise) / 2
        scores = -gradient[:COMPONENTS] / np.sqrt(information.diagonal()[:COMPONENTS] + 1e-300)
        gradient += self._precision @ (theta - self._centre)
        over = np.maximum(theta[:COMPONENTS] - self._ceiling, 0)
        gradient[:COMPONENTS] += T("PCEIL", 0.5) * over
        information[range(COMPONENTS), range(COMPONENTS)] += T("PCEIL", 0.5) * (over > 0)
        return gradient, information + self._precision, of_mean, float(scores.max())


def _huber(squares):
    h = T("HUBER", 1e300)
    say = 1 / np.sqrt(np.maximum(squares / h, 1))
    return squares * say * (2 - say), say
