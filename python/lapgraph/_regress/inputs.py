"""Checking the data that an estimator is given."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from lapgraph._input import Floats, as_points, as_values, as_weights

_MOST_WEIGHT = 1e250  # Sums of weights, and rho, which is in their unit, must stay finite.


def check_points(estimator: BaseEstimator, X: Any, *, reset: bool, name: str = "X") -> NDArray[Any]:
    """Finite points. Their columns are recorded if `reset`, and otherwise must match the record."""
    points = _in_both_wordings(lambda: as_points(X, name), X)
    table = X if hasattr(X, "columns") else points
    validate_data(estimator, table, reset=reset, skip_check_array=True)
    return points


def check_targets(estimator: BaseEstimator, y: Any, n_rows: int) -> Floats:
    """Finite targets, of shape (n_rows,) or (n_rows, m)."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    targets = _in_both_wordings(lambda: as_values(y, n_rows, "y"), y, ensure_2d=False)
    if targets.size == 0:
        raise ValueError(f"y needs at least one column, but has shape {targets.shape}.")
    return targets


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """A checked copy of the weights, or ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_weights(sample_weight, n_rows, "sample_weight")
    if not 1 / _MOST_WEIGHT <= weights.max() <= _MOST_WEIGHT:
        raise ValueError(
            f"The largest sample_weight must be from {1 / _MOST_WEIGHT:.0e} to {_MOST_WEIGHT:.0e}, "
            f"but row {weights.argmax()} has {weights.max():.1e}. Divide the weights by it."
        )
    return weights.copy()


def check_per_column(value: ArrayLike, n_columns: int, name: str) -> Floats:
    """One finite number of at least 0 for each column, from that many or from one for all."""
    numbers = as_values(
        np.full(n_columns, value) if np.ndim(value) == 0 else value, n_columns, name
    )
    if numbers.ndim != 1 or (numbers < 0).any():
        raise ValueError(f"{name} must be {n_columns} numbers of at least 0, not {value!r}.")
    return numbers.copy()


def standardize(y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns with weighted mean 0 and variance 1, and their means and spreads."""
    origin = y[np.argmax(weights)]
    shares = weights / weights.max()
    shares /= shares.sum()
    # Halved, so that the difference of two finite numbers is finite.
    shifted = y / 2
    shifted -= origin / 2
    shifted[weights == 0] = 0
    extent = np.maximum(shifted.max(axis=0), -shifted.min(axis=0))
    extent[extent == 0] = 0.5
    shifted /= extent  # Now the squares neither overflow nor vanish.
    mean = shares @ shifted
    shifted -= mean
    spread = np.sqrt(np.einsum("i,ij,ij->j", shares, shifted, shifted))
    spread[spread == 0] = 1
    shifted /= spread
    return shifted, 2 * (origin / 2 + mean * extent), 2 * spread * extent


def _in_both_wordings(
    convert: Callable[[], NDArray[Any]], data: Any, **options: Any
) -> NDArray[Any]:
    """Our errors name the argument and the row; other tools look for scikit-learn's phrases."""
    try:
        return convert()
    except (TypeError, ValueError) as ours:
        try:
            check_array(data, dtype=np.float64, ensure_all_finite=False, **options)
        except (TypeError, ValueError) as theirs:
            raise type(theirs)(f"{ours}\n{theirs}") from None
        raise
