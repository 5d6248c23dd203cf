"""The columns of y, dense or sparse, which are read a few at a time."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._input import (
    Floats,
    as_real,
    describe_impossible,
    distinct_values,
    first_row,
    impossible_values,
)


class Responses:
    """One or more columns with a value for each row, or NaN where it is missing."""

    def __init__(self, y: Any, n_rows: int) -> None:
        if sp.issparse(y):
            self._table = sp.csc_array(y.reshape(-1, 1) if y.ndim == 1 else y)
            numbers = as_real(self._table.data, "y")
        else:
            numbers = as_real(y, "y")
            self._table = numbers[:, None] if numbers.ndim == 1 else numbers
        if self._table.ndim != 2 or self._table.shape[0] != n_rows or not self._table.shape[1]:
            raise ValueError(
                f"y must have one value for each of the {n_rows} rows, in one column or several, "
                f"not shape {np.shape(y)}."
            )
        self.n_columns: int = self._table.shape[1]
        if (infinite := np.isinf(numbers)).any():
            row = self._table.indices[infinite].min() if sp.issparse(y) else first_row(infinite)
            raise ValueError(f"y must be finite, or NaN if missing, but has infinity in row {row}.")
        self._impossible = np.full(n_rows, np.nan)

    def blocks(self, size: int) -> Iterator[tuple[Floats, list[Floats]]]:
        """Copies of `size` columns at a time, as rows, and the distinct values of each.

        Values that cannot be measurements are NaN.
        """
        for first in range(0, self.n_columns, size):
            part = self._table[:, first : first + size].T
            block = np.array(part.toarray() if sp.issparse(part) else part, np.float64, order="C")
            distinct = [distinct_values(column) for column in block]
            for index, column in enumerate(block):
                if len(found := impossible_values(distinct[index])):
                    rows = np.isin(column, found)
                    self._impossible[rows], column[rows] = column[rows], np.nan
                    distinct[index] = distinct_values(column)
            yield block, distinct

    def warn_of_impossible(self, stacklevel: int) -> None:
        """One warning for all the columns that have been read."""
        if len(rows := np.flatnonzero(~np.isnan(self._impossible))):
            message = describe_impossible(len(rows), int(rows[0]), self._impossible[rows[0]])
            warnings.warn(message, stacklevel=stacklevel + 1)
