"""Reading the spacing, the region and the fixed values of a grid, by clean column."""

import datetime
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from lapgraph._input import Columns, Floats, as_filled, as_number, largest_magnitude


def names_of(columns: Columns) -> list[str]:
    """In the order of the clean columns."""
    if columns.names:
        return [columns.names[j] for j in columns.order]
    first = ["lon", "lat"] if columns.place else ["x", "y"] if columns.count <= 2 else []
    return [*first, *(f"x{j}" for j in range(len(first), columns.count))][: columns.count]


def by_column(columns: Columns, given: Any, name: str) -> dict[int, Any]:
    """A mapping whose keys are names or positions in X, by clean column."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{name} must be a dict with a key for each column, not {given!r}.")
    names = names_of(columns)
    keys = {key: j for order in (columns.order, names) for j, key in enumerate(order)}
    if unknown := [key for key in given or {} if key not in keys]:
        raise ValueError(f"{name} names {unknown[0]!r}, but the columns are {names}.")
    return {keys[key]: value for key, value in (given or {}).items()}


def read_values(columns: Columns, j: int, value: Any, name: str) -> Floats:
    """One value of a clean column, or a sequence of them. A date may be ISO text."""
    column, values = columns.order[j], as_filled(value)
    if values.ndim > 1 or values.size == 0:
        raise ValueError(f"{name} must have one value or a sequence for {names_of(columns)[j]!r}.")
    items = values.ravel()
    if column in (columns.times or {}) and values.dtype.kind in "UO":
        items = np.array([_as_date(item, name) for item in items.tolist()], dtype=object)
    numbers = columns.to_numbers(column, items, name).astype(np.float64)
    largest_magnitude(numbers, name)
    return numbers.reshape(values.shape)


def read_limits(columns: Columns, spanned: list[int], region: Any) -> dict[int, Floats]:
    if not isinstance(region, Mapping | None):
        held = region if isinstance(region, np.ndarray) else np.array(region, dtype=object)
        flat = list(held.flat)
        if len(flat) != 2 * len(spanned):
            raise ValueError(f"region must have {2 * len(spanned)} values, not be {region!r}.")
        region = {columns.order[j]: flat[2 * i : 2 * i + 2] for i, j in enumerate(spanned)}
    given = by_column(columns, region, "region")
    limits = {j: read_values(columns, j, ends, "region") for j, ends in given.items()}
    if any(ends.shape != (2,) or j not in spanned for j, ends in limits.items()):
        raise ValueError(
            f"region must have a low and a high for columns not in at, not {region!r}."
        )
    for j, ends in limits.items():
        if columns.place and j == 0 and ends[1] < ends[0]:  # Across the date line.
            ends[1] += 360
        if ends[1] < ends[0]:
            raise ValueError(f"region must run from low to high in {names_of(columns)[j]!r}.")
    return limits


def read_steps(columns: Columns, spanned: list[int], spacing: Any) -> dict[int, float]:
    if not isinstance(spacing, Mapping | None):
        is_one = isinstance(spacing, str) or not np.iterable(spacing)
        each = [spacing] * len(spanned) if is_one else list(spacing)
        if len(each) != len(spanned):
            raise ValueError(f"spacing must be one step, or {len(spanned)}, not {spacing!r}.")
        spacing = {columns.order[j]: step for j, step in zip(spanned, each, strict=True)}
    steps = {}
    for j, step in by_column(columns, spacing, "spacing").items():
        if isinstance(step, datetime.timedelta | np.timedelta64):
            if columns.order[j] not in (columns.times or {}):
                raise TypeError(
                    f"spacing must be a number for {names_of(columns)[j]!r}, not {step!r}."
                )
            step = np.timedelta64(step)
            if np.datetime_data(step.dtype)[0] in ("Y", "M"):
                raise ValueError(
                    f"spacing={step!r} has no fixed length. Give days, or list the dates in at."
                )
            step = step / np.timedelta64(1, "D")
        steps[j] = as_number(step, "spacing", closed="neither")
    return steps


def _as_date(item: Any, name: str) -> Any:
    """NumPy's own parser would take 20240215 for a year."""
    if not isinstance(item, str):
        return item
    try:
        if re.fullmatch(r"\d{4}(-\d\d)?", item):  # A year or a month, from its start.
            return np.datetime64(item)
        return datetime.datetime.fromisoformat(item)
    except ValueError:
        raise ValueError(
            f"{name} has {item!r}, which is not an ISO date such as '2024-02-15'."
        ) from None
