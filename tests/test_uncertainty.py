"""Standard errors, intervals and the noise level, against fresh draws from a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from surfaces import QUERIES, covered, error, fit, rms, sample, wave

from lapgraph import LaplacianEigenmaps, LaplacianSmoothing

NOISE = np.random.default_rng(7).normal(size=len(QUERIES))


def test_without_the_noise_the_errors_are_those_of_the_surface():
    model = fit(*sample(1000, 0.3))
    prediction, total = model.predict(QUERIES, return_std=True)
    same, surface = model.predict(QUERIES, return_std=True, include_noise=False)
    assert_array_equal(same, prediction)
    assert rms(np.sqrt(total**2 - surface**2)) == pytest.approx(0.3, rel=0.1)
    assert rms(surface) == pytest.approx(error(model), rel=0.35)
    assert 0.8 < covered(model, QUERIES, wave(QUERIES), include_noise=False) < 0.99
    assert covered(model, QUERIES, wave(QUERIES) + 0.3 * NOISE) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("copies", [1, 3])
def test_intervals_cover_with_heavy_tails_and_copied_rows(copies):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.5, (5000, 2))
    y = wave(X) + 0.05 * rng.standard_t(3, 5000)
    model = fit(X[:2000].repeat(copies, axis=0), y[:2000].repeat(copies))
    for coverage in (0.5, 0.9):
        assert covered(model, X[2000:], y[2000:], coverage) == pytest.approx(coverage, abs=0.04)
    dense, sparse = model.predict([[0, 0], [1.3, 1.3]], return_std=True)[1]
    assert sparse > 2 * dense


def test_intervals_widen_inside_a_hole():
    X, y = sample(1500, 0.003)
    hole = np.linalg.norm(X - 0.5, axis=1) < 0.3
    model = fit(X[~hole], y[~hole])
    assert covered(model, X[hole], y[hole]) > 0.8
    middle, among = model.predict([[0.5, 0.5], [0.15, 0.15]], True, include_noise=False)[1]
    assert middle > 3 * among


def test_intervals_are_narrow_where_it_is_quiet_and_wide_where_it_is_noisy():
    def observed(X, noise):
        return wave(X) + 0.04 * 20 ** X[:, 1] * noise

    X = sample(2500, 0)[0]
    model = fit(X, observed(X, np.random.default_rng(1).normal(size=2500)))
    for quarter in range(4):
        strip = (QUERIES + np.array([0, quarter])) / [1, 4]
        assert covered(model, strip, observed(strip, NOISE)) == pytest.approx(0.9, abs=0.07)


def test_replicates_give_the_noise_and_sharpen_the_surface():
    X, y = sample(400, 0.3)
    again = wave(X).repeat(3) + np.random.default_rng(1).normal(0, 0.3, 1200)
    model = fit(np.r_[X, X.repeat(3, axis=0)], np.r_[y, again])
    assert model.noise_std_ == pytest.approx(0.3, rel=0.05)
    assert error(model) < 0.85 * error(fit(X, y))
    assert covered(model, QUERIES, wave(QUERIES) + 0.3 * NOISE) == pytest.approx(0.9, abs=0.03)


def test_what_the_readings_at_a_site_share_is_surface_and_not_noise():
    """Each site is off by 0.25, and its four readings differ by only 0.05."""
    X, of_site = sample(600, 0.25)
    y = of_site.repeat(4) + np.random.default_rng(1).normal(0, 0.05, 2400)
    model = fit(X.repeat(4, axis=0), y)
    assert model.noise_std_ == pytest.approx(0.05, rel=0.1)
    assert error(model) < 1.2 * error(fit(X, of_site))
    at_new_sites = wave(QUERIES) + np.hypot(0.25, 0.05) * NOISE
    assert covered(model, QUERIES, at_new_sites) == pytest.approx(0.9, abs=0.04)


def test_a_second_copy_of_the_table_changes_nothing():
    X, y = sample(500, 0.2)
    once, twice = fit(X, y), fit(np.r_[X, X], np.r_[y, y])
    assert_allclose(twice.predict(QUERIES, True), once.predict(QUERIES, True), atol=1e-6)
    # The two rows of a reading share its weight, so a row of unit weight is half of one.
    assert twice.noise_std_ == pytest.approx(np.sqrt(2) * once.noise_std_)


@pytest.mark.parametrize(
    "stored",
    [lambda a: a.astype(np.float32), lambda a: a.round(2 * a.ndim + 1)],
    ids=["float32", "decimals"],
)
def test_a_rounded_copy_of_the_table_adds_no_confidence(stored):
    X, y = sample(500, 0.2)
    once, twice = fit(X, y), fit(np.r_[X, stored(X)], np.r_[y, stored(y)])
    found, expected = (model.predict(QUERIES, True) for model in (twice, once))
    assert rms(found[0] - expected[0]) < 0.2 * error(once)
    assert rms(found[1]) == pytest.approx(rms(expected[1]), rel=0.1)


def test_the_noise_level_is_that_of_unit_weight():
    rng = np.random.default_rng(1)
    X, weights = sample(800, 0)[0], rng.uniform(4, 100, 800)
    model = LaplacianSmoothing().fit(X, wave(X) + rng.normal(size=800) / weights**0.5, weights)
    assert model.noise_std_ == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("regressor", [LaplacianSmoothing, LaplacianEigenmaps])
@pytest.mark.parametrize("bounds", [(0, 1), (0, None), (None, 1)])
def test_bounds_hold_for_predictions_intervals_and_fitted_values(regressor, bounds):
    def results(**params):
        model = regressor(**params).fit(X[:150], share, X_unlabeled=X[150:])
        new = 1.4 * QUERIES[:300] - 0.2
        predictions = model.predict(new), model.predict(new, return_std=True)[0]
        ends = *model.predict_interval(new), *model.predict_interval(new, include_noise=False)
        return np.concatenate([*predictions, *ends, model.fitted_values_, model.unlabeled_values_])

    X, y = sample(200, 0.02)
    share = np.clip(0.5 + 2 * y[:150], 0, 1)
    free = results()
    assert free.min() < 0 < 1 < free.max()
    assert_allclose(results(bounds=bounds), np.clip(free, *bounds), atol=1e-12)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "most"])
def test_a_coverage_that_is_no_share_is_refused(coverage):
    with pytest.raises((TypeError, ValueError), match="coverage"):
        fit(*sample(20, 0.1)).predict_interval(QUERIES, coverage)
