"""Tests of fit

`smoothing_test` is timed from the graph: its whole grid of rho, 999 permutations and the fitted
departure. scipy does less: 999 permutations at rho=1 alone, solved 32 at a time with an `splu`
factor (symmetric mode, minimum degree order) whose own cost is not counted. The second row
compares ``method="moments"`` with the first, and the third a linear null.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu
from sklearn.linear_model import LinearRegression

from bench import workloads
from bench.case import Case, Contender
from lapgraph import radius_graph, smoothing_test

RHO = 1.0


def cases(quick: bool) -> list[Case]:
    small = workloads.small(quick)
    n_resamples = 99 if quick else 999

    def prepare(X):
        return radius_graph(X, small.radius), workloads.response(X)

    def test(state, threads, **options):
        return state, smoothing_test(*state, n_resamples=n_resamples, n_jobs=threads, **options)

    def answer(outcome):
        """The p-value, and the statistic at the peer's rho."""
        state, result = outcome
        return result.pvalue, smoothing_test(*state, rho=RHO, n_resamples=19).statistic

    def factor(X):
        G, y = prepare(X)
        matrix = sp.csc_array(sp.eye_array(G.n_nodes) + RHO * G.laplacian())
        options = {"SymmetricMode": True}
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options), y - y.mean()

    def by_solves(state, threads):
        lu, y = state
        rng = np.random.default_rng(0)
        observed, count = np.mean(lu.solve(y) ** 2), 0
        for first in range(0, n_resamples, 32):
            block = np.array([rng.permutation(y) for _ in range(min(32, n_resamples - first))])
            count += np.sum(np.mean(lu.solve(block.T) ** 2, axis=0) >= observed)
        return (1 + count) / (1 + n_resamples), observed

    def find_the_same_wave(ours, theirs):
        """Both reject at their floor or below, and on the same departure."""
        rejected = max(ours.pvalue, theirs.pvalue) <= 1 / (1 + n_resamples)
        return bool(rejected and np.corrcoef(ours.departure, theirs.departure)[0, 1] > 0.9)

    def with_points(X):
        return X, prepare(X)

    def linear(state, threads):
        return test(state[1], threads, null=LinearRegression(), features=state[0])

    def result_only(outcome):
        return outcome[1]

    return [
        Case(
            name="permutations-small",
            title=f"{n_resamples} permutations over the grid, small",
            data=small.points,
            ours=Contender("lapgraph", test, prepare, answer, threaded=True),
            peers=[Contender("scipy splu, one rho", by_solves, factor)],
            agree=lambda ours, theirs: bool(np.allclose(ours, theirs, rtol=1e-6, atol=0)),
        ),
        Case(
            name="moments-small",
            title="moment-matched test over the grid, small",
            data=small.points,
            ours=Contender(
                "lapgraph", partial(test, method="moments"), prepare, result_only, threaded=True
            ),
            peers=[Contender("lapgraph, permutations", test, prepare, result_only)],
            agree=find_the_same_wave,
        ),
        Case(
            name="linear-small",
            title=f"{n_resamples} resamples of a linear null, small",
            data=small.points,
            ours=Contender("lapgraph", linear, with_points, result_only, threaded=True),
            peers=[Contender("lapgraph, permutations", test, prepare, result_only)],
            agree=lambda ours, theirs: ours.pvalue == theirs.pvalue,
        ),
    ]
