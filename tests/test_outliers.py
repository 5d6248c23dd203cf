"""Lone wild values are left out. Skew, rare events and real peaks are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from surfaces import QUERIES, error, fit, rms, sample, wave

from lapgraph import LaplacianEigenmaps, LaplacianSmoothing

X, Y = sample(600, 0.1)


def spoiled(rows, value):
    y = Y.copy()
    y[rows] = value
    return y


@pytest.fixture(scope="module")
def clean():
    return fit(X, Y)


@pytest.mark.parametrize(
    ("rows", "value"), [([5], 4), ([5], -999), ([5], 9.97e36), (range(0, 600, 100), -32768)]
)
def test_wild_values_are_listed_and_leave_no_mark(clean, rows, value):
    model = fit(X, spoiled(rows, value))
    assert_array_equal(np.flatnonzero(model.outliers_), rows)
    assert error(model) < 1.1 * error(clean)
    assert model.noise_std_ == pytest.approx(clean.noise_std_, rel=0.05)
    assert_allclose(model.fitted_values_[rows], wave(X[rows]), atol=0.2)
    assert_allclose(model.residuals_[rows], value - model.fitted_values_[rows])
    assert_array_equal(model.equivalent_kernel(X[rows])[:, rows], 0)


@pytest.mark.parametrize(
    "rows",
    [range(0, 600, 10), range(400), np.flatnonzero(np.hypot(*(X - 0.5).T) < 0.1)],
    ids=["a tenth", "most", "a patch"],
)
def test_codes_for_missing_values_are_left_out_however_many_rows_hold_them(rows):
    y = Y.copy()
    y[rows] = np.resize([-999, -9999], len(rows))
    model, expected = fit(X, y), fit(X, np.where(y < -900, np.nan, y))
    assert_array_equal(np.flatnonzero(model.outliers_), rows)
    assert_allclose(model.predict(X), expected.predict(X))


@pytest.mark.parametrize("y", [1.0 * (Y > 0), np.exp(4 * Y)], ids=["yes or no", "skewed"])
def test_a_code_is_found_among_any_values_and_spares_the_other_outputs(y):
    coded = X[:, 0] > 0.7
    model = fit(X, np.c_[Y, np.where(coded, -999, y)])
    assert model.outliers_[coded].all()
    expected = fit(X, np.c_[Y, np.where(coded, np.nan, y)])
    assert_allclose(model.predict(QUERIES), expected.predict(QUERIES))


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


def test_wild_values_that_meet_by_chance_are_no_peak():
    points, y = sample(10_000, 0.1)
    rng = np.random.default_rng(1)
    wild = rng.random(len(y)) < 0.03
    y[wild] = rng.uniform(20, 50, wild.sum())
    assert error(fit(points, y)) < 0.02


def test_normal_noise_has_no_outliers(clean):
    assert_array_equal(clean.outliers_, np.zeros(600, dtype=bool), strict=True)


def test_a_wild_reading_among_replicates_is_the_only_one_left_out():
    y = wave(X[:200]).repeat(3) + Y - wave(X)
    y[31] = 50
    model = fit(X[:200].repeat(3, axis=0), y)
    assert_array_equal(np.flatnonzero(model.outliers_), [31])


@pytest.mark.parametrize(
    ("model", "left_out"),
    [
        (LaplacianSmoothing(robust=False), False),
        (LaplacianSmoothing(0.1), False),
        (LaplacianSmoothing(0.1, robust=True), True),
        (LaplacianEigenmaps(), True),
        (LaplacianEigenmaps(20), False),
        (LaplacianEigenmaps(20, robust=True), True),
    ],
    ids=repr,
)
def test_values_are_left_out_if_the_fit_is_tuned_or_if_asked(model, left_out):
    model.fit(X[:300], spoiled(5, 1000)[:300])
    assert model.outliers_.sum() == left_out
    assert (model.fitted_values_[5] < 2) == (model.predict(X[[5]])[0] < 2) == left_out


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
def test_skewed_outcomes_keep_their_mean(draw, scale):
    points = sample(2000, 0)[0]
    y = draw(np.random.default_rng(1), scale * (1 + 0.5 * wave(points)))
    model = fit(points, y)
    assert model.fitted_values_.mean() == pytest.approx(y.mean(), rel=0.03)
    assert model.predict(QUERIES).mean() == pytest.approx(y.mean(), rel=0.06)


@pytest.mark.parametrize("height", [8, -300])
def test_a_narrow_peak_that_several_rows_agree_on_stays(height):
    """About a dozen of the rows are on its upper half, and the ground around it is flat."""
    points = sample(8000, 0)[0]
    peak = height * np.exp(-((points - points[0]) ** 2).sum(axis=1) / 0.019**2)
    model = fit(points, peak + np.random.default_rng(1).normal(0, 0.1, 8000))
    assert not model.outliers_[peak / height > 0.5].any()
    assert model.predict(points[:1])[0] == pytest.approx(height, rel=0.25)
    assert model.fitted_values_[0] == pytest.approx(height, rel=0.25)
    flat = np.linalg.norm(points - points[0], axis=1) > 0.2
    assert model.predict(points[flat][:500]).std() < 0.07
