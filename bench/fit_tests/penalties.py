"""How often the default test rejects a penalised model whose family holds the truth."""

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, Ridge

from bench.fit_tests.runs import ALPHA, PreparedTest, margin, print_row

N, N_RESAMPLES = 200, 39


def linear(X):
    return 1 + X @ [2.0, -3.0]


def hill(X):
    """A multiple of the kernel below."""
    return 6 * np.exp(-2 * np.sum((X - [0.3, 0.6]) ** 2, axis=1))


#: A model, the mean of y, and the number of columns of noise that the model gets besides X.
MODELS = {
    "Ridge(30)": (Ridge(30), linear, 0),
    "Lasso()": (Lasso(), linear, 0),
    "Ridge(1000), 152 columns": (Ridge(1000), linear, 150),
    "Ridge(1000), 302 columns": (Ridge(1000), linear, 300),
    "KernelRidge(10)": (KernelRidge(10, kernel="rbf", gamma=2), hill, 0),
}


def rejection_rate(name, runs, departure=lambda X: 0.0):
    model, mean, n_idle = MODELS[name]
    rng = np.random.default_rng(list(MODELS).index(name))
    X = rng.random((N, 2))
    prepared = PreparedTest("smoothing", X)
    prepared.features = np.hstack([X, rng.random((N, n_idle))])
    responses = mean(X) + departure(X) + rng.standard_normal((runs, N))
    return np.mean([prepared.pvalue(y, model, rng, N_RESAMPLES) <= ALPHA for y in responses])


def wave(X):
    return 1.6 * np.prod(np.sin(6 * np.pi * X), axis=1)


def of_penalised_models(runs):
    print_row(["Null", "True", "With a wave added"], header=True)
    rates = {name: rejection_rate(name, runs) for name in MODELS}
    for name, rate in rates.items():
        print_row([name, rate, rejection_rate(name, runs // 4, wave)])
    return max(rates.values()) <= ALPHA + margin(runs, len(rates))
