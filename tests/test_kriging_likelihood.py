"""The terms of Vecchia's likelihood and their derivatives, against dense algebra."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LATTICE, U, distances
from scipy.stats import multivariate_normal, norm

from lapgraph import KDTree, LaplacianSmoothing
from lapgraph._core import kriging as core
from lapgraph._graphs import core_of
from lapgraph._kriging.likelihood import Likelihood, Weights
from lapgraph._kriging.trend import Posterior

RANGES = np.geomspace(0.01, 8, core.COMPONENTS)
VARIOGRAM = np.array([RANGES / 4, RANGES])


def covariance(points, spread, noise, variogram=VARIOGRAM):
    squared = distances(points) ** 2 + (spread + spread[:, None]) / 2
    return np.diag(noise) + sum(sill / (1 + squared / reach**2) for sill, reach in variogram.T)


def conditioned(K):
    """The weights of the other points in predicting the last, and the variance of the error."""
    ones = np.ones((len(K) - 1, 1))
    system = np.block([[K[:-1, :-1], ones], [ones.T, 0]])
    weights = np.linalg.solve(system, np.append(K[:-1, -1], 1))[:-1]
    return weights, np.append(weights, -1) @ K @ np.append(weights, -1)


@pytest.mark.parametrize(("d", "axis"), [(1, []), (2, [0, 1, 0]), (4, [0, 1, 2, 3, 3])])
def test_the_terms_are_gaussian_conditionals_with_the_right_slopes(instruction_set, d, axis):
    rng, n, k, axis = np.random.default_rng(0), 14, 9, np.int32(axis)
    points, features = rng.random((n, d)), rng.random((n, len(axis)))
    values, (spread, noise) = rng.normal(size=n), rng.uniform(0, 0.01, (2, n))
    earlier = [np.arange(i)[-k:] for i in range(1, n)]
    members = np.int32([[*e, *[-1] * (k - len(e)), e[-1] + 1] for e in earlier])

    def dense(step):
        """The step is in the logarithms of the sills and of the noise, and in the stretches."""
        sills, of_noise, stretches = np.split(step, [core.COMPONENTS, core.COMPONENTS + 1])
        moved = points + features * stretches @ np.eye(d)[axis]
        variogram = np.array([VARIOGRAM[0] * np.exp(sills), RANGES])
        K = covariance(moved, spread, noise * np.exp(of_noise), variogram)
        for term in members:
            used = term[term >= 0]
            weights, variance = conditioned(K[np.ix_(used, used)])
            yield weights @ values[used[:-1]], variance

    arrays, at_sources = (points, spread, noise, members, VARIOGRAM), values[members[:, :-1]]
    weights, variance = core.conditionals(*arrays, 1)
    steps = 1e-5 * np.eye(core.COMPONENTS + 1 + len(axis))
    found = np.c_[(weights * at_sources).sum(axis=1), variance]
    assert_allclose(found, [*dense(0 * steps[0])], atol=1e-9)
    slopes = np.array([np.subtract([*dense(step)], [*dense(-step)]) / 2e-5 for step in steps])
    assert_allclose(core.slopes(*arrays, at_sources, features, axis, 1), slopes.T, atol=1e-6)


def test_with_all_earlier_sites_the_terms_add_up_to_the_likelihood_of_the_differences():
    points, values, rows = U[:20], U[20:40, 0], np.arange(20, dtype=np.int32)
    spread, noise = U[40:60].T / 100
    members = core.earlier(core_of(KDTree(points)), 1.0 * rows, rows[1:], 19, 1).reshape(19, 20)
    weights, variance = core.conditionals(points, spread, noise, members, VARIOGRAM, 1)
    errors = values[1:] - (weights * values[members[:, :-1]]).sum(axis=1)
    steps = np.diff(np.eye(20), axis=0)
    expected = multivariate_normal(cov=steps @ covariance(points, spread, noise) @ steps.T)
    assert_allclose(norm.logpdf(errors, 0, variance**0.5).sum(), expected.logpdf(steps @ values))


def test_threads_change_no_bit_of_the_terms(instruction_set):
    rows = np.arange(500, dtype=np.int32)

    def terms(threads):
        members = core.earlier(core_of(KDTree(U)), 1.0 * rows, rows[1:], 7, threads).reshape(-1, 8)
        arrays = U, *(U.T / 100), members, VARIOGRAM
        slopes = core.slopes(*arrays, U[members[:, :-1], 0], U, rows[:2], threads)
        return np.column_stack([members, *core.conditionals(*arrays, threads), *slopes])

    assert_array_equal(terms(1), terms(3))


@pytest.mark.parametrize("points", [U[:1], U[:, :1], U, LATTICE, U.reshape(-1, 10), 0 * U[:40]])
@pytest.mark.parametrize("k", [1, 20])
def test_earlier_neighbours_are_those_of_brute_force(points, k):
    n = len(points)
    keys = np.random.default_rng(0).integers(n, size=n) * 1.0  # Some of them tie.
    rows = np.arange(n, dtype=np.int32)[::-1].copy()
    members = core.earlier(core_of(KDTree(points)), keys, rows, k, 2).reshape(n, k + 1)[::-1]
    allowed = np.c_[
        np.where(keys < keys[:, None], distances(points), np.inf), np.full((n, k), np.inf)
    ]
    assert_array_equal(members[:, -1], np.arange(n))
    found = np.take_along_axis(allowed, members[:, :-1], axis=1)
    assert_allclose(found, np.sort(allowed, axis=1)[:, :k])
    assert all(len(set(row[row >= 0])) == np.sum(row >= 0) for row in members)


@pytest.mark.parametrize(("d", "outputs", "categories"), [(1, 1, 0), (2, 1, 0), (3, 2, 3)])
def test_the_gradient_is_that_of_the_cost(monkeypatch, d, outputs, categories):
    """For each likelihood that a fit maximises, near where it starts."""
    rng, met, maximize = np.random.default_rng(0), [], Likelihood.maximize
    monkeypatch.setattr(Likelihood, "maximize", lambda *pair: met.append(pair) or maximize(*pair))
    X = rng.random((80, d))[rng.integers(80, size=120)]  # With repeated readings.
    y = np.sin(4 * X @ rng.normal(size=(d, outputs))) + rng.normal(0, 0.1, (120, outputs))
    if categories:
        X = (
            pd.DataFrame(X)
            .rename(columns=str)
            .assign(kind=pd.Categorical(rng.choice(categories, 120)))
        )
    LaplacianSmoothing().fit(X, y.squeeze())
    assert any(likelihood.columns is not None for likelihood, _ in met) == (d > 1)
    for likelihood, start in met:
        prior, start = likelihood.prior, replace(start, priors=np.ones_like(start.priors))
        vector = prior.vector(start) + rng.normal(0, 0.1, len(prior.vector(start)))
        weights = Weights(0.7, rng.uniform(0.5, 1.5, likelihood.terms.size))
        errors = likelihood._errors(vector, start)
        trend = Posterior.of(*errors.equations(weights), start.priors)
        gradient = likelihood._slopes(errors, trend, weights)[0] + prior.penalty(vector)[1]
        ahead, behind = (
            np.array([likelihood.cost(prior.parameters(at, start), weights) for at in vector + way])
            for way in np.multiply.outer([1e-4, -1e-4], np.eye(len(vector)))
        )
        assert_allclose(gradient, (ahead - behind) / 2e-4, rtol=1e-4, atol=1e-4)
