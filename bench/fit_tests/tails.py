"""How often moment matching gives a very small p-value when the null is true.

The residuals are held fixed, so that their resamples are the truth. Each in turn stands for the
data, among others drawn at random. The largest are taken far more often, and weighted to match;
the lower nine tenths, which cannot reach these levels, are left out.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata

import lapgraph as lg
from bench.fit_tests import level
from bench.fit_tests.runs import PreparedTest, print_row

N, LEVELS = 300, np.array([1e-2, 1e-3, 1e-4])


def six_events(rng, X):
    return 1.0 * (np.arange(len(X)) < 6)


def three_events(rng, X):
    return 1.0 * (np.arange(len(X)) < 3)


def noisy_spot(rng, X):
    return level.gaussian(rng, X) * np.where(np.sum((X - 0.5) ** 2, axis=1) < 0.03, 6, 1)


#: The null, the noise, and the number of nodes that lose their edges.
CASES = {
    "constant, Gaussian": (None, level.gaussian, 0),
    "constant, lognormal": (None, level.lognormal, 0),
    "constant, six events": (None, six_events, 0),
    "constant, lognormal, a lone node": (None, level.lognormal, 1),
    "constant, three events": (None, three_events, 0),
    "function, one noisy spot": (0.0, noisy_spot, 0),
}


def excess(case, n_draws, runs_in_a_stratum=150):
    """At each of LEVELS, the share of p-values at or below it, over the level."""
    argument, noise, n_lone = CASES[case]
    rng = np.random.default_rng(list(CASES).index(case))
    X = level.uniform(rng, N)
    source = X
    if n_lone:
        lone = sp.csr_array((n_lone, n_lone))
        source = lg.Graph(sp.block_diag([lg.knn_graph(X[n_lone:], 10).adjacency(), lone]))
    test = PreparedTest("smoothing", source)
    null = test.null(noise(rng, X), argument, rng)

    draws = null.resampler(test.design).draw(n_draws, rng)
    blocks = np.array_split(draws, n_draws // 512)
    table = np.vstack([test.statistics(block, null.tangent is None) for block in blocks])
    largest_first = np.argsort(rankdata(-table, axis=0).min(axis=1))
    shares = np.zeros(len(LEVELS))
    for start, end in pairwise([0, n_draws // 1000, n_draws // 100, n_draws // 10]):
        for draw in largest_first[rng.integers(start, end, runs_in_a_stratum)]:
            pvalue = test.judge(replace(null, residuals=draws[draw]), rng, None)
            shares += (pvalue <= LEVELS) * (end - start) / n_draws / runs_in_a_stratum
    return shares / LEVELS


def of_moments(runs):
    print_row(["Null and noise", *(f"{alpha:g}" for alpha in LEVELS)], header=True)
    found = {case: excess(case, 20 * runs) for case in CASES}
    for case, ratios in found.items():
        print_row([case, *ratios])
    return np.max(list(found.values())) <= 1.5
