"""What the default fit does not depend on: row order, units, other queries, threads, the seed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LATTICE
from surfaces import QUERIES, sample, smoothed, wave
from surfaces import fit as kriged

pytestmark = pytest.mark.parametrize("fit", [kriged, smoothed])

X, Y = sample(150, 0.2)
LAYOUTS = {
    "scattered": lambda X: X,
    "lines": lambda X: np.c_[np.round(X[:, :1] * 5) / 5, X[:, 1:]],
    "sites": lambda X: X[np.arange(len(X)) // 3],
    "grid with repeats": lambda X: np.round(X * 6) / 6,
}


def at_rows(model):
    return model.residuals_ if hasattr(model, "residuals_") else model.loo_residuals()


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    n=st.sampled_from([12, 60, 150]),
    d=st.integers(2, 4),
    layout=st.sampled_from(list(LAYOUTS)),
    noise=st.sampled_from([0.02, 0.5]),
)
def test_the_same_table_in_any_order_and_units_gives_the_same_surface(
    fit, seed, n, d, layout, noise
):
    rng = np.random.default_rng(seed)
    points, new = LAYOUTS[layout](rng.random((n, d))), rng.uniform(-0.1, 1.1, (30, d))
    y, order = wave(points) + rng.normal(0, noise, n), rng.permutation(n)
    (*units, unit), (*origin, zero) = 10 ** rng.uniform(-4, 4, d + 1), rng.normal(0, 9, d + 1)
    plain = fit(points, y, n_jobs=1)
    moved = fit((points[order] + origin) * units, (y[order] + zero) * unit, n_jobs=2)
    prediction, std = moved.predict((new + origin) * units, return_std=True)
    assert_allclose([prediction / unit - zero, std / unit], plain.predict(new, True), atol=1e-4)
    assert_allclose(at_rows(moved) / unit, at_rows(plain)[order], atol=1e-4)
    assert_array_equal(moved.outliers_, plain.outliers_[order])


@pytest.mark.parametrize("points", [X, LATTICE[:150], np.round(X * 8)])
def test_row_order_does_not_matter(fit, points):
    order = np.random.default_rng(0).permutation(len(points))
    one, other = fit(points, Y), fit(points[order], Y[order])
    assert_allclose(at_rows(other), at_rows(one)[order], atol=1e-7)
    assert_allclose(other.predict(points + 0.5, True), one.predict(points + 0.5, True), atol=1e-7)


@pytest.mark.parametrize(
    ("x_scale", "x_offset", "y_scale", "y_offset"),
    [(1, [5e5, 5e6], 1, 1e6), (1e-170, 0, 1e170, 0), (1e170, 0, 1e-170, 0), (1.7e308, 0, 7e307, 0)],
)
def test_extreme_units_and_offsets_do_not_matter(fit, x_scale, x_offset, y_scale, y_offset):
    moved = fit(X * x_scale + x_offset, Y * y_scale + y_offset)
    prediction, std = moved.predict(QUERIES[:50] * x_scale + x_offset, return_std=True)
    expected = fit(X, Y).predict(QUERIES[:50], return_std=True)
    assert_allclose([(prediction - y_offset) / y_scale, std / y_scale], expected, atol=1e-5)


@pytest.mark.parametrize("unit", [1 / 19, 0.3048, [0.1, 7]])
def test_the_ties_of_an_exact_grid_break_alike_in_any_units(fit, unit):
    y, new = wave(LATTICE / 19) + np.random.default_rng(0).normal(0, 0.2, 400), 19 * QUERIES[:200]
    whole, scaled = fit(LATTICE, y), fit(LATTICE * unit, y)
    assert_allclose(scaled.predict(new * unit, True), whole.predict(new, True), atol=1e-6)
    assert_allclose(at_rows(scaled), at_rows(whole), atol=1e-6)


def test_other_queries_change_no_bit(fit):
    model, new = fit(X, Y), 2 * QUERIES - 0.5
    together = np.array(model.predict_interval(new))
    for part in (slice(1), slice(None, None, -7), [3, 3, 900]):
        assert_array_equal(model.predict_interval(new[part]), together[:, part])


def test_threads_and_global_random_state(fit):
    (points, y), state = sample(1500, 0.1), np.random.get_state()[1].copy()  # noqa: NPY002
    one, three = (fit(points, y, n_jobs=n) for n in (1, 3))
    assert_array_equal(at_rows(one), at_rows(three))
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(three.predict_interval, np.split(QUERIES, 3)))
    assert_array_equal(np.hstack(parts), one.predict_interval(QUERIES))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
