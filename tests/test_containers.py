"""Masks, nulls and names survive the container that holds them."""

import collections
import copy
import pickle

import dask.array as da
import dask.dataframe as dd
import geopandas
import netCDF4
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import RadiusNeighborsTransformer, kneighbors_graph

import lapgraph as lg
from lapgraph._input import read_labels, read_points, read_targets

X = np.random.default_rng(0).random((60, 2))
Y = np.sin(3 * X[:, 0]) + X[:, 1]
LON, LAT = (X * 2 + [2, 46]).T
TABLE = pd.DataFrame({"lat": LAT, "lon": LON})
OTHER = np.random.default_rng(1).random((60, 3))


@pytest.mark.parametrize("values", [["y", None, "x", "y"], [7, None, 3, 7]])
def test_nulls_in_a_dictionary_stay_missing(values):
    encoded = pa.array(values).dictionary_encode()
    column = pa.chunked_array([encoded[:2], pa.array(values[2:]).dictionary_encode()])
    table = pa.table({"a": column})
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for y in encoded, column, table, table.to_batches()[0].take([0, 1]), backed, backed["a"]:
        assert read_labels(y, len(y))[1][1] == -1
        if values[0] == 7:
            assert_array_equal(read_targets(y, len(y)).ravel(), [7, np.nan, 3, 7][: len(y)])


def test_masks_are_kept():
    masked = np.ma.masked_equal([[1, 2], [3, -7], [5, 6]], -7)
    with netCDF4.Dataset("table.nc", "w", diskless=True) as file:
        file.createDimension("row", 3), file.createDimension("column", 2)
        table = file.createVariable("table", "i2", ("row", "column"), fill_value=-7)
        column = file.createVariable("column_1", "i2", ("row",), fill_value=-7)
        table[:], column[:] = masked, masked[:, 1]
        for held in table, da.from_array(masked, 2), list(masked):
            assert_array_equal(read_targets(held, 3), [[1, 2], [3, np.nan], [5, 6]])
            with pytest.raises(ValueError, match="row 1, column 1"):
                read_points(held)
        for held in column, da.from_array(masked[:, 1], 2):
            assert_array_equal(read_labels(held, 3)[1], [0, -1, 1])


@pytest.mark.parametrize("kind", ["M8[D]", "m8[s]", "i4", "?"])
def test_a_masked_field_is_missing(kind):
    table = np.ma.array(np.ones(3, [("a", "f8"), ("b", kind)]), mask=[(0, 0), (0, 0), (0, 1)])
    with pytest.raises(ValueError, match="row 2, column 'b'"):
        read_points(table)


@pytest.mark.parametrize(
    "names",
    [
        ("GPSLatitude", "GPSLongitude", "plate", "long_wave"),
        ("XLAT", "XLONG", "population", "salon"),
        ("lats", "lons", "lat_error", "lon_error"),
        ("Latitude (deg N)", "Longitude (deg E)", "long_wave", "latent_heat"),
        ("nav_lat", "nav_long", "n", "along"),
        ("gphilat", "gphilon", "a", "b"),
        ("Y", "X", "depth", "longitudinal_strain"),
        ("northing", "easting", "a", "b"),
        ("lat", "lon", 0, 1),
        ("lat", "lon", "a", "a"),
    ],
)
def test_the_place_is_found_among_other_names(names):
    frame = pd.DataFrame(np.c_[LAT, LON, X], columns=names).iloc[:, [2, 0, 3, 1]]
    assert_array_equal(read_points(frame, "great_circle")[0], np.c_[LON, LAT, X])


@pytest.mark.parametrize(
    "names",
    [
        ("pickup_lat", "pickup_lon", "dropoff_lat", "dropoff_lon"),
        ("lat", "long_wave", "laenge"),
        ("xlat", "b"),
        ("x", "y", "lat_error"),
    ],
)
def test_names_that_leave_doubt_are_refused(names):
    with pytest.raises(ValueError, match="Name those two 'lon' and 'lat'"):
        read_points(pd.DataFrame(np.ones((3, len(names))), columns=names), "great_circle")


