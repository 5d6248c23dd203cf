"""Whatever could be real is kept, does no harm beyond its surroundings, and is announced."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from surfaces import QUERIES, error, fit, rms, sample, smoothed, wave

from lapgraph import KernelSmoother, Kriging, LaplacianEigenmaps, LaplacianSmoothing

X, Y = sample(600, 0.1)
either = pytest.mark.parametrize("fitted", [fit, smoothed])


def spoiled(rows, value):
    y = Y.copy()
    y[rows] = value
    return y


@pytest.mark.parametrize(
    "regressor", [Kriging, LaplacianSmoothing, LaplacianEigenmaps, KernelSmoother]
)
@pytest.mark.parametrize(
    ("rows", "values"),
    [([5], -999), (range(400), [-999, -9999]), (np.flatnonzero(X[:, 0] < 0.1), [1e31, 9.97e36])],
    ids=["one", "most", "a patch"],
)
def test_what_cannot_be_a_measurement_is_missing(regressor, rows, values):
    with pytest.warns(UserWarning, match=f"in {len(rows)} row.* in row {rows[0]}\\."):
        model = regressor().fit(X, spoiled(rows, np.resize(values, len(rows))))
    assert_array_equal(model.predict(X), regressor().fit(X, spoiled(rows, np.nan)).predict(X))
    if regressor is not KernelSmoother:
        assert_array_equal(np.flatnonzero(model.outliers_), rows)


@pytest.mark.parametrize("y", [1.0 * (Y > 0), np.exp(4 * Y)], ids=["yes or no", "skewed"])
def test_a_code_is_found_among_any_values_and_spares_the_other_outputs(y):
    coded = X[:, 0] > 0.7
    with pytest.warns(UserWarning, match="cannot be a measurement"):
        model = fit(X, np.c_[Y, np.where(coded, -999, y)])
    assert_array_equal(model.outliers_, coded)
    expected = fit(X, np.c_[Y, np.where(coded, np.nan, y)])
    assert_allclose(model.predict(QUERIES), expected.predict(QUERIES))


@either
@pytest.mark.parametrize("value", [5, 60])
def test_a_far_value_is_kept_and_announced_and_harms_only_its_surroundings(fitted, value):
    with pytest.warns(UserWarning, match="row 5.* NaN or pass robust=True"):
        model = fitted(X, spoiled(5, value))
    clean, away = fitted(X, Y), QUERIES[np.linalg.norm(QUERIES - X[5], axis=1) > 0.3]
    assert not model.outliers_.any()
    assert model.predict(X[[5]]) > clean.predict(X[[5]]) + value / 20
    assert model.noise_std_ == pytest.approx(clean.noise_std_, rel=0.05)
    assert rms(model.predict(away) - wave(away)) < 1.2 * rms(clean.predict(away) - wave(away))


def test_a_release_that_two_stations_see_is_on_the_map():
    pair = np.argsort(np.linalg.norm(X - 0.5, axis=1))[:2]
    with pytest.warns(UserWarning, match="in 2 rows"):
        model = fit(X, spoiled(pair, [90, 70]))
    assert np.all(model.predict(np.r_[X[pair], [X[pair].mean(axis=0)]]) > 50)
    assert np.all(model.loo_residuals()[pair] > 60)


@either
@pytest.mark.parametrize("rows", [[5], range(0, 600, 100), range(0, 600, 6)], ids=len)
def test_robust_fits_list_the_spikes_and_keep_no_mark_of_them(fitted, rows):
    y = spoiled(rows, np.resize([12, 30, -8], len(rows)))
    model, without = fitted(X, y, robust=True), fitted(X, spoiled(rows, np.nan))
    assert_array_equal(np.flatnonzero(model.outliers_), rows)
    assert error(model) < 1.25 * error(without)
    assert model.noise_std_ == pytest.approx(without.noise_std_, rel=0.1)


@either
def test_spikes_stay_in_their_own_output(fitted):
    model = fitted(X, np.c_[spoiled(5, 40), spoiled(9, -40), Y], robust=True)
    assert_array_equal(np.flatnonzero(model.outliers_), [5, 9])
    found = model.predict(QUERIES)
    assert_allclose(found[:, :2], found[:, [2, 2]], atol=0.08)


def test_a_wild_reading_among_replicates_is_the_only_one_left_out():
    y = wave(X[:200]).repeat(3) + Y - wave(X)
    y[31] = 50
    model = fit(X[:200].repeat(3, axis=0), y, robust=True)
    assert_array_equal(np.flatnonzero(model.outliers_), [31])


@pytest.mark.parametrize("level", [0, 900, 1255])
def test_a_flat_region_far_from_the_other_values_is_data(level):
    model = fit(X, np.where(X[:, 0] < 0.2, level, 1000 + Y))
    assert model.predict([[0.05, 0.5]]) == pytest.approx(level, abs=30)


def test_sparse_counts_at_a_constant_rate_get_little_structure():
    """The mean of 200 counts would be off by 0.016."""
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        model = fit(rng.random((3000, 2)), rng.poisson(0.05, 3000))
        errors.append(rms(model.predict(QUERIES) - 0.05))
    assert np.mean(errors) < 0.016


@either
@pytest.mark.parametrize(
    ("draw", "scale"),
    [
        (lambda rng, mean: mean * rng.lognormal(-0.72, 1.2, len(mean)), 1),
        (lambda rng, mean: rng.exponential(mean), 1),
        (lambda rng, mean: rng.poisson(mean), 0.3),
        (lambda rng, mean: rng.random(len(mean)) < mean, 0.01),
        (lambda rng, mean: (rng.random(len(mean)) < 0.05) * rng.exponential(20 * mean), 1),
    ],
    ids=["lognormal", "exponential", "counts", "rare events", "mostly zero"],
)
def test_skewed_outcomes_keep_their_mean_without_a_warning(fitted, draw, scale):
    points = sample(2000, 0)[0]
    y = draw(np.random.default_rng(1), scale * (1 + 0.5 * wave(points)))
    assert fitted(points, y).predict(QUERIES).mean() == pytest.approx(y.mean(), rel=0.06)


@either
def test_the_many_equal_readings_of_a_gauge_all_count(fitted):
    rng, gauge = np.random.default_rng(0), np.arange(15).repeat(400)
    rain = rng.exponential(2 + 4 * X[gauge, 0]) * (rng.random(len(gauge)) < 0.3)
    model, means = fitted(X[gauge], rain), np.bincount(gauge, rain) / 400
    assert model.predict(X[:15]).mean() == pytest.approx(rain.mean(), rel=0.02)
    assert model.noise_std_ == pytest.approx(rms(rain - means[gauge]), rel=0.02)


@pytest.mark.filterwarnings("ignore:y stands far out")
@pytest.mark.parametrize(
    ("n", "width", "height"), [(8000, 0.019, 8), (8000, 0.019, -300), (100_000, 0.006, 8)]
)
def test_a_narrow_peak_that_several_rows_agree_on_stays(n, width, height):
    """About a dozen of the rows are on its upper half, and the ground around it is flat."""
    points = sample(n, 0)[0]
    peak = height * np.exp(-((points - points[0]) ** 2).sum(axis=1) / width**2)
    model = fit(points, peak + np.random.default_rng(1).normal(0, 0.1, n))
    assert model.predict(points[:1])[0] == pytest.approx(height, rel=0.25)
    flat = np.linalg.norm(points - points[0], axis=1) > 0.2
    assert model.predict(points[flat][:500]).std() < 0.1
