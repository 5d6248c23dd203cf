"""Categorical and text columns become codes, for the estimators that ask for them."""

import pickle

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import lapgraph as lg
from lapgraph._input import Columns, read_points

ROCK = ["slate", "chalk", "slate", "basalt"]
TABLE = pd.DataFrame({"depth": [4.0, 5.0, 6.0, 7.0], "rock": ROCK})
LISTED = ["unseen", "slate", "chalk", "basalt"]
CLEAN = np.c_[TABLE["depth"], [2, 1, 2, 0]]
FORMS = [
    TABLE,
    TABLE.astype({"rock": object}),
    TABLE.astype({"rock": "string"}),
    TABLE.assign(rock=pd.Categorical(ROCK, LISTED, ordered=True)),
    pl.from_pandas(TABLE),
    pl.from_pandas(TABLE).cast({"rock": pl.Categorical}).lazy(),
    pl.from_pandas(TABLE).cast({"rock": pl.Enum(LISTED)}),
    pa.table(TABLE),
    pa.table({"depth": TABLE["depth"], "rock": pa.array(ROCK).dictionary_encode()}),
    np.rec.fromarrays([TABLE["depth"], ROCK], names="depth,rock"),
    np.rec.fromarrays([TABLE["depth"], np.array(ROCK, "S")], names="depth,rock"),
    TABLE.to_numpy(),
    TABLE.to_numpy().tolist(),
]


class WithCodes(lg.KernelSmoother):
    _TAKES_CATEGORIES = True


@pytest.mark.parametrize("held", FORMS)
def test_every_library_gives_the_same_codes(held):
    points, columns = read_points(held, categorical=True)
    assert_array_equal(points, CLEAN)
    assert columns.categories == {1: ("basalt", "chalk", "slate")}
    columns = Columns.restore(read_points(TABLE[::-1], categorical=True)[1].state())
    assert_array_equal(columns.read(held), CLEAN)
    with pytest.raises(TypeError, match="must hold real numbers"):
        read_points(held)


def test_numbers_and_intervals_are_categories_only_if_their_type_says_so():
    table = pd.DataFrame({"plain": [10, 9, 10], "zone": pd.Categorical([10, 9, 10])})
    table["band"] = pd.cut([1, 7, 7], [0, 5, 9])
    points, columns = read_points(table, categorical=True)
    assert columns.categories == {1: (9, 10), 2: ("(0, 5]", "(5, 9]")}
    assert_array_equal(points, [[10, 1, 0], [9, 0, 1], [10, 1, 1]])
    assert_array_equal(columns.read(table.astype({"zone": float})), points)
    assert_array_equal(read_points(table[["zone"]])[0], [[10], [9], [10]])


def test_categories_are_recorded_by_their_position_in_x():
    table = TABLE[["rock"]].assign(lat=[1, 2, 3, 4], lon=9.0)
    points, columns = read_points(table, "great_circle", categorical=True)
    assert list(columns.categories) == [0]
    assert_array_equal(points[:, 2], CLEAN[:, 1])
    geo = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(table.lon, table.lat))
    assert list(read_points(geo.astype({"rock": "category"}), categorical=True)[1].categories) == [
        2
    ]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_unknown_or_missing_category_is_named(make):
    model = WithCodes(1.0).fit(TABLE, CLEAN[:, 0])
    with pytest.raises(ValueError, match="'rock' of X has the unknown category 'tuff' in row 1"):
        model.predict(make({"depth": [1.0, 2.0], "rock": ["slate", "tuff"]}))
    gap = make({"depth": [1.0, 2.0], "rock": ["slate", None]})
    for call in model.predict, lambda X: model.fit(X, [1, 2]):
        with pytest.raises(ValueError, match=r"'rock' of X has a missing category.* in row 1"):
            call(gap)
    with pytest.raises(ValueError, match=r"unknown category 'tuff' in row 0\. [^\n]*$"):
        WithCodes(1.0).fit(TABLE.to_numpy(), CLEAN[:, 0]).predict([[1.0, "tuff"]])


def test_text_among_numbers_is_refused():
    with pytest.raises(TypeError, match=r"'n/a' in row 1 and 1\.5 in row 0"):
        read_points(pd.DataFrame({"grade": [1.5, "n/a"]}), categorical=True)


def test_a_grid_takes_a_category_a_list_or_a_raster_of_them():
    model = pickle.loads(pickle.dumps(WithCodes(0.5).fit(TABLE, [1.0, 2.0, 3.0, 4.0])))
    assert model.grid(1, at={"rock": "chalk"})["rock"] == "chalk"
    listed = model.grid(1, at={"rock": ["slate", "basalt"]})
    table = listed.to_dataframe().reset_index()
    assert_allclose(table["prediction"], model.predict(table[["depth", "rock"]]))
    core = xr.DataArray(np.array([*ROCK[:3], None]), {"depth": TABLE["depth"]})
    assert_allclose(model.grid(at={"rock": core})["prediction"], [1, 2, 3, np.nan])
    with pytest.raises(ValueError, match="cannot span 'rock'"):
        model.grid()
    with pytest.raises(ValueError, match="unknown category 'tuff'"):
        model.grid(at={"rock": "tuff"})
