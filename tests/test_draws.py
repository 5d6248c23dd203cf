"""Conditional draws and means over areas, against the dense posterior."""

import dense_kriging as dense
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import lapgraph as lg
from lapgraph._kriging.draws import Draws

ROUGH = lg.Variogram.from_model("exponential", 1, 0.3, 0.01, angle=30, ratio=0.5)
#: A transect across the map, a clump, and scattered points.
_RANDOM = np.random.default_rng(1).random((200, 2))
QUERIES = np.r_[np.linspace([0.05, 0.1], [0.95, 0.8], 100), 0.2 + _RANDOM[:100] / 8, _RANDOM[100:]]


def fitted(n):
    rng = np.random.default_rng(0)
    X = rng.random((n, 2))
    y = dense.field(ROUGH, X, rng)
    return lg.Kriging(variogram=ROUGH).fit(X, y), *dense.posterior(ROUGH, X, y, QUERIES)


@pytest.fixture(scope="module", params=[150, 1200], ids=["one patch", "many patches"])
def known(request):
    return fitted(request.param)


@pytest.fixture(scope="module")
def model():
    return fitted(150)[0]


def test_draws_have_the_posteriors_mean_and_covariance(known):
    model, mean, covariance = known
    draws, std = model.sample_y(QUERIES, 2000), np.sqrt(covariance.diagonal())
    assert np.std((draws.mean(axis=1) - mean) / std) < 0.2
    assert np.std(np.log(draws.std(axis=1) / std)) < 0.1
    assert np.median(draws.std(axis=1) / std) == pytest.approx(1, abs=0.06)
    expected = dense.correlations(covariance)
    errors = np.corrcoef(draws) - expected
    assert errors.std() < 0.03  # Sampling alone gives 0.022.
    assert np.abs(errors[expected > 0.4]).max() < 0.12


def test_means_over_areas_have_the_posteriors_errors(known):
    model, _, covariance = known
    areas = [slice(0, 100), slice(40, 50), slice(100, 200), slice(200, 300), slice(7, 8)]
    found, std = model.predict_area([QUERIES[each] for each in areas], return_std=True)
    np.testing.assert_allclose(found, [model.predict(QUERIES[each]).mean() for each in areas])
    np.testing.assert_allclose(std, [covariance[a, a].mean() ** 0.5 for a in areas], rtol=0.2)
    assert std[-1] == pytest.approx(model.predict(QUERIES[7:8], True, include_noise=False)[1][0])


@pytest.mark.parametrize("columns", [1, 3, 8])
def test_draws_have_the_spread_of_predict_in_any_dimension_and_far_away(columns):
    rng = np.random.default_rng(0)
    X, Q = rng.random((200, columns)), rng.random((40, columns))
    Q[-3:, 0] = 1.5, 4, 100
    model = lg.Kriging().fit(X, np.sin(6 * X[:, 0]) + 5 * X[:, -1] + rng.normal(0, 0.1, 200))
    for noise in False, True:
        mean, std = model.predict(Q, True, include_noise=noise)
        scores = (model.sample_y(Q, 1000, include_noise=noise) - mean[:, None]) / std[:, None]
        assert np.abs(scores.mean(axis=1)).max() < 0.15
        np.testing.assert_allclose(scores.std(axis=1), 1, atol=0.15)


def test_draws_keep_their_digits_where_there_is_no_noise():
    X = np.random.default_rng(0).random((300, 2))
    model = lg.Kriging().fit(X, np.sin(6 * X[:, 0]))
    errors = model.sample_y(QUERIES[:100], 20) - np.sin(6 * QUERIES[:100, :1])
    assert np.abs(errors).max() < 1e-4


