"""Series estimators and their exact risk, for every number of terms at once.

Each estimator here is ``B[:, :K] @ A[:, :K].T @ y``. Given the points, its mean squared error
over unit noise has a closed form, so the experiments repeat over designs and never draw noise.
"""

import itertools

import numpy as np

from bench.thesis.findings import Array


def series_risk(analysis: Array, synthesis: Array, signal: Array, target: Array) -> Array:
    """The risk for K = 1, 2, ..., where `analysis` is A and `synthesis` is B.

    `signal` is the true function at the rows of A, and `target` at the rows of B.
    """
    fits = np.cumsum(synthesis * (signal @ analysis), axis=1)
    bias = np.mean((fits - target[:, None]) ** 2, axis=0)
    products = (analysis.T @ analysis) * (synthesis.T @ synthesis)
    return bias + products.cumsum(axis=0).cumsum(axis=1).diagonal() / len(target)


def projection_risk(basis: Array, signal: Array) -> Array:
    """The in-sample risk of projecting on the first K orthonormal columns."""
    missed = signal @ signal - np.cumsum((signal @ basis) ** 2)
    return (missed + np.arange(1, basis.shape[1] + 1)) / len(signal)


def cube_modes(count: int, dim: int) -> tuple[Array, Array]:
    """The first Neumann modes of ``[-1, 1]^dim``: their wave numbers and their eigenvalues."""
    per_axis = count if dim == 1 else int(2 * count ** (1 / dim)) + 1
    waves = np.array(sorted(itertools.product(range(per_axis), repeat=dim), key=np.linalg.norm))
    return waves[:count], (np.pi / 2) ** 2 * (waves[:count] ** 2).sum(axis=1)


def cosine_basis(X: Array, count: int) -> Array:
    """Those modes at the rows of X. They are orthonormal for uniform points (4.7)."""
    waves, _ = cube_modes(count, X.shape[1])
    factors = np.where(waves > 0, np.sqrt(2), 1) * np.cos(np.pi / 2 * (X[:, None] + 1) * waves)
    return factors.prod(axis=2)


def least_squares_basis(X: Array, count: int) -> Array:
    """Orthonormal columns whose first K span the first K cosines at these points (5.12)."""
    return np.linalg.qr(cosine_basis(X, count)).Q


def tuned(risks: Array) -> Array:
    """The runs at the tuning with the least mean risk. Axis 0 is the run; the rest are tunings."""
    flat = risks.reshape(len(risks), -1)
    return flat[:, flat.mean(axis=0).argmin()]
