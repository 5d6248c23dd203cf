"""How well LaplacianClustering matches known classes, and its speed and memory.

    python -m bench.partitions FOLDER [accuracy] [further] [speed] [million]

FOLDER is as in bench.labelled_sets. The score is the adjusted Rand index, given the number of
classes. The peer is scikit-learn's SpectralClustering on 10 neighbours.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import lapgraph as lg
from bench.labelled_sets import FURTHER, REAL, Labels, load, score_table, seconds

SHAPES = ("3-spiral", "D31", "R15", "aggregation", "chainlink", "compound", "flame", "jain")
GROUPS = {
    "real sets": REAL,
    "shapes": [f"shape_{name}" for name in SHAPES],
    "networks": ("cora", "citeseer", "email"),
}


def ours(data: Any, count: int, seed: int) -> Labels:
    return lg.LaplacianClustering(count, random_state=seed, n_jobs=1).fit(data).labels_


def spectral(data: Any, count: int, seed: int) -> Labels:
    affinity = "nearest_neighbors"
    if isinstance(data, lg.Graph):
        data, affinity = sp.csr_matrix(data.adjacency()), "precomputed"
    with warnings.catch_warnings(action="ignore"):  # Of graphs that are not connected.
        model = SpectralClustering(count, affinity=affinity, random_state=seed)
        return np.asarray(model.fit_predict(data))


METHODS: dict[str, Callable[[Any, int, int], Labels]] = {
    "lapgraph": ours,
    "SpectralClustering": spectral,
}


def scores(folder: Path, methods: list[str], seeds: int, name: str) -> list[float]:
    data, truth = load(folder, name)
    runs = [[METHODS[m](data, truth.max() + 1, seed) for seed in range(seeds)] for m in methods]
    return [float(np.mean([adjusted_rand_score(truth, found) for found in run])) for run in runs]


def million() -> None:
    """Twenty round clusters that touch, in a lattice."""
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=1_000_000)
    X = 6.0 * np.column_stack(np.divmod(truth, 5)) + rng.normal(size=(len(truth), 2))
    start = time.process_time()
    index = adjusted_rand_score(truth, ours(X, 20, 0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"a million: {time.process_time() - start:.0f} s, {peak:.1f} GB, index {index:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["accuracy", "further", "speed", "million"])
    parser.add_argument("--seeds", type=int, default=3, help="values of random_state")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    methods = list(METHODS)[: 1 if args.no_peers else None]
    score = partial(scores, args.folder, methods, args.seeds)
    with threadpool_limits(1):
        for part, groups in {"accuracy": GROUPS, "further": {"mean": FURTHER}}.items():
            if part in args.parts:
                print(score_table(methods, groups, score, 3))
        if "speed" in args.parts:
            data = load(args.folder, "mnist")[0]
            times = {m: seconds(partial(METHODS[m], data, 10, 0)) for m in methods}
            print("mnist:", *(f"{method} {taken:.3f} s" for method, taken in times.items()))
        if "million" in args.parts:
            million()


if __name__ == "__main__":
    main()