def test_a_seed_fixes_the_surfaces_whatever_the_points_and_the_threads():
    model, Q = fitted(150)[0], np.random.default_rng(2).random((9000, 2))
    one, three = (model.set_params(n_jobs=n).sample_y(Q, 4, 7, include_noise=True) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    draws = model.sample_y(Q, 4, 7)
    np.testing.assert_allclose(model.sample_y(Q[::-900], 2, 7), draws[::-900, :2], atol=1e-4)
    assert abs(np.corrcoef(draws[:, 0] - draws[:, 1], one[:, 0] - draws[:, 0])[0, 1]) < 0.05
    assert np.abs(model.sample_y(Q[:50], 4, 8) - draws[:50]).mean() > 0.1
    assert (model.sample_y(Q[:5], 1, None) != model.sample_y(Q[:5], 1, None)).all()


def test_a_grid_of_draws_has_those_of_its_cells():
    X = np.random.default_rng(0).random((100, 2))
    Y = np.c_[np.sin(6 * X[:, 0]), X[:, 1]] + np.random.default_rng(1).normal(0, 0.1, (100, 2))
    Y[:9, 0] = np.nan
    model = lg.Kriging(bounds=(-0.8, None)).fit(X, Y)
    maps = model.grid(0.1, max_distance=0.08, n_samples=3, random_state=5, include_noise=False)
    assert maps["samples"].dims == ("output", "sample", "y", "x")
    cells = maps.stack(cell=["x", "y"]).dropna("cell")
    assert 0 < cells.sizes["cell"] < maps.sizes["x"] * maps.sizes["y"]
    expected = model.sample_y(np.c_[cells["x"], cells["y"]], 3, 5)
    np.testing.assert_allclose(cells["samples"].transpose("cell", ...), expected, atol=1e-4)
    assert expected.min() == -0.8


def test_too_many_draws_are_refused_before_any_is_made(model, monkeypatch):
    monkeypatch.delattr(Draws, "of")
    with pytest.raises(lg.TooLargeError, match="n_samples=1,000,000,000,000"):
        model.sample_y(QUERIES, 10**12)
    with pytest.raises(lg.TooLargeError, match="grid"):
        model.grid(n_samples=10**9)


def test_an_interrupt_drops_the_parts_that_are_left(model, monkeypatch):
    calls, at = [], Draws.at

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Draws, "at", lambda *a, **k: calls.append(1) or at(*a, **k))
    monkeypatch.setattr("lapgraph._progress.Bar.advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.sample_y(np.tile(QUERIES, (500, 1)), 20)
    assert len(calls) < 20  # Of 37.


def test_long_calls_show_progress(capsys):
    model = fitted(50)[0].set_params(progress=True)
    for call in lambda: model.sample_y(QUERIES), lambda: model.predict_area([QUERIES], True):
        call()
        assert "100%" in capsys.readouterr().err


SHAPES = [
    shapely.box(0.1, 0.2, 0.4, 0.3),
    shapely.Point(0.6, 0.6).buffer(0.3) - shapely.Point(0.5, 0.6).buffer(0.1),
    shapely.box(0, 0, 0.02, 0.02) | shapely.box(0.9, 0.95, 0.95, 1),
    shapely.LineString([(0, 0), (1, 0.9)]).buffer(0.002),
]


def test_a_polygon_is_the_points_inside_it(model):
    rng, tables = np.random.default_rng(0), []
    for shape in SHAPES:
        points = rng.random((int(5000 / shape.area), 2))
        tables.append(points[shapely.contains_xy(shape, *points.T)])
    mean, std = model.predict_area(tables, return_std=True)
    for areas in SHAPES, geopandas.GeoSeries(SHAPES):
        found = model.predict_area(areas, return_std=True)
        assert np.abs((found[0] - mean) / std).max() < 0.3
        np.testing.assert_allclose(found[1], std, rtol=0.1)


def test_polygons_follow_the_crs_and_the_curve_of_the_globe():
    rng = np.random.default_rng(0)
    lon, lat, rock = rng.uniform(0, 30, 400), rng.uniform(20, 80, 400), rng.choice(["a", "b"], 400)
    X = geopandas.GeoDataFrame({"rock": rock}, geometry=shapely.points(lon, lat), crs=4326)
    model = lg.Kriging().fit(X, lat + 10 * (rock == "b") + rng.normal(0, 0.01, 400))
    areas = geopandas.GeoDataFrame({"rock": ["b"]}, geometry=[shapely.box(5, 30, 25, 70)], crs=4326)
    rings = np.linspace(30, 70, 1001)
    expected = 10 + np.average(rings, weights=np.cos(np.radians(rings)))
    for each in areas, areas.set_geometry(areas.geometry.values.copy()).pipe(equal_area):
        assert model.predict_area(each)[0] == pytest.approx(expected, abs=0.05)
    with pytest.raises(ValueError, match="also needs 'rock'"):
        model.predict_area(areas.geometry)


def equal_area(frame):
    return frame.set_geometry(shapely.segmentize(frame.geometry.to_numpy(), 1), crs=4326).to_crs(
        3035
    )


def test_named_columns_say_which_way_polygons_lie():
    X = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["northing", "easting"])
    found = lg.Kriging().fit(X, X["easting"]).predict_area([shapely.box(0.1, 0.7, 0.3, 0.9)])
    assert found[0] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("areas", "message"),
    [
        (pd.DataFrame(QUERIES), r"pass \[area\]"),
        ([], "empty"),
        ([QUERIES, [[0, np.nan]]], r"areas\[1\]"),
        (geopandas.GeoSeries([SHAPES[0], None]), "row 1 has None"),
        (geopandas.GeoSeries(shapely.points(QUERIES)), "row 0 has POINT"),
    ],
)
def test_what_is_no_area_is_refused(model, areas, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict_area(areas)
