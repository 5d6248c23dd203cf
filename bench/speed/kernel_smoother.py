"""Kernel smoothing

`KernelSmoother` with a given bandwidth, from the points to the predictions. The peer sums the pairs
within the bandwidth of two kd-trees. In the last row the queries and the result take 240 MB.
"""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from bench import workloads
from bench.case import Case, Contender, close
from lapgraph import KernelSmoother


def _data(workload, n_queries):
    X = workload.points()
    return X, workloads.response(X), np.random.default_rng(1).random((n_queries, 2))


def _ours(bandwidth, data, threads):
    X, y, queries = data
    return KernelSmoother(bandwidth, n_jobs=threads).fit(X, y).predict(queries)


def _scipy(bandwidth, data, threads):
    X, y, queries = data
    near, known = (cKDTree(points, balanced_tree=False) for points in (queries, X))
    pairs = near.sparse_distance_matrix(known, bandwidth, output_type="ndarray")
    weights = 1 - (pairs["v"] / bandwidth) ** 2
    return np.bincount(pairs["i"], weights * y[pairs["j"]]) / np.bincount(pairs["i"], weights)


def cases(quick: bool) -> list[Case]:
    small = workloads.small(quick)

    def case(name, title, bandwidth, n_queries, with_peers=True):
        def contender(label, run, **options):
            return Contender(label, partial(run, bandwidth), answer=lambda r: r[:1000], **options)

        return Case(
            name=f"kernel-{name}",
            title=f"small, {n_queries:,} queries, {title}",
            data=partial(_data, small, n_queries),
            ours=contender("lapgraph", _ours, threaded=True),
            peers=[contender("scipy", _scipy)] if with_peers else [],
            agree=close(1e-9),
        )

    return [
        case("narrow", "30 points a window", small.radius, small.n),
        case("wide", "3,000 points a window", 10 * small.radius, small.n // 20),
        case("stream", "30 points a window", small.radius, small.n * (10 if quick else 100), False),
    ]
