"""Time the default fit on california beside scipy's thin-plate spline, on one thread.

Usage: python -m bench.spline_race FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from bench import tables
from bench.regression_peers import peers
from bench.regression_sets import suite
from lapgraph import LaplacianSmoothing


def main(folder: Path) -> None:
    X, y = next((X, y) for name, X, y in suite(folder) if name == "california")
    folds = KFold(5, shuffle=True, random_state=0)
    train, test = next(folds.split(X))
    spline = peers(X[train])["spline"]
    models = {
        "`LaplacianSmoothing()`": LaplacianSmoothing(n_jobs=1),
        "spline, tuned by 5-fold search": clone(spline).set_params(cv=folds),
        "spline, tuned on one split": spline,
    }
    rows, times = [], []
    for name, model in models.items():
        start = time.perf_counter()
        with threadpool_limits(1):
            predicted = model.fit(X[train], y[train]).predict(X[test])
        times.append(time.perf_counter() - start)
        error = np.sqrt(np.mean((predicted - y[test]) ** 2))
        rows.append([name, f"{times[-1]:.2f} s", f"{times[-1] / times[0]:.1f}", f"{error:.3f}"])
    print(tables.table(["Fit and prediction", "Time", "Over ours", "RMSE"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
