"""Data and helpers for the tests of lapgraph.dask, which are skipped without Dask."""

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


def chunked(array, rows=1100):
    return da.from_array(array, chunks=(rows, *np.shape(array)[1:]))


def sorted_pairs(pairs):
    return pairs[np.lexsort(pairs.T[::-1])]


def fitted_model(points, extension, params, **options):
    model = lg.LaplacianSmoothing(10, extension=extension, extension_params=params, **options)
    return model.fit(points, np.column_stack([Y, X[:, 0]]))
