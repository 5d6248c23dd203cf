"""From rows to a surface."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from lapgraph._extend.geometry import Geometry
from lapgraph._extend.levels import local_levels
from lapgraph._extend.model import Model
from lapgraph._extend.sites import Sites
from lapgraph._extend.surface import LEVELS, Calibration
from lapgraph._extend.surprises import Flags, judge, tail_ends
from lapgraph._extend.survey import Errors, Survey
from lapgraph._graphs import Indices, KDTree
from lapgraph._input import Floats

_MOST_ROUNDS = 3
_SWAY = 0.1  # The share of the squared errors with which surprises could have bent the model.
_FEW_ERRORS = 20  # Student's distribution counts as much as this many, in the quantiles.


@dataclass(frozen=True)
class Learned:
    model: Model
    calibration: Calibration
    sites: Sites
    outliers: Flags  # This and the rest have one entry for each row.
    peaks: Flags  # Rows that stand out of the model, and agree with their neighbours.
    site: Indices
    share: Floats  # Of its site's value.
    error: float  # The mean squared error of predicting a row from the others, in y's spreads.
    readings: float  # The rows that are no outliers and no mere copies.


def learn(
    points: Floats,
    values: Floats,
    weights: Floats,
    *,
    groups: Indices | None,
    noise_std: Floats | None = None,
    robust: bool = True,
    threads: int = 1,
) -> Learned:
    """Takes Euclidean points, (n, m) finite values and positive weights.

    A scale is learned for each of the `groups` of columns. Without `robust`, no row is an outlier.
    """
    geometry = Geometry.of(points, groups)
    survey = Survey(geometry, points, values, weights, threads)
    noise = None
    if noise_std is not None:
        variances = (noise_std / survey.units[1]) ** 2 / survey.units[2]
        noise = float(np.clip(variances.mean(), 1e-14, 1e14))
    muted = survey.suspects
    model = survey.learn(geometry, muted, noise)
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        errors = survey.errors(model, muted)
        limit = tail_ends(errors.sizes[errors.sampled])
        surprising = (errors.sizes > limit).any(axis=1)
        squares = (errors.sizes**2).sum(axis=1) * (errors.sampled & ~muted[errors.probes])
        before, muted = muted, _flags(errors.probes[surprising], survey.rows.size)
        if not rounds_left or squares @ surprising <= _SWAY * squares.sum():
            break
        model = survey.learn(geometry, muted, noise, model)
    if (muted & ~before).any():  # They have misled their neighbours' predictions.
        errors = survey.errors(model, muted)
    calibration = _calibrate(survey, model, errors, limit)
    if noise is not None:
        calibration = replace(calibration, noise=variances)
    return _finish(survey, model, calibration, errors, weights, robust)


def learn_model(
    geometry: Geometry, points: Floats, values: Floats, weights: Floats, threads: int
) -> Model:
    """The first round of `learn`, which is enough for the scales and the resolution."""
    survey = Survey(geometry, points, values, weights, threads)
    return survey.learn(geometry, survey.suspects, None)


def relearn(
    model: Model,
    calibration: Calibration,
    points: Floats,
    values: Floats,
    weights: Floats,
    *,
    robust: bool = True,
    threads: int = 1,
) -> Learned:
    """The sites and outliers of any compact part of the rows, under a model of them all."""
    units = calibration.centre, calibration.spread, calibration.weight
    survey = Survey(model.geometry, points, values, weights, threads, units)
    errors = survey.errors(model, survey.suspects)
    muted = _flags(errors.probes[(errors.sizes > calibration.limit).any(axis=1)], survey.rows.size)
    if (muted & ~survey.suspects).any():
        errors = survey.errors(model, muted)
    return _finish(survey, model, calibration, errors, weights, robust)


def _flags(index: Indices, size: int) -> Flags:
    flags = np.zeros(size, dtype=bool)
    flags[index] = True
    return flags


def _usual(errors: Errors, limit: Floats) -> Flags:
    usual = errors.sampled & (errors.sizes <= limit).all(axis=1)
    return np.asarray(usual if usual.any() else errors.sampled)


def _calibrate(survey: Survey, model: Model, errors: Errors, limit: Floats) -> Calibration:
    """All but the quantiles."""
    usual, readings = _usual(errors, limit), survey.rows.readings
    squares = errors.residuals[usual] ** 2 / errors.total[usual, None]
    level = np.average(squares, axis=0, weights=readings[errors.probes[usual]])
    muted = _flags(errors.probes[(errors.sizes > limit).any(axis=1)], survey.rows.size)
    scatter, freedom = survey.scatter(muted)
    count = max(readings[~muted].sum(), 1)
    noise = (scatter + level * model.noise * (count - freedom)) / count
    near = float(np.median(errors.surface[usual]))
    return Calibration(*survey.units, limit, level, noise, near, np.empty(0))


def _finish(
    survey: Survey, model: Model, known: Calibration, errors: Errors, weights: Floats, robust: bool
) -> Learned:
    """Judges the surprises, finds the local levels, and pools the sites."""
    rows, threads, (points, tree) = survey.rows, survey.threads, survey.place(model.geometry)
    residuals, surprise = np.zeros(survey.values.shape), np.zeros(rows.size)
    residuals[errors.probes] = errors.residuals
    surprise[errors.probes] = (errors.sizes / known.limit).max(axis=1)
    if tree.n_points < rows.size and surprise.max() > 0.5:
        tree = KDTree(points, n_jobs=threads)
    lone, agreed = judge(tree, points, residuals, surprise, threads)

    usual = _usual(errors, known.limit)
    probes, readings = errors.probes[usual], rows.readings[errors.probes[usual]]
    squares = errors.residuals[usual] ** 2 / (errors.total[usual, None] * known.level + 1e-300)
    detail = agreed * (residuals**2).mean(axis=1) / max(known.level.mean(), 1)
    observed = survey.observed(points, lone & robust)
    sites, site = survey.pooled(model, replace(observed, detail=detail))
    level, held_out = local_levels(
        points[probes], squares.mean(axis=1), readings, sites.points, threads
    )
    if not len(known.quantiles):
        scores = np.sqrt(squares / held_out[:, None])
        seen = np.quantile(scores, LEVELS, axis=0, weights=readings, method="inverted_cdf")
        student = stdtrit(max(readings.sum() - 2, 1), (1 + np.minimum(LEVELS, 0.999)) / 2)[:, None]
        trust = readings.sum() / (readings.sum() + _FEW_ERRORS)
        known = replace(known, quantiles=trust * seen + (1 - trust) * student)

    share = (observed.mass / sites.mass[site] / rows.weight)[rows.of_row] * weights
    error = float(np.average(errors.residuals[usual] ** 2, axis=0, weights=readings).mean())
    outliers = (lone & robust)[rows.of_row]
    count = float(rows.readings[~(lone & robust)].sum())
    return Learned(
        model,
        known,
        replace(sites, level=level),
        outliers,
        agreed[rows.of_row],
        site[rows.of_row],
        share * ~outliers,
        error,
        count,
    )
