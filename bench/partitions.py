"""How well LaplacianClustering matches known classes, and its speed and memory.

    python -m bench.partitions FOLDER [accuracy] [further] [million]

FOLDER is as in bench.labelled_sets. classes/battery.npz holds further sets as NAME_X and NAME_y.
The score is the adjusted Rand index over the rows that are not noise in truth; rows that a method
calls noise count as one cluster. Methods marked "k" are given the number of classes.
"""

import argparse
import random
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import HDBSCAN, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import lapgraph as lg
from bench.labelled_sets import FURTHER, REAL, Labels, load, score_table

SHAPES = ("3-spiral", "D31", "R15", "aggregation", "chainlink", "compound", "flame", "jain")
EMBEDDINGS = ("banking77", "clinc30_oos", "worm")
GROUPS = {
    "real sets": (*REAL, *EMBEDDINGS),
    "shapes": [f"shape_{name}" for name in SHAPES],
    "networks": ("cora", "citeseer", "email"),
}


def ours(data: Any, count: int | None) -> Labels:
    return lg.LaplacianClustering(count, n_jobs=1).fit(data).labels_


def hdbscan(data: Any, count: int) -> Labels | None:
    return None if isinstance(data, lg.Graph) else HDBSCAN(15, copy=True).fit_predict(data)


def leiden(data: Any, count: int) -> Labels:
    import igraph

    graph = data if isinstance(data, lg.Graph) else lg.knn_graph(data, 15)
    edges = np.column_stack(sp.triu(graph.adjacency()).coords)
    random.seed(0)  # igraph draws from it.
    return np.array(igraph.Graph(graph.n_nodes, edges).community_leiden("modularity").membership)


def spectral(data: Any, count: int) -> Labels:
    affinity = "nearest_neighbors"
    if isinstance(data, lg.Graph):
        data, affinity = sp.csr_matrix(data.adjacency()), "precomputed"
    with warnings.catch_warnings(action="ignore"):  # Of graphs that are not connected.
        model = SpectralClustering(count, affinity=affinity, random_state=0)
        return np.asarray(model.fit_predict(data))


METHODS: dict[str, Callable[[Any, int], Labels | None]] = {
    "lapgraph": lambda data, count: ours(data, None),
    "lapgraph, k": ours,
    "HDBSCAN": hdbscan,
    "Leiden": leiden,
    "SpectralClustering, k": spectral,
}


def read(folder: Path, name: str) -> tuple[Any, Labels]:
    """The data, and classes in which -1 is noise."""
    battery = np.load(folder / "classes" / "battery.npz")
    if f"{name}_X" in battery:
        return battery[f"{name}_X"], battery[f"{name}_y"]
    data, truth = load(folder, name)
    return data, truth - (name == "clinc30_oos")  # Its lowest label is "out of scope".


def scores(folder: Path, methods: list[str], name: str) -> list[float]:
    data, truth = read(folder, name)
    known = truth >= 0
    runs = (METHODS[method](data, len(np.unique(truth[known]))) for method in methods)
    return [
        np.nan if run is None else adjusted_rand_score(truth[known], run[known]) for run in runs
    ]


def million() -> None:
    """Twenty round clusters that touch, in a lattice."""
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=1_000_000)
    X = 6.0 * np.column_stack(np.divmod(truth, 5)) + rng.normal(size=(len(truth), 2))
    start = time.process_time()
    index = adjusted_rand_score(truth, ours(X, None))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"a million: {time.process_time() - start:.0f} s, {peak:.1f} GB, index {index:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["accuracy", "further", "million"])
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    methods = list(METHODS)[: 2 if args.no_peers else None]
    battery = [
        key[:-2] for key in np.load(args.folder / "classes" / "battery.npz") if key[-1] == "X"
    ]
    parts = {"accuracy": {"battery": battery, **GROUPS}, "further": {"mean": FURTHER}}
    with threadpool_limits(1):
        for part, groups in parts.items():
            if part in args.parts:
                print(score_table(methods, groups, partial(scores, args.folder, methods), 3))
        if "million" in args.parts:
            million()


if __name__ == "__main__":
    main()
