"""The default fit beside that of another release, on a wave with noise in the unit square.

    pip install --no-deps --target OLD CHECKOUT_OF_THAT_RELEASE
    python -m bench.releases OLD

Each runs in a process of its own, in turn. Times are the least processor time, on one thread.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

from bench.tables import table

JOBS = [(1000, 0.3), (10_000, 1), (100_000, 0.1), (100_000, 1), (1_000_000, 1)]
QUERIES = 50_000


def wave(X: np.ndarray) -> np.ndarray:
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def measure(n: int, noise: float) -> list[float]:
    """The seconds of the fit, the microseconds of a prediction, and its error from the truth."""
    from lapgraph import LaplacianSmoothing

    rng = np.random.default_rng(0)
    X, queries = rng.random((n, 2)), rng.random((QUERIES, 2))
    y, runs = wave(X) + rng.normal(0, noise, n), []
    for _ in range(2 if n > 10_000 else 4):
        start = time.process_time()
        model = LaplacianSmoothing(n_jobs=1).fit(X, y)
        fitted = time.process_time()
        errors = model.predict(queries) - wave(queries)
        each = (time.process_time() - fitted) / QUERIES * 1e6
        runs.append([fitted - start, each, np.sqrt(np.mean(errors**2))])
    return np.min(runs, axis=0).tolist()


def main() -> None:
    if sys.argv[1] == "--measure":
        return print(json.dumps(measure(int(sys.argv[2]), float(sys.argv[3]))))
    rows = []
    for n, noise in JOBS:
        command = [sys.executable, "-m", "bench.releases", "--measure", str(n), str(noise)]
        ours, theirs = (
            json.loads(subprocess.check_output(command, env=os.environ | path))
            for path in ({}, {"PYTHONPATH": sys.argv[1]})
        )
        pairs = (f"{one:.3g} ({other:.3g})" for one, other in zip(ours, theirs, strict=True))
        rows.append([f"{n:,}", str(noise), *pairs])
    print(table(["Points", "Noise sd", "Fit, s", "Prediction, µs", "Error from the truth"], rows))


if __name__ == "__main__":
    main()
