"""The default fit on data as they are collected: along lines, down holes, and around gaps."""

import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator
from scipy.ndimage import gaussian_filter
from surfaces import QUERIES, covered, error, fit, rms, sample, wave


def survey_lines(count, each):
    """Evenly spaced lines that run east, from one edge of the unit square to the other."""
    return np.stack(np.meshgrid(np.linspace(0, 1, each), np.linspace(0, 1, count)), -1).reshape(
        -1, 2
    )


@pytest.mark.parametrize(("beside", "noise"), [(0.002, 5), (0.01, 5), (0.002, 30)])
@pytest.mark.parametrize("seed", [0, 2, 7])
def test_one_bad_ship_track_does_not_throw_the_map_out_of_range(seed, beside, noise):
    """The last track runs close beside the first, with an echo sounder that reads 40% shallow."""
    rng = np.random.default_rng(seed)
    ends = rng.random((14, 2, 2))
    ends = np.r_[ends, ends[:1] + beside]
    X = np.concatenate([np.linspace(*pair, 300) for pair in ends])
    depth = 1000 * wave(X) - 3000 + rng.normal(0, noise, len(X))
    depth[-300:] *= 0.6
    found, margin = fit(X, depth).predict(QUERIES), 2 * np.ptp(depth) / 3
    assert depth.min() - margin < found.min() < found.max() < depth.max() + margin
    truth, nearest = 1000 * wave(QUERIES) - 3000, NearestNDInterpolator(X, depth)(QUERIES)
    assert rms(found - truth) < 1.9 * rms(nearest - truth)


def test_more_points_along_the_same_lines_improve_the_map():
    rng, errors = np.random.default_rng(0), []
    for each in (40, 800):
        X = survey_lines(9, each)
        y = wave(X) + rng.normal(0, 0.03, len(X))
        errors.append(error(fit(X, y)))
    assert errors[1] < errors[0]
    assert errors[1] < 0.5 * rms(LinearNDInterpolator(X, y)(QUERIES) - wave(QUERIES))


def test_intervals_cover_between_the_lines_on_rough_ground():
    rng = np.random.default_rng(0)
    sizes = np.geomspace(2, 300, 400)[:, None]
    waves, phases = sizes * rng.normal(size=(400, 2)), rng.uniform(0, 2 * np.pi, 400)

    def ground(X):
        return np.cos(X @ waves.T + phases) @ sizes[:, 0] ** -0.7

    X = survey_lines(12, 300)
    assert covered(fit(X, ground(X)), QUERIES, ground(QUERIES)) == pytest.approx(0.9, abs=0.07)


def test_boreholes_through_thin_layers():
    def grade(P):
        return np.cos(P[:, 0] / 200) * np.sin(P[:, 1] / 350) + np.cos(P[:, 2] / 6)

    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(0, 800, (30, 2)).repeat(80, axis=0), np.tile(np.arange(80) / 2, 30)]
    y, inside = grade(X) + rng.normal(0, 0.05, len(X)), rng.uniform(0.2, 0.8, (500, 3)) * X.max(0)
    nearest = rms(NearestNDInterpolator(X, y)(inside) - grade(inside))
    assert rms(fit(X, y).predict(inside) - grade(inside)) < 0.3 * nearest


@pytest.mark.parametrize("degrees", [30, 125])
def test_ridges_at_an_angle_are_fitted_as_well_as_along_an_axis(degrees):
    def miss(angle, **params):
        across = 30 * np.array([np.cos(angle), np.sin(angle)])
        model = fit(X, np.cos(X @ across) + noise, **params)
        return rms(model.predict(QUERIES) - np.cos(QUERIES @ across))

    X, noise = sample(700, 0)[0], np.random.default_rng(1).normal(0, 0.1, 700)
    learned = miss(np.radians(degrees))
    assert learned < 1.5 * miss(0)
    assert learned < 0.6 * miss(np.radians(degrees), column_scales=None)


def test_predictions_and_their_errors_do_not_jump_across_a_gap():
    """On a continuous curve the largest step shrinks with the spacing. At a jump it stays."""
    X, y = sample(1200, 0.05)
    kept = np.abs(X - [0.45, 0.55]).max(axis=1) > 0.2
    model = fit(X[kept], y[kept])
    coarse, fine = (
        np.abs(np.diff(model.predict(np.linspace([-0.2, 0.9], [1.2, 0.1], n), True))).max(axis=1)
        for n in (2000, 20_000)
    )
    assert np.all(fine < coarse / 5)


def test_heavy_noise_is_averaged_over_more_than_the_nearest_points():
    """The mean of 64 readings, more than a prediction takes one by one, would be off by 0.25."""
    assert error(fit(*sample(40_000, 2))) < 0.08


def test_heavy_noise_does_not_blur_rough_ground():
    """The best that a Gaussian blur can do on this grid, knowing the truth, is the yardstick."""
    rng = np.random.default_rng(0)
    truth = sum(s**1.5 * gaussian_filter(rng.normal(size=(120, 120)), s) for s in (1, 2, 4, 8))
    y = truth + truth.std() * rng.normal(size=truth.shape)
    best = min(rms(gaussian_filter(y, s) - truth) for s in np.geomspace(0.5, 8, 20))
    X = np.indices(y.shape).reshape(2, -1).T
    model = fit(X, y.ravel())
    assert rms(model.predict(X) - truth.ravel()) < 1.1 * best


@pytest.mark.parametrize(("n", "period"), [(240, 12), (600, 12), (5000, 24)])
def test_a_cycle_in_a_long_series_is_not_taken_for_noise(n, period):
    rng, t = np.random.default_rng(0), np.arange(n)
    truth, hidden = np.sin(2 * np.pi * t / period) + 5 * t / n, rng.random(n) < 0.1
    model = fit(t[~hidden, None], rng.normal(truth, 0.1)[~hidden])
    assert rms(model.predict(t[hidden, None]) - truth[hidden]) < 0.15


def test_plots_far_apart_keep_the_detail_within_them():
    rng = np.random.default_rng(0)
    X, y = sample(3000, 0.1)
    model = fit(X + 100 * rng.integers(0, 3, X.shape), y)
    assert rms(model.predict(QUERIES + 100) - wave(QUERIES)) < 0.06


def test_precise_replicates_are_readings_and_not_copies():
    rng, dose = np.random.default_rng(0), np.arange(10.0).repeat(20)
    model = fit(dose[:, None], rng.normal(100 * dose, 1))
    assert model.noise_std_ == pytest.approx(1, abs=0.2)


def test_far_from_the_data_predictions_level_off_and_say_that_they_are_unsure():
    X, y = sample(300, 0.05)
    away = 0.5 + np.outer([0, 1, 10, 1e3, 1e9, 1e140], [1, 0.3])
    prediction, std = fit(X, y).predict(away, return_std=True)
    assert np.all(np.abs(prediction - y.mean()) < 2 * np.ptp(y))
    assert prediction[3] == pytest.approx(prediction[4], abs=0.01)
    assert std[0] < 0.2 * y.std() < std[1] < std[2]
    assert np.all(np.isfinite(std[2:]) & (std[2:] > y.std()))
