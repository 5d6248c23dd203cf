"""What every estimator shares: reading its data, fitting atomically, and its stored form."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from lapgraph._blas import one_blas_thread
from lapgraph._estimators import stored
from lapgraph._graphs import (
    ON_GRAPH,
    Data,
    Nodes,
    Space,
    as_graph,
    is_graph,
    read,
    should_approximate,
)
from lapgraph._input import (
    Columns,
    Floats,
    as_count,
    as_per_column,
    check_node_order,
    in_memory,
    is_frame,
    is_geo,
    read_targets,
)
from lapgraph._resources import resolve_threads

T = TypeVar("T")

#: Sparse rows of up to this many columns take a kilobyte when dense, and then get the same fit.
_NARROW = 128


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


@dataclass(frozen=True)
class Clean:
    """Rows that have been read already, to be passed where an X is expected."""

    data: Data


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass fits inside `_refitting`, and lists what it learns in `_STORED`."""

    #: The number of the stored form. A subclass raises it whenever `_STORED` changes in meaning.
    _FORMAT: ClassVar[int] = 3
    #: The fitted attributes, all plain data. `_columns` and `_nodes` are stored besides.
    _STORED: ClassVar[tuple[str, ...]] = ()
    #: The private attributes that a fit sets but that are not stored.
    _DERIVED: ClassVar[tuple[str, ...]] = ()
    #: Whether categorical and text columns are read, as codes; see `Columns.categories`.
    _TAKES_CATEGORIES: ClassVar[bool] = False
    #: Whether float32 rows stay so, where they are many and wide enough for an approximate search.
    _KEEPS_FLOAT32: ClassVar[bool] = False

    # A subclass that lacks one of these parameters has this value for it.
    metric: str | None = None
    boxsize: Any = None
    column_scales: Any = None
    random_state: Any = None
    n_jobs: int | None = None

    _columns: Columns
    _nodes: Nodes

    @property
    def neighbor_recall_(self) -> float:
        """1 if the graph joins exact neighbours, and else the share of them that it has.

        The search is approximate on 20,000 or more dense rows of 12 or more columns, if that is
        faster. The share is measured on a sample, and is then at least 0.98 and below 1.
        """
        if not hasattr(self, "graph_"):
            raise AttributeError(f"This {type(self).__name__} has no graph.")
        return self._nodes.recall or 1.0

    @contextmanager
    def _refitting(self) -> Iterator[Self]:
        """A copy to fit, which takes the place of this estimator only if nothing goes wrong."""
        draft: Self = object.__new__(type(self))
        fitted = {*self._STORED, "_columns", "_nodes", *stored.COLUMN_ATTRIBUTES}
        draft.__dict__ = {key: value for key, value in vars(self).items() if key not in fitted}
        with one_blas_thread:
            yield draft
        self.__dict__ = draft.__dict__

    def _read_training(self, X: Any, **per_row: Any) -> Data:
        """The clean data, which may be the caller's own array. Records the columns.

        `per_row` are the call's other arguments that have an entry for each row, such as y.
        """
        check_node_order(X, **per_row)
        X = in_memory(X, "X")
        wanted = {"categorical": self._TAKES_CATEGORIES, "keep_float32": self._KEEPS_FLOAT32}
        data, self._columns = _in_both_wordings(
            lambda: read(X, self.metric, "X", **wanted), X, self._check_table
        )
        space = Space(self._columns.metric, self.boxsize)
        if isinstance(data, np.ndarray) and not should_approximate(data, space):
            data = data.astype(np.float64, copy=False)
        if isinstance(data, sp.csr_array) and self._columns.sparse and data.shape[1] <= _NARROW:
            data, self._columns = data.toarray(), replace(self._columns, sparse=False)
        self.n_features_in_ = self._columns.count
        if is_frame(X) and not is_geo(X):
            validate_data(self, X, skip_check_array=True)
        return data

    def _read(self, X: Any, name: str = "X") -> Data:
        """New rows, of the kind and in the columns of the training data."""
        check_is_fitted(self)
        if "_nodes" in vars(self):
            self._nodes.threads = resolve_threads(self.n_jobs)
        if isinstance(X, Clean):
            return X.data
        X = in_memory(X, name)
        if is_graph(X) != (self._columns.metric == ON_GRAPH):
            kind = "points" if is_graph(X) else "a graph"
            raise TypeError(f"This model was fitted on {kind}, so {name} must be {kind} too.")
        if is_graph(X):
            return as_graph(X)

        def check_columns(X: Any) -> None:
            validate_data(self, X, reset=False, skip_check_array=True)

        if self._columns.geometry or is_geo(X):
            return self._columns.read(X, name)
        if is_frame(X):
            check_columns(X)
        single = self._KEEPS_FLOAT32 and self._nodes.large
        data = _in_both_wordings(
            lambda: self._columns.read(X, name, keep_float32=single),
            X,
            self._check_table,
            check_columns,
        )
        if not is_frame(X):
            check_columns(data)
        return data

    def _check_table(self, X: Any) -> None:
        """scikit-learn's check. Text is no fault where it is taken for categories."""
        if self._TAKES_CATEGORIES:
            X = np.array(X, dtype=object) if isinstance(X, list) else X
            X = np.frompyfunc(_unless_text, 1, 1)(X) if X.dtype == object else X
        _check_values(X)

    def _read_targets(self, y: Any, n_rows: int) -> Floats:
        """Of shape (n_rows,) or (n_rows, m), with NaN where unlabelled."""
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return _in_both_wordings(
            lambda: read_targets(y, n_rows), y, lambda y: _check_values(y, ensure_2d=False)
        )

    def _draw_seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(4))
        return 0 if state is None else as_count(state, "random_state", 0)

    def _space(self, scales: Floats | None = None) -> Space:
        """The space of the training data, with these scales or else those that the user gave."""
        columns = self._columns
        given = not (self.column_scales is None or is_auto(self.column_scales))
        if self.boxsize is not None and columns.metric != "euclidean":
            raise ValueError("boxsize needs points under the Euclidean metric.")
        if scales is None and given:
            if self.boxsize is not None or columns.metric in (ON_GRAPH, "precomputed"):
                raise ValueError("column_scales needs points, and no periodic box.")
            scales = as_per_column(self.column_scales, columns.count, "column_scales")
            scales = scales[columns.order]
            if columns.place and scales[0] != scales[1]:
                raise ValueError(
                    "On the globe, column_scales must be the same for longitude and latitude: "
                    "it is the factor on kilometres."
                )
        return Space(columns.metric, copy.deepcopy(self.boxsize), scales)

    def _learns_scales(self) -> bool:
        """Whether the user has left the geometry open."""
        plain = self.metric is None or self.metric == "great_circle"
        return is_auto(self.column_scales) and plain and self.boxsize is None

    def _scales_by_column(self, space: Space) -> Floats:
        """The scales in the order of the user's columns, as for ``column_scales_``."""
        scales = np.ones(self._columns.count)
        if space.scales is not None:
            scales[self._columns.order] = space.scales
        return scales

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        """The present form of a state whose format is older."""
        raise ValueError(f"This pickled {type(self).__name__} is damaged: its format is unknown.")

    def __getstate__(self) -> dict[str, Any]:
        return stored.state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored.restore(self, state)


def _unless_text(item: object) -> object:
    return 0 if isinstance(item, str | bytes) else item


def _check_values(data: Any, **options: Any) -> None:
    check_array(data, dtype=np.float64, ensure_all_finite=False, **options)


def _in_both_wordings(convert: Callable[[], T], data: Any, *checks: Callable[[Any], None]) -> T:
    """Our errors name the argument and the row; other tools look for scikit-learn's phrases."""
    try:
        return convert()
    except (TypeError, ValueError) as ours:
        try:
            for check in checks if isinstance(data, np.ndarray | list) else ():
                check(data)
        except (TypeError, ValueError) as theirs:
            raise type(theirs)(f"{ours}\n{theirs}") from None
        raise
