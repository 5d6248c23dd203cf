"""Checking the arguments that the two tests share, before any long work."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from lapgraph._fit_tests.models import in_double, is_model
from lapgraph._fit_tests.nulls import as_vector
from lapgraph._fit_tests.responses import Responses
from lapgraph._graphs import Data, Graph, Indices, as_graph_or_points, count_rows, read
from lapgraph._input import (
    as_count,
    as_number,
    as_values,
    check_node_order,
    choose,
    is_frame,
    read_labels,
)
from lapgraph._resources import require_memory, resolve_threads

_FEWEST_ROWS = 4
#: With fewer, no p-value can reach 0.05.
_FEWEST_RESAMPLES, _FEWEST_GROUPS = 19, 6
_DEFAULT_SEED = 0x5EED0FF17


@dataclass(frozen=True)
class Request:
    """The data of a test, checked."""

    data: Data
    metric: str
    responses: Responses
    null: Any
    features: Any
    group: Indices | None
    rng: np.random.Generator
    threads: int

    def __post_init__(self) -> None:
        _require_rows(self.n_rows)
        if self.group is not None and (count := self.group.max() + 1) < _FEWEST_GROUPS:
            raise ValueError(
                f"With {count} groups, no p-value can reach 0.05. Put them in the model."
            )

    @property
    def n_rows(self) -> int:
        return count_rows(self.data)

    def null_of(self, column: int) -> Any:
        is_table = isinstance(self.null, np.ndarray) and self.null.ndim == 2
        return self.null[:, column] if is_table else self.null

    def at(self, rows: Indices) -> Self:
        """All but y and the null on some of the rows. A graph keeps the edges among them."""
        _require_rows(len(rows))
        data, features, group = self.data, self.features, self.group
        if isinstance(data, Graph):
            data = Graph(data.adjacency(n_jobs=self.threads)[rows][:, rows], n_jobs=self.threads)
        else:
            data = data[rows]
        return replace(
            self,
            data=data,
            features=None if features is None else _safe_indexing(features, rows),
            group=None if group is None else np.unique(group[rows], return_inverse=True)[1],
        )


def read_data(
    G_or_X: Any, y: Any, null: Any, features: Any, groups: Any, rng: Any, n_jobs: int | None
) -> Request:
    generator = np.random.default_rng(_DEFAULT_SEED if rng is None else rng)
    threads = resolve_threads(n_jobs)
    check_node_order(G_or_X, y=y, null=null, features=features, groups=groups)
    data, columns = read(as_graph_or_points(G_or_X))
    _require_rows(n_rows := count_rows(data))
    classifies = is_model(null) and is_classifier(clone(null))
    responses = Responses(_read_outcomes(y, n_rows, null) if classifies else y, n_rows)
    group = None if groups is None else _read_codes(groups, n_rows, "groups")

    if not (is_model(null) or callable(null)):
        if features is not None:
            raise ValueError("features are for a null that is a function or a model.")
        if np.shape(null) == (n_rows, responses.n_columns):
            null = as_values(null, n_rows, "null")
        elif np.ndim(null):
            null = as_vector(null, n_rows, "null")
    elif features is None:
        if isinstance(data, Graph):
            raise ValueError("This null needs points, which a graph lacks. Pass features=X.")
        is_numeric = is_frame(G_or_X) and not (columns.times or columns.geometry)
        features = G_or_X if is_numeric else data  # A model may pick a frame's columns by name.
    elif np.shape(features)[:1] != (n_rows,):
        raise ValueError(f"features must have {n_rows} rows, but has shape {np.shape(features)}.")

    features = in_double(features)
    return Request(data, columns.metric, responses, null, features, group, generator, threads)


def is_auto(scale: object, name: str, method: str) -> bool:
    if not isinstance(scale, str):
        return False
    if scale != "auto":
        raise ValueError(f'{name} must be a number or "auto", not {scale!r}.')
    if method == "threshold":
        raise ValueError(f'method="threshold" holds at one scale only. Pass a number as {name}.')
    return True


def read_method(
    method: str, n_resamples: int, noise_std: float | None, alpha: float, request: Request
) -> tuple[int | None, tuple[float, float] | None]:
    """The number of resamples, or None for moments; and the noise and level of a threshold."""
    choose(dict.fromkeys(["auto", "resample", "moments", "threshold"]), method, "method")
    if (count := as_count(n_resamples, "n_resamples", 0)) < _FEWEST_RESAMPLES:
        raise ValueError(f"With n_resamples={count}, no p-value can reach 0.05. Use at least 19.")
    require_memory(512 * count, f"n_resamples={count}", 'Use method="moments".')
    alpha = as_number(alpha, "alpha", 0, 1, closed="neither")
    if method != "threshold":
        if noise_std is not None:
            raise ValueError(f'noise_std is for method="threshold", but method="{method}".')
        has_many = request.responses.n_columns > 1
        return None if method == "moments" or (method == "auto" and has_many) else count, None
    if noise_std is None:
        raise ValueError('method="threshold" needs noise_std, the known level of the noise.')
    if is_model(request.null) or request.group is not None:
        raise ValueError('method="threshold" allows neither for fitting the null nor for groups.')
    return count, (as_number(noise_std, "noise_std", closed="neither"), alpha)


def _require_rows(count: int) -> None:
    if count < _FEWEST_ROWS:
        raise ValueError(
            f"A test of fit needs at least {_FEWEST_ROWS} rows with a value of y, but has {count}."
        )


def _read_codes(labels: Any, n_rows: int, name: str) -> Indices:
    codes = read_labels(labels, n_rows, name, unlabelled=None)[1]
    if codes.min() < 0:
        raise ValueError(f"{name} has a missing value in row {codes.argmin()}. Drop such rows.")
    return codes


def _read_outcomes(y: Any, n_rows: int, classifier: Any) -> Any:
    """In each column, 1 for the second of two classes, in sorted order, and 0 for the first."""
    if not hasattr(classifier, "predict_proba"):
        raise TypeError("null has no predict_proba. Wrap it in CalibratedClassifierCV.")
    y = y.toarray() if sp.issparse(y) else y
    if len(np.shape(y)) == 2 and np.shape(y)[1] > 1:
        return np.column_stack([_read_outcomes(c, n_rows, classifier) for c in np.asarray(y).T])
    classes, codes = read_labels(y, n_rows, "y", unlabelled=None)
    if len(classes) != 2:
        raise ValueError(
            f"A classifier needs two classes, but y has {len(classes)}. Test y == a_class."
        )
    return np.where(codes < 0, np.nan, codes)
