"""How often the tests reject a null that is true."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.linear_model import LinearRegression

from bench.fit_tests.runs import ALPHA, GRIDS, PreparedTest, margin, print_row

RUNS_ON_A_DESIGN = 200


def uniform(rng, n):
    return rng.random((n, 2))


def repeated(rng, n):
    """A quarter as many places as rows, some of them taken far more often than others."""
    places = uniform(rng, n // 4)
    return places[rng.choice(len(places), n, p=rng.dirichlet(np.ones(len(places))))]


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


def wave(X):
    return np.sin(5 * X[:, 0]) * X[:, 1]


SETTINGS = {
    "Gaussian": (uniform, gaussian),
    "heavy-tailed": (uniform, heavy_tailed),
    "skewed": (uniform, skewed),
    "repeated rows": (repeated, gaussian),
    "disconnected": (islands, gaussian),
    "unequal variances": (uniform, unequal),
    "lognormal": (uniform, lognormal),
}


@dataclass(frozen=True)
class TrueNull:
    argument: object
    mean: object


NULLS = {
    "constant": TrueNull(None, lambda X: 3.0),
    "function": TrueNull(wave, wave),
    "regressor": TrueNull(LinearRegression(), lambda X: 1 + X @ [2.0, -3.0]),
}


def rejection_rate(test, null, setting, runs, n, moments=False):
    points, noise = SETTINGS[setting]
    hypothesis = NULLS[null]
    cell = [list(GRIDS).index(test), list(NULLS).index(null), list(SETTINGS).index(setting)]
    rng = np.random.default_rng([n, *cell])
    rejections = 0
    for run in range(runs):
        if run % RUNS_ON_A_DESIGN == 0:
            X = points(rng, n)
            prepared = PreparedTest(test, X, moments)
            assert points is not islands or prepared.n_components >= 5
        y = hypothesis.mean(X) + noise(rng, X)
        rejections += prepared.pvalue(y, hypothesis.argument, rng) <= ALPHA
    return rejections / runs


def of_resampling(runs):
    return _table(list(product(GRIDS, NULLS)), runs, n=200, moments=False)


def of_moments(runs):
    return _table(list(product(["smoothing"], NULLS)), runs, n=1000, moments=True)


def _table(rows, runs, n, moments):
    print_row(["Test", "Null", *SETTINGS], header=True)
    rates = []
    for test, null in rows:
        # Permutation assumes one distribution of the noise.
        settings = [s for s in SETTINGS if (null, s) != ("constant", "unequal variances")]
        found = {s: rejection_rate(test, null, s, runs, n, moments) for s in settings}
        print_row([test, null, *(found.get(s, "") for s in SETTINGS)])
        rates += found.values()
    limit = ALPHA + margin(runs, len(rates))
    print(f"\nMean {np.mean(rates):.4f}, largest {max(rates):.4f}, limit {limit:.4f}.")
    return max(rates) <= limit
