"""Categorical and text columns, as codes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lapgraph._input.arrays import Floats
from lapgraph._input.tables import is_frame

Categories: TypeAlias = tuple[str | int | float, ...]

_MOST_SHOWN = 10


def declared_categorical(X: Any) -> set[str]:
    """The names of a frame's columns whose type says that they are categories."""
    if not is_frame(X):
        return set()
    import narwhals as nw

    schema = nw.from_native(X).schema
    return {str(key) for key, kind in schema.items() if kind in (nw.Categorical, nw.Enum)}


def is_text(values: NDArray[Any]) -> bool:
    if values.dtype != object:
        return values.dtype.kind in "SUT"
    return any(issubclass(kind, str | bytes) for kind in set(map(type, values)))


def is_present(item: Any) -> bool:
    return not (item is None or type(item).__name__ == "NAType" or item != item)


def find_categories(values: NDArray[Any], what: str) -> Categories:
    """Those that occur, sorted: neither the order of the rows nor the frame's own list matters."""
    items = _items(values)
    found = {_plain(item) for item in set(items) if is_present(item)}
    if len({isinstance(each, str) for each in found}) > 1:
        text, number = (
            next(i for i, item in enumerate(items) if _kind(item) is wanted)
            for wanted in (True, False)
        )
        raise TypeError(
            f"{what} must be all text or all numbers, but has {items[text]!r} in row {text} and "
            f"{items[number]!r} in row {number}."
        )
    return tuple(sorted(found))


def as_codes(values: NDArray[Any], categories: Categories, what: str) -> Floats:
    """The position of each value among the categories."""
    items, known = _items(values), {each: code for code, each in enumerate(categories)}
    code_of = {item: known.get(_plain(item), -1) for item in set(items) if is_present(item)}
    codes = np.array([code_of.get(item, -1) for item in items], dtype=np.float64)
    if (codes < 0).any():
        row = int(codes.argmin())
        if not is_present(items[row]):
            raise ValueError(
                f"{what} has a missing category, {items[row]}, in row {row}. Drop such rows, or "
                "give them a category of their own."
            )
        shown = [*map(repr, categories[:_MOST_SHOWN]), *["..."] * (len(categories) > _MOST_SHOWN)]
        raise ValueError(
            f"{what} has the unknown category {items[row]!r} in row {row}. The fit had "
            f"{', '.join(shown)}."
        )
    return codes


def _items(values: NDArray[Any]) -> list[Any]:
    """Python's own objects. Times in any unit become the same ones."""
    kind = values.dtype.kind
    return list((values.astype(f"{kind}8[us]") if kind in "mM" else values).tolist())


def _plain(item: Any) -> Any:
    """Text or a number, so that it can be stored. An interval or a date is known by its text."""
    item = item.item() if isinstance(item, np.generic) else item
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    return item if isinstance(item, int | float) else str(item)


def _kind(item: Any) -> bool | None:
    """Whether it counts as text, or None if it is missing."""
    return isinstance(_plain(item), str) if is_present(item) else None
