"""The variogram and the trend, in the user's units: read, given, printed and plotted."""

import pickle

import dense_kriging as dense
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

import lapgraph as lg

TILTED = lg.Variogram([2, 6], [10, 80], 0.5, angle=30, ratio=0.3)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 400, (1200, 2)) + np.array([5e5, 4e6])
    y = 100 + dense.field(TILTED, X, rng)
    return X, y, lg.Kriging().fit(X, y)


@settings(max_examples=25)
@given(st.floats(0, 179), st.floats(0.05, 0.99), st.floats(0.01, 500))
def test_a_distance_gives_the_mean_over_the_directions(angle, ratio, distance):
    variogram = lg.Variogram([2, 6], [10, 80], 0.5, angle=angle, ratio=ratio)
    turns = np.linspace(0, np.pi, 2000, endpoint=False)
    lags = distance * np.c_[np.cos(turns), np.sin(turns)]
    expected = 0.5 + dense.semivariances(variogram, lags, np.zeros((1, 2)))[:, 0]
    np.testing.assert_allclose(variogram(lags=lags), expected)
    np.testing.assert_allclose(variogram([0, distance]), [0, expected.mean()])
    assert (variogram.angle, variogram.ratio) == pytest.approx((angle, ratio), abs=1e-6)


def test_the_ranges_hold_along_the_angle():
    variogram, along = lg.Variogram(4, 10, angle=30, ratio=0.5), np.array([3**0.5, 1]) / 2
    across = along[::-1] * [-1, 1]
    np.testing.assert_allclose(variogram(lags=[10 * along, 5 * across]), 2)


@pytest.mark.parametrize(
    ("name", "shape", "error"),
    [
        ("exponential", lambda d: 1 - np.exp(-3 * d), 0.02),
        ("spherical", lambda d: np.minimum(d, 1) * (1.5 - np.minimum(d, 1) ** 2 / 2), 0.08),
        ("gaussian", lambda d: 1 - np.exp(-3 * d**2), 0.16),
        (np.sqrt, np.sqrt, 0.05),
    ],
)
def test_a_classical_model_is_met(name, shape, error):
    distances = np.geomspace(0.2, 150, 100)
    found = lg.Variogram.from_model(name, sill=7, range=50, nugget=2)(distances) - 2
    np.testing.assert_allclose(found, 7 * shape(distances / 50), rtol=error)


def test_the_fit_finds_the_variogram_and_its_anisotropy(survey):
    found = survey[2].variogram_
    assert found.angle == pytest.approx(30, abs=6)
    assert found.ratio == pytest.approx(0.3, rel=0.3)
    lags = np.array([[5, 0], [0, 5], [20, 10], [-10, 20]])
    np.testing.assert_allclose(found(lags=lags), TILTED(lags=lags), rtol=0.3)
    assert f"major axis at {round(found.angle)} degrees from x towards y" in str(found)


def test_the_variogram_follows_the_units(survey):
    X, y, model = survey
    other, lags = lg.Kriging().fit(X * [1e-3, 8], y * 100), np.array([[5.0, 1], [-20, 30]])
    expected = 1e4 * model.variogram_(lags=lags)
    np.testing.assert_allclose(other.variogram_(lags=lags * [1e-3, 8]), expected, rtol=0.01)


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"rock": rng.choice(list("abc"), n), "lat": rng.uniform(40, 50, n)})
    X = X.assign(lon=rng.uniform(0, 10, n), rain=rng.lognormal(size=n))
    surface = np.sin(X["lon"] / 2 + X["lat"] / 4) * np.log(X["rain"]) + (X["rock"] == "b")
    return X, surface.to_numpy() + rng.normal(0, 0.05, n)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "great_circle"},
        {"column_scales": [2, 1, 3, 0.5]},
        {"boxsize": [np.inf, np.inf, 12, np.inf]},
        {"metric": "cosine"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:y stands far")
def test_giving_it_back_reproduces_the_fit(options):
    (X, y), Q = table(300, 0), table(50, 1)[0]
    model = lg.Kriging(**options).fit(X, y)
    again = lg.Kriging(variogram=pickle.loads(pickle.dumps(model.variogram_)), **options).fit(X, y)
    (mean, std), (other, other_std) = model.predict(Q, True), again.predict(Q, True)
    assert np.abs((other - mean) / std).max() < 0.3
    np.testing.assert_allclose(np.median(other_std / std), 1, atol=0.15)


def test_on_other_data_it_measures_the_same_distances():
    """The warps and the globe's axes are in units that depend on the extent of the data."""
    X, y = table(400, 0)
    part = (X["lon"] > 6) & (X["rain"] < 2)
    model = lg.Kriging(metric="great_circle").fit(X, y)
    other = lg.Kriging(variogram=model.variogram_, metric="great_circle").fit(X[part], y[part])

    def in_ranges(each):
        inner, rows = each._models.each[0], each._read(X[:30])
        found = inner.surface.parameters
        return (
            pdist(found.geometry.coordinates(inner.scaling.columns(rows))) / found.variogram[1, -1]
        )

    np.testing.assert_allclose(in_ranges(other), in_ranges(model), rtol=1e-6)
    np.testing.assert_allclose(other.variogram_.sills, model.variogram_.sills)


def test_a_given_variogram_gives_dense_kriging_and_sets_the_error_bars(survey):
    X, y, Q = survey[0][:400], survey[1][:400], survey[0][400:600]
    mean, covariance = dense.posterior(TILTED, X, y, Q)
    found, std = lg.Kriging(variogram=TILTED).fit(X, y).predict(Q, True, include_noise=False)
    assert np.abs((found - mean) / std).max() < 0.1
    assert np.median(std / np.sqrt(covariance.diagonal())) == pytest.approx(1, abs=0.08)
    larger = lg.Variogram(9 * TILTED.sills, TILTED.ranges, 4.5, anisotropy=TILTED.anisotropy)
    model = lg.Kriging(variogram=larger).fit(X, y)
    np.testing.assert_allclose(model.predict(Q, True, include_noise=False)[1], 3 * std, rtol=0.03)
    assert model.noise_std_ == pytest.approx(4.5**0.5)


def test_without_a_nugget_the_data_are_met(survey):
    X, y = survey[0][:300], survey[1][:300]
    model = lg.Kriging(variogram=lg.Variogram.from_model("spherical", 8, 100)).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)
    np.testing.assert_allclose(model.sample_y(X, 3), np.tile(y, (3, 1)).T, atol=1e-3)


