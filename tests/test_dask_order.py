"""Columns of one Dask frame stay paired through a shuffle, or the call is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lapgraph as lg

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.random((300, 6)), columns=["e", "n", "y", "w", "u", "v"])
TABLE["day"] = rng.integers(0, 20, 300)
PLACE = ["e", "n"]
TIDES = dd.from_pandas(pd.DataFrame({"day": np.arange(20), "tide": 1.0}), npartitions=3)
SHUFFLES = {
    "set_index": lambda frame: frame.set_index("day"),
    "sort_values": lambda frame: frame.sort_values("day"),
    "merge": lambda frame: frame.merge(TIDES, on="day"),
    "broadcast": lambda frame: frame.merge(TIDES, on="day", how="left", broadcast=True),
    "shuffle": lambda frame: frame.shuffle("day"),
}


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    """From Parquet, where the columns that are asked for decide the partitions."""
    folder = tmp_path_factory.mktemp("table")
    dd.from_pandas(TABLE, npartitions=6).to_parquet(folder)
    with dask.config.set(scheduler="threads", num_workers=2):
        yield dd.read_parquet(folder)


def nearest(X, f):
    return lg.dask.predict(X, f, TABLE[PLACE], extension="nearest", n_tiles=1).compute()


@pytest.mark.parametrize("name", SHUFFLES)
def test_values_stay_with_their_points(frame, name):
    shuffled = SHUFFLES[name](frame)
    assert_array_equal(nearest(shuffled[PLACE], shuffled["y"]), TABLE["y"])


def test_weights_stay_with_their_rows(frame):
    shuffled = frame.set_index("day")
    y, weights = shuffled["e"] + 9 * (shuffled["w"] < 0.5), 1.0 * (shuffled["w"] >= 0.5)
    model = lg.dask.LaplacianSmoothing(n_tiles=1).fit(shuffled[PLACE], y, weights)
    assert abs(model.predict(TABLE[PLACE]).compute() - TABLE["e"]).max() < 0.05


def test_fitted_values_follow_a_persisted_frame_and_are_refused_otherwise(frame):
    shuffled, model = frame.set_index("day"), lg.dask.LaplacianSmoothing(0, n_tiles=2)
    model.fit(shuffled[PLACE], shuffled["e"])
    for name in "fitted_values_", "outliers_":
        with pytest.raises(ValueError, match=f"{name} cannot be paired.*persist"):
            getattr(model, name)
    held = shuffled.persist()
    model.fit(held[PLACE], held["e"])
    assert_allclose(model.fitted_values_, held.compute()["e"], atol=1e-9)


def test_rows_in_no_fixed_order_are_refused_until_persisted(frame):
    shuffled = frame.set_index("day")
    for call in (
        lambda f: nearest(f[PLACE].to_dask_array(), f["y"].to_dask_array()),
        lambda f: nearest(f[PLACE], f["y"].compute()),
        lambda f: lg.dask.predict(TABLE[PLACE], TABLE["y"], f[PLACE], n_tiles=1),
        lambda f: lg.dask.radius_graph(f[PLACE], 0.1, n_tiles=1),
    ):
        with pytest.raises(ValueError, match="persist"):
            call(shuffled)
        call(shuffled.persist())
