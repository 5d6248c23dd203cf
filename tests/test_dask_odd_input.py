"""lapgraph.dask on data as people hold it: the one-machine result of clean arrays, or an error."""

import numpy as np
import pandas as pd
import pytest
from dask_cases import chunked, da, run_inline, sorted_pairs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import lapgraph as lg

dask = pytest.importorskip("dask")

rng = np.random.default_rng(0)
# Small whole numbers, which every type holds exactly. A fifth of the rows are repeats.
X = rng.integers(60, size=(240, 2)).astype(float)[np.r_[:240, :60]]
Y = rng.integers(100, size=300).astype(float)
WEIGHTS = rng.integers(1, 4, size=300).astype(float)
RADIUS, TILES = 5, {"n_tiles": 3}
JOINED = (cdist(X, X) <= RADIUS) & ~np.eye(300, dtype=bool)


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    run_inline(monkeypatch)
    with dask.config.set(scheduler="synchronous"):
        yield


def dense_fit(y, weights):
    mass = np.where(np.isnan(y), 0, weights)
    system = np.diag(mass + 2 * JOINED.sum(axis=1)) - 2 * JOINED
    return np.linalg.solve(system, mass * np.nan_to_num(y))


def table(array, dtype):
    """A series, or a frame whose first column has that type, under an index out of order."""
    index = np.arange(len(array))[::-1]
    if array.ndim == 1:
        return pd.Series(array, index).astype(dtype)
    return pd.DataFrame(array, index, ["east", "north"]).astype({"east": dtype})


def partitioned(frame):
    return pytest.importorskip("dask.dataframe").from_pandas(frame, 2 + frame.ndim, sort=False)


def of_unknown_length(array):
    padded = chunked(np.concatenate([array[:100], array]), 100)
    return padded[chunked(np.arange(len(array) + 100) >= 100, 100)]


def unevenly(array):
    return da.from_array(array, chunks=((1, 0, len(array) - 8, 7, 0), *[1] * (array.ndim - 1)))


def read_only(array):
    array = np.asfortranarray(array.copy())
    array.flags.writeable = False
    return array


FORMS = {
    "lists": np.ndarray.tolist,
    "read-only": read_only,
    "uint8": lambda a: chunked(a.astype(np.uint8), 110),
    "int64": lambda a: chunked(a.astype(np.int64), 110),
    "float16": lambda a: chunked(a.astype(np.float16), 110),
    "float32": lambda a: chunked(a.astype(np.float32), 110),
    "big-endian": lambda a: chunked(a.astype(">f8"), 110),
    "objects": lambda a: chunked(a.astype(object), 110),
    "masked": lambda a: chunked(np.ma.masked_invalid(a), 110),
    "uneven chunks": unevenly,
    "unknown chunks": of_unknown_length,
    "xarray": lambda a: pytest.importorskip("xarray").DataArray(chunked(a, 110)),
    "pandas": lambda a: table(a, "Int64"),
    "dask frame": lambda a: partitioned(table(a, "float32")),
    "nullable dask frame": lambda a: partitioned(table(a, "Int64")),
}
WITH_GAPS = [name for name in FORMS if name not in ("uint8", "int64")]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_result_of_clean_arrays(form):
    held = FORMS[form]
    edges = lg.dask.radius_graph(held(X), RADIUS, **TILES).compute()
    assert_array_equal(sorted_pairs(edges), np.argwhere(np.triu(JOINED)))

    y = np.where(np.arange(300) == 210, np.nan, Y) if form in WITH_GAPS else Y
    fit = lg.dask.smooth(held(X), held(y), 2, radius=RADIUS, weights=held(WEIGHTS), **TILES)
    assert fit.dtype == np.float64
    assert_allclose(fit.compute(), dense_fit(y, WEIGHTS), atol=1e-5)

    nearest = {"extension": "nearest", "extension_params": {"n_neighbors": 1}}
    found = lg.dask.predict(held(X), held(Y), held(X[:150]), **nearest, **TILES).compute()
    same_place = cdist(X[:150], X) == 0
    assert_allclose(found, same_place @ Y / same_place.sum(axis=1))


def spoiled(array, value, row=210):
    array = array.astype(object if isinstance(value, str) else float)
    array[row] = value
    return array


