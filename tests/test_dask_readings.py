"""Impossible and far values of y are treated on Dask as on one machine."""

import warnings

import numpy as np
import pytest
from dask_cases import NEW, NOISE, X, chunked, rmse, wave
from numpy.testing import assert_allclose, assert_array_equal

import lapgraph as lg

pytestmark = pytest.mark.usefixtures("one_process")
KINDS = pytest.mark.parametrize("kind", ["Kriging", "LaplacianSmoothing"])
CLEAN, SPIKES = wave(X) + 0.05 * NOISE, [1500, 2900]


def fit(kind, y, weights=None, **options):
    return getattr(lg.dask, kind)(n_tiles=4, **options).fit(chunked(X), chunked(y, 700), weights)


def spiked():
    y = CLEAN.copy()
    y[SPIKES] = 99
    return y


@KINDS
def test_the_warnings_are_one_machine_s_and_point_at_the_caller(kind):
    y = np.column_stack([spiked(), CLEAN])
    y[[1200, 2400], 1], y[2400, 0], y[3] = -9999, 1e31, -9999
    weights = 1.0 * (np.arange(len(X)) != 3)
    with warnings.catch_warnings(record=True, action="always") as found:
        model = fit(kind, y, weights)
    with warnings.catch_warnings(record=True, action="always") as expected:
        lg.Kriging().fit(X, y, weights)
    assert [str(each.message) for each in found] == [str(each.message) for each in expected]
    assert [each.filename for each in found] == [__file__] * 2
    assert_array_equal(np.flatnonzero(model.outliers_.compute()), [1200, 2400])


def test_a_few_codes_are_found_although_the_sample_misses_them(monkeypatch):
    monkeypatch.setattr("lapgraph.dask._sample.DRAWN", 300)
    monkeypatch.setattr("lapgraph.dask._sample._PATCH_ROWS", 10)
    y, patch = CLEAN.copy(), np.argsort(np.hypot(*(X - 0.3).T))[:4]
    y[patch] = -9999
    with pytest.warns(UserWarning, match=f"in 4 rows, first -9999 in row {patch.min()}"):
        model = fit("Kriging", y)
    assert_array_equal(np.flatnonzero(model.outliers_.compute()), np.sort(patch))
    assert_allclose(model.predict(X[patch]), wave(X[patch]), atol=0.05)


def test_far_values_are_kept_and_harm_only_their_neighbourhood():
    with pytest.warns(UserWarning, match="in 2 rows, first with 99 in row 1500"):
        model = fit("Kriging", spiked())
    assert not model.outliers_.compute().any()
    assert model.noise_std_ == pytest.approx(0.05, rel=0.1)
    assert_allclose(model.predict(X[SPIKES]), 99, atol=0.2)
    away = NEW[np.linalg.norm(NEW[:, None] - X[SPIKES], axis=2).min(axis=1) > 0.06]
    assert rmse(model.predict(away).compute() - wave(away)) < 0.015


@KINDS
def test_robust_leaves_spikes_out_without_a_warning(kind):
    model = fit(kind, spiked(), robust=True)
    assert_array_equal(np.flatnonzero(model.outliers_.compute()), SPIKES)
    assert_allclose(model.predict(X[SPIKES]), wave(X[SPIKES]), atol=0.1)
