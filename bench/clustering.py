"""How well the cluster around a random seed matches the seed's labelled class.

    python -m bench.clustering FOLDER

FOLDER holds one CSV file for each name in SETS, with coordinates and a `label` column (-1 for
noise), and email-Eu-core as email_edges.csv (u, v) and email_labels.csv (node, label).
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
from sklearn.datasets import load_digits

import lapgraph as lg
from bench.tables import table
from bench.workloads import Array

SETS = (
    *("chainlink", "atom", "lsun", "wingnut", "target", "aggregation"),
    *("jain", "spiral", "compound", "flame", "chameleon_t4", "chameleon_t7"),
)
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


def read(path: Path) -> Array:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def email(folder: Path) -> tuple[lg.Graph, Array]:
    labels = read(folder / "email_labels.csv")[:, 1]
    u, v = read(folder / "email_edges.csv").astype(int).T
    upper = sp.coo_array((np.ones(len(u)), (u, v)), shape=(len(labels), len(labels)))
    return lg.Graph(upper + upper.T), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=30, help="seeds for each set")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    names = list(METHODS)[: 2 if args.no_peers else None]
    score = partial(mean_scores, n_seeds=args.seeds, methods=[METHODS[name] for name in names])

    scores = {}
    for name in SETS:
        columns = read(args.folder / f"{name}.csv")
        scores[name] = score(columns[:, :-1], columns[:, -1])
    scores["**mean of the twelve**"] = np.mean(list(scores.values()), axis=0).tolist()
    scores["digits"] = score(*load_digits(return_X_y=True))
    scores["email-Eu-core"] = score(*email(args.folder))
    rows = [
        [name, *("" if np.isnan(value) else f"{value:.3f}" for value in values)]
        for name, values in scores.items()
    ]
    print(table(["Set", *names], rows))


if __name__ == "__main__":
    main()
