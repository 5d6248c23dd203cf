"""A known surface, and the scores of a fit to it."""

import numpy as np

from lapgraph import Kriging, LaplacianSmoothing


def wave(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def sample(n, noise, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, wave(X) + noise * rng.normal(size=n)


def fit(X, y, **params):
    return Kriging(**params).fit(X, y)


def smoothed(X, y, **params):
    return LaplacianSmoothing(**params).fit(X, y)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def covered(model, X, y, coverage=0.9, **options):
    low, high = model.predict_interval(X, coverage, **options)
    return np.mean((low <= y) & (y <= high))


QUERIES = sample(1500, 0, seed=100)[0]


def error(model):
    """The distance from the wave, over the unit square."""
    return rms(model.predict(QUERIES) - wave(QUERIES))
