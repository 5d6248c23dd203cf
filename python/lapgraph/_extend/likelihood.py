"""Learning the variogram, the noise and the geometry together, by Fisher scoring.

The parameters are the logarithms of the variogram's weights and of the noise, and the geometry's
factors. Their prior is normal, and weak: it says that the spectrum is near a power law, and that
the columns count about alike.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lapgraph._core import kriging as core
from lapgraph._extend.model import RUNGS, Model
from lapgraph._extend.terms import Terms
from lapgraph._graphs import Indices
from lapgraph._input import Floats

_HUBER = 4  # A squared error beyond this many variances counts by its size, not by its square.
_FREEDOM, _WIDTH = 4, 2.76  # Of Student's errors. With this width, normal ones get their variance.
_SETTLED = 5e-4  # A gain in the log likelihood of each term that is not worth another step.
_CLEAR = 2.5  # A score that is seldom chance.
_MOST_STEPS = 25
# Precisions of the prior: on the spectrum's height, slope and bend; on the noise; on the scales.
_SPECTRUM, _NOISE, _MAP_SCALE, _TABLE_SCALE = (1e-3, 0.02, 0.2), 0.02, 4.0, 1.0


def _huber(squares: Floats, skew: float) -> tuple[Floats, Floats]:
    """What squared errors of unit variance cost, and the slope of that.

    The large errors of skewed noise carry its mean, so the more skewed, the less they are spared.
    """
    say = 1 / np.sqrt(np.maximum(squares * (1 - skew**4) ** 3 / _HUBER, 1))
    return squares * say * (2 - say), say


def _student(squares: Floats) -> tuple[Floats, Floats]:
    return (_FREEDOM + 1) * np.log1p(squares / _WIDTH), (_FREEDOM + 1) / (_WIDTH + squares)


@dataclass(frozen=True)
class Likelihood:
    """With `learns_geometry` the points of the terms' sites are features, and else coordinates.

    One that `doubts` the sites gives up on those that contradict the rest, and keeps the variogram
    below its ceiling. It would give up on rare events too, so it is the second choice.
    """

    terms: Terms
    prior: Model
    scatter: tuple[float, float]  # The variance among readings at one site, and its freedom.
    skew: float
    noise: float | None  # If it is known.
    threads: int
    doubts: bool
    learns_geometry: bool = False

    def maximize(self, start: Model) -> Model:
        """In its logarithm, a rung near 0 has no slope, however much of the noise is really its
        signal. So if the data call for one, the search starts again, with the noise as signal."""
        cost, model, wanting = self._descend(start)
        if wanting < _CLEAR:
            return model
        weights, ranges = model.variogram
        flat = np.array([np.maximum(weights, model.noise / 2), ranges])
        other = self._descend(replace(model, variogram=flat, noise=model.noise / 20))
        return other[1] if other[0] < cost else model

    def _descend(self, start: Model) -> tuple[float, Model, float]:
        """The cost at the nearest optimum, the model there, and how clearly it wants a rung."""
        start = start if self.noise is None else replace(start, noise=self.noise)
        if not len(self.terms.members):
            return 0, start, 0
        floor, ceiling, damping, stretch = self._centre - 30, self._centre + 20, 1.0, 1.0
        theta = self._vector(start)
        if self.doubts:
            ceiling[:RUNGS] = np.log(self.prior.ceiling)
            theta[:RUNGS] = np.minimum(theta, ceiling)[:RUNGS]
        learned = np.arange(len(theta)) != (-1 if self.noise is None else RUNGS)
        cost, gradient, information, wanting = self._evaluate(self._model(theta, start))
        for _ in range(_MOST_STEPS):
            free = learned & ((theta < ceiling) | (gradient > 0))
            step, system = np.zeros(len(theta)), information + damping * np.eye(len(theta))
            step[free] = -np.linalg.solve(system[np.ix_(free, free)], gradient[free])
            if -gradient @ step < _SETTLED * len(self.terms.members):
                break
            step *= min(stretch, 3 / np.abs(step).max())
            trial = np.where(learned, np.clip(theta + step, floor, ceiling), theta)
            outcome = self._evaluate(self._model(trial, start))
            gain = (outcome[0] - cost) / (gradient @ step)  # It is 1/2 where the cost is quadratic.
            damping = damping / 3 if gain > 0.25 else max(6 * damping, 1)
            # Scoring shrinks a variance by at most e a step, however far it has to go.
            stretch = 2 * stretch if gain > 0.75 else 1.0
            if gain > 0:
                theta, (cost, gradient, information, wanting) = trial, outcome
        # Rounded, so that the last bits of the data cannot grow into a different model.
        return cost, self._model(np.where(learned, theta.round(3), theta), start), wanting

    @cached_property
    def _first(self) -> Indices:
        """One feature for each parameter of the geometry."""
        first = np.unique(self.prior.geometry.parameter, return_index=True)[1]
        return first if self.learns_geometry else first[:0]

    @cached_property
    def _centre(self) -> Floats:
        return self._vector(self.prior)

    @cached_property
    def _precision(self) -> Floats:
        geometry, ranges = self.prior.geometry, self.prior.variogram[1]
        on_map = geometry.is_shear[self._first] | (len(geometry.knots) == 0)
        scales = np.where(on_map, _MAP_SCALE, _TABLE_SCALE)
        precision, rung = (
            np.diag(np.r_[np.zeros(RUNGS), _NOISE, scales]),
            np.log(ranges[1] / ranges[0]),
        )
        for order, stiffness in enumerate(_SPECTRUM):
            steps = np.diff(np.eye(RUNGS, len(precision)), order, axis=0) / rung**order
            precision += stiffness * rung * steps.T @ steps
        return precision

    def _vector(self, model: Model) -> Floats:
        factor, shear = model.geometry.factor[self._first], model.geometry.is_shear[self._first]
        logs = np.log(np.r_[model.variogram[0], model.noise])
        return np.append(logs, np.log(factor, where=~shear, out=factor))

    def _model(self, theta: Floats, like: Model) -> Model:
        geometry, rest = like.geometry, theta[RUNGS + 1 :]
        if len(rest):
            factor = np.where(geometry.is_shear[self._first], rest, np.exp(rest))
            geometry = replace(geometry, factor=self._sharing @ factor)
        variogram = np.array([np.exp(theta[:RUNGS]), like.variogram[1]])
        return Model(geometry, variogram, float(np.exp(theta[RUNGS])))

    @cached_property
    def _sharing(self) -> Floats:
        parameter = self.prior.geometry.parameter
        return np.asarray(1.0 * (parameter[:, None] == parameter[self._first]))

    def _slopes(self, model: Model) -> tuple[Floats, Floats, Floats, Floats]:
        """Each term's errors, their variance, and the slopes of its prediction and variance."""
        sites, geometry = self.terms.sites, model.geometry
        axis: Indices
        factor, axis = np.ones(sites.points.shape[1]), np.arange(sites.points.shape[1])
        if self.learns_geometry:
            factor, axis = geometry.factor, geometry.axis
        errors, variance, *slopes = core.terms(
            *(sites.points, factor, axis.astype(np.int32), sites.spread, model.noise / sites.mass),
            *(sites.values, model.variogram, self.terms.members.astype(np.int32)),
            *(len(factor) if len(self._first) else 0, self.threads),
        )
        if len(self._first):
            chain = self._sharing * np.where(geometry.is_shear, 1, factor)[:, None]
            slopes = [np.hstack([s[:, : RUNGS + 1], s[:, RUNGS + 1 :] @ chain]) for s in slopes]
        return errors, variance, slopes[0], slopes[1]

    def _evaluate(self, model: Model) -> tuple[float, Floats, Floats, float]:
        """The negative log posterior, its gradient, the Fisher information, and the largest score
        of a rung, in standard errors."""
        errors, variance, by_mean, by_variance = self._slopes(model)
        # Several outputs count as one, since they need not be independent.
        by_mean /= variance[:, None] * errors.shape[1]
        by_variance /= variance[:, None]
        squares = np.einsum("ij,ij->i", errors, errors) / (variance * errors.shape[1])
        loss, say = _student(squares) if self.doubts else _huber(squares, self.skew)
        away = self._vector(model) - self._centre
        pull = self._precision @ away
        cost = (np.log(variance).sum() + loss.sum() + away @ pull) / 2
        gradient = (1 - say * squares) @ by_variance / 2 - say @ by_mean
        by_mean *= np.sqrt(errors.shape[1] / (squares + 1e-300))[:, None]
        information = by_mean.T @ by_mean + by_variance.T @ by_variance / 2
        # Sites whose readings all agree are left out of the scatter, so it only bounds the noise.
        if (freedom := self.scatter[1]) and (ratio := self.scatter[0] / model.noise) < 1:
            cost += freedom * (ratio - 1 - np.log(ratio)) / 2
            gradient[RUNGS] += freedom * (1 - ratio) / 2
            information[RUNGS, RUNGS] += freedom / 2
        scores = -gradient[:RUNGS] / np.sqrt(information.diagonal()[:RUNGS] + 1e-300)
        return float(cost), gradient + pull, information + self._precision, float(scores.max())