@pytest.mark.parametrize(
    "hold",
    [
        pa.RecordBatch.from_pandas,
        lambda table: pa.table(table).to_reader(),
        lambda table: dd.from_pandas(table, 2),
        lambda table: pl.from_pandas(table).lazy(),
    ],
)
def test_lazy_and_batched_tables_keep_their_names(hold):
    model = lg.KernelSmoother(50.0, metric="great_circle").fit(hold(TABLE), Y)
    plain = lg.KernelSmoother(50.0, metric="great_circle").fit(np.c_[LON, LAT], Y)
    assert model.feature_names_in_.tolist() == ["lat", "lon"]
    assert_array_equal(model.predict(hold(TABLE)), plain.predict(np.c_[LON, LAT]))


def test_a_shuffled_dask_frame_is_not_computed_piecemeal():
    frame = dd.from_pandas(TABLE.assign(y=Y, day=np.arange(60) % 5), 3).set_index("day")
    with pytest.raises(ValueError, match="persist"):
        lg.KernelSmoother(0.5).fit(frame[["lat", "lon"]], frame["y"])


@pytest.mark.parametrize("points", [TABLE[["lon", "lat"]], np.c_[LON, LAT]])
def test_one_point_is_read_by_its_names(points):
    tree, row = lg.KDTree(points, metric="great_circle"), TABLE.iloc[5]
    named = collections.namedtuple("Place", ["lat", "lon"])(*row)
    for point in row, dict(row), named, TABLE.to_records(index=False)[5]:
        assert tree.query(point) == (0, 5)
        assert lg.local_cluster(tree, location=point, size=1).nodes.tolist() == [5]


def test_a_column_of_vectors_is_so_many_columns():
    fixed = pl.DataFrame({"v": OTHER, "w": Y})
    ragged = fixed.with_columns(pl.col("v").arr.to_list())
    for held in fixed, ragged, fixed.lazy(), fixed.to_arrow(), ragged.to_arrow():
        model = lg.KernelSmoother(0.5).fit(held, Y)
        assert model.feature_names_in_.tolist() == ["v[0]", "v[1]", "v[2]", "w"]
        assert_array_equal(read_points(held)[0], np.c_[OTHER, Y])
        assert model.predict(held).shape == (60,)
    for rows in [[1.0, 2.0], [3.0]], [[1.0, 2.0], None]:
        with pytest.raises(ValueError, match="column 'v' of X must have a list of the same"):
            read_points(pl.DataFrame({"v": rows}))


def test_a_column_of_records_is_so_many_columns():
    nested = pl.from_pandas(TABLE).select(place=pl.struct("lat", "lon"))
    for held in nested, nested.to_arrow():
        assert_array_equal(read_points(held, "great_circle")[0], np.c_[LON, LAT])


def test_a_lazy_frame_in_no_fixed_order_is_refused():
    frame = pl.from_pandas(TABLE).lazy()
    for held in frame.join(frame, on=["lat", "lon"]), frame.group_by("lat").first(), frame.unique():
        with pytest.raises(ValueError, match="collect"):
            read_points(held)
    assert_array_equal(read_points(frame.unique(maintain_order=True))[0], TABLE)


def test_anndata_is_told_which_table_to_pass():
    with pytest.raises(TypeError, match=r"obsm\['X_pca'\]"):
        lg.LaplacianEmbedding().fit(type("AnnData", (), {"obsm": {}, "shape": (9, 9)})())


def points_from(table, x, y, crs):
    points = geopandas.points_from_xy(table[x], table[y], crs=crs)
    return geopandas.GeoDataFrame(table, geometry=points)