@pytest.mark.parametrize("form", WITH_GAPS)
def test_a_missing_coordinate_is_named_in_every_form(form):
    with pytest.raises(ValueError, match="X must be finite, but has NaN in row 210"):
        lg.dask.radius_graph(FORMS[form](spoiled(X, np.nan)), RADIUS)


CALLS = {
    "radius_graph": lambda X: lg.dask.radius_graph(X, RADIUS, **TILES),
    "smooth": lambda X: lg.dask.smooth(X, Y, 1, radius=RADIUS, **TILES),
    "predict": lambda X: lg.dask.predict(X, Y, [[0, 0]], extension="nearest", **TILES),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("value", [1e300, -np.finfo(float).max])
def test_a_huge_value_is_named_at_once_as_on_one_machine(call, value):
    with pytest.raises(ValueError, match="row 210 has a value") as expected:
        lg.KDTree(spoiled(X, value))
    # In the second split, no chunk holds both the huge value and another.
    for rows in (100, (210, 1, 89)):
        with pytest.raises(ValueError, match="too wide a range") as found:
            CALLS[call](chunked(spoiled(X, value), rows))
        assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("value", [1e20, 9.97e36, 1e150])
def test_a_large_value_that_one_machine_takes_gives_its_edges(value):
    points = spoiled(X, value)
    expected = np.argwhere(np.triu(lg.radius_graph(points, RADIUS).adjacency().toarray()))
    edges = lg.dask.radius_graph(chunked(points, 100), RADIUS, **TILES).compute()
    assert_array_equal(sorted_pairs(edges), expected)


def test_integers_that_merge_in_float64_are_refused_across_chunks():
    times = 2**60 + np.array([[0], [4096], [1], [4097]])
    with pytest.raises(ValueError, match="Column 0 of X has integers that float64 cannot"):
        lg.dask.radius_graph(chunked(times, 2), 0.5, n_tiles=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoiled(X, "n/a")}, "X must hold real numbers, but has 'n/a' in row 210"),
        ({"X": spoiled(X, np.inf)}, "X must be finite, but has infinity in row 210"),
        ({"y": spoiled(Y, "row 3")}, "y must hold real numbers, but has 'row 3' in row 210"),
        ({"y": Y.astype(str)}, "y must hold real numbers"),
        ({"weights": spoiled(WEIGHTS, -1)}, "weights must not be negative, .* in row 210"),
        ({"weights": spoiled(WEIGHTS, np.nan)}, "weights must be finite, but has NaN in row 210"),
        ({"X": X[:0]}, "at least one of each"),
    ],
)
def test_smoothing_names_the_bad_row(change, message):
    arrays = {name: chunked(a, 100) for name, a in ({"X": X, "y": Y} | change).items()}
    with pytest.raises((TypeError, ValueError), match=message):
        lg.dask.smooth(**arrays, rho=1, radius=RADIUS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"f": spoiled(Y, np.nan)}, "f must be finite, but has NaN in row 210"),
        ({"X_new": spoiled(X, np.nan)}, "X_new must be finite, but has NaN in row 210"),
        ({"X_new": spoiled(X, 1e151)}, "X_new has a point too far out .* row 210"),
        ({"X_new": spoiled(X, 1e300)}, "X_new has a point too far out .* row 210"),
    ],
)
def test_prediction_names_the_bad_row(change, message):
    arrays = {name: chunked(a, 100) for name, a in ({"X": X, "f": Y, "X_new": X} | change).items()}
    with pytest.raises(ValueError, match=message):
        lg.dask.predict(**arrays, extension="nearest").compute()


def test_a_gap_in_a_frame_of_one_nullable_column_stays_a_gap():
    y = spoiled(Y, np.nan)
    fit = lg.dask.smooth(X, partitioned(table(y, "Int64").to_frame()), 2, radius=RADIUS)
    assert_allclose(fit.compute()[:, 0], dense_fit(y, 1), atol=1e-5)


def test_a_dask_frame_with_a_column_of_text_is_named():
    frame = partitioned(table(X, float).assign(north="far")).repartition(npartitions=1)
    with pytest.raises(
        TypeError, match="'north' of X must hold real numbers, but has 'far' in row 0"
    ):
        lg.dask.radius_graph(frame, RADIUS)
