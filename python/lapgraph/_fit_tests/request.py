"""Checking the arguments that the two tests share, before any long work."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.nulls import Null, as_vector, is_regressor, make_null, needs_features
from lapgraph._fit_tests.procedure import MOMENT_RESAMPLES, judge, report
from lapgraph._fit_tests.result import FitTestResult
from lapgraph._fit_tests.scales import Band
from lapgraph._graphs import Graph, as_graph
from lapgraph._input import as_count, as_number, as_points, choose
from lapgraph._regress.nodes import default_graph
from lapgraph._resources import require_memory, resolve_threads

_FEWEST_ROWS = 4
_FEWEST_RESAMPLES = 19
_DEFAULT_SEED = 0x5EED0FF17


@dataclass(frozen=True)
class Request:
    """The arguments of a test, ready for use."""

    design: Design
    null: Null
    method: str
    n_resamples: int
    #: The noise level and alpha, with method="threshold" only.
    threshold: tuple[float, float] | None
    rng: np.random.Generator
    progress: bool

    def resample(self, bands: list[Band]) -> FitTestResult:
        moments = self.method == "moments"
        count = MOMENT_RESAMPLES if moments else self.n_resamples
        outcome = judge(
            self.design, bands, self.null, count, self.rng, moments=moments, progress=self.progress
        )
        return report(bands, self.null, *outcome)


def read_request(
    G_or_X: Any,
    y: Any,
    null: Any,
    features: Any,
    method: str,
    n_resamples: int,
    noise_std: float | None,
    alpha: float,
    rng: Any,
    n_jobs: int | None,
    progress: bool,
) -> Request:
    choose(dict.fromkeys(["resample", "moments", "threshold"]), method, "method")
    if (n_resamples := as_count(n_resamples, "n_resamples", 0)) < _FEWEST_RESAMPLES:
        raise ValueError(
            f"With n_resamples={n_resamples}, no p-value can reach 0.05. "
            f"Use at least {_FEWEST_RESAMPLES}."
        )
    require_memory(512 * n_resamples, f"n_resamples={n_resamples}", 'Use method="moments".')
    threshold = _read_threshold(method, null, noise_std, alpha)
    generator = np.random.default_rng(_DEFAULT_SEED if rng is None else rng)
    threads = resolve_threads(n_jobs)

    is_graph = isinstance(G_or_X, Graph) or sp.issparse(G_or_X)
    source = as_graph(G_or_X) if is_graph else as_points(G_or_X)
    n_rows = source.n_nodes if isinstance(source, Graph) else len(source)
    if n_rows < _FEWEST_ROWS:
        raise ValueError(f"A test of fit needs at least {_FEWEST_ROWS} rows, but has {n_rows}.")
    values = as_vector(y, n_rows, "y")

    if features is not None:
        _check_features(features, null, n_rows)
    elif needs_features(null):
        if isinstance(source, Graph):
            raise ValueError("This null needs points, which a graph lacks. Pass features=X.")
        # A model may pick the columns of a data frame by name.
        features = G_or_X if hasattr(G_or_X, "columns") else source.astype(np.float64)
    hypothesis = make_null(null, values, _in_double(features), threads, generator)

    if isinstance(source, Graph):
        design = Design(source, np.arange(n_rows), threads)
    else:
        design = Design(*default_graph(source, n_jobs=threads), threads)
    return Request(design, hypothesis, method, n_resamples, threshold, generator, progress)


def _read_threshold(
    method: str, null: Any, noise_std: float | None, alpha: float
) -> tuple[float, float] | None:
    if method != "threshold":
        if noise_std is not None:
            raise ValueError(f'noise_std is for method="threshold", but method="{method}".')
        return None
    if noise_std is None:
        raise ValueError('method="threshold" needs noise_std, the known level of the noise.')
    if is_regressor(null):
        raise ValueError(
            'method="threshold" does not allow for fitting the null. Use method="resample".'
        )
    return (
        as_number(noise_std, "noise_std", closed="neither"),
        as_number(alpha, "alpha", 0, 1, closed="neither"),
    )


def _check_features(features: Any, null: Any, n_rows: int) -> None:
    if not needs_features(null):
        raise ValueError("features are for a null that is a function or a regressor.")
    if np.shape(features)[:1] != (n_rows,):
        raise ValueError(f"features must have {n_rows} rows, but has shape {np.shape(features)}.")


def _in_double(features: Any) -> Any:
    """A model fits float32 inputs in float32, and the test would find its rounding."""
    if hasattr(features, "select_dtypes"):
        narrow = features.select_dtypes(["float16", "float32"]).columns
        return features.astype(dict.fromkeys(narrow, np.float64))
    if hasattr(features, "astype") and features.dtype in (np.float16, np.float32):
        return features.astype(np.float64)
    return features
