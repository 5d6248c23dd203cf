"""Universal kriging by dense algebra, from a public `Variogram`."""

import numpy as np


def semivariances(variogram, A, B):
    """Without the nugget, and from the definition."""
    matrix = np.eye(A.shape[1]) if variogram.anisotropy is None else variogram.anisotropy
    squares = (((A[:, None] - B)[..., : len(matrix)] @ matrix.T) ** 2).sum(axis=2)
    pairs = zip(variogram.sills, variogram.ranges, strict=True)
    return sum(sill * squares / (squares + reach**2) for sill, reach in pairs)


def field(variogram, X, rng, noise=True):
    covariance = variogram.sills.sum() - semivariances(variogram, X, X)
    covariance += (noise * variogram.nugget + 1e-10) * np.eye(len(X))
    return np.linalg.cholesky(covariance) @ rng.normal(size=len(X))


def posterior(variogram, X, y, Q):
    """The mean and the covariance of the surface at Q, by ordinary kriging."""
    ones = np.ones((len(X), 1))
    own = variogram.nugget * np.eye(len(X)) - semivariances(variogram, X, X)
    right = np.vstack([-semivariances(variogram, X, Q), np.ones(len(Q))])
    weights = np.linalg.solve(np.block([[own, ones], [ones.T, 0]]), right)
    return y @ weights[:-1], -semivariances(variogram, Q, Q) - right.T @ weights


def least_squares(variogram, X, y, design):
    """The coefficients of the design beside a constant, and their covariance."""
    covariance = variogram.sills.sum() - semivariances(variogram, X, X)
    design = np.c_[design, np.ones(len(X))]
    solved = np.linalg.solve(covariance + variogram.nugget * np.eye(len(X)), design)
    inverse = np.linalg.inv(design.T @ solved)
    return (inverse @ solved.T @ y)[:-1], inverse[:-1, :-1]


def correlations(covariance):
    return covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