def test_each_output_has_its_own(survey):
    X, y = survey[0][:300], survey[1][:300]
    Y = np.c_[y, 10 * y]
    first, second = (model := lg.Kriging().fit(X, Y)).variogram_
    np.testing.assert_allclose(second([5, 50]), 100 * first([5, 50]))
    again = lg.Kriging(variogram=[first, second]).fit(X, Y)
    np.testing.assert_allclose(again.predict(X), model.predict(X), rtol=1e-3)


def test_the_trend_is_that_of_generalised_least_squares(survey):
    X, y = survey[0][:400], survey[1][:400]
    rng = np.random.default_rng(1)
    height, idle, kind = rng.uniform(0, 2000, 400), rng.normal(size=400), rng.integers(0, 2, 400)
    y = y - 0.0065 * height + 3 * kind
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "height": height, "idle": idle})
    frame["rock"] = np.array(["clay", "sand"])[kind]
    trend = lg.Kriging(variogram=TILTED).fit(frame, y).trend_
    design = np.c_[X - X.mean(axis=0), height, idle, 2 * kind]
    slopes, covariance = dense.least_squares(TILTED, X, y, design)
    std = np.sqrt(covariance.diagonal())
    assert trend.names == ("x", "y", "height", "idle", "rock=clay", "rock=sand")
    assert np.abs((np.delete(trend, 4) - slopes) / std).max() < 0.5
    np.testing.assert_allclose(np.delete(trend.std, 4), std, rtol=0.25)
    assert trend["rock=clay"] == pytest.approx(-trend["rock=sand"])
    assert "height" in repr(trend)


def test_the_plot_shows_the_pairs_along_each_axis(survey):
    ax = lg.plot.variogram(survey[2], 60, n_bins=6, ax=Figure().add_subplot())
    assert [line.get_label() for line in ax.lines] == ["major axis", "minor axis"]
    for line, dots, angle in zip(ax.lines, ax.collections, np.radians([30, 120]), strict=True):
        distances, seen = dots.get_offsets().T
        truth = TILTED(lags=np.outer(distances, [np.cos(angle), np.sin(angle)]))
        np.testing.assert_allclose(seen, truth, rtol=0.35)
        np.testing.assert_allclose(np.interp(distances, *line.get_data()), truth, rtol=0.35)


def test_the_plot_has_matherons_estimate():
    rng = np.random.default_rng(0)
    X, y = rng.random((100, 2)), rng.normal(size=100)
    model = lg.Kriging(variogram=lg.Variogram(1, 0.1, 1)).fit(X, y)
    ax = lg.plot.variogram(model, 0.2, n_bins=1, ax=Figure().add_subplot())
    near = pdist(X) < 0.2
    expected = pdist(X)[near].mean(), np.mean(pdist(y[:, None])[near] ** 2) / 2
    np.testing.assert_allclose(ax.collections[0].get_offsets()[0], expected, rtol=0.01)


def test_what_does_not_suit_the_data_is_refused(survey):
    X, y = table(60, 0)
    fitted = lg.Kriging().fit(X, y).variogram_
    for variogram, data, options, message in [
        ("spherical", X, {}, "from_model"),
        ([TILTED] * 2, X, {}, "2 variograms"),
        (TILTED, X[["lat"]], {}, "for 2 numeric columns"),
        (TILTED, X, {"boxsize": 100}, "no boxsize"),
        (fitted, X[["rock", "lon", "lat", "rain"]], {}, "same order"),
        (lg.Variogram(1e80, 1), X, {}, "their units"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            lg.Kriging(variogram=variogram, **options).fit(data, y)
