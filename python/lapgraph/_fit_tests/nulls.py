"""The three kinds of null: what each leaves of y, and how that is resampled."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lapgraph._fit_tests import refits
from lapgraph._fit_tests.penalties import without_bias
from lapgraph._input import Floats, as_real, largest_magnitude

#: Yields the given number of resampled residuals, with a mean square of 1.
Resampler = Callable[[int, np.random.Generator], Iterator[Floats]]


@dataclass(frozen=True)
class Null:
    """What is left of y under a null: ``unit * residuals``, the latter with a mean square of 1.

    If nothing is left, both are zero.
    """

    residuals: Floats
    unit: float
    resample: Resampler
    #: Whether resamples move the residuals, or only flip their signs.
    permutes: bool = False

    @property
    def has_offset(self) -> bool:
        """Whether the residuals have a mean, which a fitted constant would have taken out."""
        return bool(abs(self.residuals.mean()) > 1e-6)


def is_regressor(null: object) -> bool:
    return hasattr(null, "fit") and hasattr(null, "predict")


def needs_features(null: object) -> bool:
    return is_regressor(null) or callable(null)


def make_null(null: Any, y: Floats, features: Any, threads: int, rng: np.random.Generator) -> Null:
    """The null that a user's argument stands for."""
    if null is None:
        size = float(np.abs(y).max())
        power = 2.0 ** (math.frexp(size)[1] - 1)  # Dividing by it is exact, and averts overflow.
        centred = y / power - y[0] / power
        residuals, unit = _normalize(centred - centred.mean())
        return Null(residuals, power * unit, partial(_permutations, residuals), permutes=True)

    if not is_regressor(null):
        name = "null(X)" if callable(null) else "null"
        given = null(features) if callable(null) else null
        values = as_vector(np.full(len(y), given) if np.ndim(given) == 0 else given, len(y), name)
        residuals, unit = _normalize(_left_over(y, values))
        return Null(residuals, unit, partial(_sign_flips, residuals))

    return _fitted_null(refits.seeded_clone(null, rng), y, features, threads)


def _fitted_null(model: Any, y: Floats, features: Any, threads: int) -> Null:
    trained = refits.fit(model, features, y)
    if (freer := without_bias(trained, features, y)) is not None:
        model, trained = freer, refits.fit(freer, features, y)
    fitted = as_vector(refits.predict(trained, features), len(y), "null.predict(X)")
    residuals, unit = _normalize(_left_over(y, fitted))
    if unit == 0:
        return Null(residuals, unit, partial(_sign_flips, residuals))

    def wild_bootstrap(count: int, rng: np.random.Generator) -> Iterator[Floats]:
        responses = (fitted + unit * noise for noise in _sign_flips(residuals, count, rng))
        for block in refits.residuals_of(model, features, responses, threads):
            if not np.isfinite(block).all():
                raise ValueError("null predicted NaN or infinity when refitted to a resample.")
            # Each fit shrinks the residuals again. Fine scales would notice, were that not undone.
            left = block / unit
            sizes = np.sqrt(np.mean(left * left, axis=1, keepdims=True))
            yield from np.divide(left, sizes, out=left, where=sizes > 0)

    return Null(residuals, unit, wild_bootstrap)


def as_vector(values: Any, n_rows: int, name: str) -> Floats:
    """One finite float64 for each row. A single column will do."""
    array = as_real(values, name).astype(np.float64, copy=False)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{name} must have one value for each of the {n_rows} rows, not shape {array.shape}."
        )
    largest_magnitude(array, name)
    return array.ravel()


def _left_over(y: Floats, fitted: Floats) -> Floats:
    """The residuals, unless they are only the rounding of an exact fit, which has patterns too."""
    residuals = y - fitted
    rounding = max(4e-15 * np.abs(y).max(), 1e-11 * np.ptp(y))
    return residuals if np.abs(residuals).max() > rounding else np.zeros_like(y)


def _normalize(values: Floats) -> tuple[Floats, float]:
    size = float(np.abs(values).max())
    if size == 0:
        return values, 0.0
    scaled = values / size
    root = float(np.sqrt(np.square(scaled).sum() / len(scaled)))
    return scaled / root, size * root


def _permutations(residuals: Floats, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    return (rng.permutation(residuals) for _ in range(count))


def _sign_flips(residuals: Floats, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    return (np.copysign(residuals, rng.random(len(residuals)) - 0.5) for _ in range(count))