def test_copies_of_the_coordinates_are_left_out(tmp_path):
    table = pd.DataFrame({"a": LON, "b": LAT, "height": 90 * LON + OTHER[:, 0], "rain": Y})
    geo = points_from(table, "a", "b", 4326)
    geo.to_file(tmp_path / "points.shp")
    rounded = geo.assign(a=LON.round(4), b=LAT.astype(np.float32))
    for held in geopandas.read_file(tmp_path / "points.shp"), rounded, geo.to_crs(2154):
        assert read_points(held)[1].names[2:] == ("height", "rain")


@pytest.mark.parametrize("crs", [2154, 4326, 3857])
def test_coordinates_in_an_unknown_crs_are_refused(crs):
    table = pd.DataFrame(X * 3e5 + [4e5, 5e6], columns=["p", "q"]).round().assign(rain=Y)
    with pytest.raises(ValueError, match=r"drop\(columns=\['p', 'q'\]\)"):
        read_points(points_from(table, "p", "q", 32631).to_crs(crs))
    world = pd.DataFrame((X - 0.5) * 3.8e7, columns=["x", "y"])
    with pytest.raises(ValueError, match="another CRS"):
        read_points(points_from(world, "x", "y", 3857).to_crs(4326))


def test_similarities_are_not_taken_for_distances():
    similar = rbf_kernel(X, gamma=5)
    linked = kneighbors_graph(X, 5, include_self=True)
    for held in similar, 40 * similar, similar - np.eye(60), sp.csr_array(similar), linked, X @ X.T:
        with pytest.raises(ValueError, match="If these are similarities"):
            read_points(held, "precomputed")
    wide = np.random.default_rng(0).normal(size=(60, 500))
    for distances in 1 - similar, cdist(X, X) ** 2, cdist(wide, wide) + 1e-3, 1 - np.eye(60):
        assert_array_equal(read_points(distances, "precomputed")[0].toarray(), distances)


def test_a_query_without_distances_is_refused():
    index = RadiusNeighborsTransformer(radius=0.3).fit(X)
    model = lg.LaplacianSmoothing(metric="precomputed").fit(index.transform(X), Y)
    with pytest.raises(ValueError, match="no distance in row 1"):
        model.predict(index.transform([[0.5, 0.5], [9, 9]]))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_zero_that_rounded_below_zero_is_zero(dtype):
    distances = 1 - cosine_similarity((OTHER + 9).astype(dtype))
    before = distances.copy()
    assert distances.min() < 0
    assert_array_equal(read_points(distances, "precomputed")[0].toarray(), distances.clip(0))
    assert_array_equal(distances, before)

    weights = np.array([[0, 1, -3e-17], [1, 0, 2], [6e-17, 2, 0]], dtype)
    assert lg.Graph(weights).n_edges == 2
    weights[0, 2] = weights[2, 0] = -1e-3
    with pytest.raises(ValueError, match="must not be negative"):
        lg.Graph(weights)


def test_a_mesh_laplacian_with_rounded_zeros_is_solved():
    path = sp.diags_array([np.ones(29)] * 2, offsets=[-1, 1])
    weights = sp.csr_array(sp.kronsum(path, path))
    across = sp.triu(sp.kron(sp.eye_array(30, k=1), sp.eye_array(30, k=1)), format="csr")
    across.data = np.random.default_rng(0).normal(0, 1e-15, across.nnz)
    noisy = weights + across + across.T
    assert_allclose(lg.Graph(noisy).degree, weights.sum(axis=1))
    laplacian, b = sp.diags_array(noisy.sum(axis=1)) - noisy, np.cos(np.arange(900))
    b -= b.mean()
    expected = np.linalg.pinv(laplacian.toarray(), 1e-10, hermitian=True) @ b
    assert_allclose(lg.SDDSolver(laplacian).solve(b).x, expected, atol=1e-5)


