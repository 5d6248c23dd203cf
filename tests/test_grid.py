"""Maps hold what `predict` gives at their coordinates, and behave as xarray users expect."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import lapgraph as lg
from lapgraph._estimators import grid as grid_module

RNG = np.random.default_rng(0)
X = RNG.random((200, 2)) * [2, 1]
Y = np.sin(3 * X[:, 0]) + X[:, 1] + RNG.normal(0, 0.05, 200)
FLOATS = pd.DataFrame(
    {
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 60, 200), "D"),
        "Lat": 20 * X[:, 1],
        "Lon": (10 * X[:, 0] + 350) % 360 - 180,  # From 170 east, across the date line.
    }
)


@pytest.fixture(scope="module")
def plane():
    return lg.LaplacianSmoothing().fit(X, Y)


@pytest.fixture(scope="module")
def globe():
    return lg.LaplacianSmoothing(metric="great_circle").fit(FLOATS, Y)


@pytest.mark.parametrize("name", ["LaplacianSmoothing", "LaplacianEigenmaps"])
def test_a_grid_holds_the_predictions_at_its_coordinates(name, monkeypatch):
    monkeypatch.setattr(grid_module, "_BLOCK", 50)
    model = getattr(lg, name)().fit(pd.DataFrame(X, columns=["east", "north"]), np.c_[Y, -Y])
    found = model.grid((0.1, 0.2), (0, 2, 0, 1), include_noise=False)
    assert dict(found["std"].sizes) == {"output": 2, "north": 6, "east": 21}
    assert_allclose(found.east, np.linspace(0, 2, 21))
    table = found.sel(output=1).to_dataframe().reset_index()
    prediction, std = model.predict(table[["east", "north"]], return_std=True, include_noise=False)
    assert_allclose(table[["prediction", "std"]], np.c_[prediction[:, 1], std[:, 1]], atol=1e-5)


def test_a_kernel_smoother_maps_its_prediction():
    model = lg.KernelSmoother(0.2).fit(X, Y)
    table = model.grid(0.3).to_dataframe().reset_index()
    assert_allclose(table["prediction"], model.predict(table[["x", "y"]].to_numpy()))


def test_the_default_grid_spans_the_data(plane):
    found = plane.grid()
    assert found["prediction"].dims == ("y", "x")
    assert_allclose([found.x[[0, 200]], found.y[[0, 200]]], np.c_[X.min(axis=0), X.max(axis=0)])
    assert lg.LaplacianSmoothing().fit(X[:, :1], Y).grid()["std"].shape == (201,)


def test_cells_far_from_every_observation_are_masked():
    labelled = X[:, 0] < 1
    model = lg.LaplacianSmoothing().fit(X, np.where(labelled, Y, np.nan))
    table = model.grid(0.1, (0, 2, 0, 1), max_distance=0.12).to_dataframe().reset_index()
    far = cdist(table[["x", "y"]], X[labelled]).min(axis=1) > 0.12
    assert_array_equal(table[["prediction", "std"]].isna(), np.c_[far, far])


def test_the_globe_across_the_date_line_at_given_dates(globe, tmp_path):
    days = pd.to_datetime(["2024-01-10", "2024-02-10"])
    found = globe.grid(2, (164, -164, 0, 20), 150, at={"day": days})
    assert found["prediction"].dims == ("day", "Lat", "Lon")
    assert_array_equal(found.Lon, np.arange(164, 197, 2))
    table = found.to_dataframe().reset_index()
    places = (np.radians(each[["Lat", "Lon"]]) for each in (table, FLOATS))
    near = 6371.0088 * haversine_distances(*places).min(axis=1) <= 150
    assert_allclose(
        table["prediction"], np.where(near, globe.predict(table[list(FLOATS)]), np.nan), atol=1e-5
    )

    one = globe.grid(2, at={0: "2024-01-10"})
    assert 170 < one.Lon[0] < one.Lon[-1] < 190
    assert one.day == days[0]
    one.to_netcdf(tmp_path / "map.nc", engine="scipy")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "map.nc", engine="scipy"), one)
    one["prediction"].plot(ax=(ax := Figure().add_subplot()))
    assert ax.get_xlabel() == "longitude [degrees_east]"


def test_time_may_be_an_axis(globe):
    spacing = {"day": pd.Timedelta("12h"), "Lat": 5}
    found = globe.grid(spacing, {"day": ("2024-01-05", "2024-01-07")}, at={"Lon": 180})
    assert_array_equal(found.day, pd.date_range("2024-01-05", "2024-01-07", freq="12h"))


def test_a_map_keeps_its_crs():
    points = geopandas.GeoSeries.from_xy(*X.T * 1000, crs=32633)
    found = lg.LaplacianSmoothing().fit(points, Y).grid(500)
    assert points.crs == found[found["std"].grid_mapping].crs_wkt


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": None}, r"at=\{'day': \.\.\.\}"),
        ({"at": {"depth": 1}}, "names 'depth'"),
        ({"at": {"day": 3}}, "must hold dates"),
        ({"spacing": 0}, "spacing"),
        ({"spacing": 1e-9}, "wider spacing"),
        ({"region": (0, 1)}, "4 values"),
        ({"region": (0, 1, 5, 4)}, "low to high in 'Lat'"),
        ({"region": (0, 1, 80, 95)}, "latitude"),
        ({"max_distance": -1}, "max_distance"),
    ],
)
def test_a_bad_request_is_named(globe, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        globe.grid(**{"at": {"day": "2024-01-10"}} | arguments)


def test_only_dense_points_have_a_grid():
    with pytest.raises(ValueError, match="dense points"):
        lg.LaplacianSmoothing().fit(lg.knn_graph(X, 5), Y).grid()


def test_progress_counts_the_cells(plane, capsys):
    plane.grid(0.5, (0, 2, 0, 1), progress=True)
    assert "15/15" in capsys.readouterr().err
