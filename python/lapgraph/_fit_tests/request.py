"""Checking the arguments that the two tests share, before any long work."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.models import in_double, is_model
from lapgraph._fit_tests.nulls import Null, as_vector, make_null
from lapgraph._fit_tests.sharing import Sharing
from lapgraph._graphs import Graph, Indices, as_graph_or_points, count_rows, read
from lapgraph._input import (
    Floats,
    as_count,
    as_number,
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


def read_data(
    G_or_X: Any, y: Any, null: Any, features: Any, groups: Any, rng: Any, n_jobs: int | None
) -> tuple[Design, Null, np.random.Generator]:
    """The graph, what the null leaves of y, and the source of the resamples."""
    generator = np.random.default_rng(_DEFAULT_SEED if rng is None else rng)
    threads = resolve_threads(n_jobs)
    check_node_order(G_or_X, y=y, null=null, features=features, groups=groups)
    data, columns = read(as_graph_or_points(G_or_X))
    if (n_rows := count_rows(data)) < _FEWEST_ROWS:
        raise ValueError(f"A test of fit needs at least {_FEWEST_ROWS} rows, but has {n_rows}.")
    classifies = is_model(null) and is_classifier(clone(null))
    values = _read_outcomes(y, n_rows, null) if classifies else as_vector(y, n_rows, "y")
    group = None if groups is None else _read_codes(groups, n_rows, "groups")
    if group is not None and (count := group.max() + 1) < _FEWEST_GROUPS:
        raise ValueError(f"With {count} groups, no p-value can reach 0.05. Put them in the model.")

    if not (is_model(null) or callable(null)):
        if features is not None:
            raise ValueError("features are for a null that is a function or a model.")
    elif features is None:
        if isinstance(data, Graph):
            raise ValueError("This null needs points, which a graph lacks. Pass features=X.")
        is_numeric = is_frame(G_or_X) and not (columns.times or columns.geometry)
        features = G_or_X if is_numeric else data  # A model may pick a frame's columns by name.
    elif np.shape(features)[:1] != (n_rows,):
        raise ValueError(f"features must have {n_rows} rows, but has shape {np.shape(features)}.")

    design = Design.of(data, columns.metric, threads)
    sharing = Sharing.of(design.node_of_row, values, group)
    hypothesis = make_null(null, values, in_double(features), sharing, threads, generator)
    return design, hypothesis, generator


def is_auto(scale: object, name: str, method: str) -> bool:
    if not isinstance(scale, str):
        return False
    if scale != "auto":
        raise ValueError(f'{name} must be a number or "auto", not {scale!r}.')
    if method == "threshold":
        raise ValueError(f'method="threshold" holds at one scale only. Pass a number as {name}.')
    return True


def read_method(
    method: str, n_resamples: int, noise_std: float | None, alpha: float, null: Any, groups: Any
) -> tuple[int | None, tuple[float, float] | None]:
    """The number of resamples, or None for moments; and the noise and level of a threshold."""
    choose(dict.fromkeys(["resample", "moments", "threshold"]), method, "method")
    if (count := as_count(n_resamples, "n_resamples", 0)) < _FEWEST_RESAMPLES:
        raise ValueError(f"With n_resamples={count}, no p-value can reach 0.05. Use at least 19.")
    require_memory(512 * count, f"n_resamples={count}", 'Use method="moments".')
    alpha = as_number(alpha, "alpha", 0, 1, closed="neither")
    if method != "threshold":
        if noise_std is not None:
            raise ValueError(f'noise_std is for method="threshold", but method="{method}".')
        return None if method == "moments" else count, None
    if noise_std is None:
        raise ValueError('method="threshold" needs noise_std, the known level of the noise.')
    if is_model(null) or groups is not None:
        raise ValueError('method="threshold" allows neither for fitting the null nor for groups.')
    return count, (as_number(noise_std, "noise_std", closed="neither"), alpha)


def _read_codes(labels: Any, n_rows: int, name: str) -> Indices:
    codes = read_labels(labels, n_rows, name, unlabelled=None)[1]
    if codes.min() < 0:
        raise ValueError(f"{name} has a missing value in row {codes.argmin()}. Drop such rows.")
    return codes


def _read_outcomes(y: Any, n_rows: int, classifier: Any) -> Floats:
    """1 for the second of two classes, in sorted order, and 0 for the first."""
    if not hasattr(classifier, "predict_proba"):
        raise TypeError("null has no predict_proba. Wrap it in CalibratedClassifierCV.")
    codes = _read_codes(y, n_rows, "y")
    if (count := codes.max() + 1) != 2:
        raise ValueError(f"A classifier needs two classes, but y has {count}. Test y == a_class.")
    return codes.astype(np.float64)
