"""The surveys of the benchmark: what is mapped from which columns, and which rows are held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bench.regression_sets import Array, Folds, group_folds

EARTH_RADIUS = 6371.0


@dataclass(frozen=True)
class Survey:
    name: str
    table: pd.DataFrame  # The place, and then the covariates.
    y: Array
    folds: Folds
    n_covariates: int = 0
    metric: str | None = None

    def numbers(self) -> Array:
        """For those that take no categories: a column for each but the first."""
        return pd.get_dummies(self.table, drop_first=True).to_numpy(float)

    def for_peers(self) -> tuple[Array, int]:
        """The same with a globe in three dimensions, and how many columns give the place."""
        X, n_coordinates = self.numbers(), self.table.shape[1] - self.n_covariates
        if self.metric is None:
            return X, n_coordinates
        lon, lat = np.radians(X[:, :2].T)
        globe = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        return np.c_[EARTH_RADIUS * globe, X[:, 2:]], n_coordinates + 1


def _kilometres(longitude: pd.Series, latitude: pd.Series) -> pd.DataFrame:
    east = (longitude - longitude.mean()) * np.cos(np.radians(latitude.mean()))
    return 111.2 * pd.DataFrame({"east": east, "north": latitude - latitude.mean()})


def _one_split(held_out: ArrayLike) -> Folds:
    return [(np.flatnonzero(np.logical_not(held_out)), np.flatnonzero(held_out))]


def surveys(folder: Path) -> Iterator[Survey]:
    """Three surveys in five folds of whole tracks, lines or blocks, and six with one split."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv.gz")

    def column(expression: str) -> Array:
        return table.eval(expression).to_numpy(float)

    table = read("baja")
    X = _kilometres(table["longitude"], table["latitude"])
    tracks = np.r_[0, np.cumsum(np.hypot(*np.diff(X, axis=0).T) > 20)]
    yield Survey("baja", X, column("bathymetry_m"), group_folds(tracks))

    table = read("rio")
    X = _kilometres(table["longitude"], table["latitude"])
    lines = table["line_number"].to_numpy()
    yield Survey("rio", X, column("total_field_anomaly_nt"), group_folds(lines))

    table = read("lidar").query("cls == 2")
    X = table[["x", "y"]]
    blocks = (X - X.min()).to_numpy() // 30 @ [1000, 1]
    yield Survey("lidar", X, column("z"), group_folds(blocks))

    table = read("jason3")
    X, split = table[["lon", "lat", "time"]], _one_split(table["test"])
    yield Survey("jason3", X, column("windspeed"), split, metric="great_circle")

    table = read("babbitt").query("cu > 0")
    yield Survey("babbitt", table[["x", "y", "z"]], column("log(cu)"), _one_split(table["test"]))

    table = pd.concat([read("walker").assign(test=0), read("walker_truth").assign(test=1)])
    yield Survey("walker", table[["X", "Y"]], column("V"), _one_split(table["test"]))

    table = read("jura").astype({"Rock": "category", "Landuse": "category"})
    X = table[["Xloc", "Yloc", "Rock", "Landuse"]]
    yield Survey("jura", X, column("Co"), _one_split(table["test"]), n_covariates=2)

    table = read("colorado")
    X = _kilometres(table["lon"], table["lat"]).assign(elevation=table["elev"])
    highest = table["elev"] > table["elev"].quantile(0.85)
    yield Survey("colorado", X, column("tmax"), _one_split(highest), n_covariates=1)

    table = read("noaa_tmax_forecast")
    X = _kilometres(table["lon"], table["lat"]).assign(day=table["t"])
    yield Survey("noaa", X, column("z"), _one_split(table["test"]))
