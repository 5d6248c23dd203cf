"""Surveys with whole tracks, lines or blocks held out, and the satellite competition.

    python -m bench.surveys FOLDER [--only satellite] [--cache FOLDER]

Times are processor time on one thread, to fit and predict.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import norm
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from bench import regression_sets as sets
from bench.regression_peers import VECCHIA_ROWS, Delaunay, Vecchia, has_gpboost
from bench.tables import table
from lapgraph import LaplacianSmoothing


def held_out(folder: Path, memory: Memory) -> str:
    rows, peer = [], memory.cache(sets.cross_validate)
    for name, X, y, folds in sets.surveys(folder):
        ours = sets.cross_validate(LaplacianSmoothing(n_jobs=1), X, y, folds)
        scores = [ours, peer(Delaunay(), X, y, folds)]
        if len(y) <= VECCHIA_ROWS and has_gpboost():
            scores.append(peer(Vecchia(), X, y, folds))
        errors = [f"{score.rmse:.3g}" for score in scores] + [""]
        rows.append([name, f"{len(y):,}", *errors[:3], f"{ours.coverage:.1%}"])
    return table(["Set", "Rows", "RMSE", "Delaunay's", "GPBoost's", "90% intervals cover"], rows)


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


def satellite(folder: Path, memory: Memory) -> str:
    pixels = pd.read_csv(folder / "satellite.csv.gz")
    rows = [["lapgraph", *compete(LaplacianSmoothing(n_jobs=1), pixels)]]
    if has_gpboost():
        rows.append(["GPBoost", *memory.cache(compete)(Vecchia(), pixels)])
    return table(["Method", "RMSE", "CRPS", "Interval score", "Coverage", "Time"], rows)


def main() -> None:
    parts = {"held-out": held_out, "satellite": satellite}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the CSV files")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results")
    args = parser.parse_args()
    with threadpool_limits(1):
        for part in args.only:
            print(parts[part](args.folder, Memory(args.cache, verbose=0)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
