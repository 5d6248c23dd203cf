"""Observations on their way to becoming a surface: learning its model, and checking them by it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from lapgraph._extend.geometry import Geometry
from lapgraph._extend.likelihood import Likelihood
from lapgraph._extend.model import Model, power_law
from lapgraph._extend.observations import Observations, even_draw
from lapgraph._extend.sites import Sites
from lapgraph._extend.surprises import Flags, departures, skew, tail_ends
from lapgraph._extend.terms import Terms, coarse_to_fine, lowest
from lapgraph._graphs import Indices, KDTree, query_tree
from lapgraph._input import Floats

Likelihoods: TypeAlias = Callable[..., Likelihood]

_COARSE = 2000  # The sites that the geometry is learned from.
_TERMS = 3000
_PROBES = 10_000
# Of a pool: see `Model.pools`. Coarse ones show the likelihood more, but would blur a prediction.
_BLUR_TO_LEARN, _BLUR_TO_PREDICT = 10, 0.04
_MUTED = 1e-12  # The share of its weight that a muted observation keeps.


@dataclass(frozen=True)
class Errors:
    """Of predicting some observations, the probes, each from all the others."""

    probes: Indices
    sampled: Flags  # The others were picked for looking odd.
    residuals: Floats
    surface: Floats  # The model's variance of the surface's error,
    total: Floats  # and of the residuals.
    sizes: Floats  # How far both the model and the neighbours are off, in standard deviations.


class Survey:
    """Values are in units of their spread about their centre, and weights of the usual one."""

    def __init__(
        self,
        geometry: Geometry,
        points: Floats,
        values: Floats,
        weights: Floats,
        threads: int,
        units: tuple[Floats, Floats, float] | None = None,
    ) -> None:
        columns, self.threads = geometry.columns(points), threads
        self.rows = Observations.of(columns, values, weights, threads)
        self.columns = columns.take(self.rows.row, axis=0)
        halves = self.rows.values / 2  # Their differences are finite.
        away = np.abs(signed := departures(halves))
        self.suspects = np.asarray(
            (away > tail_ends(away[:: 1 + len(away) // 100_000])).any(axis=1)
        )
        usual = float(np.median(self.rows.weight / self.rows.readings))
        self.units = units or (*_centre_and_spread(halves[~self.suspects]), usual)
        centre, spread, usual = self.units
        with np.errstate(over="ignore"):
            self.values = np.clip((halves - centre / 2) / (spread / 2), -1e30, 1e30)
            self._away = np.minimum(away / (spread / 2), 1e30)
        self._skew = skew(signed[~self.suspects])
        self.weight = np.maximum(self.rows.weight / usual, 1e-100)
        self._placed: tuple[Geometry, Floats, KDTree] | None = None
        self._pool: Indices | None = None
        self._doubts = False

    def place(self, geometry: Geometry) -> tuple[Floats, KDTree]:
        """The observations' coordinates, and a tree of the sites."""
        if self._placed is None or self._placed[0] is not geometry:
            points = geometry.coordinates(self.columns)
            first = np.flatnonzero(np.diff(self.rows.site, prepend=-1))
            tree = KDTree(
                points if len(first) == len(points) else points[first], n_jobs=self.threads
            )
            self._placed = geometry, points, tree
        return self._placed[1:]

    def observed(self, points: Floats, muted: Flags) -> Sites:
        """Each observation as a site. A muted one is tame, and weighs next to nothing."""
        values, mass = self.values.copy(), self.weight.copy()
        values[muted], mass[muted] = np.clip(values[muted], -1, 1), _MUTED * mass[muted]
        return Sites.of(points, values, mass)

    def merged(self, observed: Sites) -> Sites:
        site = self.rows.site
        return observed if site[-1] + 1 == len(site) else observed.pooled(site)

    def scatter(self, muted: Flags) -> tuple[Floats, float]:
        """Each output's weighted sum of squares within the sites, and its degrees of freedom."""
        site, kept = self.rows.site, ~muted
        if site[-1] + 1 == len(site):
            return np.zeros(self.values.shape[1]), 0.0
        observed = self.observed(self.columns, muted)
        squares = (observed.values - observed.pooled(site).values[site]) ** 2
        freedom = self.rows.readings[kept].sum() - len(np.unique(site[kept]))
        return self.weight[kept] @ squares[kept], float(freedom)

    def learn(
        self, geometry: Geometry, muted: Flags, noise: float | None, start: Model | None = None
    ) -> Model:
        """First the geometry, unless there is a `start`. Then the variogram. If either swings,
        both are learned afresh, in doubt of the sites."""
        squares, freedom = self.scatter(muted)
        scatter = squares.mean() / max(freedom, 1) + 1e-20, min(freedom, _TERMS)
        likelihood = partial(
            Likelihood,
            scatter=scatter,
            skew=self._skew,
            noise=noise,
            threads=self.threads,
            doubts=self._doubts,
        )
        if start is None and len(geometry.parameter):
            start = self._learn_geometry(geometry, muted, likelihood)
        model = self._learn_variogram(geometry, muted, likelihood, start)
        if self._doubts or not (model.swings() or (start and start.swings())):
            return model
        self._doubts = True
        return self.learn(geometry, muted, noise)

    def _learn_variogram(
        self, geometry: Geometry, muted: Flags, likelihood: Likelihoods, start: Model | None
    ) -> Model:
        """At all scales; and again on pooled sites, which shows a surface that noise hides from a
        few neighbours."""
        geometry = start.geometry if start else geometry
        points, tree = self.place(geometry)
        sites = self.merged(self.observed(points, muted))
        terms = Terms.of(sites, tree, _TERMS, self.threads)
        prior = terms.prior(geometry)
        model = likelihood(terms, prior).maximize(_moved(start, prior) if start else prior)
        pool, self._pool = model.pools(sites, tree, _BLUR_TO_LEARN), None
        if pool.max() < sites.size / 2:
            pooled = sites.pooled(pool)
            tree = KDTree(pooled.points, n_jobs=self.threads)
            terms += Terms.of(pooled, tree, _TERMS // 2, self.threads)
            model = likelihood(terms, prior).maximize(model)
        return model

    def _learn_geometry(self, geometry: Geometry, muted: Flags, likelihood: Likelihoods) -> Model:
        """From evenly spread sites: along survey lines the data show only one direction."""
        sites = self.merged(self.observed(self.columns, muted))
        sites = sites.take(lowest(coarse_to_fine(self.rows.tree), _COARSE))
        model = prior = None
        for _ in range(3 if len(geometry.knots) else 2):  # The neighbours change with it.
            tree = KDTree(geometry.coordinates(sites.points), n_jobs=self.threads)
            terms = Terms.of(sites, tree, _COARSE, self.threads)
            prior = prior or terms.at(geometry.coordinates).prior(geometry)
            model = likelihood(terms.at(geometry.features), prior, learns_geometry=True).maximize(
                model or prior
            )
            geometry = model.geometry
        assert model is not None
        return model

    def pooled(self, model: Model, observed: Sites) -> tuple[Sites, Indices]:
        """The pools of the observations, and each one's number."""
        if self._pool is None or observed.detail.any():
            self._pool = model.pools(
                self.merged(observed), self.place(model.geometry)[1], _BLUR_TO_PREDICT
            )
        pool = self._pool[self.rows.site]
        return observed.pooled(pool), pool

    def errors(self, model: Model, muted: Flags) -> Errors:
        """At a sample of the observations, at the muted ones, and at those that depart most."""
        rows, points = self.rows, self.place(model.geometry)[0]
        sampled = even_draw(rows.size, 1) < _PROBES / rows.size
        chosen = sampled | muted
        chosen[lowest(-self._away.max(axis=1), _TERMS)] = True
        probes = np.flatnonzero(chosen)

        sites, pool = self.pooled(model, self.observed(points, muted))
        tree = KDTree(sites.points, n_jobs=self.threads)
        precision = self.weight[probes] / rows.readings[probes] / model.noise
        held = pool[probes].astype(np.int32), precision * np.where(muted[probes], _MUTED, 1)
        values = self.values[probes]
        queries = query_tree(tree, points[probes], self.threads)
        found, surface = model.kriging(sites, tree).predict(
            queries, *held, np.where(muted[probes, None], 0, values), self.threads
        )
        residuals, total = values - found[:, :-1], surface + 1 / precision
        sizes = np.minimum(np.abs(residuals), 2 * self._away[probes])
        return Errors(
            probes, sampled[probes], residuals, surface, total, sizes / np.sqrt(total)[:, None]
        )


def refined(model: Model, pools: Sites, threads: int) -> Model:
    """A sample's variogram, corrected by the pools of all the rows, whose means are less noisy."""
    terms = Terms.of(pools, KDTree(pools.points, n_jobs=threads), _TERMS, threads)
    prior = replace(model, variogram=power_law(model.variogram[1]))
    likelihood = Likelihood(
        terms, prior, scatter=(0, 0), skew=0, noise=model.noise, threads=threads, doubts=False
    )
    return likelihood.maximize(model)


def _moved(model: Model, onto: Model) -> Model:
    """The same spectrum on other ranges. Beyond its own, it follows the other's slope."""
    old, new = np.log(model.variogram), np.log(onto.variogram)
    rungs = np.diff(new[1]).mean() / np.diff(old[1]).mean()
    excess = np.interp(new[1], old[1], old[0] - np.polyval(np.polyfit(new[1], new[0], 1), old[1]))
    return replace(model, variogram=np.array([rungs * np.exp(new[0] + excess), onto.variogram[1]]))


def _centre_and_spread(halves: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of twice the columns, without overflow or underflow."""
    steps = halves - halves[0]
    extent = np.abs(steps).max(axis=0)
    steps /= np.where(extent > 0, extent, 1)
    spread = 2 * steps.std(axis=0) * extent
    return 2 * (halves[0] + steps.mean(axis=0) * extent), np.where(spread > 0, spread, 1)
