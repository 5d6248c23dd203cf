"""`Kriging` beside another release, on a wave with noise in the unit square.

    pip install --no-deps --target OLD CHECKOUT_OF_THAT_RELEASE
    python -m bench.releases OLD [ESTIMATOR]

ESTIMATOR is the name that the other release is run by: LaplacianSmoothing for 0.3.0.
Each runs in a process of its own, in turn. Times are the least processor time, on one thread.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

import lapgraph
from bench.tables import table

JOBS = [(1000, 0.3), (10_000, 1), (100_000, 0.1), (100_000, 1), (1_000_000, 1)]
QUERIES = 50_000


def wave(X: np.ndarray) -> np.ndarray:
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def measure(name: str, n: int, noise: float) -> list[float]:
    """The seconds of the fit, the microseconds of a prediction, and its error from the truth."""
    estimator = getattr(lapgraph, name)
    rng = np.random.default_rng(0)
    X, queries = rng.random((n, 2)), rng.random((QUERIES, 2))
    y, runs = wave(X) + rng.normal(0, noise, n), []
    for _ in range(2 if n > 10_000 else 4):
        start = time.process_time()
        model = estimator(n_jobs=1).fit(X, y)
        fitted = time.process_time()
        errors = model.predict(queries) - wave(queries)
        each = (time.process_time() - fitted) / QUERIES * 1e6
        runs.append([fitted - start, each, np.sqrt(np.mean(errors**2))])
    return np.min(runs, axis=0).tolist()


def main() -> None:
    if sys.argv[1] == "--measure":
        return print(json.dumps(measure(sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))))
    command, rows = [sys.executable, "-m", "bench.releases", "--measure"], []
    other = sys.argv[2] if len(sys.argv) > 2 else "Kriging"
    releases = ("Kriging", os.environ), (other, os.environ | {"PYTHONPATH": sys.argv[1]})
    for n, noise in JOBS:
        ours, theirs = (
            json.loads(subprocess.check_output([*command, name, str(n), str(noise)], env=env))
            for name, env in releases
        )
        pairs = (f"{new:.3g} ({old:.3g})" for new, old in zip(ours, theirs, strict=True))
        rows.append([f"{n:,}", str(noise), *pairs])
    print(table(["Points", "Noise sd", "Fit, s", "Prediction, µs", "Error from the truth"], rows))


if __name__ == "__main__":
    main()
