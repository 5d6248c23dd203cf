"""The local fits that extend values to new points, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LATTICE, U, distances

from lapgraph import KDTree, LaplacianSmoothing
from lapgraph._denoise.extension import extend

KINDS = ["local_linear", "kernel", "nearest"]


def plane_fit(steps, values, mass, ridge=0.1):
    squared, d = (steps**2).sum(axis=1), steps.shape[1]
    weights = mass / (squared / squared.max() + 0.01)
    design = np.c_[np.ones(len(steps)), steps]
    penalty = np.diag([0] + [ridge * (weights @ squared) / d] * d)
    return np.linalg.solve(design.T * weights @ design + penalty, design.T * weights @ values)[0]


@given(
    seed=st.integers(0, 1000),
    d=st.sampled_from([1, 2, 5, 30]),
    k=st.integers(2, 40),
    periodic=st.booleans(),
)
def test_local_fits_match_their_definitions(seed, d, k, periodic):
    rng = np.random.default_rng(seed)
    X, queries = rng.random((60, d)), rng.random((4, d))
    values, mass = rng.normal(size=(60, 2)), rng.uniform(0.1, 5, 60)
    tree = KDTree(X, boxsize=1 if periodic else None)
    result = extend(tree, values, mass, queries, "local_linear", {"n_neighbors": k, "ridge": 0.03})
    for query, found in zip(queries, result, strict=True):
        steps = X - query - periodic * np.round(X - query)
        near = np.argsort((steps**2).sum(axis=1))[:k]
        assert_allclose(found, plane_fit(steps[near], values[near], mass[near], 0.03), atol=1e-6)


def test_one_hot_columns_match_the_definitions():
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(30)[rng.integers(30, size=64)], rng.random(64)]
    (X, queries), values, mass = np.split(X, [60]), rng.normal(size=(60, 1)), rng.uniform(1, 3, 60)
    result = extend(KDTree(X), values, mass, queries, "local_linear", {"n_neighbors": 40})
    for query, found in zip(queries, result, strict=True):
        near = np.argsort(((X - query) ** 2).sum(axis=1))[:40]
        assert_allclose(found, plane_fit(X[near] - query, values[near], mass[near]), atol=1e-6)


def test_a_crowd_of_ties_counts_as_one_neighbour():
    rng = np.random.default_rng(0)
    X, values, mass = np.eye(300), rng.normal(size=(300, 1)), rng.uniform(1, 3, 300)
    steps = np.zeros((2, 301))
    steps[1, :-1] = np.average(X[1:] - X[0], axis=0, weights=mass[1:])
    steps[1, -1] = np.sqrt(2 - steps[1] @ steps[1])
    crowd = np.average(values[1:], axis=0, weights=mass[1:])
    expected = plane_fit(steps, np.array([values[0], crowd]), np.array([mass[0], mass[1:].mean()]))
    assert_allclose(
        extend(KDTree(X), values, mass, X[:1], "local_linear", {})[0], expected, atol=1e-8
    )


def test_both_instruction_sets(instruction_set):
    near = np.argsort(np.linalg.norm(U - 0.5, axis=1))[:10]
    found = extend(KDTree(U), U**3, np.ones(500), [[0.5, 0.5]], "local_linear", {})
    assert_allclose(found[0], plane_fit(U[near] - 0.5, U[near] ** 3, np.ones(10)), rtol=1e-8)


def test_tied_nearest_points_are_averaged():
    found = extend(KDTree(LATTICE), LATTICE**2, np.ones(400), [[2.5, 7.5]], "nearest", {})
    assert_allclose(found, [[6.5, 56.5]])


def test_the_kernel_extension_is_the_smoother_of_the_thesis():
    X, y, params = U[:200], U[:200, 0] ** 2, {"bandwidth": 0.2, "kernel": "boxcar"}
    model = LaplacianSmoothing(1.0, radius=0.1, extension="kernel", extension_params=params)
    inside = distances(U)[200:, :200] <= 0.2
    expected = inside @ model.fit(X, y).fitted_values_ / inside.sum(axis=1)
    assert_allclose(model.predict(U[200:]), expected)


@pytest.mark.parametrize("extension", KINDS)
def test_far_from_the_data_predictions_are_bounded_and_uncertain(extension):
    y = U[:200].sum(axis=1)
    model = LaplacianSmoothing(extension=extension).fit(U[:200], y)
    away = 0.5 + np.outer(np.r_[0, np.geomspace(1, 1e3, 20), 1e18, 1e140], [1, 0.3])
    prediction, std = model.predict(away, return_std=True)
    assert np.all(np.abs(prediction - 1) < 2 * np.ptp(y))
    assert 0 < prediction[-1] < 2
    assert std[0] < 0.2 * y.std() < y.std() < std[2:].min() <= std.max() < np.inf


def test_the_date_line_is_no_boundary():
    places = (U[:200] - 0.5) * 40
    y, shift = np.sin(places[:, 0] / 5), np.array([180, 0])
    wrapped = (places + shift + 180) % 360 - 180
    here, there = (LaplacianSmoothing(metric="great_circle").fit(X, y) for X in (places, wrapped))
    assert_allclose([here.predict([[0, 3]]), there.predict([[180, 3]])], 0, atol=0.02)


def test_blocks_of_queries_do_not_show():
    model = LaplacianSmoothing(0.1, extension="local_linear").fit(U[:40], U[:40, 0])
    queries = np.random.default_rng(0).random((2**18 + 10, 2))
    assert_array_equal(model.predict(queries)[-20:], model.predict(queries[-20:]))


def test_the_bindings_check_their_arguments():
    tree, ones = KDTree(U), np.ones(500)
    for values, mass in [(U[1:], ones), (U, ones[1:]), (ones, ones), (U, 0 * ones)]:
        with pytest.raises(ValueError, match="must"):
            extend(tree, values, mass, U[:3], "local_linear", {})
