"""The tuning does not depend on the unit of the weights, or hang on one heavy row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from surfaces import rms

from lapgraph import KernelSmoother, LaplacianEigenmaps, LaplacianSmoothing

pytestmark = pytest.mark.parametrize(
    "estimator", [LaplacianSmoothing, LaplacianEigenmaps, KernelSmoother]
)

RNG = np.random.default_rng(0)
LEVELS = np.arange(40.0)[:, None]
CHANCE = 0.5 + 0.3 * np.sin(LEVELS[:, 0] / 4)
LEVEL = RNG.integers(40, size=2000)
OUTCOME = RNG.random(2000) < CHANCE[LEVEL]


@pytest.mark.parametrize(
    "weights", [np.ones(2000), RNG.choice([2, 3, 5], 2000), RNG.uniform(0.5, 2, 2000).round(2)]
)
def test_the_unit_is_free_with_discrete_outcomes(estimator, weights):
    fits = [estimator().fit(LEVELS[LEVEL], OUTCOME, weights * unit) for unit in (1, 1e-3, 777.7)]
    for fit in fits[1:]:
        assert_allclose(fit.predict(LEVELS), fits[0].predict(LEVELS), atol=1e-6)


@pytest.mark.parametrize("weights", [np.ones(2000), np.linspace(0.5, 2, 2000).round(2)])
def test_levels_with_discrete_outcomes_borrow_from_their_neighbours(estimator, weights):
    model = estimator().fit(LEVELS[LEVEL], OUTCOME, weights)
    means = np.bincount(LEVEL, weights * OUTCOME) / np.bincount(LEVEL, weights)
    assert rms(model.predict(LEVELS) - CHANCE) < 0.9 * rms(means - CHANCE)


def test_a_table_of_counts_or_shares_is_the_rows_it_counts(estimator):
    pairs, counts = np.unique(np.c_[LEVEL, OUTCOME], axis=0, return_counts=True)
    expected = estimator().fit(LEVELS[LEVEL], OUTCOME).predict(LEVELS)
    for weights in (counts, counts / 2000):
        table = estimator().fit(pairs[:, :1], pairs[:, 1], weights)
        assert_allclose(table.predict(LEVELS), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_one_heavy_row_does_not_take_over_the_tuning(estimator, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((1500, 2))
    truth = np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])
    y, weights = truth[:500] + rng.normal(0, 0.3, 500), np.r_[1e6, np.ones(499)]
    y[0] = truth[0]
    plain, heavy = (estimator().fit(X[:500], y, w).predict(X[500:]) for w in (None, weights))
    assert rms(heavy - truth[500:]) < 1.3 * rms(plain - truth[500:])
