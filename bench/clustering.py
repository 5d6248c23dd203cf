"""How well the cluster around a random seed matches the seed's labelled class.

    python -m bench.clustering FOLDER [shapes] [digits] [networks]

FOLDER holds one CSV file for each name in SETS, with coordinates and a `label` column (-1 for
noise), and the networks as in bench.labelled_sets.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import networkit
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.cluster import HDBSCAN

import lapgraph as lg
from bench.labelled_sets import load, score_table
from bench.workloads import Array

SETS = (
    *("chainlink", "atom", "lsun", "wingnut", "target", "aggregation"),
    *("jain", "spiral", "compound", "flame", "chameleon_t4", "chameleon_t7"),
)
GROUPS = {"shapes": SETS, "digits": ["digits"], "networks": ["cora", "citeseer", "email"]}
Rows = NDArray[np.intp]
#: Gives, for each seed, one or more answers, of which the best is scored.
Method = Callable[[Array | lg.Graph, Rows], Iterable[Sequence[Rows]]]


def default(data: Array | lg.Graph, seeds: Rows) -> Iterable[Sequence[Rows]]:
    return ([cluster.nodes] for cluster in lg.local_clusters(data, seeds))


def best_candidate(data: Array | lg.Graph, seeds: Rows) -> Iterable[Sequence[Rows]]:
    return ([c.nodes for c in cluster.candidates] for cluster in lg.local_clusters(data, seeds))


def hdbscan(data: Array | lg.Graph, seeds: Rows) -> Iterable[Sequence[Rows]]:
    if isinstance(data, lg.Graph):
        return []
    labels = HDBSCAN(copy=True).fit_predict(data)
    return ([np.flatnonzero(labels == labels[s]) if labels[s] >= 0 else s[None]] for s in seeds)


def nibble(
    data: Array | lg.Graph, seeds: Rows, alpha: float, eps: float
) -> Iterable[Sequence[Rows]]:
    ours = data if isinstance(data, lg.Graph) else lg.knn_graph(data, 10)
    graph = networkit.Graph(ours.n_nodes)
    graph.addEdges(tuple(ends.astype(np.int64) for ends in sp.triu(ours.adjacency()).coords))
    search = networkit.scd.PageRankNibble(graph, alpha, eps)
    # An isolated seed is its own cluster.
    found = (search.expandOneCommunity(s) if graph.degree(s) else [s] for s in seeds.tolist())
    return ([np.array(list(nodes), dtype=np.intp)] for nodes in found)


METHODS: dict[str, Method] = {
    "lapgraph": default,
    "its best candidate": best_candidate,
    "HDBSCAN": hdbscan,
    "networkit 0.1, 1e-4": partial(nibble, alpha=0.1, eps=1e-4),
    "networkit 0.01, 1e-5": partial(nibble, alpha=0.01, eps=1e-5),
    # This setting takes up to seconds for one seed.
    "networkit 0.001, 1e-6 (5 seeds)": lambda data, seeds: nibble(data, seeds[:5], 0.001, 1e-6),
}


def f1(nodes: Rows, wanted: NDArray[np.bool_]) -> float:
    return float(2 * wanted[nodes].sum() / (len(nodes) + wanted.sum()))


def mean_scores(
    data: Array | lg.Graph, labels: Array, n_seeds: int, methods: Iterable[Method]
) -> list[float]:
    labelled = np.flatnonzero(labels >= 0)
    seeds = np.random.default_rng(0).choice(labelled, min(n_seeds, len(labelled)), replace=False)
    means = []
    for method in methods:
        scores = [
            max(f1(nodes, labels == labels[seed]) for nodes in answers)
            for seed, answers in zip(seeds, method(data, seeds), strict=False)
        ]
        means.append(float(np.mean(scores)) if scores else np.nan)
    return means


def read(folder: Path, name: str) -> tuple[Array | lg.Graph, Array]:
    if name not in SETS:
        return load(folder, name)
    columns = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return columns[:, :-1], columns[:, -1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(GROUPS))
    parser.add_argument("--seeds", type=int, default=30, help="seeds for each set")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    names = list(METHODS)[: 2 if args.no_peers else None]

    def score(name: str) -> list[float]:
        data, labels = read(args.folder, name)
        return mean_scores(data, labels, args.seeds, [METHODS[name] for name in names])

    print(score_table(names, {part: GROUPS[part] for part in args.parts}, score, 3))


if __name__ == "__main__":
    main()
