"""The default fit

`LaplacianSmoothing().fit` on towns: merging repeated rows, building the graph, tuning, and the
final solve. The peer does the last of these alone: one pyamg solve, handed the matrix of our graph
at the rho that we choose for first-order smoothing. It goes to a residual of 1e-8, as in the
smoothing cases, while the fit stops once its error is far below the noise.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from bench import workloads
from bench.case import Case, Contender
from bench.speed import _peers
from bench.workloads import Array, Workload
from lapgraph import LaplacianSmoothing


@dataclass(frozen=True)
class Sample:
    X: Array
    y: Array
    A: sp.csr_array
    b: Array
    node_of_row: np.ndarray

    @classmethod
    def of(cls, workload: Workload, presorted: bool = False) -> "Sample":
        X = workload.points(presorted)
        y = workloads.response(X)
        model = LaplacianSmoothing(order=1, extension="nearest").fit(X, y)
        node = model.node_of_row_
        A = _peers.smoothing_matrix(model.graph_.adjacency(), model.rho_, np.bincount(node))
        return cls(X, y, A, np.bincount(node, y), node)


def _alike(ours: Array, theirs: Array) -> bool:
    """The default may choose the second order, so the fits need only be close: the noise is 1."""
    return bool(np.sqrt(np.mean((ours - theirs) ** 2)) < 0.15)


def cases(quick: bool) -> list[Case]:
    towns = workloads.towns(quick)
    ours = Contender(
        "lapgraph",
        lambda sample, _: LaplacianSmoothing().fit(sample.X, sample.y),
        answer=lambda model: model.fitted_values_,
        facts=lambda model: {"rho": model.rho_, "order": model.order_},
        threaded=True,
    )
    pyamg = Contender("pyamg", lambda s, _: _peers.classical_cg(s.A, s.b)[s.node_of_row])
    return [
        Case(
            name="fit-towns",
            title="default fit, towns",
            data=partial(Sample.of, towns),
            presorted=partial(Sample.of, towns, presorted=True),
            ours=ours,
            peers=[pyamg],
            agree=_alike,
            targets=(1, 3),
        )
    ]
