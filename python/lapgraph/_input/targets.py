"""Reading what belongs to each row or column: targets, labels, weights and scales."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lapgraph._input.arrays import Floats, as_values, as_weights, first_row
from lapgraph._input.categories import is_present
from lapgraph._input.containers import as_masked, in_memory
from lapgraph._input.tables import frame_columns, is_frame

_MOST_WEIGHT = 1e250  # Sums of weights, and rho, which is in their unit, must stay finite.


def read_targets(y: Any, n_rows: int) -> Floats:
    """Of shape (n_rows,) or (n_rows, m), with NaN wherever a value is missing or masked."""
    targets = as_values(y, n_rows, "y", allow_nan=True)
    if targets.size == 0:
        raise ValueError(f"y needs at least one column, but has shape {targets.shape}.")
    if (empty := np.atleast_1d(np.isnan(targets).all(axis=0))).any():
        where = f" in column {first_row(empty)}" if targets.ndim == 2 else ""
        raise ValueError(f"y has no observation{where}: every value is NaN or missing.")
    return targets


def read_labels(
    y: Any, n_rows: int, name: str = "y", *, unlabelled: int | None = -1
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's place among them: -1 if it is `unlabelled` or missing."""
    y = in_memory(y, name)
    held = np.column_stack([*frame_columns(y).values()]) if is_frame(y) else as_masked(y)
    labels = np.asarray(held)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        labels = np.array(y, dtype=object)  # Or NaN and -1 would turn into text.
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"{name} must have shape ({n_rows},), not {labels.shape}.")
    labels = labels.ravel()
    if labels.dtype.kind in "OSU":
        marks: tuple[object, ...] = ("nan",)  # Among text, NumPy turns numbers into text.
        if unlabelled is not None:
            marks += (unlabelled, str(unlabelled), str(float(unlabelled)))
        items = np.char.decode(labels, "latin-1") if labels.dtype.kind == "S" else labels
        known = np.array([is_present(item) and item not in marks for item in items], dtype=bool)
    else:
        known = labels == labels
        if labels.dtype.kind in "if" and unlabelled is not None:
            known &= labels != unlabelled
    if isinstance(held, np.ma.MaskedArray):
        known &= ~np.ma.getmaskarray(held).ravel()
    given = labels[known]
    if given.dtype == object and not any(isinstance(item, str) for item in given):
        given = np.array(given.tolist())
    codes = np.full(n_rows, -1, dtype=np.intp)
    try:
        classes, codes[known] = np.unique(given, return_inverse=True)
    except TypeError:
        raise TypeError(f"The labels in {name} must be all text or all numbers.") from None
    return classes, codes


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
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


def as_per_column(value: ArrayLike, n_columns: int, name: str) -> Floats:
    """One finite number of at least 0 for each column, from that many or from one for all."""
    numbers = as_values(
        np.full(n_columns, value) if np.ndim(value) == 0 else value, n_columns, name
    )
    if numbers.ndim != 1 or (numbers < 0).any():
        raise ValueError(f"{name} must be {n_columns} numbers of at least 0, not {value!r}.")
    return numbers.copy()
