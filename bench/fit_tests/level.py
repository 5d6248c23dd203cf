"""How often the tests reject a null that is true."""

import numpy as np
from sklearn.linear_model import LinearRegression

from bench.fit_tests.runs import ALPHA, N_RESAMPLES, PreparedTest, margin, print_row

N, RUNS_ON_A_DESIGN, GROUP_SIZE = 200, 50, 10


def uniform(rng, n):
    return rng.random((n, 2))


def repeated(rng, n):
    """A quarter as many places as rows, some of them taken far more often than others."""
    places = uniform(rng, n // 4)
    return places[rng.choice(len(places), n, p=rng.dirichlet(np.ones(len(places))))]


def replicated(rng, n):
    return uniform(rng, n // 12)[np.arange(n) % (n // 12)]


def a_tenth_twice(rng, n):
    return uniform(rng, n)[np.arange(n) % round(n / 1.1)]


def tracks(rng, n):
    """Short random walks, each of which is a group."""
    steps = rng.normal(0, 0.03, (n // GROUP_SIZE, GROUP_SIZE, 2))
    return (uniform(rng, len(steps))[:, None] + steps.cumsum(axis=1)).reshape(n, 2)


def skewed_x(rng, n):
    return rng.lognormal(size=(n, 1))


def islands(rng, n):
    """Five clumps, too far apart for any edge."""
    return 0.05 * uniform(rng, n) + np.arange(n)[:, None] % 5 * [0.2, 0.1]


def gaussian(rng, X):
    return rng.standard_normal(len(X))


def heavy_tailed(rng, X):
    return rng.standard_t(3, len(X))


def skewed(rng, X):
    return rng.exponential(size=len(X)) - 1


def lognormal(rng, X):
    """A skewness of 33, of which most samples show a small part."""
    return rng.lognormal(0, 1.5, len(X)) - np.exp(1.5**2 / 2)


def unequal(rng, X):
    """The standard deviation grows tenfold across the square."""
    return 10 ** X[:, 0] * gaussian(rng, X)


def skewed_and_unequal(rng, X):
    return np.where(X[:, 0] > 0.8, 10, 1) * lognormal(rng, X)


def proportional(rng, X):
    return X[:, 0] * gaussian(rng, X)


def of_the_site(rng, X):
    return gaussian(rng, X)[np.unique(X[:, 0], return_inverse=True)[1]]


def half_of_the_site(rng, X):
    return of_the_site(rng, X) + gaussian(rng, X)


def half_of_the_group(rng, X):
    return gaussian(rng, X)[np.arange(len(X)) // GROUP_SIZE] + gaussian(rng, X)


def wave(X):
    return np.sin(5 * X[:, 0]) * X[:, -1]


DESIGNS = {
    "Gaussian": (uniform, gaussian),
    "heavy-tailed": (uniform, heavy_tailed),
    "exponential": (uniform, skewed),
    "lognormal": (uniform, lognormal),
    "disconnected": (islands, gaussian),
    "repeated rows": (repeated, gaussian),
    "a tenth of the records twice": (a_tenth_twice, of_the_site),
    "noise shared at sites": (repeated, half_of_the_site),
    "noise shared in groups": (tracks, half_of_the_group),
    "unequal variances": (uniform, unequal),
    "noise in proportion to a skewed x": (skewed_x, proportional),
    "lognormal and unequal": (uniform, skewed_and_unequal),
    "noise shared at well replicated sites": (replicated, half_of_the_site),
}
#: Here y does depend on X, through its noise.
UNEQUAL = unequal, proportional, skewed_and_unequal
#: The argument, and a mean of y that makes it true.
NULLS = {
    "constant": (None, lambda X: 3.0),
    "function": (wave, wave),
    "linear": (LinearRegression(), lambda X: 1 + 2 * X[:, 0] - 3 * X[:, -1]),
}
#: The test and its number of resamples, which is None for moments.
METHODS = {
    "smoothing": ("smoothing", N_RESAMPLES),
    "eigenmaps": ("eigenmaps", N_RESAMPLES),
    "moments": ("smoothing", None),
}


def rejection_rates(design, null, methods, runs):
    """Each method sees the same data sets."""
    (points, noise), (argument, mean) = DESIGNS[design], NULLS[null]
    rng = np.random.default_rng([list(DESIGNS).index(design), list(NULLS).index(null)])
    groups = np.arange(N) // GROUP_SIZE if points is tracks else None
    tests, counts = zip(*(METHODS[method] for method in methods), strict=True)
    pvalues = []
    for run in range(runs):
        if run % RUNS_ON_A_DESIGN == 0:
            X = points(rng, N)
            prepared = {test: PreparedTest(test, X, groups=groups) for test in set(tests)}
        hypothesis = prepared[tests[0]].null(mean(X) + noise(rng, X), argument, rng)
        pairs = zip(tests, counts, strict=True)
        pvalues.append([prepared[test].judge(hypothesis, rng, count) for test, count in pairs])
    return np.mean(np.array(pvalues) <= ALPHA, axis=0)


def of_designs(runs):
    print(f"Each cell: {', '.join(METHODS)}.\n")
    print_row(["Design", *NULLS], header=True)
    rates = []
    for design, (_, noise) in DESIGNS.items():
        nulls = [null for null in NULLS if null != "constant" or noise not in UNEQUAL]
        found = {null: rejection_rates(design, null, METHODS, runs) for null in nulls}
        print_row([design, *(", ".join(f"{r:.3f}" for r in found.get(n, [])) for n in NULLS)])
        rates += found.values()
    limit = ALPHA + margin(runs, np.size(rates))
    print(f"\nMean {np.mean(rates):.4f}, largest {np.max(rates):.4f}, limit {limit:.4f}.")
    return np.max(rates) <= limit