@pytest.mark.parametrize("label", [int, "node {}".format])
def test_an_index_of_nodes_in_another_order_is_refused(label):
    G = nx.path_graph([label(i) for i in np.random.default_rng(0).permutation(60)])
    y = pd.Series(Y, [label(i) for i in range(60)])
    for call in (
        lambda y: lg.smooth(G, y, 1.0),
        lambda y: lg.smooth(G, Y, 1.0, weights=y),
        lambda y: lg.LaplacianSmoothing(1.0).fit(G, y.to_frame()),
        lambda y: lg.LaplacianSmoothing(1.0).fit(G, Y, sample_weight=y),
        lambda y: lg.LaplacianSmoothing(1.0).fit(G, Y).score(G, y),
        lambda y: lg.LaplacianClassifier().fit(G, y > 1),
        lambda y: lg.smoothing_test(G, y, method="moments"),
    ):
        with pytest.raises(ValueError, match=r"loc\[list\(G\)\]"):
            call(y)
        call(y.loc[list(G)])


def with_offset(base):
    class WithOffset(base):
        def fit(self, X, y):
            self._before = [1]
            super().fit(X, y)
            self.offset_, self._after = 2.0, [3]
            return self

    WithOffset.__qualname__ = WithOffset.__name__ = f"{base.__name__}WithOffset"
    globals()[WithOffset.__name__] = WithOffset  # Where pickle looks for it.
    return WithOffset


@pytest.mark.parametrize(
    "name",
    [name for name in dir(lg) if name[0].isupper() and hasattr(getattr(lg, name), "get_params")],
)
def test_a_subclass_keeps_its_attributes_and_stores_no_more(name):
    model = with_offset(getattr(lg, name))().fit(X, 1 * (Y > 1.2))
    assert set(model.__getstate__()["others"]) == {"_before", "offset_", "_after"}
    for twin in copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert (twin._before, twin.offset_, twin._after) == ([1], 2.0, [3])


def test_unlabelled_rows_pass_through_cross_validation():
    classes, known = 1 * (X[:, 0] > 0.5), np.arange(60) % 3 > 0
    text = np.array(["a", "b"], dtype=object)[classes]
    for y, cv in (
        (np.where(known, classes, -1), 2),
        (np.where(known, text, "-1"), 2),
        (np.where(known, classes, np.nan), KFold(2)),
        (np.where(known, text, None), KFold(2)),
    ):
        assert cross_val_score(lg.LaplacianClassifier(), X, y, cv=cv).min() > 0.6


DAYS = pd.date_range("2024-01-01", periods=60)


@pytest.mark.parametrize(
    "held",
    [
        pa.table(TABLE),
        pl.from_pandas(TABLE).lazy(),
        pd.DataFrame(X),
        pd.DataFrame({"day": DAYS.tz_localize("Europe/Oslo")}),
        pl.DataFrame({"day": DAYS.date.tolist(), "depth": X[:, 0]}),
        np.rec.fromarrays([DAYS - DAYS[0], X[:, 0]], names="age,depth"),
        DAYS.to_numpy()[:, None],
        sp.csr_array(X),
        points_from(TABLE, "lon", "lat", 4326).to_crs(4807)[["geometry"]],
        points_from(TABLE, "lon", "lat", 4326).to_crs(2154).geometry,
    ],
)
def test_pictures_take_what_fit_takes(held):
    model, axes = lg.KernelSmoother().fit(held, Y), Figure().subplots(3)
    lg.plot.surface(model, held, Y, resolution=5, ax=axes[0])
    lg.plot.equivalent_kernel(held, Y, ax=axes[1])
    drawn = axes[0].lines[0].get_ydata() if axes[0].lines else axes[0].collections[0].get_array()
    assert np.ptp(drawn) > 0
    if model.n_features_in_ == 2:
        lg.plot.graph(lg.knn_graph(X, 3), held, ax=axes[2])
        edges, nodes = axes[2].collections
        assert set(np.ravel(edges.get_segments())) == set(nodes.get_offsets().data.ravel())
