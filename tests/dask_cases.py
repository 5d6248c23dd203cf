"""Data and helpers for the tests of lapgraph.dask, which are skipped without Dask."""

from types import SimpleNamespace

import numpy as np
import pytest

import lapgraph as lg

pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

rng = np.random.default_rng(0)
X = rng.random((3000, 2))
Y = np.sin(6 * X[:, 0]) + rng.normal(size=len(X))
R = 0.04
# A dense town, a sparse countryside of lone points and small components, and repeated rows.
UNEVEN = np.vstack([0.5 + 0.05 * rng.normal(size=(1500, 2)), 2 * X[:1200] - 0.5, X[[0] * 300]])
GLOBE = np.column_stack([360 * X[:, 0] - 180, np.degrees(np.arcsin(2 * X[:, 1] - 1))])
NEW, NOISE = np.random.default_rng(2).random((1500, 2)), rng.normal(size=len(X))


def wave(points):
    return np.sin(6 * points[:, 0]) * np.cos(5 * points[:, 1])


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


class Inline:
    """Stands in for the placement on workers: tasks run at once, and a value is its future."""

    def __init__(self, client, n_tiles):
        self.tiles = range(n_tiles)

    def map(self, function, *arguments):
        return [
            function(*(a[t] if isinstance(a, list) else a for a in arguments)) for t in self.tiles
        ]

    collect = map

    def follow(self, tiles):
        pass


def run_inline(monkeypatch):
    """Make `smooth` work without a cluster."""
    from lapgraph.dask._stages import Stage

    client = SimpleNamespace(persist=lambda array: array)
    monkeypatch.setattr("lapgraph.dask._smooth.get_client", lambda: client)
    monkeypatch.setattr("lapgraph.dask._tiled_graph.Placement", Inline)
    monkeypatch.setattr(Stage, "submit", lambda stage, client: stage.compute())
    monkeypatch.setattr(Stage, "of_futures", Stage.of_values)


def chunked(array, rows=1100):
    return da.from_array(array, chunks=(rows, *np.shape(array)[1:]))


def sorted_pairs(pairs):
    return pairs[np.lexsort(pairs.T[::-1])]


def fitted_model(points, extension, params, **options):
    model = lg.LaplacianSmoothing(10, extension=extension, extension_params=params, **options)
    return model.fit(points, np.column_stack([Y, X[:, 0]]))
