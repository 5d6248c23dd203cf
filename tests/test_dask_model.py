"""The tiled model must be one machine's, without a seam. These run in one process."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dask_cases import GLOBE, NEW, NOISE, UNEVEN, X, chunked, da, rmse, wave
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lapgraph as lg
from lapgraph._kriging import fit_model
from lapgraph._kriging.parts import coordinates

rng = np.random.default_rng(2)
LINES = np.column_stack([X[:, 0], np.floor(12 * X[:, 1]) / 11])
TABLE = rng.random((2500, 5))


pytestmark = pytest.mark.usefixtures("one_process")


def fit(points, y, n_tiles=6, sample_weight=None, **options):
    model = lg.dask.Kriging(n_tiles=n_tiles, **options)
    return model.fit(chunked(points), chunked(y, 700), sample_weight)


@pytest.fixture(scope="module")
def model(one_process):
    return fit(X, wave(X) + 0.05 * NOISE)


@pytest.mark.parametrize(
    ("points", "new", "noise"),
    [
        (X, NEW, 0.02),
        (X, NEW, 1),
        (UNEVEN, NEW, 0.05),
        (LINES, NEW, 0.02),
        (TABLE[:2000], TABLE[2000:], 0.05),
    ],
    ids=["even", "noisy", "uneven", "lines", "table"],
)
def test_the_errors_are_those_of_one_machine(points, new, noise):
    y = wave(points) + noise * NOISE[: len(points)]
    found, one = fit(points, y), lg.Kriging().fit(points, y)
    mean, std = da.compute(*found.predict(chunked(new, 600), return_std=True))
    expected, expected_std = one.predict(new, True)
    assert rmse(mean - wave(new)) < 1.15 * rmse(expected - wave(new))
    assert np.median(std / expected_std) == pytest.approx(1, abs=0.02)
    assert found.noise_std_ == pytest.approx(one.noise_std_)
    assert_allclose(found.column_scales_, one.column_scales_)
    assert_allclose(found.variogram_([0.01, 0.3]), one.variogram_([0.01, 0.3]))


@pytest.mark.parametrize("kind", ["Kriging", "LaplacianSmoothing"])
def test_intervals_cover_new_readings(kind):
    found = getattr(lg.dask, kind)(n_tiles=3).fit(chunked(X), wave(X) + 0.2 * NOISE)
    low, high = da.compute(*found.predict_interval(chunked(NEW, 600), 0.8))
    readings = np.random.default_rng(5).normal(wave(NEW), 0.2)
    assert np.mean((low <= readings) & (readings <= high)) == pytest.approx(0.8, abs=0.04)
    assert_allclose((low + high) / 2, found.predict(NEW), atol=1e-12)
    inner = da.compute(*found.predict_interval(NEW, 0.8, include_noise=False))
    assert np.median((inner[1] - inner[0]) / (high - low)) < 0.5


def test_under_heavy_noise_the_model_learns_from_more_than_the_sample(monkeypatch):
    """A sample of 5,000 rows alone hardly shows the wave."""
    monkeypatch.setattr("lapgraph.dask._sample.DRAWN", 5000)
    monkeypatch.setattr("lapgraph.dask._sample._PATCH_ROWS", 20)
    rng = np.random.default_rng(0)
    points = rng.random((200_000, 2))
    y = rng.normal(wave(points), 5)
    found = lg.dask.Kriging(n_tiles=2).fit(da.from_array(points), da.from_array(y))
    expected = lg.Kriging().fit(points, y).predict(NEW)
    assert rmse(found.predict(NEW).compute() - wave(NEW)) < 1.5 * rmse(expected - wave(NEW))


def test_a_sample_and_patches_are_enough_to_learn_from(monkeypatch):
    seen = []

    def learn(points, *rest):
        seen.append(len(points))
        return fit_model(points, *rest)

    monkeypatch.setattr("lapgraph.dask._sample.DRAWN", 500)
    monkeypatch.setattr("lapgraph.dask._sample._PATCH_ROWS", 20)
    monkeypatch.setattr("lapgraph.dask._fitting.fit_model", learn)
    y = wave(X) + 0.05 * NOISE
    found = lg.dask.Kriging(n_tiles=3).fit(chunked(X, 150), y)
    assert 800 < seen[0] <= 1000
    assert found.noise_std_ == pytest.approx(0.05, rel=0.15)
    expected = lg.Kriging().fit(X, y).predict(NEW)
    assert rmse(found.predict(NEW).compute() - wave(NEW)) < 1.3 * rmse(expected - wave(NEW))


@pytest.mark.parametrize("points", [X, LINES, X[abs(X - 0.5).max(axis=1) > 0.25]])
def test_no_seam_shows_at_a_face(points):
    found = fit(points, wave(points) + 0.2 * NOISE[: len(points)])
    shared, along = found._models[0].shared, np.linspace(-0.5, 1.5, 4001)
    line = np.column_stack([along, 0.1 + 0.8 * along])
    held = shared.seams.tiling.spread(coordinates(shared.model, line))
    starts = [rows[0] for rows in held if len(rows) and rows[0] > 0]
    assert starts
    for start in starts:
        # A thousand steps where there was one: a jump would be as large as ever.
        close = np.linspace(line[start - 1], line[start], 1001)
        for values in da.compute(*found.predict(close, return_std=True)):
            assert np.abs(np.diff(values)).max() < 1e-5


def test_a_peak_on_a_face_is_no_outlier(model):
    shared = model._models[0].shared
    depth = shared.seams.tiling.depth(0, coordinates(shared.model, X))
    centre = X[np.argmin(np.abs(depth) + (np.abs(X - 0.5).max(axis=1) > 0.4))]
    y = wave(X) + 0.05 * NOISE + 5 * np.exp(-np.sum((X - centre) ** 2, axis=1) / 0.03**2)
    found = fit(X, y, robust=True)
    assert found.outliers_.compute().sum() <= 3
    assert found.predict([centre]).compute() == pytest.approx(wave(centre[None]) + 5, abs=0.7)


def test_a_patch_of_fill_values_is_left_out():
    patch = np.abs(X - 0.5).max(axis=1) < 0.15
    with pytest.warns(UserWarning, match=f"measurement in {patch.sum()} rows"):
        found = fit(X, np.where(patch, -9999, wave(X) + 0.05 * NOISE))
    assert_array_equal(found.outliers_.compute(), patch)
    assert found.predict([[0.5, 0.5]]).compute() == pytest.approx(
        wave(np.full((1, 2), 0.5)), abs=0.2
    )


def test_any_result_may_arrive_at_any_byte_of_a_message(monkeypatch):
    def shifted(key, result, graph, state, worker):
        buffers = []
        message = pickle.dumps(result, 5, buffer_callback=buffers.append)
        moved = [memoryview(bytearray(1) + each.raw())[1:] for each in buffers]
        state["cache"][key] = pickle.loads(message, buffers=moved)

    def results():
        found = lg.dask.LaplacianSmoothing(n_tiles=2).fit(X[:900], wave(X[:900]) + NOISE[:900])
        return da.compute(*found.predict(NEW[:50], return_std=True))

    monkeypatch.setattr("lapgraph.dask._sample.DRAWN", 500)
    monkeypatch.setattr("lapgraph.dask._sample._PATCH_ROWS", 10)
    expected = results()
    with pytest.importorskip("dask.callbacks").Callback(posttask=shifted):
        assert_allclose(results(), expected)


def test_queries_far_from_every_tile_and_empty_chunks(model):
    far = np.array([[-3, 0.5], [40, 40], [0.5, 1e6], [-1e300, 1e300]])
    mean, std = da.compute(*model.predict(da.from_array(far, ((1, 0, 3), 2)), return_std=True))
    assert np.abs(mean).max() < 5
    assert (std > 0.3).all()


def test_a_prediction_does_not_depend_on_the_other_queries(model, monkeypatch):
    expected = model.predict(NEW).compute()
    monkeypatch.setattr("lapgraph.dask._asking._MOST_VISITS", 12)
    assert_allclose(model.predict(chunked(NEW[::-1], 200)).compute()[::-1], expected, atol=1e-12)


def test_frames_outputs_weights_gaps_and_bounds_on_the_globe():
    frames = pytest.importorskip("dask.dataframe")
    truth = np.column_stack([np.sin(np.radians(GLOBE[:, 1])), np.cos(np.radians(GLOBE[:, 1]))])
    y, weights = truth + 0.01 * NOISE[:, None], np.where(np.arange(len(X)) % 5, 1.0, 0)
    y[weights == 0], y[::2, 1] = 77, np.nan
    frame = frames.from_pandas(pd.DataFrame(GLOBE[:, ::-1], columns=["lat", "lon"]), 3)
    found = lg.dask.Kriging(metric="great_circle", bounds=(-0.5, None), n_tiles=4)
    found.fit(frame, frames.from_pandas(pd.DataFrame(y), 2), chunked(weights))
    assert_allclose(found.predict(frame[["lon", "lat"]]), np.maximum(truth, -0.5), atol=0.1)
    assert_allclose(found.noise_std_, 0.01, rtol=0.2)
    assert found.grid(30.0, max_distance=2000)["std"].compute().dims == ("output", "lat", "lon")


@pytest.mark.parametrize("n", [1, 2, 40])
def test_fewer_places_than_tiles(n):
    found = fit(np.repeat(X[:n], 3, axis=0), np.full(3 * n, 7.0), n_tiles=8)
    assert_allclose(found.predict(NEW[:20]), 7)


def test_the_grid_is_lazy_and_masks_cells_far_from_the_data(model, monkeypatch):
    pytest.importorskip("xarray")
    assert model.grid(1e-4)["std"].data.size > 9e7
    monkeypatch.setattr("lapgraph.dask._grid._BLOCK_CELLS", 900)
    grid = model.grid(0.04, (-1, 1.2, 0, 1.5), max_distance=0.02)
    assert grid["prediction"].data.numblocks == (2, 2)
    cells = np.stack(np.meshgrid(grid.x, grid.y), axis=-1).reshape(-1, 2)
    near = KDTree(X).query(cells)[0] <= 0.02
    for name, values in zip(grid, model.predict(cells, return_std=True), strict=True):
        assert_allclose(grid[name].values.ravel(), np.where(near, values.compute(), np.nan))


def test_bad_input_is_named_and_changes_nothing(model):
    before, y = model.predict(NEW[:5]).compute(), wave(X)
    with pytest.raises(ValueError, match="X must be finite, but has NaN in row 2500"):
        model.fit(chunked(np.where(np.arange(len(X))[:, None] == 2500, np.nan, X)), y)
    with pytest.raises(ValueError, match="y has no observation"):
        model.fit(chunked(X), y * np.nan)
    with pytest.raises(ValueError, match="X has 1 columns, not 2"):
        model.predict(chunked(X[:, :1]))
    with pytest.raises(TypeError, match="does not pickle"):
        pickle.dumps(model)
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(clone(model))).predict(X)
    assert_array_equal(model.predict(NEW[:5]), before)
