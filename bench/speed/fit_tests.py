"""Tests of fit

`smoothing_test` is timed from the graph: its whole grid of rho, 999 permutations and the fitted
departure. scipy does less: 999 permutations at rho=1 alone, solved 32 at a time with an `splu`
factor (symmetric mode, minimum degree order) whose own cost is not counted. The second row
compares ``method="moments"`` with the first, and the third a linear null. The last tests
sparse log counts on a 15-nearest-neighbour graph of cells. We give p-values over the whole grid,
and scanpy gives Moran's I alone, from a matrix that is already stored by gene.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu
from sklearn.linear_model import LinearRegression

from bench import workloads
from bench.case import Case, Contender
from lapgraph import knn_graph, radius_graph, smoothing_test

RHO = 1.0


def expression(n_cells: int, n_genes: int):
    """Cells in ten dimensions, and their genes. Every second gene rises along the first axis."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_cells, 10))
    levels = rng.normal(-2, 1.3, n_genes) + np.outer(X[:, 0], np.arange(n_genes) % 2) / 2
    return X, sp.csr_matrix(np.log1p(rng.poisson(np.exp(levels))), dtype=np.float32)


def genes_case(quick: bool) -> Case:
    n_cells, n_genes = (1000, 100) if quick else (3000, 2000)

    def prepare(data):
        return knn_graph(data[0], 15), data[1]

    def ours(state, threads):
        return -np.log(smoothing_test(*state, n_jobs=threads).pvalue)

    def for_scanpy(data):
        import numba
        from scanpy.metrics import morans_i

        numba.set_num_threads(1)
        G, counts = prepare(data)
        arguments = sp.csr_matrix(G.adjacency()), counts.T.tocsr()
        morans_i(arguments[0], arguments[1][:2])  # Compiles it.
        return partial(morans_i, *arguments)

    def rank_alike(ours, theirs):
        """The top tenth of either is in the top quarter of the other, nearly all."""
        one, other = (np.argsort(-np.nan_to_num(scores)) for scores in (ours, theirs))
        pairs = (one, other), (other, one)
        return all(np.isin(a[: n_genes // 10], b[: n_genes // 4]).mean() >= 0.9 for a, b in pairs)

    return Case(
        name="genes",
        title=f"{n_genes:,} genes on {n_cells:,} cells, with p-values",
        data=partial(expression, n_cells, n_genes),
        ours=Contender("lapgraph", ours, prepare, threaded=True),
        peers=[Contender("scanpy, Moran's I alone", lambda call, threads: call(), for_scanpy)],
        agree=rank_alike,
    )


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
        genes_case(quick),
    ]
