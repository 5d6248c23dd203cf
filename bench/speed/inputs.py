"""Queries and frames

Queries are in kd-tree order, on trees that are built already. `LAPGRAPH_DATA` names the folder of
the real sets.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial import cKDTree
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from bench import workloads
from bench.case import Case, Contender, close
from lapgraph import KDTree, knn_graph
from lapgraph._input import read_points


def _points_and_queries(w):
    queries = w.draw(np.random.default_rng(1), w.n)
    return w.points(presorted=True), queries[cKDTree(queries).indices]


def _query_case(w, name, title, ours, theirs, answer):
    def contender(label, tree, search):
        def prepare(data):
            return tree(data[0]), data[1]

        return Contender(label, lambda state, n: search(*state, n), prepare, answer)

    return Case(
        f"{name}-{w.name}",
        f"{title}, {w.n:,} queries, {w.name}",
        partial(_points_and_queries, w),
        contender("lapgraph", KDTree, ours),
        [contender("SciPy", cKDTree, theirs)],
    )


def _nearest_case(w, k):
    return _query_case(
        w,
        f"query{k}",
        f"{k} nearest",
        lambda tree, Q, threads: tree.query(Q, k, n_jobs=threads),
        lambda tree, Q, threads: tree.query(Q, k, workers=threads),
        lambda found: found[1],
    )


def _radius_case(w):
    return _query_case(
        w,
        "ball",
        "30 within a radius",
        lambda tree, Q, threads: tree.query_radius(Q, w.radius, n_jobs=threads),
        lambda tree, Q, threads: tree.query_ball_point(Q, w.radius, workers=threads),
        lambda lists: np.array([sum(rows) for rows in lists]),
    )


def _mixed_frame(n):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (n, 4)), columns=list("abcd"))
    return table.astype({"a": "float64", "b": "float32", "c": "bool", "d": "Int64"})


def _frame_case(n):
    return Case(
        "frame",
        f"reading a frame of four types, {n:,} rows",
        partial(_mixed_frame, n),
        Contender("lapgraph", lambda frame, _: read_points(frame)[0]),
        [Contender("scikit-learn", lambda frame, _: check_array(frame, dtype=np.float64))],
    )


def _text_case(folder):
    def rows():
        counts = np.load(folder / "classes" / "basehock.npz")["counts"]
        return TfidfTransformer().fit_transform(sp.csr_array(counts))

    def ours(X, threads):
        return knn_graph(X, 10, metric="cosine", n_jobs=threads)

    def theirs(X, _):
        return NearestNeighbors(n_neighbors=10, metric="cosine").fit(X).kneighbors_graph()

    return Case(
        "basehock",
        "10-NN graph, TF-IDF rows of basehock",
        rows,
        Contender("lapgraph", ours, answer=lambda graph: graph.degree),
        [Contender("scikit-learn", theirs, answer=lambda lists: lists.maximum(lists.T).sum(1).A1)],
        agree=close(0.02),  # We keep all of the repeated documents that tie.
    )


def cases(quick: bool) -> list[Case]:
    plane, cube = (w.resized(w.n // 3) for w in (workloads.plane(quick), workloads.cube(quick)))
    found = [
        *(_nearest_case(w, k) for w in (plane, cube) for k in (1, 10)),
        _radius_case(plane),
        _frame_case(3 * plane.n),
    ]
    if folder := os.environ.get("LAPGRAPH_DATA"):
        found.append(_text_case(Path(folder)))
    return found
