"""Maps and predictions

`Kriging` at its defaults. A map's time includes the fit, and is beside `griddata`, which is linear
and gives no standard error. Queries come in random order to a model that is fitted already, beside
`RBFInterpolator` on 30 neighbours. `LAPGRAPH_DATA` names the folder of baja's 82,970 soundings.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import RBFInterpolator, griddata

from bench import workloads
from bench.case import Case, Contender
from bench.workloads import Array
from lapgraph import Kriging

Sample = tuple[Array, Array]


def _alike(ours: Array, theirs: Array) -> bool:
    """Two interpolators agree only roughly, and `griddata` is NaN outside the hull."""
    return bool(np.nanmedian(np.abs(ours - theirs)) < 0.2 * np.nanstd(theirs))


def _wave(n: int, d: int) -> Sample:
    X = np.random.default_rng(0).random((n, d))
    return X, workloads.wave(X / (d / 2) ** 2) + X[:, 2:].sum(axis=1)


def _soundings(folder: str) -> Sample:
    table = pd.read_csv(Path(folder) / "baja.csv.gz").to_numpy()
    return table[:, :2], table[:, 2]


def _cells(X: Array, side: int) -> Array:
    return np.stack(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), side).T), axis=-1)


def _map_case(name: str, sample: Callable[[], Sample], side: int, errors: bool) -> Case:
    def ours(data: Sample, threads: int) -> Array:
        X, model = data[0], Kriging(n_jobs=threads).fit(*data)
        if errors:
            return model.grid(np.ptp(X, axis=0) / (side - 1))["prediction"].to_numpy()
        return model.predict(_cells(X, side).reshape(-1, 2)).reshape(side, side)

    return Case(
        f"map-{name}{'-errors' * errors}",
        f"{side**2:,} cells from {name}{', with errors' * errors}",
        sample,
        Contender("lapgraph", ours, threaded=True),
        [Contender("SciPy", lambda data, _: griddata(*data, _cells(data[0], side)))],
        agree=_alike,
        repeats=2,
    )


def _query_case(n: int, d: int, n_queries: int) -> Case:
    def queries() -> Array:
        return np.random.default_rng(1).random((n_queries, d))

    def fitted(data: Sample) -> tuple[Kriging, Array]:
        model = Kriging(n_jobs=1).fit(*data)
        model.predict(data[0][:1])  # What the first call alone does is not timed.
        return model, queries()

    ours = Contender(
        "lapgraph",
        lambda state, threads: state[0].set_params(n_jobs=threads).predict(state[1]),
        fitted,
        threaded=n_queries > 1,
    )
    spline = Contender(
        "SciPy",
        lambda state, _: state[0](state[1]),
        lambda data: (RBFInterpolator(*data, neighbors=30), queries()),
    )
    asked = "one query" if n_queries == 1 else f"{n_queries:,} scattered queries"
    return Case(
        f"predict-{'one' if n_queries == 1 else 'many'}-{d}d",
        f"{asked}, {n:,} points in {d} dimensions",
        partial(_wave, n, d),
        ours,
        [spline],
        agree=lambda a, b: bool(np.median(np.abs(a - b)) < 0.05),
    )


def cases(quick: bool) -> list[Case]:
    n, side = (2000, 100) if quick else (100_000, 1000)
    samples = {"small": partial(_wave, n, 2)}
    if folder := os.environ.get("LAPGRAPH_DATA"):
        samples["baja"] = partial(_soundings, folder)
    return [
        *(_map_case(*each, side, errors) for each in samples.items() for errors in (False, True)),
        _query_case(n, 2, 1),
        _query_case(n, 2, n // 2),
        _query_case(n // 5, 8, n // 10),
    ]
