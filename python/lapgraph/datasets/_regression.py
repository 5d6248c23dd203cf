"""The regression models of chapters 3 to 5."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from lapgraph._input import as_count, as_number, choose

_Array = NDArray[np.float64]

_LOW_DENSITY_FUNCTIONS: dict[str, Callable[[_Array], _Array]] = {
    "step": lambda x: np.where(x < 0, 1.0, -1.0),
    "root": lambda x: 4 * np.sign(x) * np.abs(x) ** 0.25,
    "doppler": lambda x: np.cos(4 * np.pi / np.cbrt(np.abs(x))),
}


@dataclass(frozen=True, eq=False)
class RegressionData:
    """A sample from the model ``y = f(X) + Gaussian noise``.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The noisy responses.
    signal : ndarray of shape (n_samples,)
        The true function at each point.
    latent : ndarray of shape (n_samples, dim)
        The coordinates of each point on its manifold; `X` itself in a flat model.
    """

    __module__ = "lapgraph.datasets"

    X: _Array
    y: _Array
    signal: _Array
    latent: _Array


def make_cosine(
    n_samples: int = 1000,
    *,
    n_features: int = 2,
    frequency: ArrayLike = 1,
    noise: float = 1.0,
    rng: int | np.random.Generator | None = None,
) -> RegressionData:
    """A product of cosines, at uniform points of ``[-1, 1]^d`` (Figure 3.1).

    The function is ``∏ √2·cos(frequency·π·x_j)``. For a whole frequency its mean square is 1
    and it is an eigenfunction of the Laplacian on the cube.

    Parameters
    ----------
    n_samples, n_features : int
        Number of points and of columns.
    frequency : float or array-like of shape (n_features,)
        Periods across the cube, for all columns or for each. A column with 0 has no effect.
    noise : float
        The standard deviation of the noise in `y`.
    rng : int or numpy.random.Generator, optional
        Source of randomness.

    Returns
    -------
    RegressionData
    """
    n, d = as_count(n_samples, "n_samples"), as_count(n_features, "n_features")
    periods = np.array([as_number(f, "frequency", 0, 2**53) for f in np.ravel(frequency)])
    if len(periods) not in (1, d):
        raise ValueError(f"frequency has {len(periods)} values. Give one, or {d}: one a column.")
    generator = np.random.default_rng(rng)

    X = generator.uniform(-1, 1, (n, d))
    factors = np.where(periods > 0, np.sqrt(2), 1) * np.cos(periods * np.pi * X)
    return _observe(X, factors.prod(axis=1), noise, generator)


def make_manifold(
    n_samples: int = 1000,
    *,
    n_features: int = 10,
    dim: int = 2,
    frequency: ArrayLike = 1,
    noise: float = 1.0,
    rng: int | np.random.Generator | None = None,
) -> RegressionData:
    """The problem of `make_cosine` in `dim` dimensions, bent into `n_features` (section 3.5).

    The cube is wound around circles in several directions at once, which curves it without
    stretching it: distances along the manifold are those of the cube. The manifold does not
    depend on `rng`, and the same `rng` gives the same `latent` and `y` for any `n_features`.

    Parameters
    ----------
    n_samples, n_features : int
        Number of points and of columns.
    dim : int
        The dimension of the manifold, at most `n_features`.
    frequency, noise, rng
        As in `make_cosine`.

    Returns
    -------
    RegressionData
    """
    dim = as_count(dim, "dim")
    n_features = as_count(n_features, "n_features", dim)
    flat = make_cosine(n_samples, n_features=dim, frequency=frequency, noise=noise, rng=rng)

    # Orthonormal columns make the projections on the rows an isometry, and winding a
    # projection around a circle at unit speed keeps it one.
    n_directions = max(dim, (n_features + 1) // 2)
    oblique = np.cos(np.outer(np.arange(1, n_directions - dim + 1), np.sqrt(np.arange(2, dim + 2))))
    directions = np.vstack([np.eye(dim), oblique])
    directions = directions @ np.linalg.inv(np.linalg.cholesky(directions.T @ directions)).T

    # The first `dim` directions make less than one turn, so the manifold never meets itself.
    turns = np.concatenate([np.full(dim, 0.9), np.linspace(1, 4, n_directions - dim)])
    n_wound = n_features - n_directions
    curvature = (np.pi * turns / np.abs(directions).sum(axis=1))[:n_wound]
    along = flat.X @ directions.T
    angle = along[:, :n_wound] * curvature
    X = np.hstack([np.cos(angle) / curvature, np.sin(angle) / curvature, along[:, n_wound:]])
    return replace(flat, X=X)


def make_separated_step(
    n_samples: int = 1000,
    *,
    separation: float | None = None,
    height: float = 1.0,
    noise: float = 1.0,
    rng: int | np.random.Generator | None = None,
) -> RegressionData:
    """A step across a gap in the data: the cluster assumption (5.9).

    The points are uniform on ``[0, 1/2 - r]`` and ``[1/2 + r, 1]``, where the function is
    `height` and ``-height``.

    Parameters
    ----------
    n_samples : int
        Number of points.
    separation : float, optional
        Half the gap, r. The default is ``log(n)² / (2n)``, as in Figure 5.1.
    height : float
        Half the step, theta.
    noise, rng
        As in `make_cosine`.

    Returns
    -------
    RegressionData
    """
    n = as_count(n_samples, "n_samples")
    if separation is None:
        separation = np.log(n) ** 2 / (2 * n)
    separation = as_number(separation, "separation", 0, 0.5, closed="left")
    height = as_number(height, "height", -np.inf, closed="neither")
    generator = np.random.default_rng(rng)

    side = generator.choice([-1.0, 1.0], n)
    x = 0.5 + side * generator.uniform(separation, 0.5, n)
    return _observe(x[:, None], -height * side, noise, generator)


def make_low_density(
    n_samples: int = 1000,
    *,
    function: Literal["step", "root", "doppler"] = "step",
    noise: float = 1.0,
    rng: int | np.random.Generator | None = None,
) -> RegressionData:
    """A function on ``[-1, 1]`` that is rough only where the data are sparse (5.17).

    The points come from two Gaussians of standard deviation 0.4, centred at the ends of the
    interval and cut off there. The density is 23 times lower in the middle than at the ends.

    Parameters
    ----------
    n_samples : int
        Number of points.
    function : {"step", "root", "doppler"}
        ``-sign(x)``, ``4·sign(x)·|x|^(1/4)`` or ``cos(4π·|x|^(-1/3))``: Figures 5.2 to 5.4.
    noise, rng
        As in `make_cosine`.

    Returns
    -------
    RegressionData
    """
    n = as_count(n_samples, "n_samples")
    signal = choose(_LOW_DENSITY_FUNCTIONS, function, "function")
    generator = np.random.default_rng(rng)

    from_end = stats.truncnorm.rvs(0, 2 / 0.4, scale=0.4, size=n, random_state=generator)
    x = generator.choice([-1.0, 1.0], n) * (1 - from_end)
    return _observe(x[:, None], signal(x), noise, generator)


def _observe(
    X: _Array, signal: _Array, noise: float, generator: np.random.Generator
) -> RegressionData:
    noise = as_number(noise, "noise", closed="left")
    return RegressionData(X, signal + generator.normal(0, noise, len(X)), signal, X)
