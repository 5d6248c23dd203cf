"""A model that was fitted on Dask is saved as plain arrays, and opens whole."""

import shutil

import numpy as np
import pandas as pd
import pytest
from dask_cases import NEW, NOISE, X, chunked, da, wave
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import lapgraph as lg

pytestmark = pytest.mark.usefixtures("one_process")
Y = wave(X) + 0.05 * NOISE


@pytest.fixture(scope="module")
def model(one_process):
    return lg.dask.Kriging(n_tiles=3).fit(chunked(X), Y)


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.filterwarnings("ignore:y (has a value|stands far)")
@pytest.mark.parametrize("kind", ["Kriging", "LaplacianSmoothing"])
def test_it_opens_whole_and_then_needs_no_folder(kind, tmp_path):
    days = pd.Timestamp("2024-02-15") + pd.to_timedelta(100 * X[:, 1], "D")
    frame, y = pd.DataFrame({"east": X[:, 0], "day": days}), np.column_stack([Y, X[:, 0] + Y])
    y[5, 0], y[9, 1] = -9999, 99
    options = {"bounds": (None, 0.9), "noise_std": np.array([0.05, 0.05]), "n_tiles": 3}
    saved = getattr(lg.dask, kind)(random_state=np.random.default_rng(0), **options).fit(frame, y)
    saved.save(tmp_path / "deep" / "model")
    for path in (tmp_path / "deep" / "model").iterdir():
        with np.load(path, allow_pickle=False) as arrays:
            assert all(each.dtype.kind in "biuf" for each in arrays.values())
    opened = lg.dask.load(str(tmp_path / "deep" / "model"))
    shutil.rmtree(tmp_path / "deep")

    def results(model):
        new = frame[["day", "east"]][:50]
        fitted = [model.fitted_values_, model.rho_] if kind != "Kriging" else []
        grid = model.grid({"east": 0.1, "day": 10}, max_distance=0.5)["std"].data
        found = *model.predict(new, True), *model.predict_interval(new), grid, model.outliers_
        return da.compute(*found, *fitted, model.noise_std_, model.column_scales_)

    assert type(opened) is type(saved)
    assert opened.bounds == (None, 0.9)
    for found, expected in zip(results(opened), results(saved), strict=True):
        assert_array_equal(found, expected)


def test_nothing_is_overwritten(model, folder):
    (notes := folder.parent / "notes.txt").write_text("mine")
    for taken in folder, folder.parent, notes:
        with pytest.raises(FileExistsError, match="not an empty folder"):
            model.save(taken)
    assert notes.read_text() == "mine"
    assert_array_equal(lg.dask.load(folder).predict(NEW), model.predict(NEW))


def test_a_failed_save_leaves_no_file(model, tmp_path, monkeypatch):
    write = lg.dask._store._write_part

    def fill_the_disk(*arguments):
        if len(list(tmp_path.iterdir())) == 3:
            raise OSError("No space left")
        return write(*arguments)

    monkeypatch.setattr("lapgraph.dask._store._write_part", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path)
    with pytest.raises(NotFittedError):
        lg.dask.Kriging().save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.npz", "part-2-1.npz"])
def test_a_damaged_file_is_named(model, folder, name):
    model.save(folder.parent / "other")
    whole = (folder / name).read_bytes()
    middle = len(whole) // 2
    for content in b"", whole[:middle], whole[:middle] + b"?" * 400 + whole[middle + 400 :]:
        (folder / name).write_bytes(content)
        with pytest.raises(ValueError, match=f"{name} is damaged"):
            lg.dask.load(folder)
    shutil.copy(folder.parent / "other" / name, folder)
    with pytest.raises(ValueError, match="belongs to another saved model"):
        lg.dask.load(folder)
    (folder / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"lacks {name}"):
        lg.dask.load(folder)


def test_a_newer_format_asks_for_an_upgrade(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("lapgraph.dask._store.FORMAT", 99)
        model.save(tmp_path)
    with pytest.raises(ValueError, match=r"has format 99.*Upgrade lapgraph"):
        lg.dask.load(tmp_path)
