"""The learned column scales on untidy tables."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

import lapgraph as lg

rng = np.random.default_rng(0)
X, QUERIES = rng.random((2, 400, 2))


def surface(X):
    return np.sin(6 * X[:, 0]) + np.cos(5 * X[:, 1])


Y = surface(X) + 0.1 * rng.normal(size=400)


@pytest.mark.parametrize("estimator", [lg.LaplacianSmoothing, lg.KernelSmoother])
@pytest.mark.parametrize(("n", "d"), [(400, 2), (400, 1), (15, 2)])
def test_a_column_that_never_varied_does_not_move_predictions(estimator, n, d):
    model = estimator().fit(np.insert(X[:n, :d], 0, 2020, axis=1), Y[:n])
    same, later = (model.predict(np.insert(QUERIES[:, :d], 0, t, axis=1)) for t in (2020, 2021))
    np.testing.assert_array_equal(later, same)


@pytest.mark.parametrize(
    ("rows", "column", "value"), [(1, 1, -9999), (40, 1, -9999), (1, 0, 1e9), (1, 1, 1e20)]
)
def test_wild_values_do_not_hide_the_units_of_a_column(rows, column, value):
    table = X * [1000, 1]
    table[:rows, column] = value
    prediction = lg.LaplacianSmoothing().fit(table, Y).predict(QUERIES * [1000, 1])
    assert np.sqrt(np.mean((prediction - surface(QUERIES)) ** 2)) < 0.07


def test_a_given_bandwidth_is_in_the_given_units():
    table, queries = X * [1000, 1], QUERIES * [1000, 1]
    model = lg.LaplacianSmoothing(extension="kernel", extension_params={"bandwidth": 100})
    expected = lg.KernelSmoother(100).fit(table, model.fit(table, Y).fitted_values_)
    np.testing.assert_allclose(model.predict(queries), expected.predict(queries), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_labels_in_many_columns_do_not_mislead_the_scales(seed):
    images, digit = load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(900)
    known = np.concatenate([order[digit[order] == each][:4] for each in range(10)])
    y = np.full((900, 10), np.nan)
    y[known] = np.eye(10)[digit[known]]
    learned, plain = (
        lg.LaplacianSmoothing(column_scales=scales).fit(images[:900], y).fitted_values_.argmax(1)
        for scales in ("auto", None)
    )
    assert np.mean(learned == digit[:900]) > np.mean(plain == digit[:900]) - 0.04
