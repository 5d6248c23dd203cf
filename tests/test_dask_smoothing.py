"""Smoothing on the tiles' graphs must give the values of the whole graph, and extend them."""

import numpy as np
import pytest
from dask_cases import GLOBE, NEW, NOISE, UNEVEN, X, chunked, da, rmse, wave
from numpy.testing import assert_allclose

import lapgraph as lg

pytestmark = pytest.mark.usefixtures("one_process")
Y = wave(X) + 0.3 * NOISE


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (X, {"rho": 1.0}),
        (X, {"rho": 0.5, "order": 2, "n_neighbors": 6}),
        (UNEVEN, {"rho": 0.3}),
        (GLOBE, {"rho": 1.0, "metric": "great_circle"}),
    ],
)
def test_fitted_values_are_those_of_the_whole_graph(points, options):
    y, weights = np.where(np.arange(len(X)) % 7, Y, np.nan), 1.0 + np.arange(len(X)) % 3
    found = lg.dask.LaplacianSmoothing(n_tiles=6, **options)
    found.fit(chunked(points), chunked(y, 700), weights)
    expected = lg.LaplacianSmoothing(**options).fit(points, y, weights)
    assert found.fitted_values_.chunks == ((1100, 1100, 800),)
    assert (found.rho_, found.order_) == (expected.rho_, expected.order_)
    errors = found.fitted_values_.compute() - expected.fitted_values_
    assert rmse(errors) < 0.003  # A hundredth of the noise, on tiles of only 500 rows.
    assert np.abs(errors).max() < 0.05


def test_tuned_it_denoises_as_well_as_one_machine_and_predicts_what_it_fitted():
    found = lg.dask.LaplacianSmoothing(n_tiles=4).fit(chunked(X), Y)
    expected, fitted = lg.LaplacianSmoothing().fit(X, Y), found.fitted_values_.compute()
    assert rmse(fitted - wave(X)) < 1.05 * rmse(expected.fitted_values_ - wave(X))
    usual = rmse(expected.predict(X) - expected.fitted_values_)
    assert rmse(found.predict(X).compute() - fitted) < 1.5 * usual

    given = lg.dask.LaplacianSmoothing(found.rho_, order=found.order_, n_tiles=4).fit(chunked(X), Y)
    assert_allclose(given.fitted_values_, fitted, atol=1e-3)
    heavy = lg.dask.LaplacianSmoothing(1e6, n_tiles=3).fit(chunked(X), Y)
    assert heavy.predict(NEW).compute().std() < 0.01


def test_outputs_rows_of_weight_zero_empty_chunks_and_bounds():
    y, weights = np.column_stack([Y, X[:, 0]]), 1.0 * (np.arange(len(X)) >= 200)
    y[:200] = 77
    points = da.from_array(X, ((200, 0, 2800), 2))
    found = lg.dask.LaplacianSmoothing(bounds=(-0.5, None), n_tiles=3).fit(points, y, weights)
    fitted = found.fitted_values_.compute()
    assert found.rho_.shape == found.order_.shape == (2,)
    assert fitted.min() == -0.5
    assert_allclose(fitted[:200], found.predict(X[:200]))
    assert_allclose(fitted[:, 1], X[:, 0], atol=0.01)


@pytest.mark.parametrize("n", [1, 2, 40])
def test_fewer_places_than_tiles(n):
    found = lg.dask.LaplacianSmoothing(n_tiles=8).fit(np.repeat(X[:n], 3, axis=0), [7.0] * 3 * n)
    assert_allclose(found.fitted_values_, 7)
    assert_allclose(found.predict(NEW[:20]), 7)


@pytest.mark.parametrize("options", [{"rho": -1}, {"order": 5}, {"n_neighbors": 0}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        lg.dask.LaplacianSmoothing(**options).fit(X, Y)


def test_given_values_are_kriged_through_by_default():
    f = np.column_stack([wave(X), 1e6 + X[:, 0]])
    found = lg.dask.predict(chunked(X), chunked(f, 700), chunked(NEW, 600), n_tiles=5)
    assert found.chunks == ((600, 600, 300), (2,))
    assert_allclose(found.compute() - [0, 1e6], np.column_stack([wave(NEW), NEW[:, 0]]), atol=2e-3)
    with pytest.raises(ValueError, match="extension must be one of"):
        lg.dask.predict(X, f, NEW, extension="local_spline")
