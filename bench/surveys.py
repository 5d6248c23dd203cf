"""Surveys with whole tracks, lines, holes or blocks held out, and the satellite competition.

    python -m bench.surveys FOLDER [--estimator NAME] [--only SET ...] [--cache FOLDER]

Times are processor time on one thread, to fit and predict.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import norm
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits

import lapgraph
from bench.regression_peers import VECCHIA_ROWS, Delaunay, Vecchia, has_gpboost
from bench.regression_sets import cross_validate
from bench.survey_sets import Survey, surveys
from bench.tables import table

PEERS = "The mean's", "Delaunay's", "GPBoost's"


def held_out(model: BaseEstimator, survey: Survey, memory: Memory | None) -> list[str]:
    """A row of the table. Without a `memory` for their results, the peers are not run."""
    y, folds = survey.y, survey.folds
    given = survey.table if isinstance(model, lapgraph.Kriging) else survey.numbers()
    ours = cross_validate(clone(model).set_params(metric=survey.metric), given, y, folds)
    X, n_coordinates = survey.for_peers()
    affordable = sum(len(train) for train, _ in folds) <= 4 * VECCHIA_ROWS
    peers = (
        DummyRegressor(),
        Delaunay() if X.shape[1] == 2 else None,
        Vecchia(n_coordinates) if affordable and has_gpboost() else None,
    )
    theirs = [
        f"{memory.cache(cross_validate)(peer, X, y, folds).rmse:.4g}" if peer and memory else ""
        for peer in peers
    ]
    return [survey.name, f"{len(y):,}", f"{ours.rmse:.4g}", *theirs, f"{ours.coverage:.1%}"]


def compete(model: BaseEstimator, pixels: pd.DataFrame) -> list[str]:
    """The competition's scores, with 95% intervals."""
    known, hidden = pixels.query("test == 0"), pixels.query("test == 1")
    X, X_new = (part[["lon", "lat"]].to_numpy() for part in (known, hidden))
    start = time.process_time()
    mean, std = model.fit(X, known["temp"].to_numpy()).predict(X_new, return_std=True)
    seconds = time.process_time() - start
    low, high = norm.interval(0.95, mean, std)
    if hasattr(model, "predict_interval"):
        low, high = model.predict_interval(X_new, 0.95)
    y = hidden["temp"].to_numpy()
    z, outside = (y - mean) / std, np.maximum(low - y, 0) + np.maximum(y - high, 0)
    crps = std * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    scores = np.sqrt(np.mean((y - mean) ** 2)), crps.mean(), np.mean(high - low + 40 * outside)
    return [
        *(f"{score:.2f}" for score in scores),
        f"{np.mean(outside == 0):.1%}",
        f"{seconds:.3g} s",
    ]


def satellite(model: BaseEstimator, folder: Path, memory: Memory | None) -> str:
    pixels = pd.read_csv(folder / "satellite.csv.gz")
    rows = [[f"`{type(model).__name__}`", *compete(clone(model), pixels)]]
    if memory and has_gpboost():
        rows.append(["GPBoost", *memory.cache(compete)(Vecchia(), pixels)])
    return table(["Method", "RMSE", "CRPS", "Interval score", "Coverage", "Time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the CSV files")
    parser.add_argument("--estimator", default="Kriging", help="a name in lapgraph")
    parser.add_argument("--only", nargs="+", metavar="SET", help="run these sets alone")
    parser.add_argument("--no-peers", action="store_true", help="they take most of the time")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results")
    args = parser.parse_args()
    model = getattr(lapgraph, args.estimator)(n_jobs=1)
    memory = None if args.no_peers else Memory(args.cache, verbose=0)
    chosen = (each for each in surveys(args.folder) if each.name in (args.only or [each.name]))
    with threadpool_limits(1):
        rows = [held_out(model, survey, memory) for survey in chosen]
        print(table(["Set", "Rows", "RMSE", *PEERS, "90% intervals cover"], rows), flush=True)
        if not args.only or "satellite" in args.only:
            print(f"\n{satellite(model, args.folder, memory)}")


if __name__ == "__main__":
    main()
