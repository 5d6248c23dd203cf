"""Held-out error of lapgraph's regressors beside tuned peers, on real data.

    python -m bench.regression FOLDER [--folds blocked] [--estimator NAME]

Prints a Markdown table of pooled errors over five folds. All tuning is inside the training folds.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

import lapgraph
from bench import regression_sets as sets
from bench.regression_peers import peers
from bench.regression_sets import DataSet, cross_validate
from bench.tables import table


def compare(
    contenders: dict[str, BaseEstimator],
    data_sets: Iterable[DataSet],
    blocked: bool = False,
    cache: Path | None = None,
) -> str:
    """A table of each contender's RMSE over the best peer's. The first also shows its details."""
    score_peer = Memory(cache, verbose=0).cache(cross_validate)
    rows, ratios = [], []
    for name, X, y in data_sets:
        folds = (sets.blocked_folds if blocked else sets.random_folds)(X)
        theirs = {peer: score_peer(model, X, y, folds) for peer, model in peers(X).items()}
        ours = [cross_validate(model, X, y, folds) for model in contenders.values()]
        best = min(theirs, key=lambda peer: theirs[peer].rmse)
        ratios.append([score.rmse / theirs[best].rmse for score in ours])
        rows.append(
            [
                name,
                f"{len(y):,} x {X.shape[1]}",
                f"{theirs[best].rmse:.4g} ({best})",
                *(f"{ratio:.3f}" for ratio in ratios[-1]),
                f"{ours[0].coverage:.1%}",
            ]
        )
    rows.append(["geometric mean", "", "", *(f"{mean:.3f}" for mean in gmean(ratios)), ""])
    header = ["Set", "Size", "Best peer's RMSE", *contenders, "Coverage"]
    return table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the CSV files of the suite")
    parser.add_argument("--folds", choices=["random", "blocked"], default="random")
    parser.add_argument("--estimator", default="Kriging", help="a name in lapgraph")
    parser.add_argument("--only", nargs="+", metavar="SET", help="run these sets alone")
    parser.add_argument("--max-rows", type=float, default=np.inf, help="skip larger sets")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results")
    args = parser.parse_args()

    contenders = {args.estimator: getattr(lapgraph, args.estimator)(n_jobs=1)}
    blocked = args.folds == "blocked"
    chosen = (
        (name, X, y)
        for name, X, y in sets.suite(args.folder)
        if len(y) <= args.max_rows
        and name in (args.only or [name])
        and (X.shape[1] == 2 or not blocked)  # Blocks are regions of a map.
    )
    with threadpool_limits(1):
        print(compare(contenders, chosen, blocked, args.cache))


if __name__ == "__main__":
    main()
